"""An agent with a memory and a model: it shuns actions that risk a dead end, and does what it has done least."""

from collections import Counter

from worldstep import Action, GiveUp, Simulation, View


class Cautious:
    def __init__(self) -> None:
        self.taken: Counter[Action] = Counter()

    def act(self, view: View) -> Action | GiveUp:
        simulation = view.imagine()
        safe = [action for action in view.actions if is_safe(simulation, action)]
        if not safe:
            return GiveUp("every action is a risk")
        action = min(safe, key=lambda action: (self.taken[action], view.random.random()))
        self.taken[action] += 1
        return action


def is_safe(simulation: Simulation, action: Action) -> bool:
    after = simulation.fork(seed=0)
    for outcome in simulation.successors(action):
        after.set_state(outcome.state)
        if not outcome.solved and not after.applicable():
            return False
    return True


agent = Cautious
