; Cross a field without stepping on a mine. The problem hides the mines until their cells are probed.
(define (domain minefield)
  (:requirements :typing :negative-preconditions :disjunctive-preconditions)
  (:types cell)
  (:predicates (at ?cell - cell) (next ?a ?b - cell) (mine ?cell - cell) (probed ?cell - cell))

  ; A step onto a cell that is not probed is never listed. An agent may still try it, and is refused if a mine is there.
  (:action step
    :parameters (?from ?to - cell)
    :precondition (and (at ?from) (or (next ?from ?to) (next ?to ?from)) (not (mine ?to)))
    :effect (and (not (at ?from)) (at ?to)))

  (:action probe
    :parameters (?from ?to - cell)
    :precondition (and (at ?from) (or (next ?from ?to) (next ?to ?from)) (not (probed ?to)))
    :effect (probed ?to)))
