"""Random conditions, expressions and effects, as nested lists of PDDL tokens."""

import math

VARIABLES = ("?x", "?y", "?z")  # few, so that quantifiers often shadow a parameter
NUMBERS = ("0", "1", "1", "2", "3", "-1", "0.5", "0.1", ".2", "0.3")
SPLITS = (["0.5"], ["1/3"], ["0.9"], ["1"], ["0.5", "0.5"], ["1/4", ".6"], ["0", "0.7"], ["1/3", "1/3", "1/3"])


def typed(scope):
    tokens = []
    for name, kind in scope.items():
        tokens += [name, "-", kind[0] if len(kind) == 1 else ["either", *kind]]
    return tokens


class Formulas:
    """A scope maps each variable to its type, which is a tuple of alternatives. `names` are the objects in reach."""

    def __init__(self, random, features, ancestors, objects):
        self.random, self.features, self.ancestors, self.objects = random, features, ancestors, objects
        self.names, self.predicates, self.functions = [], {}, {}
        self.readable, self.writable, self.writable_functions = [], [], []
        self.draws_left = 0  # the reference multiplies independent draws out, so they are rationed

    def chance(self, probability, feature=None):
        return (feature is None or feature in self.features) and self.random.random() < probability

    def fits(self, kind, wanted):
        return all(self.ancestors[alternative].intersection(wanted) for alternative in kind)

    def members(self, kind):
        return [name for name, own in self.objects.items() if self.fits((own,), kind)]

    def kind(self):
        if self.chance(0.05, "empty types"):
            return ("void",)
        inhabited = [name for name in self.ancestors if name != "void"]
        if self.chance(0.15, "either"):
            return tuple(self.random.sample(list(self.ancestors), 2))
        return (self.random.choice(inhabited),)

    def variables(self, count, outer=()):
        pool = VARIABLES if "shadowing" in self.features else [f"?v{len(outer) + n}" for n in range(3)]
        return {name: self.kind() for name in self.random.sample(pool, count)}

    def applied(self, candidates, signatures, scope):
        """One of the symbols on terms that fit it. There is always one that takes no arguments."""
        for name in self.random.choices(candidates, k=4):
            terms = [self._term(kind, scope) for kind in signatures[name]]
            if all(terms) and (terms or not scope or self.chance(0.4)):
                return [name, *terms]
        return [self.random.choice([name for name in candidates if not signatures[name]])]

    def _term(self, wanted, scope):
        variables = [name for name, kind in scope.items() if self.fits(kind, wanted)]
        if self.chance(0.2, "loose types"):  # a variable of a wider type than the declaration's
            variables = [name for name, kind in scope.items() if self.fits(wanted, kind)]
        constants = [name for name in self.members(wanted) if name in self.names]
        pool = variables if variables and self.chance(0.85) else variables + constants
        return self.random.choice(pool) if pool else None

    def atom(self, scope, candidates=None):
        return self.applied(candidates or self.readable, self.predicates, scope)

    def expression(self, scope, depth=1):
        if depth and self.chance(0.3):
            operator = self.random.choice("+-*/")
            count = self.random.choice({"+": (2, 3), "-": (1, 2, 2), "*": (2, 3), "/": (2,)}[operator])
            return [operator, *(self.expression(scope, depth - 1) for _ in range(count))]
        if self.chance(0.1, "overflow"):
            return self.random.choice(("1e308", "-1e308", "1e-300"))
        if self.chance(0.5):
            return self.random.choice(NUMBERS)
        if self.chance(0.05, "costs"):
            return ["total-cost"]
        return self.applied(list(self.functions), self.functions, scope)

    def literal(self, scope):
        terms = [*scope, *self.names]
        if self.chance(0.2, "numbers"):
            fluent = self.applied(list(self.functions), self.functions, scope)
            sides = self.random.sample([fluent, self.expression(scope, 2)], 2)
            literal = [self.random.choice(("<", "<=", "=", ">=", ">")), *sides]
        elif scope and self.chance(0.12):
            literal = ["=", self.random.choice(list(scope)), self.random.choice(terms)]
        else:
            literal = self.atom(scope)
        return ["not", literal] if self.chance(0.35) else literal

    def condition(self, scope, depth):
        if not depth or "formulas" not in self.features or self.chance(0.3):
            return self.literal(scope)
        form = self.random.choice(("and", "and", "or", "or", "not", "imply", "exists", "exists", "forall"))
        if form in ("exists", "forall"):
            bound = self.variables(self.random.choice((1, 1, 1, 2)), scope)
            return [form, typed(bound), self.condition(scope | bound, depth - 1)]
        count = {"not": 1, "imply": 2}.get(form) or self.random.choice((1, 2, 2, 2, 3))
        if form in ("and", "or") and self.chance(0.05, "oddities"):
            count = 0
        return [form, *(self.condition(scope, depth - 1) for _ in range(count))]

    def update(self, scope):
        operators = ("assign", "assign", "increase", "increase", "increase", "decrease", "scale-up", "scale-down")
        operator = self.random.choice(operators)
        fluent = self.applied(self.writable_functions, self.functions, scope)
        return [operator, fluent, self.random.choice(NUMBERS) if "scale" in operator else self.expression(scope)]

    def change(self, scope):
        if self.chance(0.2, "numbers") or self.chance(0.6, "contention"):
            return self.update(scope)
        if self.chance(0.1, "costs"):
            return ["increase", ["total-cost"], self.expression(scope) if self.chance(0.3, "numbers") else "2"]
        if self.chance(0.1, "rewards"):
            return [self.random.choice(("increase", "decrease")), ["reward"], self.random.choice(NUMBERS)]
        return self.flip(scope)

    def flip(self, scope):
        atom = self.atom(scope, self.writable)
        return atom if self.chance(0.55) else ["not", atom]

    def effect(self, scope, depth, repeats=1):
        """`repeats` is the number of bindings of the enclosing `forall`s."""
        form = self.random.choice(("and", "when", "when", "forall", "probabilistic", "probabilistic", "oneof"))
        if not depth or self.chance(0.25) or (form != "and" and form not in self.features):
            return self.change(scope)

        def inner():
            return [] if self.chance(0.04, "oddities") else self.effect(scope, depth - 1, repeats)

        if form == "when":
            return ["when", self.condition(scope, 2), inner() or ["and"]]
        if form == "forall":
            bound = self.variables(self.random.choice((1, 1, 1, 2)), scope)
            repeats *= math.prod(len(self.members(kind)) for kind in bound.values())
            scope = scope | bound
            return ["forall", typed(bound), inner() or ["and"]]
        if form == "and" or repeats > self.draws_left:
            return ["and", inner(), inner()]
        self.draws_left -= repeats
        if form == "oneof":
            return ["oneof", *(inner() or ["and"] for _ in range(self.random.choice((1, 2, 2, 3))))]
        return ["probabilistic", *(part for p in self.random.choice(SPLITS) for part in (p, inner() or ["and"]))]
