"""The kernel that steps many episodes at once, for reinforcement learning."""

from enum import IntEnum, auto

from numpy import float32, float64, int8, int32, int64

from worldstep.engine.core.arithmetic import subtract
from worldstep.engine.core.draws import PICK_SALT, fraction, step_key
from worldstep.engine.ground.kernels.arrays import Array
from worldstep.engine.ground.kernels.conditions import holds
from worldstep.engine.ground.kernels.effects import is_applicable, is_solved, start, take
from worldstep.engine.ground.kernels.layout import WORD_BITS, WORD_SHIFT, Machine
from worldstep.engine.ground.kernels.matching import is_listed, nth_listed
from worldstep.engine.ground.kernels.primitives import (
    copy,
    entry,
    inlined,
    open_machine,
    opener,
    part,
    pointer_to,
    unsigned,
    write_bits,
)
from worldstep.engine.ground.kernels.records import WORD_BYTES, Floats, Integers, Record, number, table


class Settings(Record):
    """What describes a batch."""

    READ_ONLY = True

    program: int = number()
    states: int = number()  # the address of the first
    max_steps: int = number()
    restarts: int = number()  # whether the step after an ending starts the next episode
    weights: Floats = table(float64)  # by `Weight`
    fact_count: int = number()
    fact_nodes: Integers = table(int32)
    hides: int = number()  # if not, the facts are a run of nodes that are always perceived
    value_count: int = number()
    value_fluents: Integers = table(int32)


class Clock(IntEnum):
    """What each environment counts, in its row of clocks."""

    SEED_KEY = 0
    EPISODE = auto()
    TURNS = auto()  # steps, and refused actions
    ENDED = auto()
    PICKS = auto()
    SAMPLE = auto()  # a listed action, drawn at random for the caller's next step


class Weight(IntEnum):
    """What goes into a step's reward."""

    GOAL = 0
    STEP = auto()
    COST = auto()
    REWARD = auto()
    REFUSAL = auto()


class Flag(IntEnum):
    """The rows of a step's flags."""

    TERMINATED = 0
    TRUNCATED = auto()
    SOLVED = auto()
    REFUSED = auto()


FLAG_COUNT = len(Flag)
# In place of an action.
RESET, SKIP = -1, -2
CLOCK_SLOTS = 8  # a cache line, so that no two threads share one


class Row(Record):
    """Where a lone environment's results go."""

    clock: Integers = table(int64)
    facts: Integers = table(int8)
    values: Floats = table(float32)
    mask: Integers = table(int8)
    has_mask: int = number()
    reward: Floats = table(float64)


open_settings, open_row = opener(Settings), opener(Row)


def _advance(
    settings: int,
    scratch: int,
    first: int,
    stop: int,
    clocks: Array,
    actions: Array,
    facts: Array,
    values: Array,
    masks: Array,
    rewards: Array,
    flags: Array,
) -> None:
    """Steps the environments from `first` up to `stop`, and fills in their rows of the last five arrays."""
    b = open_settings(settings, 0, 0)
    state_bytes = WORD_BYTES * open_machine(b.program, 0, 0).state_words
    for n in range(first, stop):
        action = actions[n]
        if action == SKIP:
            continue
        m = open_machine(b.program, b.states + state_bytes * n, scratch)
        rewards[n], bits = _turn(m, b, pointer_to(clocks[n]), int(action))
        for flag in range(FLAG_COUNT):
            flags[flag, n] = bits >> flag & 1
        _observe(m, b, pointer_to(facts[n]), pointer_to(values[n]))
        _write_mask(m, pointer_to(masks[n]))


def _advance_one(settings: int, scratch: int, row: int, action: int) -> int:
    """As `_advance` for a batch of one, but quicker, since it has no arrays to unpack. Gives the flags."""
    b, out = open_settings(settings, 0, 0), open_row(row, 0, 0)
    m = open_machine(b.program, b.states, scratch)
    out.reward[0], bits = _turn(m, b, out.clock, action)
    _observe(m, b, out.facts, out.values)
    if out.has_mask:
        _write_mask(m, out.mask)
    return bits


