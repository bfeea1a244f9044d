"""A blocking client's end of the transports whose libraries need an event loop: WebSocket and QUIC."""

import asyncio
import threading
import weakref
from concurrent.futures import Future

from worldstep.rsp.transports.channels import AsyncChannel, Destination, open_async_channel

_Opened = Future[tuple[asyncio.AbstractEventLoop, AsyncChannel]]


class ThreadedChannel:
    """The loop has a thread of its own, so that acknowledgements and timers go on while the agent thinks."""

    def __init__(self, destination: Destination) -> None:
        opened: _Opened = Future()
        self._farewell: Future[bytes | None] = Future()
        self._timeout = destination.timeout
        self._dropped = weakref.finalize(self, self._farewell.set_result, None)  # as a dropped socket closes
        self._dropped.atexit = False
        work = _keep_open(destination, opened, self._farewell)
        self._thread = threading.Thread(target=asyncio.run, args=(work,), name="worldstep-client", daemon=True)
        self._thread.start()
        self._loop, self._channel = opened.result()

    def exchange(self, message: bytes) -> bytes:
        reply = asyncio.run_coroutine_threadsafe(_exchange(self._channel, message), self._loop)
        try:
            return reply.result(self._timeout)
        except BaseException:
            reply.cancel()
            raise

    def close(self, farewell: bytes | None) -> None:
        if self._dropped.detach():
            self._farewell.set_result(farewell)
            self._thread.join()


async def _keep_open(destination: Destination, opened: _Opened, farewell: Future[bytes | None]) -> None:
    try:
        channel = await open_async_channel(destination)
    except Exception as error:
        opened.set_exception(error)
        return
    opened.set_result((asyncio.get_running_loop(), channel))
    await channel.close(await asyncio.wrap_future(farewell))


async def _exchange(channel: AsyncChannel, message: bytes) -> bytes:
    await channel.send(message)
    return await channel.receive()
