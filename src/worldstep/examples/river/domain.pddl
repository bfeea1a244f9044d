; Reach the far side. Walking is slow and safe, stones are slippery, and the current can carry a swimmer off for good.
(define (domain river)
  (:requirements :typing :disjunctive-preconditions :probabilistic-effects :rewards)
  (:types spot)
  (:predicates (at ?spot - spot) (swept-away)
               (path ?a ?b - spot) (stones ?from ?to - spot) (water ?from ?to - spot))

  (:action walk
    :parameters (?from ?to - spot)
    :precondition (and (at ?from) (or (path ?from ?to) (path ?to ?from)))
    :effect (and (not (at ?from)) (at ?to) (decrease (reward) 2)))

  (:action hop
    :parameters (?from ?to - spot)
    :precondition (and (at ?from) (stones ?from ?to))
    :effect (and (decrease (reward) 1)
                 (probabilistic 0.5 (and (not (at ?from)) (at ?to))
                                0.2 (and (not (at ?from)) (swept-away)))))

  (:action swim
    :parameters (?from ?to - spot)
    :precondition (and (at ?from) (water ?from ?to))
    :effect (and (not (at ?from))
                 (decrease (reward) 1)
                 (probabilistic 0.5 (at ?to)
                                0.5 (swept-away)))))
