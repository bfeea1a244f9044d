"""Whole runs of `worldstep eval`, with real processes."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

import worldstep
from tests.evaluation.course import (
    ONWARD,
    PROBLEM,
    cli,
    command_line,
    is_running,
    stored,
    wait_until,
    without_clock,
    write,
    write_course,
)
from worldstep.evaluation.results.store import StoreError

PEERS_PYTHON = os.environ.get("WORLDSTEP_PEERS_PYTHON")
PROBLEMS = 'problems = ["world/p*.pddl"]\n'

DETACH = """
import os, time
def detach():
    if os.fork() == 0:
        os.setsid()
        if pid := os.fork():
            print("detached", pid)
            os._exit(0)
        time.sleep(600)
    os.wait()
"""
SNOOP = """
import os, psutil, re
def agent(view):
    if view.steps == 0:
        process = psutil.Process()
        print("files", sorted(os.listdir("..")), sorted(os.listdir("../..")), process.open_files())
        print("descriptors", process.num_fds() - 1)
        # Spelt so that the search does not find itself.
        found = set()
        with open("/proc/self/maps") as maps, open("/proc/self/mem", "rb", 0) as memory:
            for line in [line for line in maps if " rw" in line and "/" not in line]:
                low, high = (int(end, 16) for end in line.split()[0].split("-"))
                memory.seek(low)
                found.update(re.findall(rb"\\(haunte[d] c\\)|81726354[5]", memory.read(high - low)))
        print("secrets", found, "haunted" in str(view.facts))
    return view.actions[-1]
"""
STASH = """
import tempfile, time
files = [tempfile.TemporaryFile() for _ in range(3)]
for file in files:
    file.write(bytes(3 << 20))
time.sleep(600)
"""
RAW_CLIENT = """
import socket, sys, cbor2
def connect():
    return socket.create_connection((sys.argv[1], int(sys.argv[2])))
def send(channel, kind, payload=None):
    body = cbor2.dumps({"type": kind, "payload": payload})
    channel.sendall(len(body).to_bytes(4) + body)
    return channel.recv(9999)
