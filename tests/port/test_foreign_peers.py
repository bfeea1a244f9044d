"""PortWorld against a peer that is not ours, when it behaves and when it does not."""

import signal

import numpy as np
import pytest

import worldstep
from tests.port.peers import FOREIGN_PEER, PATIENCE, is_running
from worldstep import InvalidActionError, LimitError, Limits, PortWorld
from worldstep.errors import StaleWorldError, UsageError
from worldstep.port.errors import PeerExitedError, PeerTimeoutError, PortError, PortProtocolError, SimulatorError
from worldstep.scene.actions import LookUp


@pytest.fixture
def world():
    with PortWorld.new(FOREIGN_PEER, timeout=PATIENCE) as world:
        yield world.reset()


def run(world, code):
    return world.step([{"run": code}])


def test_requests_are_those_of_the_elixir_client():
    with PortWorld.new(FOREIGN_PEER, sensor_ids=iter(["eye"]), binary=False, timeout=None) as world:
        actions = [{"action": "flap", "rate": np.float32(2), "to": np.arange(2)}, LookUp("fly", 5)]
        observations, _, _ = world.reset().step(actions)
    look_up = {"action": "look_up", "agent_id": "fly", "rotation_degrees": 5, "constraint_degrees": 90}
    assert observations["requests"] == [
        {"id": 1, "command": "reset", "sensor_ids": ["eye"]},
        {"id": 2, "command": "step", "actions": [{"action": "flap", "rate": 2, "to": [0, 1]}, look_up]},
    ]


def test_images_become_arrays_and_other_readings_stay_as_they_are(world):
    observations, proprioception, world = world.step([])
    eye = observations["fly"]["eye"]
    assert eye["depth"].tolist() == [[0.1, 0.25]]
    assert (eye["rgba"].dtype, eye["rgba"].shape) == (np.uint8, (1, 2, 4))
    assert eye["semantic"].tolist() == [[0, 1]]
    assert eye["odour"] == [0.5, "x"]
    pose = {"position": (0, 1.5, 0.2), "rotation": (1, 0, 0, 0)}
    assert proprioception == {"fly": {**pose, "joints": [3], "sensors": {"eye": pose}}}
    assert worldstep.primary_target(world) == {"object": "mug"}
    assert worldstep.semantic_id_to_label(world) == {1: "mug"}


def test_colours_from_zero_to_one_are_not_rounded(world):
    observations, _, _ = run(world, "eye['rgba'] = [[[0.2, 0.7, 0.2, 1]]]")
    assert observations["fly"]["eye"]["rgba"].tolist() == [[[0.2, 0.7, 0.2, 1]]]


def test_ok_alone_is_a_success_with_nothing_in_it(world):
    assert run(world, "reply = {'id': request['id'], 'ok': True}")[:2] == ({}, {})


def test_a_reply_may_come_a_byte_at_a_time(world):
    code = """
body = json.dumps(reply).encode(); reply = None
for index, byte in enumerate(struct.pack('>I', len(body)) + body):
    os.write(1, bytes([byte])); time.sleep(0.01 if index < 6 else 0)
"""
    assert run(world, code)[1]["fly"]["joints"] == [3]


def test_requests_and_replies_may_be_larger_than_a_pipe(world):
    observations, _, _ = world.step([{"padding": "x" * 500_000, "run": "eye['depth'] = [[0.5] * 1000] * 500"}])
    assert observations["fly"]["eye"]["depth"].shape == (500, 1000)
    assert len(observations["requests"][-1]["actions"][0]["padding"]) == 500_000


@pytest.mark.parametrize(
    ("reason", "shown"), [("'KeyError: x'", "KeyError: x"), ("None", "None"), ("'\\x1b[2J'", r"\\x1b")]
)
def test_a_failure_reply_leaves_the_port_open(world, reason, shown):
    with pytest.raises(SimulatorError, match=shown):
        run(world, f"reply['error'] = {reason}")
    assert "fly" in world.step([])[0]


