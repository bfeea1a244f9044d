from tests.agents.worlds import example, play, task_of


def test_it_takes_the_bridge():
    task = example("river")
    assert [play(task, "mcts", seed)[0].reward for seed in range(10)] == [90] * 10


def test_it_finds_a_goal_where_there_are_no_rewards():
    assert play(example("rooms"), "mcts")[0].steps == 5


def test_it_invests_for_a_later_reward_where_there_is_no_goal():
    domain = """(:predicates (planted))
        (:action forage :parameters () :effect (increase (reward) 1))
        (:action plant :parameters () :precondition (not (planted)) :effect (and (planted) (decrease (reward) 3)))
        (:action reap :parameters () :precondition (planted)
          :effect (and (not (planted)) (probabilistic 0.8 (increase (reward) 12))))"""
    assert play(task_of(domain, "(:init)"), "mcts", max_steps=10)[1] == ["(plant)", "(reap)"] * 5


def test_it_does_not_seek_a_dead_end_to_escape_the_cost_of_steps():
    domain = """(:predicates (alive) (at ?x) (next ?x ?y))
        (:action quit :parameters () :precondition (alive) :effect (not (alive)))
        (:action go :parameters (?x ?y) :precondition (and (alive) (at ?x) (next ?x ?y))
          :effect (and (not (at ?x)) (at ?y) (decrease (reward) 500)))"""
    problem = "(:objects a b c d) (:init (alive) (at a) (next a b) (next b c) (next c d)) (:goal (at d))"
    assert all(play(task_of(domain, problem), "mcts", seed)[0].solved for seed in range(5))


def test_it_takes_only_listed_actions():
    assert play(example("minefield"), "mcts", max_steps=200)[0].solved
