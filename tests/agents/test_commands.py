import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from numpy.random import RandomState

from tests.agents.worlds import example, paths
from tests.shared import ROOT
from worldstep.agents.seeds import agent_seed
from worldstep.rsp.background import serving


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def worldstep(*arguments, python=(), **environment):
    command = [sys.executable, *python, "-m", "worldstep", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, env={**os.environ, **environment})


def test_the_planner_solves_a_small_task_without_heavy_imports():
    done = worldstep("run", *paths("courier"), "--agent", "planner", python=("-X", "importtime"))
    assert (done.returncode, done.stdout) == (0, "solved after 7 steps (cost 13, reward 0, metric 13)\n")
    imported = {line.split()[-1] for line in done.stderr.splitlines()}
    assert "worldstep.agents.planning.kernel" in imported and not imported & {"numpy", "numba", "asyncio"}


def test_json_stays_clean_when_an_agent_prints_and_crashes():
    Path("a.py").write_text("def agent(view):\n    print('thinking')\n    raise ValueError('\\x1b[2J')\n")
    done = worldstep("run", *paths("rooms"), "--agent", "a.py", "--json")
    result = json.loads(done.stdout)
    assert (done.returncode, result["outcome"], result["steps"], result["metric"]) == (1, "crashed", 0, None)
    assert "thinking" in done.stderr and 'a.py", line 3' in done.stderr and "\x1b" not in done.stderr


@pytest.mark.parametrize("agent", ["planner", "a.py"])
def test_a_seed_gives_one_episode_anywhere_and_under_any_hash_seed(agent):
    Path("a.py").write_text("import random\ndef agent(view): return random.choice(view.actions)")
    options = "--agent", agent, "--seed", "5", "--show-steps"
    local = worldstep("run", *paths("vault"), *options, PYTHONHASHSEED="1")
    with serving(example("vault"), seed=5) as url:
        remote = worldstep("run", "--connect", url, *options, "--trace", "t.jsonl", PYTHONHASHSEED="2")
    assert local.returncode == remote.returncode == 0
    assert local.stdout.splitlines()[:-1] == remote.stdout.splitlines()[:-1] != []


def test_a_trace_replays():
    done = worldstep("run", *paths("vault"), "--max-steps", "9", "--trace", "t.jsonl")
    assert done.returncode == 1 and done.stdout.startswith("step-limit after 9 steps")
    assert "confirmed" in worldstep("replay", "t.jsonl").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "give either"),
        ((*paths("rooms"), "--agent", "a.py", "--trace", "a.py"), "would overwrite"),
        ((*paths("rooms"), "--limit", "listed_actions=1"), "too many actions"),
    ],
)
def test_bad_input_gets_a_message(arguments, message):
    Path("a.py").write_text("agent = print")
    done = worldstep("run", *arguments)
    assert done.returncode == 2 and message in done.stderr and "Traceback" not in done.stderr
    assert Path("a.py").read_text() == "agent = print"


def test_examples_are_copied_and_edits_are_kept():
    edited, deleted = Path("my examples/rooms/problem.pddl"), Path("my examples/agents/first.py")
    assert worldstep("examples", "my examples").returncode == 0
    edited.write_text("mine")
    deleted.unlink()
    done = worldstep("examples", "my examples")
    assert done.stdout == "copied 1 file to my examples\n" and str(edited) in done.stderr
    assert edited.read_text() == "mine" and deleted.exists()


def test_the_demo_shows_a_failure_a_reveal_and_the_goal():
    done = subprocess.run([sys.executable, ROOT / "scripts/demo.py"], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    assert all(words in done.stdout for words in ("listening on tcp://127.0.0.1:", "it failed", "revealed:", "solved"))


def test_a_trace_replaces_only_a_trace_and_stays_where_it_was_asked_for():
    Path("elsewhere").mkdir()
    Path("helper.py").write_text("mine")
    Path("a.py").write_text("import os\nos.chdir('elsewhere')\ndef agent(view): raise ValueError('\\udc80')")
    arguments = "run", *paths("rooms"), "--agent", "a.py", "--trace"
    assert "not a trace" in worldstep(*arguments, "helper.py").stderr and Path("helper.py").read_text() == "mine"
    assert [worldstep(*arguments, "t.jsonl").returncode for _ in range(2)] == [1, 1]
    assert json.loads(Path("t.jsonl").read_text().splitlines()[-1])["reason"] == "ValueError: \\udc80"


def test_numpy_is_seeded_before_the_agent_first_draws():
    Path("a.py").write_text("import numpy\nprint(numpy.random.randint(10**9))\nagent = print")
    drawn = worldstep("run", *paths("rooms"), "--agent", "a.py", "--seed", "3", "--max-steps", "0").stdout.split()[0]
    assert int(drawn) == RandomState(agent_seed(3) % 2**32).randint(10**9)
