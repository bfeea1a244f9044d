"""Kernel parts that keep the set of listed actions, and read it. `matchers` describes the planes and the tree."""

from worldstep.engine.ground.kernels.layout import (
    BIT_MASK,
    ENTRY_SIZE,
    LINE_SHIFT,
    LINE_WORDS,
    WORD_BITS,
    WORD_SHIFT,
    Entry,
    Machine,
)
from worldstep.engine.ground.kernels.primitives import (
    filled_bytes,
    filled_words,
    inlined,
    lowest,
    nth_one,
    ones,
    ones_in_line,
    part,
    without_lowest,
)
from worldstep.engine.ground.kernels.records import Integers


@inlined
def update_planes(m: Machine, node: int) -> None:
    """To be called when a node's truth has changed. Several changes may touch a line, so `relist` combines it once."""
    for entry in range(m.plane_starts[node], m.plane_starts[node + 1]):
        row = ENTRY_SIZE * entry
        line, place = m.plane_entries[row + Entry.LINE], m.plane_entries[row + Entry.PLACE]
        m.planes[place] ^= m.plane_masks[m.plane_entries[row + Entry.MASK]]
        m.stale[line >> WORD_SHIFT] |= 1 << (line & BIT_MASK)
    m.walked = 0


@inlined
def relist(m: Machine) -> None:
    """To be called once the changes are over."""
    if not m.branch_count:
        _combine_planes(m)
    elif not m.walked:
        _walk_tree(m)
        m.walked = 1


@inlined
def _combine_planes(m: Machine) -> None:
    total = m.listed_count
    for word in range((m.line_count >> WORD_SHIFT) + 1):
        lines, m.stale[word] = m.stale[word], 0
        while lines:
            line = WORD_BITS * word + lowest(lines)
            lines = without_lowest(lines)
            bits = m.planes[m.plane_count * line]
            for plane in range(1, m.plane_count):
                bits &= m.planes[m.plane_count * line + plane]
            size = ones_in_line(bits)
            gained = size - m.line_sizes[line]
            m.listed_lines[line], m.line_sizes[line] = bits, size
            m.group_sizes[line >> m.group_shift] += gained
            total += gained
    m.listed_count = total


@part
def _walk_tree(m: Machine) -> None:
    shift = m.group_shift
    for group in range(m.group_count):
        while m.occupied[group]:
            line = (group << shift) + lowest(m.occupied[group])
            m.listed_lines[line] ^= m.listed_lines[line]
            m.line_sizes[line] = m.group_sizes[group] = 0
            m.occupied[group] = without_lowest(m.occupied[group])
    m.reached[0] = head = total = 0
    tail = 1
    while head < tail:
        branch = m.reached[head]
        head += 1
        for fan in range(m.fan_starts[branch], m.fan_starts[branch + 1]):
            literal, mask = m.fan_literals[fan], m.fan_masks[fan]
            met = (filled_bytes(m.truth_lines[literal >> 1]) ^ -(literal & 1)) & mask
            while met:
                m.reached[tail] = m.fan_children[fan] + ones(mask & ~(-1 << lowest(met)))
                tail += 1
                met = without_lowest(met)
        for place in range(m.leaf_starts[branch], m.leaf_starts[branch + 1]):
            action = m.leaves[place]
            line = action >> LINE_SHIFT
            m.listed[action >> WORD_SHIFT] |= 1 << (action & BIT_MASK)
            m.line_sizes[line] += 1
            m.group_sizes[line >> shift] += 1
            m.occupied[line >> shift] |= 1 << (line & (1 << shift) - 1)
            total += 1
    m.listed_count = total


@inlined
def is_listed(m: Machine, action: int) -> int:
    return m.listed[action >> WORD_SHIFT] >> (action & BIT_MASK) & 1


@inlined
def nth_listed(m: Machine, rank: int) -> int:
    """Narrows down to a group, a line, a word and a bit. The rank is random, so a branch would be mispredicted."""
    line, rank = _holder(m.group_sizes, 0, m.group_count, rank)
    line, rank = _holder(m.line_sizes, line << m.group_shift, 1 << m.group_shift, rank)
    word, left = LINE_WORDS * line, rank
    for place in range(LINE_WORDS - 1):
        left -= ones(m.listed[LINE_WORDS * line + place])
        word += left >= 0
        rank = left if left >= 0 else rank
    return WORD_BITS * word + nth_one(m.listed[word], rank)


@inlined
def _holder(sizes: Integers, first: int, count: int, rank: int) -> tuple[int, int]:
    """Which of `count` sets, from `first` on, holds the item of this rank; and the item's rank within that set."""
    holder, left = first, rank
    for place in range(first, first + count - 1):
        left -= sizes[place]
        holder += left >= 0
        rank = left if left >= 0 else rank
    return holder, rank


@part
def write_listed(m: Machine, out: Integers) -> None:
    count = group = 0
    total = m.listed_count
    while count < total:
        lines, stop = m.occupied[group], count + m.group_sizes[group]
        while count < stop:
            line = (group << m.group_shift) + lowest(lines)
            words = filled_words(m.listed_lines[line])
            while words:
                word = LINE_WORDS * line + lowest(words)
                bits = m.listed[word]
                while bits:
                    out[count] = WORD_BITS * word + lowest(bits)
                    bits = without_lowest(bits)
                    count += 1
                words = without_lowest(words)
            lines = without_lowest(lines)
        group += 1
