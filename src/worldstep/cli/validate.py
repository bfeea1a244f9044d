"""`worldstep validate`: judges a plan."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click
import msgspec

from worldstep.cli import options
from worldstep.engine.items import Action
from worldstep.engine.task import Task
from worldstep.errors import UsageError
from worldstep.evaluation.validation import DEFAULT_TRIALS, Flaw, Verdict, validate
from worldstep.limits import Limits
from worldstep.pddl.diagnostics import PddlError
from worldstep.pddl.plans import PlanStep, read_plan
from worldstep.text import counted, printable

FLAWS_SHOWN = 5
CONDITIONS_SHOWN = 20


@click.command
@click.argument("files", type=Path, nargs=-1, required=True, metavar="DOMAIN [PROBLEM] PLAN")
@options.problem_name
@click.option(
    "--trials", type=click.IntRange(min=1), default=DEFAULT_TRIALS, help="Episodes to play, if the world is random."
)
@click.option("--seed", type=int, default=0, help="Fixes the world's draws.")
@click.option("--min-rate", type=float, default=1.0, help="The least success rate that passes: above 0, up to 1.")
@click.option("--json", "as_json", is_flag=True, help="Prints the verdict as one JSON object.")
@options.limit_settings
def command(
    files: Sequence[Path],
    problem_name: str | None,
    trials: int,
    seed: int,
    min_rate: float,
    as_json: bool,
    limit: Sequence[str],
) -> None:
    """Judge a plan: give its cost, or the step that fails and why, or its success rate in a random world.

    Exits with 0 if the plan passes, and 1 if it does not.
    """
    if len(files) not in (2, 3):
        raise UsageError(f"expected DOMAIN [PROBLEM] PLAN, found {counted(len(files), 'file')}")
    if not 0 < min_rate <= 1:
        raise UsageError(f"--min-rate takes a number above 0 and up to 1, found {min_rate}")
    limits = options.read_limits(limit)
    steps = _read_steps(files[-1], limits)
    task = options.load_task(files[0], files[1] if len(files) == 3 else None, problem_name, limits)
    verdict = validate(task, [Action(step.name, step.arguments) for step in steps], trials=trials, seed=seed)
    passed = verdict.success_rate >= min_rate
    if as_json:
        print(msgspec.json.encode(_record(task, steps, verdict, passed, seed)).decode())
    else:
        lines = _random_lines(task, steps, verdict, passed) if task.core.random else _lines(task, steps, verdict)
        print(printable("\n".join(lines)))
    if not passed:
        sys.exit(options.NEGATIVE_ANSWER)


def _read_steps(path: Path, limits: Limits) -> list[PlanStep]:
    try:
        return read_plan(path, limits=limits)
    except PddlError as error:
        if "found `(define" in str(error).lower():
            raise UsageError(f"{path} holds PDDL, not a plan: the plan is the last file") from None
        raise


def _lines(task: Task, steps: Sequence[PlanStep], verdict: Verdict) -> Iterator[str]:
    length = counted(len(steps), "step")
    if verdict.successes:
        yield f"valid: {length}, {_scores(task, verdict)}"
        return
    yield from _flaw_lines("invalid: ", verdict.flaws[0][0], steps)
    if verdict.cost is not None:
        yield f"{length}, {_scores(task, verdict)}"


def _random_lines(task: Task, steps: Sequence[PlanStep], verdict: Verdict, passed: bool) -> Iterator[str]:
    low, high = verdict.interval
    yield (
        f"{'passed' if passed else 'failed'}: solved {verdict.successes:,} of {verdict.trials:,} trials, "
        f"{_percent(verdict.success_rate)} (95% interval {_percent(low)} to {_percent(high)})"
    )
    if verdict.cost is not None:
        yield f"mean {'when solved' if verdict.successes else 'at the end'}: {_scores(task, verdict)}"
    for flaw, count in verdict.flaws[:FLAWS_SHOWN]:
        yield from _flaw_lines(f"in {count:,}: ", flaw, steps)
    if rest := verdict.flaws[FLAWS_SHOWN:]:
        yield f"in {sum(count for _, count in rest):,}: other causes, which --json lists"


def _flaw_lines(opening: str, flaw: Flaw, steps: Sequence[PlanStep]) -> Iterator[str]:
    place = f"step {flaw.step} (line {_line(steps[flaw.step - 1])}): " if flaw.step else ""
    yield f"{opening}{place}{'the plan has no steps, and ' * (not steps)}{flaw.reason}"
    # A refusal has already named its first false condition.
    conditions, label = (flaw.false_conditions[1:], "also false") if flaw.step else (flaw.false_conditions, "false")
    yield from (f"  {label}: {condition}" for condition in conditions[:CONDITIONS_SHOWN])
    if len(conditions) > CONDITIONS_SHOWN:
        yield f"  and {len(conditions) - CONDITIONS_SHOWN:,} more, which --json lists"


def _scores(task: Task, verdict: Verdict) -> str:
    scores = {"cost": verdict.cost}
    if task.core.counts_reward:
        scores["reward"] = verdict.reward
    if task.definition.problem.metric:
        scores["metric"] = verdict.metric
    digits = 6 if task.core.random else 15
    return ", ".join(
        f"{name} {'undefined' if value is None else f'{value:.{digits}g}'}" for name, value in scores.items()
    )


def _percent(rate: float) -> str:
    """With as many digits as it takes for a rate short of certainty not to read as 0 or 100."""
    digits = next(digits for digits in range(1, 20) if rate in (0, 1) or 0 < round(100 * rate, digits) < 100)
    return f"{rate:.{digits}%}"


def _line(step: PlanStep) -> int:
    return step.at.source.text.count("\n", 0, step.at.offset) + 1


def _record(task: Task, steps: Sequence[PlanStep], verdict: Verdict, passed: bool, seed: int) -> dict[str, Any]:
    def flaw_record(flaw: Flaw, count: int) -> dict[str, Any]:
        step = steps[flaw.step - 1] if flaw.step else None
        action = step and str(Action(step.name, step.arguments))
        return {"trials": count, "line": step and _line(step), "action": action, **flaw._asdict()}

    return {
        "version": 1,
        "valid": passed,
        "steps": len(steps),
        "cost": verdict.cost,
        "reward": verdict.reward,
        "metric": verdict.metric,
        "seed": seed if task.core.random else None,
        "trials": verdict.trials,
        "successes": verdict.successes,
        "success_rate": verdict.success_rate,
        "interval": verdict.interval if task.core.random else None,
        "flaws": [flaw_record(*each) for each in verdict.flaws],
    }
