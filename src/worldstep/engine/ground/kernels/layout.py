"""Every table and buffer that the kernels use, with its type and size, and the codes that the tables hold.

A `Machine` is a task's program, opened on one state and one block of scratch memory. The program never changes. A state
holds no address, so it can be copied byte for byte. Scratch memory holds nothing between calls, and its marks are zero.

A table `X_starts` says, for each owner, where its entries start in the table that follows, and last where they end.
Nodes and literals are those of `build.network`: a literal's node is `literal >> 1`, and `literal & 1` negates it.
"""

from enum import IntEnum, auto

from numpy import float64, int8, int32, int64

from worldstep.engine.ground.kernels.records import (
    LINE,
    Floats,
    Integers,
    Lines,
    Record,
    counter,
    in_scratch,
    in_state,
    number,
    table,
)

# Item n of a set of bits is bit `n & BIT_MASK` of word `n >> WORD_SHIFT`.
WORD_SHIFT = 6
WORD_BITS = 1 << WORD_SHIFT
BIT_MASK = WORD_BITS - 1
# A line is eight words, which the processor's vector instructions work on together.
LINE_WORDS = 8
LINE_SHIFT = WORD_SHIFT + 3
LINE_BITS = 1 << LINE_SHIFT
INSTRUCTION_SIZE = 3  # an `Op` and its two operands
END = -1  # in place of an `Op`, closes a block
NO_BLOCK = -1
MOST_SCRIPTED_DRAWS = 256


class Kind(IntEnum):
    """How a node's truth is known. The order matters: kinds from `Machine.lazy_from` on are worked out on demand."""

    ATOM = 0  # set by effects
    GATE = auto()  # kept up to date by counting its false inputs. A derived atom is a gate too
    COMPARISON = auto()  # tested again whenever a fluent that it reads changes
    LOOP_AND = auto()  # a gate on a loop of recursive rules, which is "on" while it is true
    LOOP_OR = auto()  # one that is read negated, so is "on" while it is false: while any input is false
    LAZY_GATE = auto()  # only effects read it
    LAZY_COMPARISON = auto()


class Test(IntEnum):
    """What a comparison asks of its value."""

    LESS = 0
    AT_MOST = auto()
    EQUAL = auto()
    UNEQUAL = auto()
    DEFINED = auto()


class Term(IntEnum):
    """One step of an expression in postfix: `operand << TERM_SHIFT | Term`. Only the first two have an operand."""

    CONSTANT = 0
    FLUENT = auto()
    ADD = auto()
    SUBTRACT = auto()
    MULTIPLY = auto()
    DIVIDE = auto()


TERM_SHIFT = max(Term).bit_length()
TERM_MASK = (1 << TERM_SHIFT) - 1


class Upkeep(IntEnum):
    """How much is brought up to date after a change. Looking ahead needs less than playing, and is undone."""

    ALL = 0
    CIRCUIT = auto()  # not the listed actions
    ATOMS = auto()  # not the gates either, which will do where no atom is derived


class Entry(IntEnum):
    """A row that says which actions of one line need a node, in one plane."""

    LINE = 0  # of `Machine.listed_lines`
    PLACE = auto()  # in `Machine.planes`
    MASK = auto()  # in `Machine.plane_masks`


ENTRY_SIZE = len(Entry)


