"""A blocking client's end of the transports whose libraries need an event loop: WebSocket and QUIC."""

import asyncio
import threading
from collections.abc import Coroutine
from typing import Any, TypeVar

from worldstep.rsp.transports.channels import Destination, open_async_channel

Result = TypeVar("Result")


class ThreadedChannel:
    """The loop has a thread of its own, so that pings and acknowledgements go on while the agent thinks."""

    def __init__(self, destination: Destination) -> None:
        self._timeout = destination.timeout
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="worldstep-client", daemon=True)
        self._thread.start()
        try:
            self._channel = self._run(open_async_channel(destination), None)
        except BaseException:
            self._stop()
            raise

    def exchange(self, message: bytes) -> bytes:
        return self._run(self._exchange(message), self._timeout)

    def close(self, farewell: bytes | None) -> None:
        try:
            self._run(self._channel.close(farewell), None)
        finally:
            self._stop()

    async def _exchange(self, message: bytes) -> bytes:
        await self._channel.send(message)
        return await self._channel.receive()

    def _run(self, work: Coroutine[Any, Any, Result], timeout: float | None) -> Result:
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return future.result(timeout)
        except BaseException:
            future.cancel()
            raise

    def _stop(self) -> None:
        self._run(asyncio.sleep(0), None)  # lets transports finish closing
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
