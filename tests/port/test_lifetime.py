"""No peer outlives its run."""

import gc
import subprocess
import sys
import threading

import pytest

from tests.port.peers import FOREIGN_PEER, ends, frames, is_running
from worldstep import PortWorld
from worldstep.port.errors import PortError

# A peer with a child of its own. Neither reads stdin any more, and both ignore SIGTERM.
TURN_STUBBORN = """
import signal
signal.signal(signal.SIGTERM, signal.SIG_IGN)
if action.get("own_group"):
    os.setpgid(0, 0)
if child := os.fork():
    eye['child'] = child
    send(reply)
time.sleep(120)
os._exit(0)
"""


def test_stopping_lets_a_peer_finish(tmp_path):
    world = PortWorld.new(["sh", "-c", "cat; echo done > farewell"], cwd=tmp_path)
    world.stop()
    assert (tmp_path / "farewell").read_text() == "done\n"
    with pytest.raises(PortError, match="closed: the world was stopped"):
        world.reset()


@pytest.mark.parametrize("own_group", [False, True])
def test_stopping_ends_a_stubborn_peer_and_its_children(own_group):
    with PortWorld.new(FOREIGN_PEER) as world:
        child = world.step([{"run": TURN_STUBBORN, "own_group": own_group}])[0]["fly"]["eye"]["child"]
        assert is_running(child)
    assert not is_running(world.pid)
    assert ends(child)


def test_a_forgotten_world_ends_its_peer():
    pid = PortWorld.new(FOREIGN_PEER).reset().pid
    gc.collect()
    assert not is_running(pid)


def test_a_peer_outlives_the_thread_that_started_it():
    worlds = []
    thread = threading.Thread(target=lambda: worlds.append(PortWorld.new(FOREIGN_PEER).reset()))
    thread.start()
    thread.join()
    with worlds[0] as world:
        assert "fly" in world.step([])[0]


@pytest.mark.parametrize("own_group", [False, True])
def test_a_killed_parent_takes_its_peer_along_and_its_forks_have_no_say(own_group):
    program = f"""
import os, sys, worldstep
world = worldstep.PortWorld.new({FOREIGN_PEER!r}).reset()
if not os.fork():
    world.stop()
    os._exit(0)
os.wait()
observations, _, world = world.step([{{"run": {TURN_STUBBORN!r}, "own_group": {own_group}}}])
if os.fork():
    print(world.pid, observations["fly"]["eye"]["child"], flush=True)
sys.stdin.read()
"""
    with subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        peer, child = map(int, parent.stdout.readline().split())
        assert is_running(peer) and is_running(child)
        parent.kill()
        assert ends(peer) and ends(child)


def test_our_peer_leaves_when_another_client_goes_even_if_its_world_hangs():
    program = """
import time
from worldstep.port.peer import serve
class Hanging:
    def reset(self):
        print("hanging")
        time.sleep(120)
serve(Hanging)
"""
    pipe = subprocess.PIPE
    with subprocess.Popen([sys.executable, "-c", program], stdin=pipe, stdout=pipe, stderr=pipe) as peer:
        peer.stdin.write(frames({"id": 1, "command": "reset", "sensor_ids": []}))
        peer.stdin.flush()
        assert peer.stderr.readline() == b"hanging\n"
        peer.stdout.close()
        assert peer.wait(30) == 1
