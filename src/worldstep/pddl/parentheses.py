"""Finds the likely place of a missing or extra parenthesis, from the shapes that PDDL's lists can have."""

import re

from worldstep.pddl.diagnostics import Fault
from worldstep.pddl.reader import Group, Reader, quoted

_ANY_LENGTH = frozenset(("and", "or", "oneof", "probabilistic", "all", "+", "-", "*", "/", ""))
_LONGEST = {
    "not": 2,
    **dict.fromkeys(("imply", "exists", "forall", "=", "<", "<=", ">", ">="), 3),
    **dict.fromkeys(("assign", "increase", "decrease", "scale-up", "scale-down"), 3),
    "when": 3,
}
_ACTION_KEYS = (":parameters", ":vars", ":precondition", ":effect")
_STRAY = re.compile(r"\)|\(?[^\s()]*")


def left_open(section: Group, last: bool) -> Fault:
    if found := _overfull(section):
        group, index = found
        opening = Group(group[:index] if group.head not in _ANY_LENGTH else group[:1])
        return Fault(
            f"unclosed parenthesis in {_title(section)}: {quoted(opening).removesuffix(')`').rstrip('`')}` "
            f"needs a `)` before {quoted(group[index])}",
            group.at,
        )
    if last:
        return Fault(f"unclosed parenthesis: {_title(section)}, or the `(define` around it, lacks a `)`", section.at)
    return Fault(f"unclosed parenthesis: {_title(section)} lacks a `)` before the next section", section.at)


def closed_early(section: Group, reader: Reader, closing: int, stray: int) -> Fault:
    """`closing` is the offset of the `)` that ends the section, and `stray` that of the text after it."""
    match = _STRAY.match(reader.text, stray)
    found = match[0] if match else ""
    if found == ")":
        return Fault(f"extra parenthesis: {_title(section)} has a `)` too many, here or above", reader.at(stray))
    if not found.startswith(("(", ":")):
        return Fault(f"expected a section after {_title(section)}, found `{found}`", reader.at(stray))
    if found.startswith("(") and reader.surplus(stray, _next_section(reader, stray)) == 0:
        return Fault(f"expected a section, which starts with `(:`, found `{found}`", reader.at(stray))
    return Fault(
        f"extra parenthesis, here or above: this `)` ends {_title(section)}, yet `{found}` follows", reader.at(closing)
    )


def _next_section(reader: Reader, start: int) -> int:
    found = reader.text.find("(:", start)
    return found if found >= 0 else max(reader.text.rfind(")"), start)


def _title(section: Group) -> str:
    if section.head == ":action" and len(section) > 1:
        return f"action {quoted(section[1])}"
    return f"`({section.head}`"


def _overfull(group: Group) -> tuple[Group, int] | None:
    """The first list to hold something that cannot be its own, and the index of that thing."""
    head = group.head
    longest = _LONGEST.get(head, len(group)) + (head == "when" and len(group) > 1 and isinstance(group[1], str))
    holds_lists = head in _ANY_LENGTH or head in _LONGEST or head.startswith(":")
    for index, item in enumerate(group):
        if index >= longest or (item in _ACTION_KEYS and head != ":action"):
            return group, index
        if isinstance(item, Group):
            if not holds_lists and item.head != "either":
                return group, index
            if found := _overfull(item):
                return found
    return None
