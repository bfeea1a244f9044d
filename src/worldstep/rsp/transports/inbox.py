"""Messages that have arrived on a stream, for an asynchronous client to collect."""

import asyncio
from collections import deque

from worldstep.limits import Limits
from worldstep.rsp.core.frames import FrameReader
from worldstep.rsp.errors import MessageError

MOST_WAITING = 64  # a server has cause to send two in a row: a response, then a termination


class Inbox:
    """Unlike asyncio's `StreamReader`, it hands over what has arrived before it reports a lost connection."""

    def __init__(self, limits: Limits) -> None:
        self._reader = FrameReader(limits, "response_bytes")
        self._messages: deque[bytes] = deque()
        self._error: Exception | None = None
        self._waiter: asyncio.Future[None] | None = None
        self.closed = asyncio.Event()

    def feed(self, chunk: bytes) -> None:
        if self._error:
            return
        try:
            message = self._reader.feed(chunk)
            while message is not None:
                self._messages.append(message)
                if len(self._messages) > MOST_WAITING:
                    raise MessageError("the server keeps sending messages that were not asked for")
                self._wake()
                message = self._reader.feed() if self._reader.buffer else None
        except MessageError as error:
            self.close(error)

    def close(self, error: Exception | None = None) -> None:
        self._error = self._error or error or EOFError()
        self.closed.set()
        self._wake()

    async def get(self) -> bytes:
        while not self._messages:
            if self._error:
                raise self._error
            self._waiter = asyncio.get_running_loop().create_future()
            await self._waiter
        return self._messages.popleft()

    def _wake(self) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)
