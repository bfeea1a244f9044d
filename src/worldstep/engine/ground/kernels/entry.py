"""The kernels behind a ground executor. Most requests share `serve`, since each entry takes time to compile."""

from enum import IntEnum, auto
from typing import Any

from worldstep.engine.core.draws import PICK_SALT, fraction, step_key
from worldstep.engine.ground.kernels.arrays import Array
from worldstep.engine.ground.kernels.changes import initialise, move_to
from worldstep.engine.ground.kernels.conditions import holds
from worldstep.engine.ground.kernels.effects import draw_key, is_applicable, is_solved, start, take
from worldstep.engine.ground.kernels.layout import WORD_BITS, Handle, Machine
from worldstep.engine.ground.kernels.lookahead import write_outcomes
from worldstep.engine.ground.kernels.matching import nth_listed, relist, write_listed
from worldstep.engine.ground.kernels.primitives import (
    copy,
    entry,
    inlined,
    lowest,
    open_handle,
    open_machine,
    part,
    picked,
    pointer_to,
    unsigned,
    without_lowest,
)


class Request(IntEnum):
    """What `serve` can be asked. Unless it says otherwise, it gives `2 * listed actions + solved`."""

    OUTCOMES = 0  # of the action with this number; gives what `write_outcomes` does, or `REFUSED`
    LOAD = auto()  # goes to `Machine.wanted`, and keeps this many signals
    START = auto()  # starts the episode whose key is in the state
    LIST = auto()
    HOLDS = auto()  # gives this literal's truth
    PERCEIVE = auto()  # fills `Machine.perceived`, and gives its length
    INITIALISE = auto()  # as `LOAD`, for a state in which every node is still false


REFUSED = -1
IDLE = -1  # in place of a walk's row


def _step(handle: int, action: int) -> int:
    """Gives `REFUSED`, or what `serve` does."""
    h = open_handle(handle, 0, 0)
    m = open_machine(h.program, h.state, h.scratch)
    if not is_applicable(m, action):
        return REFUSED
    take(m, action)
    return _status(m, h)


def _serve(handle: int, request: int, argument: int) -> int:
    h = open_handle(handle, 0, 0)
    m = open_machine(h.program, h.state, h.scratch)
    if request == Request.OUTCOMES:
        return write_outcomes(m, h, argument, 1) if argument < 0 or is_applicable(m, argument) else REFUSED
    if request == Request.LOAD or request == Request.INITIALISE:
        if request == Request.INITIALISE:
            initialise(m)
        m.signal_count = argument
        move_to(m, m.wanted)
        relist(m)
    elif request == Request.START:
        start(m, m.episode_key)
    elif request == Request.HOLDS:
        return holds(m, argument)
    elif request == Request.PERCEIVE:
        return _perceive(m)
    return _status(m, h)


def _short_listing(handle: int) -> Any:
    h = open_handle(handle, 0, 0)
    m = open_machine(h.program, h.state, h.scratch)
    return picked(h.listing_class, h.actions, h.listing, min(m.listed_count, h.listing_room))


@inlined
def _status(m: Machine, h: Handle) -> int:
    if m.listed_count <= h.listing_room:
        write_listed(m, h.listing)
    return 2 * m.listed_count + is_solved(m)


@part
def _perceive(m: Machine) -> int:
    count = 0
    for word in range(m.packed_words - m.fluent_count):
        bits = m.bits[word]
        while bits:
            node = WORD_BITS * word + lowest(bits)
            bits = without_lowest(bits)
            if holds(m, m.visible[node]):
                m.perceived[count] = node
                count += 1
    return count


def _walk(
    program: int, state: int, spare: int, scratch: int, origin: Array, key: int, horizon: int, first: int, out: Array
) -> None:
    """Random walks from `origin`, numbered from `first`. Each fills a row of `out`: solved, steps, reward, cost.

    With a `spare` state, two walks take turns. The processor then works on one while it waits for the other's pick.
    """
    row, action, other = IDLE, 0, (spare, IDLE, 0)
    begun = ended = 0
    while ended < len(out):
        if spare:
            (state, row, action), other = other, (state, row, action)
        m = open_machine(program, state, scratch)
        if row != IDLE:
            take(m, action)
        elif begun < len(out):
            row, begun = begun, begun + 1
            copy(m.whole, 0, pointer_to(origin), 0, m.state_words)
            m.episode_key, m.steps = step_key(unsigned(key), unsigned(first + row)), 0
        else:
            continue
        if m.steps < horizon and m.listed_count and not is_solved(m):
            action = nth_listed(m, int(fraction(draw_key(m) + unsigned(PICK_SALT)) * m.listed_count))
        else:
            out[row, 0], out[row, 1] = is_solved(m), m.steps
            out[row, 2], out[row, 3] = m.values[m.reward_fluent], m.values[m.cost_fluent]
            row, ended = IDLE, ended + 1


load_step = entry("int64(int64, int64)", nogil=False)(_step)
load_short_listing = entry("(int64,)", nogil=False)(_short_listing)
load_serve = entry("int64(int64, int64, int64)", nogil=False)(_serve)
load_walk = entry("void(int64, int64, int64, int64, int64[::1], int64, int64, int64, float64[:, ::1])", nogil=True)(
    _walk
)
