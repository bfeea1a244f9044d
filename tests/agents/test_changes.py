from random import Random

import pytest

from tests.agents.worlds import example, play
from worldstep import Fact
from worldstep.agents.changes import changes


@pytest.mark.parametrize("arrange", [sorted, list])
@pytest.mark.parametrize("kept", [0, 0.5, 0.995, 1])
def test_changes_are_the_differences_of_the_sets(arrange, kept):
    random = Random(0)
    facts = [Fact("p", (str(number),)) for number in random.sample(range(3000), 3000)]
    old, new = (arrange(fact for fact in facts if random.random() < share) for share in (max(kept, 0.5), kept))
    assert changes(old, new) == (set(old) - set(new), set(new) - set(old))


@pytest.mark.parametrize("name", ["vault", "minefield", "courier", "river"])
def test_each_imagined_state_is_the_one_that_a_fresh_model_gives(name):
    def agent(view):
        imagined, fresh = view.imagine(), view.model.simulation(facts=view.facts)
        assert (imagined.facts(), list(imagined.applicable())) == (fresh.facts(), list(fresh.applicable()))
        return view.random.choice(view.actions)

    for seed in range(3):
        episode = play(example(name), agent, seed, max_steps=40)[0]
        assert episode.outcome != "crashed", episode.details
