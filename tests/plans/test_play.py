import os
import subprocess
import sys

import pytest

from tests.plans.running import task_file, worldstep
from tests.semantics.cases import action, task
from worldstep import InvalidActionError, PddlWorld, RemoteWorld, WorldstepError
from worldstep.evaluation.console import Console
from worldstep.rsp.background import serving

MOVE = action("move", "(and (not (on ?x)) (on ?y))", "(and (on ?x) (link ?x ?y) (not (seen ?y)))", "?x ?y")
ROADS = {"init": "(on a) (link a b) (link b c) (link b a)", "goal": "(and (on c) (link a b))"}


class Player:
    def __init__(self, world):
        self.lines = []
        self.console = Console(world, self.lines.append, page=10)
        self.console.begin()

    def types(self, line):
        self.lines.clear()
        self.console.obey(line)
        return [line.strip() for line in self.lines]


def local(*actions, **parts):
    return Player(PddlWorld.new(task(*actions, **parts)))


def test_a_step_shows_what_changed_the_progress_and_the_next_actions():
    assert local(MOVE, **ROADS).types("1") == [
        "took (move a b)",
        "- (on a)",
        "+ (on b)",
        "step 1, goal not reached (1 of its 2 facts seen)",
        "1  (move b a)",
        "2  (move b c)",
    ]


@pytest.mark.parametrize("line", ["(move a b)", " MOVE  A\tB ", "try (move a b)", "(move a b) ; a remark"])
def test_an_action_can_be_typed(line):
    assert local(MOVE, **ROADS).types(line)[0] == "took (move a b)"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("0", "1 to 1"),
        ("9" * 5000, "1 to 1"),
        ("undo", "no step"),
        ("undoo", "did you mean `undo`"),
        ("move b c", r"\(on b\) is false"),
        ("try", "name an action"),
    ],
    ids=lambda text: text[:10],
)
def test_a_slip_is_explained_and_changes_nothing(line, cause):
    player = local(MOVE, **ROADS)
    with pytest.raises(WorldstepError, match=cause):
        player.types(line)
    assert player.types("1")[0] == "took (move a b)"


def test_brackets_tell_an_action_from_a_command_of_its_name():
    player = local(action("undo", "(p)"))
    assert player.types("(undo)")[:2] == ["took (undo)", "+ (p)"]
    assert player.types("undo")[:2] == ["took back (undo)", "- (p)"]


def test_undo_is_no_second_chance_but_reset_is():
    toss = action("toss", "(forall (?x ?y) (probabilistic 0.5 (link ?x ?y)))")
    player = local(toss, objects="a b c d e f")
    first = player.types("1")
    player.types("undo")
    assert player.types("1") == first
    player.types("reset")
    assert player.types("1") != first


def test_goals_show_what_is_missing():
    player = local(MOVE, init=ROADS["init"], more="(:goals (on b) (and (on c) (link a b)))")
    assert "step 1, 1 of 2 goals reached" in player.types("1")
    shown = ["goal 0: reached", "(on b)", "goal 1: not reached", "(on c)  not seen", "(link a b)"]
    assert player.types("goals")[1:] == shown


def test_thousands_of_actions_come_a_page_at_a_time_and_keep_their_numbers():
    player = local(action("tie", "(link ?x ?y)", parameters="?x ?y"), objects=" ".join(f"o{n:02}" for n in range(100)))
    assert len(player.lines) == 12
    assert "10,000 actions" in player.lines[-1]
    assert player.types("")[0] == "11  (tie o00 o10)"
    assert player.types("/o42 O07") == ["743  (tie o07 o42)", "4208  (tie o42 o07)"]
    assert player.types("4208")[0] == "took (tie o42 o07)"
    assert player.console.completions(["tie", "o42"], "o9") == [f"o9{n}" for n in range(10)]
    assert player.console.completions([], "t") == ["tie", "try"]


def test_nothing_hidden_is_shown():
    def everything_shown(secret):
        sections = "(:hidden (seen ?x)) (:fails ((and) (wait) 1))"
        player = local(MOVE, action("wait", "(p)"), init=f"(on a) (link a b) {secret}", goal="(seen a)", more=sections)
        shown = list(player.lines)
        for line in ("facts", "actions", "goals", "problem", "", "", "", "wait", "changes"):
            shown += player.types(line)
        return shown

    shown = everything_shown("(seen b)")
    assert shown == everything_shown("")
    assert not any("fail" in line for line in shown)


def test_a_slip_does_not_reach_a_server():
    with serving(task(MOVE, **ROADS, more="(:hidden (seen b))")) as url, RemoteWorld.new(url) as world:
        player = Player(world)
        with pytest.raises(InvalidActionError, match="not listed"):
            player.types("move a b")
        assert player.types("try move a b")[0] == "took (move a b)"
        with pytest.raises(WorldstepError, match="cannot take a step back"):
            player.types("undo")
        assert player.types("1") == [
            "took (move b a)",
            "- (on b)",
            "+ (on a)",
            "step 2, goal not reached (1 of its 2 facts seen)",
            "no action is listed",
        ]


def test_a_game_is_the_same_locally_and_on_a_server_and_its_plan_is_valid(tmp_path):
    path, typed = task_file(tmp_path, MOVE, **ROADS), "\ufeff1\r\ngoals\r\n2\r\n"
    here = worldstep("play", path, "--save", tmp_path / "plan", typed=typed)
    with serving(task(MOVE, **ROADS)) as url:
        there = worldstep("play", "--connect", url, typed=typed)
    assert (here.returncode, there.returncode) == (0, 0)
    assert here.stdout.replace("  - (on b)\n  + (on c)\n", "") == there.stdout
    assert here.stdout.endswith("step 2, solved\n")
    assert worldstep("validate", path, tmp_path / "plan").stdout == "valid: 2 steps, cost 2\n"
    again = worldstep("play", path, "--save", tmp_path / "plan")
    assert (again.returncode, (tmp_path / "plan").read_text()) == (2, "(move a b)\n(move b c)\n")


def test_a_server_that_ends_the_session_says_why_and_the_plan_is_kept(tmp_path):
    with serving(task(MOVE, **ROADS), max_steps=2) as url:
        done = worldstep("play", "--connect", url, "--save", tmp_path / "plan", typed="1\n1\n1\n")
    assert done.returncode == 1
    assert "limit" in done.stdout.splitlines()[-1]
    assert (tmp_path / "plan").read_text() == "(move a b)\n(move b a)\n"


def test_tab_completes_in_a_terminal(tmp_path):
    pty = pytest.importorskip("pty")
    pytest.importorskip("readline")
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "worldstep", "play", task_file(tmp_path, MOVE, **ROADS)]
    environment = {**os.environ, "TERM": "xterm", "INPUTRC": os.devnull}
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, env=environment) as game:
        try:
            for keys, answer in ((b"", b"> "), (b"mov\t\t\t\n", b"took (move a b)"), (b"2\n", b"solved")):
                os.write(ours, keys)
                screen = b""
                while answer not in screen:
                    screen += os.read(ours, 4096)
            assert game.wait() == 0
        finally:
            game.kill()
            os.close(ours)
            os.close(theirs)
