"""Episodes as plain data, to compare bit for bit."""

from random import Random

from tests.semantics.judge import pick


def reading(simulation):
    """Floats go by their bits. Facts hold them as text that reads back exactly."""
    numbers = (simulation.cost, simulation.reward, simulation.metric)
    return {
        "actions": list(simulation.applicable()),
        "facts": simulation.facts(),
        "true facts": simulation.true_facts(),
        "goals": (simulation.goals(), simulation.solved),
        "numbers": [None if number is None else float(number).hex() for number in numbers],
        "place": (simulation.episode, simulation.steps),
    }


def play(simulation, steps, seed=0):
    """Every reading of a random walk."""
    random = Random(seed)
    readings = [reading(simulation)]
    while len(readings) <= steps and readings[-1]["actions"]:
        simulation.step(pick(readings[-1]["actions"], random))
        readings.append(reading(simulation))
    return readings


def assert_same_episodes(simulations, episodes, steps):
    first, *others = simulations
    random = Random(0)
    for _ in range(episodes):
        for step in range(steps + 1):
            expected = reading(first)
            for other in others:
                for what, found in reading(other).items():
                    assert found == expected[what], what
                assert other.state() == first.state(), "states"
            if step == steps or not expected["actions"]:
                break
            action = pick(expected["actions"], random)
            # `step` and `step_report` need not share their code, so they take turns.
            reports = {(each.step_report if step % 2 else each.step)(action) for each in simulations}
            assert len(reports) == 1, "reports"
        for simulation in simulations:
            simulation.reset()
