"""Plan files, in the forms that planners and people write."""

import pytest

from worldstep.errors import LimitError
from worldstep.limits import Limits
from worldstep.pddl.diagnostics import PddlError
from worldstep.pddl.plans import parse_plan, read_plan

STEPS = [("pick-up", ("a",)), ("move", ("a", "2")), ("wait", ())]
PLANS = {
    "plain": "(pick-up a)\n(move a 2)\n(wait)",
    "cost in a comment": "(pick-up a)\n(move a 2)\n(wait )\n; cost = 3 (unit cost)\n",
    "cost outside a comment": "(pick-up a)\n(move a 2)\n(wait )\ncost = 3 (unit cost)\nPlan length: 3\n",
    "comments": "; (drop a)\n\n  # first\n(pick-up a) ; now (go)\n\t( move  a 2 )\n(wait)\n",
    "one line": "(pick-up a) (move a 2)(wait)",
    "times": "0.000: (PICK-UP A) [1.000]\n0.001: (MOVE A 2)[1]\n0.001 : (WAIT) [D:1.00; C:0.10]\n",
    "numbers": "1. (pick-up a)\n2) (move a 2)\n3 (wait)\n",
    "trailing costs": "(pick-up a) (1)\n(move a 2) 2.5\n(wait) [0]\n",
    "no parentheses": "pick-up a\nmove a 2\nwait\n",
    "no parentheses, with costs": "pick-up a (1)\nmove a 2 (10)\nwait  (1)\n",
    "calls": "SequentialPlan:\n    pick-up(a)\n    move(a, 2)\n    wait\n",
    "parallel calls": "STEP 0: pick-up(a) move(a,2)\nSTEP 1: wait()\n",
    "a log": "ff: parsing domain file\ndomain 'X' defined\n\nff: found legal plan as follows\n\n"
    "step    0: PICK-UP A\n        1: MOVE A 2\n        2: WAIT\n        3: REACH-GOAL\n     \n\n"
    "time spent:    0.00 seconds instantiating 8 easy, 0 hard action templates\n      0.00 seconds total time\n",
}


def plain(steps):
    return [(step.name, step.arguments) for step in steps]


@pytest.mark.parametrize("text", PLANS.values(), ids=PLANS)
def test_every_form_gives_the_same_steps(text):
    assert plain(parse_plan(text)) == STEPS


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_a_saved_file_keeps_its_steps_and_their_places(tmp_path, ending):
    path = tmp_path / "my plan.txt"
    path.write_bytes(f"; caf\u00e9{ending}0: (Go CAFE\u0301){ending}".encode("utf-8-sig"))
    (step,) = read_plan(path)
    assert plain([step]) == [("go", ("caf\u00e9",))]
    assert (step.at.source.name, step.at.source.text[step.at.offset - 4 :][:7]) == (str(path), "\n0: (Go")


def test_an_empty_file_is_the_empty_plan():
    assert parse_plan("; cost = 0\n") == []


@pytest.mark.parametrize("line", ["(move a b", "(move a b))", "(move (a) b)", "(move a b) oops", "()", "7:", "(a, b)"])
def test_a_line_that_is_no_step_is_named(line):
    with pytest.raises(PddlError, match=r"<plan>:2:\d+: expected a step"):
        parse_plan(f"(wait)\n{line}\n(wait)")


def test_steps_out_of_order_are_not_guessed_at():
    with pytest.raises(PddlError, match="<plan>:3:1: step number 1 comes after 2"):
        parse_plan("0: (a)\n2: (c)\n1: (b)\n")


def test_the_size_limit_holds():
    with pytest.raises(LimitError):
        parse_plan("(wait)\n" * 10, limits=Limits(file_bytes=50))
