; One van, two parcels, four places. The cheapest plan costs 13.
(define (problem village)
  (:domain courier)
  (:objects depot mill farm inn - place
            van1 - van
            flour letter - parcel)
  (:init (at van1 depot)
         (at flour mill) (at letter depot)
         (road depot mill) (road mill depot) (= (distance depot mill) 2) (= (distance mill depot) 2)
         (road mill farm) (road farm mill) (= (distance mill farm) 3) (= (distance farm mill) 3)
         (road farm inn) (road inn farm) (= (distance farm inn) 4) (= (distance inn farm) 4)
         (road depot inn) (road inn depot) (= (distance depot inn) 7) (= (distance inn depot) 7)
         (= (total-cost) 0))
  (:goal (and (at flour inn) (at letter farm)))
  (:metric minimize (total-cost)))
