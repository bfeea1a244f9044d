; Vans deliver parcels. Driving costs the length of the road; loading and unloading cost 1.
(define (domain courier)
  (:requirements :typing :action-costs)
  (:types place thing - object
          van parcel - thing)
  (:predicates (at ?thing - thing ?place - place)
               (in ?parcel - parcel ?van - van)
               (road ?from ?to - place))
  (:functions (distance ?from ?to - place) (total-cost))

  (:action drive
    :parameters (?van - van ?from ?to - place)
    :precondition (and (at ?van ?from) (road ?from ?to))
    :effect (and (not (at ?van ?from)) (at ?van ?to) (increase (total-cost) (distance ?from ?to))))

  (:action load
    :parameters (?parcel - parcel ?van - van ?place - place)
    :precondition (and (at ?van ?place) (at ?parcel ?place))
    :effect (and (not (at ?parcel ?place)) (in ?parcel ?van) (increase (total-cost) 1)))

  (:action unload
    :parameters (?parcel - parcel ?van - van ?place - place)
    :precondition (and (at ?van ?place) (in ?parcel ?van))
    :effect (and (not (in ?parcel ?van)) (at ?parcel ?place) (increase (total-cost) 1))))
