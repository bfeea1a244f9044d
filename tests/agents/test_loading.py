import pickle
import random
import sys

import pytest

from tests.agents.worlds import EXAMPLES, example, play
from worldstep.agents.loading import BUILT_INS, AgentError, agent_file, load_agent, warm_up
from worldstep.agents.seeds import agent_seed
from worldstep.errors import UsageError


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    return tmp_path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("name", ["my agent é.py", "random.py", "a:b.py", "LOUD.PY"])
def test_a_file_loads_however_it_was_named_and_saved(folder, name, encoding):
    (folder / name).write_bytes("import random\r\ndef agent(view):\r\n  return random.choice('é')\r\n".encode(encoding))
    assert load_agent(name)(None) == load_agent(f"{folder / name}:agent")(None) == "é"
    assert sys.modules["random"] is random


def test_a_file_can_import_its_neighbours_and_hold_dataclasses(folder):
    (folder / "deep").mkdir()
    (folder / "deep/neighbour_of_an_agent.py").write_text("ANSWER = 42")
    (folder / "deep/a.py").write_text(
        "from __future__ import annotations\nimport dataclasses, neighbour_of_an_agent as n\n"
        "@dataclasses.dataclass\nclass A:\n  x: int = n.ANSWER\n  def act(self, view): return self.x\n"
    )
    assert load_agent("deep/a.py:A")().act(None) == 42


def test_a_neighbour_comes_before_an_installed_package_of_its_name(folder, monkeypatch):
    (installed := folder / "site-packages").mkdir()
    monkeypatch.setattr(sys, "path", [*sys.path, str(installed)])
    (installed / "twice_named.py").write_text("WHOSE = 'installed'")
    (folder / "twice_named.py").write_text("WHOSE = 'own'")
    (folder / "a.py").write_text("import twice_named\ndef agent(view): return twice_named.WHOSE")
    assert load_agent("a.py")(None) == "own"


def test_an_agent_can_be_pickled_for_its_own_processes_whatever_its_file_is_called(folder):
    (folder / "hw1.v2.py").write_text("def agent(view): pass")
    assert pickle.loads(pickle.dumps(agent := load_agent("hw1.v2.py"))) is agent


def test_a_module_is_found_in_the_current_folder(folder):
    (folder / "module_with_an_agent.py").write_text("def go(view): return 7")
    assert load_agent("module_with_an_agent:go")(None) == 7


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("planer", "did you mean `planner`"),
        ("mine", "did you mean `mine.py`"),
        ("nine.py", "did you mean `mine.py`"),
        ("mine.py", "name one of choose, Idle"),
        ("mine.py:chose", "did you mean `choose`"),
        ("mine.py:SIZE", "must be a function or a class"),
        ("mine.py:Idle", "needs a method `act"),
        ("no.such.module:f", "there is no module"),
        ("../mine:f", "neither a module"),
        ("", "no agent is called"),
    ],
)
def test_a_wrong_name_says_what_to_do(folder, spec, message):
    (folder / "mine.py").write_text("SIZE = 3\ndef choose(view): pass\nclass Idle: pass")
    with pytest.raises(UsageError, match=message):
        load_agent(spec)


@pytest.mark.parametrize("source", ["def agent(view)", "import a_missing_library", "raise SystemExit", "1 / 0"])
@pytest.mark.parametrize("spec", ["broken_agent.py", "broken_agent:agent"])
def test_a_failure_while_loading_shows_the_agents_line_alone(folder, source, spec):
    (folder / "broken_agent.py").write_text(f"\n{source}\n")
    with pytest.raises(AgentError) as caught:
        load_agent(spec)
    assert caught.value.details.count("File ") == 1 and 'broken_agent.py", line 2' in caught.value.details


def test_the_seed_reaches_the_shared_generators(folder):
    (folder / "a.py").write_text("import random, numpy\ndef agent(view): return random.random(), numpy.random.rand()")
    first, again, other = (load_agent("a.py", seed=agent_seed(seed))(None) for seed in (1, 1, 2))
    assert first == again and first[0] != other[0] and first[1] != other[1]


def test_any_whole_number_gives_an_agent_seed_of_its_own():
    seeds = [0, 1, -1, 2**64, 10**5000]
    assert len({*map(agent_seed, seeds), *seeds}) == 10


def test_only_a_file_spec_names_a_file():
    assert [str(agent_file(spec)) for spec in ("a.py:f", "C:/a.py", "a:f", "planner")] == [
        "a.py",
        "C:/a.py",
        "None",
        "None",
    ]


@pytest.mark.parametrize("name", BUILT_INS)
def test_a_built_in_plays_after_warming_up(name):
    warm_up(name)
    assert play(example("rooms"), name)[0].solved


def test_the_example_agents_do_what_they_say():
    assert play(example("vault"), f"{EXAMPLES}/agents/first.py")[0].solved
    assert all(play(example("river"), f"{EXAMPLES}/agents/cautious.py", seed)[0].solved for seed in range(5))
