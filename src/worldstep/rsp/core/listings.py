"""Reads lists of facts and actions quickly, by remembering the items that it has decoded before."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

from worldstep.engine.items import Action, Fact
from worldstep.rsp.core.codec import array_head, convert, decode_value, opening
from worldstep.rsp.core.messages import GET_ACTIONS, PERCEPTION, ActionPayload, FactPayload
from worldstep.rsp.errors import MessageError

Item = TypeVar("Item", Fact, Action)

ITEM_START = b"\xa2\x64name"  # a map of two entries, the first of them `name`
MOST_REMEMBERED = 100_000
LONGEST_REMEMBERED_BYTES = 1000
LONGEST_SPLIT_BYTES = 1 << 20  # past this, most items are new, and one call to the decoder is quicker


class ListingReader(dict[bytes, Item], Generic[Item]):
    """Maps an item's bytes, after `ITEM_START`, to the item."""

    def __init__(self, type: str, shape: type, build: Callable[[Any], Item]) -> None:
        self._type = type
        self._opening = opening(type)
        self._shape = shape
        self.build: Callable[[Any], Item] = build

    def read(self, data: bytes) -> list[Item] | None:
        """The items of a response in the usual encoding. None leaves the message to the general decoder.

        Cutting the bytes blindly is safe: if each piece is one whole item, and the head counts that many, then the
        message is that list.
        """
        if len(data) > LONGEST_SPLIT_BYTES:
            return None
        head, *pieces = data.split(ITEM_START)
        if head != self._opening + array_head(len(pieces)):
            return None
        try:
            return list(map(self.__getitem__, pieces))
        except MessageError:
            return None

    def __missing__(self, piece: bytes) -> Item:
        item = self.build(convert(decode_value(ITEM_START + piece), self._shape, self._type))
        if len(self) >= MOST_REMEMBERED:
            self.clear()
        if len(piece) <= LONGEST_REMEMBERED_BYTES:
            self[piece] = item
        return item


FACTS = ListingReader(f"{PERCEPTION}-response", FactPayload, lambda item: Fact(item.name, item.assignment))
ACTIONS = ListingReader(f"{GET_ACTIONS}-response", ActionPayload, lambda item: Action(item.name, item.grounding))
