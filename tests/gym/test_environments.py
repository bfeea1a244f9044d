import pickle
from concurrent.futures import ThreadPoolExecutor

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode, SyncVectorEnv

import worldstep
from tests.engine.tasks import example, objects, task_of
from worldstep import Fact, WorldstepError
from worldstep.engine.ground import batch
from worldstep.gym import PddlEnv, PddlVectorEnv

TANK = (
    "(:functions (level) (spare)) (:action fill :effect (and (increase (level) 1.5) (assign (spare) 2)))",
    "(:init (= (level) 0)) (:goal (> (level) 4))",
)
# It has more actions than `batch.LONGEST_COPIED_MASK`.
HOPS = (
    "(:predicates (at ?a)) (:action hop :parameters (?a ?b) :precondition (at ?a) :effect (and (not (at ?a)) (at ?b)))",
    f"(:objects {objects(91)}) (:init (at o0)) (:goal (at o7))",
)


def task_named(name):
    return task_of(*{"tank": TANK, "hops": HOPS}[name]) if name in ("tank", "hops") else example(name)


@pytest.mark.filterwarnings("ignore:.*infinity")
@pytest.mark.parametrize("name", ["rooms", "river", "vault", "minefield", "tank"])
def test_gymnasiums_checker_passes(name):
    environment = gymnasium.make("worldstep/Pddl-v0", task=task_named(name), render_mode="ansi")
    check_env(environment.unwrapped)
    environment.reset()
    assert environment.render().startswith("step ")


@pytest.mark.parametrize("name", ["rooms", "minefield", "hops"])
def test_each_mask_is_the_callers_own_and_a_copy_of_the_environment_has_it_too(name):
    environment = PddlEnv(task_named(name))
    first = environment.reset(seed=1)[1]["action_mask"]
    before = first.copy()
    mask = environment.step(int(np.flatnonzero(first)[-1]))[-1]["action_mask"]
    expected, mask[:] = mask.astype(bool), 1
    assert np.array_equal(first, before)
    assert np.array_equal(environment.action_masks(), expected)
    assert np.array_equal(pickle.loads(pickle.dumps(environment)).action_masks(), expected)
    assert (len(mask) > batch.LONGEST_COPIED_MASK) == (name == "hops")


def test_made_from_files_by_id():
    folder = f"{worldstep.__path__[0]}/examples/rooms"
    environments = gymnasium.make_vec(
        "worldstep.gym:worldstep/Pddl-v0", 3, domain=f"{folder}/domain.pddl", problem=f"{folder}/problem.pddl"
    )
    assert isinstance(environments, PddlVectorEnv)
    assert environments.reset()[0] in environments.observation_space


@pytest.mark.parametrize("name", ["courier", "river", "vault", "minefield", "hops"])
def test_an_environment_plays_the_episodes_of_a_simulation(name):
    task = task_named(name)
    environment, simulation = PddlEnv(task, max_steps=25), task.simulation(11, "lifted")
    observation, info = environment.reset(seed=11)
    fixed = set(simulation.facts()) - set(environment.facts)
    for _ in range(400):
        assert [environment.actions[n] for n in np.flatnonzero(info["action_mask"])] == simulation.applicable()
        assert {environment.facts[n] for n in np.flatnonzero(observation)} | fixed == set(simulation.facts())
        assert np.array_equal(environment.action_masks(), info["action_mask"])
        cost, earned, action = simulation.cost, simulation.reward, environment.sample_action()
        simulation.step(environment.actions[action])
        observation, reward, terminated, truncated, info = environment.step(action)
        expected = {"courier": cost - simulation.cost, "river": simulation.reward - earned}
        assert reward == expected.get(name, simulation.solved)
        assert terminated == (simulation.solved or not simulation.applicable())
        assert truncated == (simulation.steps == 25 and not terminated)
        assert info["is_success"] == simulation.solved
        if terminated or truncated:
            observation, info = environment.reset()
            simulation.reset()


def test_fluents_are_observed_and_undefined_ones_read_zero():
    environment = PddlEnv(task_named("tank"), reward="cost")
    assert environment.fluents == [("level",), ("spare",)]
    assert environment.reset()[0]["values"].tolist() == [0, 0]
    observation, reward, *_ = environment.step(0)
    assert (observation["values"].tolist(), reward) == ([1.5, 2], -1)


def test_an_inapplicable_action_costs_a_turn_and_changes_nothing():
    environment = PddlEnv(example("rooms"), max_steps=2, invalid_action_reward=-7)
    before, _ = environment.reset()
    action = environment.action_index("walk kitchen hall")
    after, reward, terminated, truncated, info = environment.step(action)
    assert np.array_equal(before, after)
    assert (reward, terminated, truncated, info["invalid_action"]) == (-7, False, False, True)
    assert environment.step(action)[3]