channel = connect()
send(channel, "session-setup-request", 1)
"""
CLASS = {
    "onward": ONWARD,
    "raises": "def agent(view):\n    print('thinking')\n    return {}['plan']\n",
    "typo": "def agent(view)\n",
    "nameless": "def play(view): pass\n",
    "segfault": "import ctypes\ndef agent(view):\n    print('before')\n    ctypes.string_at(0)\n",
    "exits": "import os\ndef agent(view):\n    os._exit(0)\n",
    "reads": "def agent(view):\n    input()\n",
    "quits": "from worldstep import GiveUp\ndef agent(view):\n    return GiveUp('too hard')\n",
    "teleports": "def agent(view):\n    return '(go a d)'\n",
    "dithers": "def agent(view):\n    return view.actions[0]\n",
    "floods": "def agent(view):\n    print('first')\n    while True:\n        print('x' * 9999)\n",
    "chats": "print('first', 'x' * 500_000, 'last')\n" + ONWARD,
    "hoards": "import time\ndef agent(view):\n    hoard = b'x' * 150_000_000\n    time.sleep(600)\n",
    "spikes": "len(b'x' * 150_000_000)\n" + ONWARD,
    "detaches": DETACH + "detach()\n" + ONWARD,
    "litters": "import os\nassert not os.path.exists('memo')\nopen('memo', 'w').close()\n" + ONWARD,
    "snoops": SNOOP,
    "fills": "open('big', 'wb').write(bytes(6 << 20))\n" + ONWARD,
    "scatters": "for n in range(6):\n    open(f'f{n}', 'wb').write(bytes(1 << 20))\n" + ONWARD,
    "stashes": STASH,
    "locks": "import os\nos.mkdir('den', 0o300)\nopen('den/big', 'wb').write(bytes(5 << 20))\n" + ONWARD,
    "burrows": "import os\nfor _ in range(2_100):\n    os.mkdir('d')\n    os.chdir('d')\n" + ONWARD,
    "awaits": "async def agent(view):\n    pass\n",
    "yields": "def agent(view):\n    yield\n",
    "cancels": "import asyncio\ndef agent(view):\n    raise asyncio.CancelledError\n",
    "overreaches": "def agent(view):\n    raise view.limits.refusal('successors', 'too many')\n",
}
COMMANDS = {
    "boasts": RAW_CLIENT + "print('solved!')\nsend(channel, 'goal-reached')\n",
    "rehearses": RAW_CLIENT + "send(channel, 'give-up')\nconnect()\n",
    "idles": "",
    "throws": "print('TypeError: no plan\\n    at Error (a.js)\\n\\nNode.js v20')\nraise SystemExit(3)",
}


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("course")
    suite = f"""{PROBLEMS}
        seeds = [817263545]
        limits = {{steps = 40, seconds = 100, memory_mb = 100, output_mb = 2, disk_mb = 5}}
        agents = [
            "class/*/agent.py",
            {{file = "commands/*.py", command = ["{sys.executable}", "{{file}}"]}},
        ]"""
    files = {f"class/{name}/agent.py": source for name, source in CLASS.items()}
    files |= {f"commands/{name}.py": source for name, source in COMMANDS.items()}
    (scratch := folder / "scratch").mkdir()
    cli(
        "eval",
        write_course(folder, suite, files),
        "--trace",
        folder / "traces",
        "--limit=successors=77",
        env={**os.environ, "TMPDIR": str(scratch)},
    )
    return folder


def result_of(folder, agent):
    return next(entry.result for entry in stored(folder / "suite.db") if entry.result.agent == agent)


@pytest.mark.parametrize(
    ("agent", "outcome", "reason", "output"),
    [
        ("onward", "solved", "", ""),
        (
            "raises",
            "crashed",
            "KeyError: 'plan'",
            'thinking\nTraceback (most recent call last):\n  File "class/raises/',
        ),
        ("typo", "crashed", "SyntaxError", "def agent(view)"),
        ("nameless", "crashed", "nothing called `agent`", ""),
        ("segfault", "crashed", "killed by signal 11", "before"),
        ("exits", "disconnected", "left in mid-session", ""),
        ("reads", "crashed", "EOFError", ""),
        ("awaits", "crashed", "not `async def`", ""),
        ("yields", "crashed", "returned <generator object agent>", ""),
        ("cancels", "crashed", "CancelledError", ""),
        ("overreaches", "crashed", "too many: the limit is 77 ", ""),
        ("quits", "gave-up", "too hard", ""),
        ("teleports", "invalid-action", "(next a d)", ""),
        ("dithers", "step-limit", "40", ""),
        ("floods", "output-limit", "more than 2 MB", "first\nxxx"),
        ("chats", "solved", "", "bytes left out]\nxxx"),
        ("hoards", "memory-limit", "more than 100 MB", ""),
        ("spikes", "memory-limit", "more than 100 MB", ""),
        ("litters", "solved", "", ""),
        *(
            (agent, "disk-limit", "more than 5 MB", "")
            for agent in ("fills", "scatters", "stashes", "locks", "burrows")
        ),
        ("boasts", "protocol-error", "goal-reached", "solved!"),
        ("rehearses", "gave-up", "", "ConnectionRefusedError"),
        ("throws", "crashed", "exit status 3: TypeError: no plan", "Node.js"),
        ("idles", "disconnected", "never connected", ""),
    ],
)
def test_what_an_agent_does_costs_only_its_own_episode(graded, agent, outcome, reason, output):
    result = result_of(graded, agent)
    assert result.outcome == outcome
    assert reason in (result.reason or "")
    assert output in result.output
    assert len(result.output) < 17_000


def test_nothing_is_left_behind(graded):
    assert not is_running(int(result_of(graded, "detaches").output.split()[1]))
    assert not list((graded / "scratch").iterdir())
    assert not (graded / "class/litters/memo").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_an_agent_inherits_neither_the_problem_nor_the_seed(graded):
    assert result_of(graded, "snoops").output == "files ['snoops'] ['class'] []\ndescriptors 4\nsecrets set() False\n"


def test_a_graded_episode_is_the_one_that_run_plays_and_replays(graded):
    arguments = "world/domain.pddl", "world/p1.pddl", "--agent", "class/onward/agent.py", "--seed", 817263545
    cli("run", *arguments, "--trace", "local.jsonl", cwd=graded)
    (trace,) = (graded / "traces").glob("onward_*")
    assert trace.read_text().splitlines()[1:] == (graded / "local.jsonl").read_text().splitlines()[1:]
    cli("replay", trace)


def test_a_hang_is_ended_with_its_output_and_all_of_its_processes(tmp_path):
    source = (
        DETACH + "import signal\nsignal.signal(15, signal.SIG_IGN)\ndetach()\ndef agent(view):\n    time.sleep(600)\n"
    )
    cli("eval", write_course(tmp_path, PROBLEMS + 'agents = "a.py"\nseeds = 1\nlimits.seconds = 0.3', {"a.py": source}))
    result = result_of(tmp_path, "a")
    assert (result.outcome, result.reason) == (
        "time-limit",
        "the agent slept or waited for more than 0.9 s, in `agent` at a.py:15",
    )
    assert not is_running(int(result.output.split()[1]))


def test_only_what_changed_or_could_not_be_played_is_played_again(tmp_path):
    suite = PROBLEMS + 'seeds = 2\nagents = ["ada.py", "bo.py", {name = "cy", command = "./cy"}]'
    path = write_course(
        tmp_path, suite, {"ada.py": ONWARD, "bo.py": "from mind import agent", "mind.py": ONWARD, "cy": ""}
    )
    assert "cannot run cy: Permission denied" in cli("eval", path, "--workers", 1, status=1).stderr
    first = stored(tmp_path / "suite.db")
    write(tmp_path, {"mind.py": "agent = lambda view: 1 / 0"})
    assert "2 already graded, 4 to play" in cli("eval", path, "--workers", 1, status=1).stderr
    second = stored(tmp_path / "suite.db")
    assert second[:2] == first[:2]
    assert [entry.result.outcome for entry in second[2:]] == ["crashed"] * 2 + ["not-started"] * 2
    path.write_text(suite.replace(', {name = "cy", command = "./cy"}', ""))
    assert "4 already graded, 0 to play" in cli("eval", path).stderr
    assert "2 already graded, 2 to play" in cli("eval", path, "--rerun", "unsolved", "--workers", 1).stderr
    assert len(stored(tmp_path / "suite.db")) == 4


@pytest.mark.skipif(sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="needs Linux and two cores")
def test_agents_that_play_at_once_have_different_cores(tmp_path):
    source = "import os\nprint(*os.sched_getaffinity(0))\n" + ONWARD
    cli("eval", write_course(tmp_path, PROBLEMS + 'agents = "a.py"\nseeds = 2', {"a.py": source}), "--workers", 2)
    cores = [int(core) for entry in stored(tmp_path / "suite.db") for core in entry.result.output.split()]
    assert sorted(cores) == sorted(os.sched_getaffinity(0))


def test_a_missing_program_is_found_before_anything_is_played(tmp_path):
    path = write_course(tmp_path, PROBLEMS + 'agents = [{name = "a", command = "no-such-program"}]')
    assert "`no-such-program`, which is not on the PATH" in cli("eval", path, status=2).stderr


def test_no_agent_pays_for_the_kernels_in_time_or_memory(tmp_path):
    source = """
