"""A first agent: take whatever can be taken, and otherwise wander."""

from worldstep import Action, View


def agent(view: View) -> Action:
    for action in view.actions:
        if action.name == "take":
            return action
    return view.random.choice(view.actions)