class Machine(Record):
    """One task's program, and where things lie in its states and its scratch memory."""

    READ_ONLY = True

    # Sizes.
    atom_count: int = number()  # atoms are nodes 1 to this
    node_count: int = number()
    loop_node_count: int = number()
    fluent_count: int = number()
    tally_count: int = number()  # the first fluents are the totals that do not tell states apart
    action_count: int = number()
    block_count: int = number()
    branch_count: int = number()  # of the tree; 0 where planes are used
    plane_count: int = number()  # 0 where the tree is used
    line_count: int = number()  # of listed actions
    group_shift: int = number()  # those lines are counted in groups of 2**this, to find the nth action quickly
    group_count: int = number()
    queue_mask: int = number()  # the queue is a ring, with room for every node
    signal_room: int = number()
    most_writes: int = number()  # in one stage
    longest_expression: int = number()
    packed_words: int = number()
    state_words: int = number()

    # The task.
    solved: int = number()  # a literal
    start_block: int = number()
    after_block: int = number()  # or NO_BLOCK
    cost_fluent: int = number()
    reward_fluent: int = number()
    counts_cost: int = number()
    random: int = number()
    lookahead_upkeep: int = number()
    template: Integers = table(int64)  # the state before the start block
    allowed: Integers = table(int32)  # for each action, the literal under which it applies though it is not listed
    visible: Integers = table(int32)  # for each atom, the literal under which it is perceived
    atom_terms: Integers = table(int64)  # see `hashing`
    fluent_weights: Integers = table(int64)

    # The circuit.
    kinds: Integers = table(int8)
    input_starts: Integers = table(int32)
    inputs: Integers = table(int32)  # a gate's literals; a comparison's `Test` and expression
    watcher_starts: Integers = table(int32)
    watchers: Integers = table(int32)  # for each node, a literal for each `Kind.GATE` that it feeds
    loop_watcher_starts: Integers = table(int32)  # two rows for each node: gates on its own loop, then on others
    loop_watchers: Integers = table(int32)
    reader_starts: Integers = table(int32)
    readers: Integers = table(int32)  # for each fluent, each `Kind.COMPARISON` that reads it
    term_starts: Integers = table(int32)
    terms: Integers = table(int32)  # for each expression
    constants: Floats = table(float64)

    # The planes, or else the tree: see `matchers`.
    plane_starts: Integers = table(int32)
    plane_entries: Integers = table(int32)  # for each node, rows of `Entry`
    plane_masks: Lines = table(LINE)
    fan_starts: Integers = table(int32)  # for each branch. Fans are numbered by their places in the next three tables
    fan_literals: Integers = table(int32)  # twice its line of `truth_lines`, plus 1 if its needs are negated
    fan_masks: Integers = table(int64)  # the nodes of that line that its children need
    fan_children: Integers = table(int32)  # the branch of its first child; the others follow
    leaf_starts: Integers = table(int32)
    leaves: Integers = table(int32)  # for each branch, the actions that need nothing more

    # The effects.
    block_starts: Integers = table(int32)  # in instructions
    code: Integers = table(int32)
    salts: Integers = table(int64)  # for each draw
    odds: Integers = table(int32)  # for each draw, its row of thresholds
    threshold_starts: Integers = table(int32)
    thresholds: Floats = table(float64)  # one for each branch, then 1 for none of them
    shares: Floats = table(float64)  # the probability that goes with each threshold

    # A state.
    steps: int = counter()
    episode_key: int = counter()
    listed_count: int = counter()
    signal_count: int = counter()
    walked: int = counter()  # whether the tree has been walked since the last change
    upkeep: int = counter()
    lazy_from: int = counter()  # `Kind.LAZY_GATE`; or `Kind.GATE`, after a change under `Upkeep.ATOMS`
    hash: int = counter()
    values: Floats = in_state(float64, lambda m: m.fluent_count)
    bits: Integers = in_state(int64, lambda m: m.packed_words - m.fluent_count)  # the truth of the atoms, again
    planes: Lines = in_state(LINE, lambda m: m.plane_count * m.line_count)  # those of one line lie side by side
    listed: Integers = in_state(int64, lambda m: LINE_WORDS * m.line_count)
    # This is read by lines too, so it must start on one. The lines before it see to that.
    truth: Integers = in_state(int8, lambda m: m.node_count + -m.node_count % LINE.itemsize)
    stale: Integers = in_state(int64, lambda m: (m.line_count >> WORD_SHIFT) + 1)  # a bit for each line to relist
    occupied: Integers = in_state(int64, lambda m: m.group_count)  # a bit for each line that may be non-zero
    line_sizes: Integers = in_state(int32, lambda m: m.group_count << m.group_shift)  # how many actions each lists
    group_sizes: Integers = in_state(int32, lambda m: m.group_count)
    signals: Integers = in_state(int32, lambda m: m.signal_room)
    # For a `Kind.GATE`, how many inputs are false. For a `Kind.LOOP_OR` that is on, the literal that it rests on.
    support: Integers = in_state(int32, lambda m: m.node_count)
    packed: Integers = in_state(int64, None)  # lies over `values` and `bits`, which are all that a `State` keeps
    listed_lines: Lines = in_state(LINE, None)  # lies over `listed`
    truth_lines: Lines = in_state(LINE, None)  # lies over `truth`
    whole: Integers = in_state(int64, None)  # lies over the whole state

    # Scratch memory.
    script_length: Integers = in_scratch(int64, lambda m: 1)
    marks: Integers = in_scratch(int8, lambda m: m.node_count)  # an atom's gathered changes; that a gate is queued
    touched: Integers = in_scratch(int32, lambda m: m.atom_count + 1)
    queue: Integers = in_scratch(int32, lambda m: m.queue_mask + 1)
    write_ops: Integers = in_scratch(int8, lambda m: m.most_writes)
    write_fluents: Integers = in_scratch(int32, lambda m: m.most_writes)
    write_values: Floats = in_scratch(float64, lambda m: m.most_writes)
    operands: Floats = in_scratch(float64, lambda m: m.longest_expression)
    returns: Integers = in_scratch(int32, lambda m: m.block_count - m.action_count)
    open_gates: Integers = in_scratch(int32, lambda m: m.node_count)  # a stack of literals being worked out
    open_inputs: Integers = in_scratch(int32, lambda m: m.node_count)  # and the input that each has reached
    reached: Integers = in_scratch(int32, lambda m: m.branch_count)
    in_doubt: Integers = in_scratch(int8, lambda m: m.node_count if m.loop_node_count else 0)
    doubted: Integers = in_scratch(int32, lambda m: m.loop_node_count)
    revived: Integers = in_scratch(int32, lambda m: m.loop_node_count)
    script_draws: Integers = in_scratch(int32, lambda m: MOST_SCRIPTED_DRAWS if m.random else 0)
    script_places: Integers = in_scratch(int32, lambda m: MOST_SCRIPTED_DRAWS if m.random else 0)  # in `thresholds`
    origin: Integers = in_scratch(int64, lambda m: m.packed_words)  # what looking ahead goes back to
    wanted: Integers = in_scratch(int64, lambda m: m.packed_words)  # a packed state that the caller passes in
    perceived: Integers = in_scratch(int32, lambda m: m.atom_count)  # atoms that the caller reads out


class Column(IntEnum):
    """The words of an outcome's row. The first three hold doubles."""

    PROBABILITY = 0
    COST = auto()
    REWARD = auto()
    HASH = auto()
    SOLVED = auto()
    ACTION = auto()
    PLACE = auto()  # in `Handle.outcome_index`
    PACKED = auto()  # the state, from here to the end of the row


class Handle(Record):
    """One executor: the three addresses of its `Machine`, and the buffers that grow with what it is asked."""

    program: int = number()
    state: int = number()
    scratch: int = number()
    listing_room: int = number()
    listing: Integers = table(int32)  # the listed actions, if they fit
    actions: int = number()  # the `id` of a list of every `Action`
    listing_class: int = number()  # the `id` of `ShortListing`
    outcome_room: int = number()  # a power of two
    outcomes: Integers = table(int64)  # rows of `Column`
    outcome_index: Integers = table(int32)  # a hash table of rows, with twice the room