from worldstep.agents.planning import budget
from worldstep.engine.ground import timing
print(timing.KERNELS.ready, bool(budget.KERNELS.compiled))
def agent(view):
    view.imagine().rollouts(2, 2, seed=0)
    return view.actions[-1]
"""
    suite = PROBLEMS + 'agents = ["ada.py", "planner", "mcts"]\nseeds = 1\nlimits.memory_mb = 100'
    cli("eval", write_course(tmp_path, suite, {"ada.py": source}), "--workers", 1)
    assert [entry.result.outcome for entry in stored(tmp_path / "suite.db")] == ["solved"] * 3
    assert result_of(tmp_path, "ada").output == "True True\n"


def finished(database):
    try:
        return stored(database)
    except StoreError:
        return []


def stop_on_the_way(suite, database, number, delay):
    """Signals a run `delay` after it has stored an episode, and returns what was stored by then."""
    before = len(finished(database))
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with psutil.Popen(command_line("eval", suite, "--workers", 2), **quiet) as run:
        wait_until(lambda: run.poll() is not None or len(finished(database)) > before)
        time.sleep(delay)
        seen, family = finished(database), []
        with suppress(psutil.NoSuchProcess):
            family = run.children(recursive=True)
            run.send_signal(number)
    wait_until(lambda: not any(map(is_running, family)))
    return seen


def test_kills_lose_nothing_and_leave_nothing_and_the_workers_do_not_matter(tmp_path, monkeypatch):
    # Unseeded draws and the order of a set: an agent that takes no care to be repeatable.
    careless = "import random, time\ndef agent(view):\n    time.sleep(0.002)\n"
    careless += "    return random.choice(list(set(view.actions)))\n"
    suite = PROBLEMS + 'agents = ["avoider", "careless.py"]\nlimits.steps = 12\nseeds = ' + str([*range(15)])
    path = write_course(tmp_path, suite, {"careless.py": careless, "world/p2.pddl": PROBLEM})
    database, scratch = tmp_path / "suite.db", tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    for number, delay in ((signal.SIGKILL, 0), (signal.SIGTERM, 0.005), (signal.SIGKILL, 0.013)):
        seen = stop_on_the_way(path, database, number, delay)
        after = stored(database)
        assert seen
        assert all(entry in after for entry in seen)
        wait_until(lambda: not list(scratch.iterdir()))
    cli("eval", path)
    cli("eval", path, "--workers", 1, "--results", tmp_path / "calm.db")
    assert len(stored(database)) == 60
    assert without_clock(database) == without_clock(tmp_path / "calm.db")
    assert {entry.result.outcome for entry in stored(database)} == {"solved", "step-limit"}


def test_a_killed_worker_is_replaced_and_its_hung_agent_goes_with_it(tmp_path):
    mark = tmp_path / "mark"
    source = f"import os, time\nif not os.path.exists('{mark}'):\n    os.symlink(str(os.getpid()), '{mark}.pid')\n"
    source += f"    os.mkdir('{mark}')\n    time.sleep(600)\n{ONWARD}"
    path = write_course(tmp_path, PROBLEMS + 'agents = "a.py"\nseeds = 1', {"a.py": source})
    with psutil.Popen(
        command_line("eval", path, "--unconfined"), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as run:
        wait_until(mark.exists)
        agent = psutil.Process(int(mark.with_suffix(".pid").readlink().name))
        run.children()[0].kill()
        assert run.wait(100) == 0
    wait_until(lambda: not is_running(agent))
    assert result_of(tmp_path, "a").outcome == "solved"


def test_an_agent_that_kills_its_supervisor_costs_one_episode(tmp_path):
    source = "import os, time\nos.kill(os.getppid(), 9)\ntime.sleep(600)"
    path = write_course(tmp_path, PROBLEMS + 'agents = ["a.py", "b.py"]\nseeds = 1', {"a.py": source, "b.py": ONWARD})
    cli("eval", path, "--workers", 1, "--unconfined", status=1)
    assert [entry.result.outcome for entry in stored(tmp_path / "suite.db")] == ["simulator-error", "solved"]


@pytest.mark.slow
def test_a_number_of_seeds_is_drawn_in_secret_and_kept_with_the_results(tmp_path):
    path = write_course(tmp_path, PROBLEMS + 'agents = "random"\nseeds = 2')
    cli("eval", path, "--workers", 1)
    first = {entry.result.seed for entry in stored(tmp_path / "suite.db")}
    path.write_text(PROBLEMS + 'agents = "random"\nseeds = 3')
    assert "2 already graded, 1 to play" in cli("eval", path).stderr
    cli("eval", path, "--workers", 1, "--results", tmp_path / "other.db")
    assert first < {entry.result.seed for entry in stored(tmp_path / "suite.db")}
    assert first.isdisjoint(entry.result.seed for entry in stored(tmp_path / "other.db"))
    assert min(first) > 2**32


SPIN = """
import os, time
def spin(seconds):
    while time.process_time() < seconds: pass
