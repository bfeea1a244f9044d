; kitchen -- hall -- study
(define (problem fetch-the-mug)
  (:domain rooms)
  (:objects hall kitchen study mug)
  (:init (robot-in hall) (hand-free) (lies-in mug kitchen)
         (door hall kitchen) (door kitchen hall)
         (door hall study) (door study hall))
  (:goal (lies-in mug study)))
