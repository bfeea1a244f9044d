"""The parts of PDDL and its relatives that are refused, each by name."""

from worldstep.pddl.diagnostics import Fault, Report
from worldstep.pddl.keywords import DECLARING_SECTIONS, DOMAIN_SECTIONS, PROBLEM_SECTIONS
from worldstep.pddl.outline import Define
from worldstep.pddl.syntax import Position

_FEATURES = {
    "temporal constructs": (":durative-action", ":duration", "?duration", "#t", "at start", "at end", "over all"),
    "timed initial literals": ("at TIME",),
    "processes": (":process",),
    "events": (":event",),
    "preferences": ("preference", "is-violated"),
    "trajectory constraints": (
        *(":constraints", ":safety", "always", "sometime", "within", "at-most-once", "sometime-after"),
        *("sometime-before", "always-within", "hold-during", "hold-after"),
    ),
    "hierarchical tasks": (":task", ":method", ":htn", ":expansion"),
    "sensing actions": (":observe", ":sensor", ":observation", ":observations"),
    "multi-agent constructs": (":agent", ":private"),
    "unknown initial states (use `probabilistic` or `oneof`, with `:hidden`)": ("unknown",),
    "PDDL 1.2 axioms (use `:derived`)": (":axiom",),
    "these PDDL 1.2 sections": (":extends", ":timeless", ":domain-variables", ":situation"),
    "metrics of goal probability": ("goal-achieved", "goal-probability"),
}
_FEATURE_OF = {construct: feature for feature, constructs in _FEATURES.items() for construct in constructs}

# Advice to a planner, which says nothing about the world.
_SKIPPED = {
    ":length": "",
    ":horizon": ": limit an episode with `--max-steps`",
    ":discount": ": rewards are summed undiscounted",
}


def refusal(construct: str, at: Position) -> Fault | None:
    feature = _FEATURE_OF.get(construct)
    return Fault(f"`{construct}`: {feature} are not supported", at) if feature else None


def object_fluent(detail: str, at: Position) -> Fault:
    return Fault(f"{detail}: object fluents are not supported", at)


def check_keywords(define: Define, report: Report) -> None:
    """Reports each section that the parser will not read."""
    known = DOMAIN_SECTIONS if define.kind == "domain" else PROBLEM_SECTIONS
    other_kind = "problem" if define.kind == "domain" else "domain"
    for section in define.sections:
        keyword = section.keyword
        if keyword in known:
            continue
        if keyword in _SKIPPED:
            report.warn(f"`{keyword}` has no effect{_SKIPPED[keyword]}", section.at)
        elif fault := refusal(keyword, section.at):
            report.error(fault.message, fault.at)
        elif keyword in DOMAIN_SECTIONS + PROBLEM_SECTIONS:
            report.error(f"`{keyword}` belongs in the {other_kind}, not in the {define.kind}", section.at)
        else:
            hint = report.suggest(keyword, known)
            report.error(f"unknown section `{keyword}`{hint}", section.at)
            if any(declaring in hint for declaring in DECLARING_SECTIONS):
                report.raise_errors()  # every use of its names would be an error too