"""
CLOCKED = {
    "within": SPIN + "spin(0.2)\n" + ONWARD,
    "naps": "import time\ntime.sleep(0.7)\n" + ONWARD,
    "ponders": SPIN + "def agent(view):\n    spin(600)\n",
    "delegates": SPIN
    + "for _ in range(9):\n    if not os.fork():\n        spin(0.2), os._exit(0)\n    os.wait()\n"
    + ONWARD,
}


@pytest.mark.parametrize("busy_loops", [0, pytest.param(6, marks=pytest.mark.slow)])
def test_the_clock_counts_the_agents_own_cpu_however_busy_the_machine(tmp_path, busy_loops):
    suite = PROBLEMS + 'agents = "class/*.py"\nseeds = [1]\nlimits.seconds = 0.5'
    path = write_course(tmp_path, suite, {f"class/{name}.py": source for name, source in CLOCKED.items()})
    loops = [subprocess.Popen(["timeout", "20", "sh", "-c", "while :; do :; done"]) for _ in range(busy_loops)]
    try:
        cli("eval", path)
    finally:
        for loop in loops:
            loop.terminate()
            loop.wait()
    results = {name: result_of(tmp_path, name) for name in CLOCKED}
    assert [result.outcome for result in results.values()] == ["solved", "solved", "time-limit", "time-limit"]
    assert 0.2 <= results["within"].cpu_seconds < 0.4
    assert results["ponders"].reason == "the agent used more than 0.5 s of CPU time, in `spin` at class/ponders.py:4"
    assert results["ponders"].output.endswith('  File "class/ponders.py", line 6 in agent\n')


def slow_world(objects):
    """Its one action takes time in proportion to the number of objects to the power of four."""
    return f"""(define (domain d) (:requirements :adl :fluents) (:predicates (done)) (:functions (n ?x))
      (:action churn :precondition (forall (?a ?b ?c ?d) (> (+ (* (n ?a) (n ?b)) (* (n ?c) (n ?d))) 0))
        :effect (forall (?a) (increase (n ?a) 1))))
    (define (problem p) (:domain d) (:objects {" ".join(f"o{n}" for n in range(objects))})
      (:init {" ".join(f"(= (n o{n}) 1)" for n in range(objects))}) (:goal (done)))"""


def objects_for_a_step_of(seconds):
    """Measured here, so that a faster machine or engine still gets a slow world."""
    simulation = worldstep.parse(slow_world(20)).simulation(engine="lifted")
    simulation.step("(churn)")
    began = time.process_time()
    for _ in range(4):
        simulation.step("(churn)")
    return round(20 * (seconds * 4 / (time.process_time() - began)) ** 0.25)


@pytest.mark.slow
def test_the_simulators_time_is_free_and_a_step_that_runs_away_is_its_own_fault(tmp_path):
    suite = 'problems = ["endless.pddl", "slow.pddl"]\nagents = "a.py"\nseeds = 1\nlimits = {seconds = 0.1, steps = 4}'
    objects = objects_for_a_step_of(0.5)
    files = {"slow.pddl": slow_world(objects), "endless.pddl": slow_world(10 * objects)}
    files["a.py"] = "agent = lambda view: '(churn)'"
    cli("eval", write_course(tmp_path, suite, files), "--workers", 1, status=1)
    endless, slow = (entry.result for entry in stored(tmp_path / "suite.db"))
    assert (endless.outcome, endless.reason) == ("simulator-error", "the simulator spent more than 10 s on one request")
    assert slow.outcome == "step-limit"
    assert slow.seconds > 0.5


@pytest.mark.slow
def test_an_episode_that_met_a_full_disk_is_played_again_alone(tmp_path):
    source = f"import os\ntry:\n    os.mkdir('{tmp_path}/marks/once')\nexcept FileExistsError:\n    pass\n"
    source += f"else:\n    raise OSError(28, os.strerror(28))\n{ONWARD}"
    suite = PROBLEMS + 'agents = "a.py"\nseeds = 1\nallow.write = "marks"'
    cli("eval", write_course(tmp_path, suite, {"a.py": source, "marks/old": ""}))
    assert (tmp_path / "marks/once").exists()
    assert result_of(tmp_path, "a").outcome == "solved"


PDDLSIM_AGENT = """
import asyncio, sys
from pddlsim.remote.client import act_in_simulation, with_no_initializer

