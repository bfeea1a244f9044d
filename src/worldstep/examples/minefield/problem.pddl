;     a b c d
;  1  S . * .
;  2  * . . *
;  3  . * . .
;  4  . . * G
;
; The agent's copy of this file has no comments, no mines and no :hidden section.
(define (problem four-by-four)
  (:domain minefield)
  (:objects a1 b1 c1 d1 a2 b2 c2 d2 a3 b3 c3 d3 a4 b4 c4 d4 - cell)
  (:hidden ((mine ?cell) :unless (probed ?cell)))
  (:init (at a1) (probed a1)
         (mine c1) (mine a2) (mine d2) (mine b3) (mine c4)
         (next a1 b1) (next b1 c1) (next c1 d1)
         (next a2 b2) (next b2 c2) (next c2 d2)
         (next a3 b3) (next b3 c3) (next c3 d3)
         (next a4 b4) (next b4 c4) (next c4 d4)
         (next a1 a2) (next a2 a3) (next a3 a4)
         (next b1 b2) (next b2 b3) (next b3 b4)
         (next c1 c2) (next c2 c3) (next c3 c4)
         (next d1 d2) (next d2 d3) (next d3 d4))
  (:goal (at d4)))