def test_indices_tell_nothing_of_hidden_atoms():
    def environment(mines):
        return PddlEnv(
            task_of(
                "(:predicates (mine ?a) (gone ?a) (probed ?a) (secret))"
                "(:action probe :parameters (?a) :effect (probed ?a))"
                "(:action clear :parameters (?a) :precondition (mine ?a) :effect (gone ?a))",
                f"(:objects a b) (:hidden ((mine ?a) :unless (probed ?a)) (secret)) (:init {mines})",
            )
        )

    one, other = environment("(mine a) (secret)"), environment("")
    assert (one.actions, one.facts) == (other.actions, other.facts)
    assert Fact("secret") not in one.facts
    assert data_equivalence(one.reset(seed=0), other.reset(seed=0))
    assert not one.step(one.action_index("clear a"))[4]["invalid_action"]


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("name", ["river", "minefield", "tank"])
def test_the_vector_environment_equals_gymnasiums_own(name, mode, monkeypatch):
    monkeypatch.setattr(batch, "SECONDS_WORTH_A_THREAD", 1e-9)
    task = task_named(name)
    ours = PddlVectorEnv(task, 5, max_steps=6, autoreset_mode=mode, threads=2)
    theirs = SyncVectorEnv([lambda: PddlEnv(task, max_steps=6)] * 5, autoreset_mode=mode)
    assert data_equivalence(ours.reset(seed=3), theirs.reset(seed=3))
    ours.action_space.seed(0)
    for turn in range(100):
        actions = ours.sample_actions() if turn % 4 else ours.action_space.sample()
        result = ours.step(actions)
        assert data_equivalence(result, theirs.step(actions))
        if mode is AutoresetMode.DISABLED and (ended := result[2] | result[3]).any():
            observations = [each.reset(options={"reset_mask": ended})[0] for each in (ours, theirs)]
            assert data_equivalence(*observations)


def test_results_are_never_overwritten():
    environments = PddlVectorEnv(example("rooms"), 4)
    first = environments.reset(seed=0)
    kept = pickle.loads(pickle.dumps(first))
    for _ in range(5):
        environments.step(environments.sample_actions())
    assert data_equivalence(first, kept)


def test_a_pickled_environment_goes_on_where_it_was():
    environments = PddlVectorEnv(example("river"), 8)
    environments.reset(seed=0)
    twin = pickle.loads(pickle.dumps(environments))
    for _ in range(20):
        assert data_equivalence(twin.step(twin.sample_actions()), environments.step(environments.sample_actions()))


@pytest.mark.parametrize("actions", [[0], [0, -1], [0, 10**6], [0.0, 1.0], "ab", [[0], [0, 1]]])
def test_bad_actions_are_refused(actions):
    environments = PddlVectorEnv(example("rooms"), 2)
    with pytest.raises(WorldstepError, match="reset"):
        environments.step([0, 0])
    environments.reset()
    with pytest.raises(WorldstepError, match="whole numbers"):
        environments.step(actions)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda task: PddlVectorEnv(task, 2.0), "`num_envs` must be a whole number"),
        (lambda task: PddlVectorEnv(task, 2, threads=0), "`threads` must be at least 1"),
        (lambda task: PddlEnv(task, max_steps="5"), "`max_steps` must be"),
        (lambda task: PddlEnv(task, invalid_action_reward=None), "`invalid_action_reward` must be"),
        (lambda task: PddlEnv(task).reset(seed=-1), "the seed must be at least 0"),
        (lambda task: PddlVectorEnv(task, 2).reset(seed=1.5), "the seed must be a whole number"),
        (lambda task: PddlVectorEnv(task, 2).reset(seed=[1.5, 1]), "a seed must be a whole number"),
    ],
)
def test_bad_settings_are_refused(call, message):
    with pytest.raises(WorldstepError, match=message):
        call(example("rooms"))


def test_a_numpy_seed_is_a_seed():
    environment = PddlEnv(example("minefield"))
    environment.reset(seed=np.int64(3))
    assert environment.np_random_seed == 3


def test_a_task_with_nothing_in_it_ends_at_once():
    environments = PddlVectorEnv(task_of("", ""), 2)
    observations, infos = environments.reset()
    assert observations.tolist() == infos["action_mask"].tolist() == [[0], [0]]
    _, rewards, terminated, _, _ = environments.step(environments.sample_actions())
    assert (rewards.tolist(), terminated.tolist()) == ([-1, -1], [True, True])


def test_two_threads_that_step_one_environment_lose_no_step():
    environments = PddlVectorEnv(task_of(TANK[0], "(:init (= (level) 0))"), 2000, max_steps=None, threads=1)
    environments.reset()
    actions = np.zeros(2000, int)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(environments.step, [actions] * 400))
    assert set(environments.step(actions)[0]["values"][:, 0].tolist()) == {1.5 * 401}


def test_a_hidden_atom_of_the_wrong_type_cannot_get_an_index_of_its_own():
    with pytest.raises(WorldstepError, match="`mine` is hidden, so its arguments must be of the right types"):
        task_of(
            "(:types cell tool) (:predicates (mine ?a - cell))",
            "(:objects a - cell spade - tool) (:init (mine spade)) (:hidden (mine ?a))",
        )
