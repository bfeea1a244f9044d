"""A first agent: take whatever can be taken, and otherwise wander."""


def agent(view):
    for action in view.actions:
        if action.name == "take":
            return action
    return view.random.choice(view.actions)
