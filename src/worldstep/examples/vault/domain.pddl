; A visitor looks for keys, unlocks doors and collects treasure.
(define (domain vault)
  (:requirements :typing :negative-preconditions :disjunctive-preconditions)
  (:types room item - object
          key treasure - item)
  (:predicates (in ?room - room)
               (door ?a ?b - room)
               (locked ?room - room)
               (opens ?key - key ?room - room)
               (lies-in ?item - item ?room - room)
               (has ?item - item))

  (:action walk
    :parameters (?from ?to - room)
    :precondition (and (in ?from) (or (door ?from ?to) (door ?to ?from)) (not (locked ?to)))
    :effect (and (not (in ?from)) (in ?to)))

  (:action take
    :parameters (?item - item ?room - room)
    :precondition (and (in ?room) (lies-in ?item ?room))
    :effect (and (not (lies-in ?item ?room)) (has ?item)))

  (:action unlock
    :parameters (?room ?from - room ?key - key)
    :precondition (and (in ?from) (or (door ?from ?room) (door ?room ?from))
                       (locked ?room) (has ?key) (opens ?key ?room))
    :effect (not (locked ?room))))