@pytest.mark.parametrize(
    ("code", "kind", "message"),
    [
        ("print('why', file=sys.stderr); sys.exit(3)", PeerExitedError, r"(?s)exited with status 3.*request 2.*why"),
        ("os.kill(os.getpid(), 9)", PeerExitedError, "killed by signal 9"),
        ("os.write(1, b'\\0\\0\\1\\0{'); sys.exit()", PeerExitedError, "exited with status 0"),
        ("print('Loading scene', flush=True); time.sleep(999)", PortProtocolError, "wrote b'Load.*stderr"),
        ("os.write(1, b'\\n\\nLoading'); time.sleep(999)", PortProtocolError, "Loading"),
        ("os.write(1, b'\\n')", PortProtocolError, "where a frame belongs"),
        ("os.write(1, b'hi'); sys.exit()", PortProtocolError, "wrote b'hi'"),
        ("os.write(1, b'\\xff\\0\\0\\0{'); time.sleep(999)", PortProtocolError, "response_bytes"),
        ("reply = b''", PortProtocolError, "makes no sense"),
        ("reply = b'not JSON'", PortProtocolError, "not JSON"),
        ('reply = b\'{"id": 2, "error": "\\xff"}\'', PortProtocolError, "makes no sense"),
        ("reply = b'[' * 100_000", PortProtocolError, "makes no sense"),
        ("reply = b'5\\0'", PortProtocolError, "makes no sense"),
        ("reply = [1]", PortProtocolError, "not a JSON object"),
        ("reply['id'] = 7", PortProtocolError, "its id is not 2"),
        ("del reply['observations']", PortProtocolError, "no `error`, no `ok`"),
        ("reply['observations'] = 5", PortProtocolError, "`observations` is not"),
        ("eye['depth'] = [[float('nan')]]", PortProtocolError, "makes no sense"),
        ("eye['depth'] = [[1], [1, 2]]", PortProtocolError, "makes no sense"),
        ("eye['depth'] = [['far']]", PortProtocolError, "other than numbers"),
        ("POSE['rotation'] = [1, 0, 0]", PortProtocolError, "`eye` needs"),
        ("POSE['position'] = 'xyz'", PortProtocolError, "`eye` needs"),
        ("POSE['rotation'] = [0] * 4", PortProtocolError, "is zero"),
        ("reply['semantic_id_to_label'] = {'one': 'mug'}", PortProtocolError, "one"),
        (
            "eye['depth'] = {'__array__': ['O', [1], 0]}; reply = json.dumps(reply).encode() + bytes(9)",
            PortProtocolError,
            "not a type of number",
        ),
        (
            "eye['depth'] = {'__array__': ['<f4', [99], 0]}; reply = json.dumps(reply).encode() + bytes(9)",
            PortProtocolError,
            "too small",
        ),
    ],
)
def test_a_peer_that_dies_or_talks_rubbish_gives_a_clear_error_and_is_gone(world, code, kind, message):
    with pytest.raises(kind, match=message):
        run(world, code)
    assert not is_running(world.pid)
    with pytest.raises(PortError, match="the port is closed: the peer"):
        world.reset()


@pytest.mark.parametrize("padding", [0, 500_000], ids=["at its reply", "at reading the request"])
def test_a_peer_that_hangs_times_out_and_is_gone(padding):
    world = PortWorld.new(["sleep", "999"], timeout=0.2)
    with pytest.raises(PeerTimeoutError, match=r"request 1 within 0\.2 s"):
        world.step([{"padding": "x" * padding}])
    assert not is_running(world.pid)


def test_an_interrupt_closes_the_port_since_the_reply_is_still_on_its_way(world):
    previous = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            run(world, f"time.sleep(0.2); os.kill(os.getppid(), {signal.SIGUSR1:d}); time.sleep(999)")
    finally:
        signal.signal(signal.SIGUSR1, previous)
    with pytest.raises(PortError, match="cut short by KeyboardInterrupt"):
        world.step([])


def test_a_talkative_peer_is_not_blocked_and_is_heard(world, capfd):
    with pytest.raises(PeerExitedError, match="x end"):
        run(world, "print('x' * 70_000, 'end', file=sys.stderr); sys.exit()")
    assert capfd.readouterr().err.count("x") == 70_000


def test_what_cannot_be_sent_is_refused_and_the_port_stays_open(world):
    with pytest.raises(InvalidActionError, match="cannot be sent"):
        world.step([{"action": "look_up", "constraint_degrees": float("nan")}])
    with pytest.raises(InvalidActionError, match="list of actions"):
        world.step({"action": "look_up"})
    with pytest.raises(LimitError, match="request_bytes"):
        world.step([{"padding": "x" * Limits().request_bytes}])
    assert [request["id"] for request in world.step([])[0]["requests"]] == [1, 2]


def test_only_the_newest_handle_steps(world):
    _, _, newer = world.step([])
    with pytest.raises(StaleWorldError):
        world.step([])
    newest = world.reset()
    with pytest.raises(StaleWorldError):
        newer.step([])
    assert len(newest.step([])[0]["requests"]) == 4


@pytest.mark.parametrize(
    ("arguments", "options", "expected"),
    [([], {}, False), ([], {"positions_itself": True}, True), (["--experiment", "x"], {}, True)],
)
def test_whether_a_silent_peer_positions_itself(arguments, options, expected):
    with PortWorld.new([*FOREIGN_PEER, *arguments], **options) as world:
        assert worldstep.positions_itself(world) is worldstep.positions_itself(world.reset()) is expected


def test_the_peer_gets_its_folder_and_variables(tmp_path):
    with PortWorld.new(FOREIGN_PEER, cwd=tmp_path, env={"COLOUR": "red"}) as world:
        observations, _, _ = run(world, "eye['where'] = os.getcwd(), os.environ['COLOUR'], 'PATH' in os.environ")
    assert observations["fly"]["eye"]["where"] == [str(tmp_path.resolve()), "red", True]


@pytest.mark.parametrize(
    ("what", "options", "kind", "message"),
    [
        (["no-such-program"], {}, PortError, "cannot start the peer `no-such-program`"),
        ("python peer.py", {}, UsageError, "as a list"),
        ([], {}, UsageError, "built from a command line"),
        (["true"], {"timeout": 0}, UsageError, "positive"),
        (["true"], {"env": {"THREADS": 1}}, PortError, "cannot start"),
        (["true"], {"sensor_ids": "patch"}, UsageError, "list of names"),
    ],
)
def test_bad_arguments(what, options, kind, message):
    with pytest.raises(kind, match=message):
        PortWorld.new(what, **options)
