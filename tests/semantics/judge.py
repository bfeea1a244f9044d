"""Walks a simulation beside the reference interpreter, and asserts that they agree on all that can be read."""

from collections import Counter
from contextlib import contextmanager
from random import Random

import pytest

import worldstep
from tests.reference.generator import generate, texts
from tests.reference.interpreter import COST, REWARD, Interpreter
from worldstep import Action, InvalidActionError


@contextmanager
def generated(seed, *features, **options):
    """A generated task, whose text is shown if the test fails."""
    domain, problem = texts(generate(seed, *features, **options))
    try:
        yield worldstep.parse(domain, problem)
    except BaseException as error:
        error.add_note(f"generated from seed {seed}:\n{domain}{problem}")
        raise


def reference_for(task):
    return Interpreter(task.definition.domain, task.definition.problem)


def contents(facts):
    """Facts in the reference's terms: atoms, and (fluent, value) pairs without the two running totals."""
    atoms = frozenset((name, *objects) for name, objects in facts if name != "=")
    values = {objects[:-1]: float(objects[-1]) for name, objects in facts if name == "="}
    assert len(atoms) + len(values) == len(facts), "a fact is given twice"
    return atoms, frozenset(item for item in values.items() if item[0] not in (COST, REWARD))


def only(candidates, question, what, answer):
    """Keeps the candidates that give the engine's answer. There must be one."""
    answers = [question(candidate) for candidate in candidates]
    if answer not in answers:
        assert answer == answers[0], f"{what}: no outcome of {len(answers)} fits"
    return [candidate for candidate, own in zip(candidates, answers, strict=True) if own == answer]


class Judge:
    """Follows every reference state that fits what the engine has shown: a spent reveal may leave no trace."""

    def __init__(self, task, simulation):
        self.task, self.simulation, self.reference = task, simulation, reference_for(task)
        self.changing = {function.name for function in task.core.functions if not function.static}
        self.follow([ending.state for ending in self.reference.start()])

    def truth(self, state):
        return frozenset(self.reference.situation(state).atoms), self.moving(state.values)

    def moving(self, values):
        return frozenset(item for item in values if item[0][0] in self.changing and item[0] not in (COST, REWARD))

    def shown(self, facts):
        atoms, values = contents(facts)
        return atoms, self.moving(values)

    def cost(self, state, steps):
        return dict(state.values)[COST] if self.task.core.counts_cost else steps

    def follow(self, states):
        simulation, reference = self.simulation, self.reference
        states = only(states, self.truth, "true facts", self.shown(simulation.true_facts()))
        states = only(states, lambda state: self.cost(state, simulation.steps), "cost", simulation.cost)
        states = only(states, lambda state: dict(state.values)[REWARD], "reward", simulation.reward)
        states = only(states, lambda state: sorted(reference.reached(state)), "goals", list(simulation.goals().reached))
        self.states = list(dict.fromkeys(states))

    def check_readings(self):
        simulation, reference, state = self.simulation, self.reference, self.states[0]
        assert list(simulation.applicable()) == reference.listed(state), "listing"
        facts = simulation.facts()
        atoms, values = reference.perceived(state)
        assert contents(facts) == (atoms, set(values.items())), "perception"
        assert facts == sorted(facts), "order of facts"
        assert not any(fact.name == "=" and fact.assignment[:-1] in (COST, REWARD) for fact in facts), "totals seen"
        assert simulation.solved == reference.solved(state), "solved"
        unreached = [n for n in range(len(reference.problem.goals)) if n not in reference.reached(state)]
        assert list(simulation.goals().unreached) == unreached, "unreached goals"
        assert simulation.metric == reference.metric(state, simulation.steps), "metric"

    def check_refusal(self, action):
        before = self.simulation.state(), self.simulation.steps
        with pytest.raises(InvalidActionError) as refusal:
            self.simulation.step(action)
        assert (self.simulation.state(), self.simulation.steps) == before, "a refusal changed the state"
        said = " ".join((str(refusal.value), *refusal.value.false_conditions))
        for atom in self.reference.situation(self.states[0]).hidden:
            assert f"({' '.join(atom)})" not in said, "an error names a hidden atom"
        with pytest.raises(InvalidActionError):
            self.simulation.successors(action)

    def check_successors(self, action):
        outcomes = self.simulation.successors(action)
        assert len({outcome[1:] for outcome in outcomes}) == len(outcomes), "an outcome is given twice"
        ours = Counter()
        for chance, state, cost, reward, solved in outcomes:
            ours[self.shown(state.facts()), _rounded(cost), _rounded(reward), solved] += chance
        expected = [self._distribution(state, action) for state in self.states]
        self.states = only(self.states, dict(zip(self.states, expected, strict=True)).get, "successors", _near(ours))

    def _distribution(self, state, action):
        chances = Counter()
        for (after, _, _), chance in self.reference.step(state, action).items():
            cost = self.cost(after, 1) - self.cost(state, 0)
            reward = dict(after.values)[REWARD] - dict(state.values)[REWARD]
            chances[self.truth(after), _rounded(cost), _rounded(reward), self.reference.solved(after)] += float(chance)
        return dict(chances)

    def check_step(self, action):
        before = set(self.simulation.true_facts())
        report = self.simulation.step_report(action)
        after = set(self.simulation.true_facts())
        assert contents(report.added) == contents(after - before), "added facts"
        assert contents(report.deleted) == contents(before - after), "deleted facts"
        endings = [ending for state in self.states for ending in self.reference.step(state, action)]
        endings = only(endings, lambda ending: ending[1:], "rules that fired", (report.failures, report.reveals))
        self.follow([ending.state for ending in endings])

    def walk(self, steps, seed):
        """Picks a name first, so that the actions with few groundings get their turn. Unlisted ones are taken too."""
        random = Random(seed)
        everything = [Action(*action) for action in self.reference.actions]
        for _ in range(steps):
            self.check_readings()
            allowed = [action for action in everything if self.reference.applicable(self.states[0], action)]
            refused = sorted(set(everything) - set(allowed))
            for action in random.sample(refused, min(2, len(refused))):
                self.check_refusal(action)
            if not allowed:
                return
            action = pick(allowed, random)
            self.check_successors(action)
            self.check_step(action)
        self.check_readings()


def pick(actions, random):
    name = random.choice(sorted({action.name for action in actions}))
    return random.choice([action for action in actions if action.name == name])


def _rounded(change):
    return round(change, 6)


def _near(chances):
    return pytest.approx(dict(chances), abs=1e-9)