def _fill_mask(settings: int, mask: Array) -> None:
    """For a batch of one."""
    b = open_settings(settings, 0, 0)
    _write_mask(open_machine(b.program, b.states, 0), pointer_to(mask))


@inlined
def _turn(m: Machine, b: Settings, clock: Integers, action: int) -> tuple[float, int]:
    """Steps or resets one environment. Gives the reward, and a bit for each `Flag`."""
    reward, refused, terminated, truncated = 0.0, False, False, False
    if action == RESET or (clock[Clock.ENDED] and b.restarts):
        clock[Clock.EPISODE] += 1
        clock[Clock.TURNS] = 0
        start(m, step_key(unsigned(clock[Clock.SEED_KEY]), unsigned(clock[Clock.EPISODE])))
    else:
        clock[Clock.TURNS] += 1
        if not is_solved(m):
            refused = action >= m.action_count or not is_applicable(m, action)
            reward = b.weights[Weight.REFUSAL] if refused else _rewarded_step(m, action, b.weights)
        terminated = bool(is_solved(m) or not m.listed_count)
        truncated = not terminated and clock[Clock.TURNS] >= b.max_steps
    clock[Clock.ENDED] = terminated or truncated
    clock[Clock.SAMPLE] = _sample(m, clock) if m.listed_count else 0
    endings = int(terminated) << Flag.TERMINATED.value | int(truncated) << Flag.TRUNCATED.value
    return reward, endings | int(is_solved(m)) << Flag.SOLVED.value | int(refused) << Flag.REFUSED.value


@inlined
def _rewarded_step(m: Machine, action: int, weights: Floats) -> float:
    cost, reward = m.values[m.cost_fluent], m.values[m.reward_fluent]
    take(m, action)
    cost, reward = subtract(m.values[m.cost_fluent], cost), subtract(m.values[m.reward_fluent], reward)
    earned = weights[Weight.COST] * cost + weights[Weight.REWARD] * reward
    return earned + weights[Weight.STEP] + weights[Weight.GOAL] * is_solved(m)


@inlined
def _sample(m: Machine, clock: Integers) -> int:
    clock[Clock.PICKS] += 1
    drawn = fraction(step_key(unsigned(clock[Clock.SEED_KEY]) + unsigned(PICK_SALT), unsigned(clock[Clock.PICKS])))
    return nth_listed(m, int(drawn * m.listed_count))


@part
def _observe(m: Machine, b: Settings, facts: Integers, values: Floats) -> None:
    if b.hides:
        for place in range(b.fact_count):
            node = b.fact_nodes[place]
            facts[place] = holds(m, m.visible[node]) if m.truth[node] else 0
    elif b.fact_count:
        copy(facts, 0, m.truth, b.fact_nodes[0], b.fact_count)
    for place in range(b.value_count):
        value = m.values[b.value_fluents[place]]
        values[place] = value if value == value else 0.0


@part
def _write_mask(m: Machine, mask: Integers) -> None:
    mask[0] = 0  # a task with no actions still has this column
    whole_words = m.action_count >> WORD_SHIFT
    for word in range(whole_words):
        write_bits(mask, WORD_BITS * word, m.listed[word])
    for action in range(WORD_BITS * whole_words, m.action_count):
        mask[action] = is_listed(m, action)


_ARRAYS = "int64[:, ::1], int64[::1], int8[:, ::1], float32[:, ::1], int8[:, ::1], float64[::1], boolean[:, ::1]"
load_advance = entry(f"void(int64, int64, int64, int64, {_ARRAYS})", nogil=True)(_advance)
load_fill_mask = entry("void(int64, int8[::1])", nogil=False)(_fill_mask)
load_advance_one = entry("int64(int64, int64, int64, int64)", nogil=False)(_advance_one)
