; camp ---- ford ---- bridge
;  ~ swim    : hop      |
; cabin --- meadow -- orchard
;
; The shortest plan is one swim. The best one is the walk over the bridge, which earns 90.
(define (problem to-the-cabin)
  (:domain river)
  (:objects camp ford bridge orchard meadow cabin - spot)
  (:init (at camp)
         (path camp ford) (path ford bridge) (path bridge orchard) (path orchard meadow) (path meadow cabin)
         (stones ford meadow)
         (water camp cabin))
  (:goal (at cabin))
  (:goal-reward 100)
  (:metric maximize (reward)))