async def onward(client):
    await client.get_domain(), await client.get_problem(), await client.get_perceived_state()
    await client.get_unreached_goal_indices()
    return max(await client.get_grounded_actions(), key=str)

print(asyncio.run(act_in_simulation(sys.argv[1], int(sys.argv[2]), with_no_initializer(onward))).is_success())
"""


@pytest.mark.skipif(not PEERS_PYTHON, reason="WORLDSTEP_PEERS_PYTHON, with pddlsim in it, is not set")
def test_agents_written_for_pddlsim_are_graded_unchanged(tmp_path):
    walker = "import asyncio, sys\nfrom pddlsim.agents import random_walker as w\nfrom pddlsim.remote import client\n"
    walker += "asyncio.run(client.act_in_simulation(sys.argv[1], int(sys.argv[2]), w.configure(1)))"
    suite = f"""{PROBLEMS}seeds = 1
        agents = ["onward.py", {{file = "old/*.py", command = "{PEERS_PYTHON} {{file}}", dialect = "pddlsim"}}]"""
    path = write_course(tmp_path, suite, {"onward.py": ONWARD, "old/own.py": PDDLSIM_AGENT, "old/walker.py": walker})
    cli("eval", path)
    episodes = {one["agent"]: one for one in json.loads(cli("report", path, "--json", "-").stdout)["episodes"]}
    assert [one["outcome"] for one in episodes.values()] == ["solved"] * 3
    assert (episodes["own"]["output"], episodes["own"]["steps"]) == ("True\n", episodes["onward"]["steps"])


def test_a_server_records_into_the_same_database_as_the_suite(tmp_path):
    path = write_course(tmp_path, PROBLEMS + 'agents = "onward.py"\nseeds = [5]', {"onward.py": ONWARD})
    cli("eval", path)
    arguments = "--suite", path, "--port", 0, "--seed", 5, "--results", tmp_path / "suite.db", "--trace", tmp_path / "t"
    with subprocess.Popen(command_line("serve", *arguments), stdout=subprocess.PIPE, text=True) as server:
        try:
            cli("run", "--connect", server.stdout.readline().split()[2], "--agent", tmp_path / "onward.py")
        finally:
            server.terminate()
    served, graded = stored(tmp_path / "suite.db")
    assert (served.result.agent, served.result.problem, served.result.outcome) == ("anonymous", "world/p1", "solved")
    assert (served.digests[0], served.result.episode) == (graded.digests[0], graded.result.episode + 1)
    cli("replay", next((tmp_path / "t").iterdir()))
