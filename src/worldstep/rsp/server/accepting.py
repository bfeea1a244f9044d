"""Takes connections from a listening socket that other workers may share."""

import asyncio
import asyncio.sslproto
import socket
import ssl
from collections.abc import Callable
from contextlib import suppress

from worldstep.rsp.server.host import Host
from worldstep.rsp.server.log import LOG

MOST_AT_ONCE = 64
COURTESY_SECONDS = 0.002  # how long a connection is left for a worker with fewer sessions
RETRY_SECONDS = 1.0
TLS_BUFFER_BYTES = 1 << 14


class Acceptor:
    """asyncio's own server would let whichever worker wakes first take every connection of a burst."""

    def __init__(
        self,
        host: Host,
        listening: socket.socket,
        protocol_factory: Callable[[], asyncio.BaseProtocol],
        tls: ssl.SSLContext | None = None,
    ) -> None:
        self._host = host
        self._listening = listening
        self._protocol_factory = protocol_factory
        self._tls = tls
        if tls:
            # asyncio gives each TLS connection a buffer of 256 kB, ten times all else, and has no option for it.
            asyncio.sslproto.SSLProtocol.max_size = TLS_BUFFER_BYTES
        self._loop = asyncio.get_running_loop()
        self._starting: dict[asyncio.Task[None], None] = {}  # oldest first
        self._pause: asyncio.TimerHandle | None = None
        self._loop.add_reader(listening, self._on_readable)

    def close(self) -> None:
        self._loop.remove_reader(self._listening)
        if self._pause:
            self._pause.cancel()
        for task in self._starting:
            task.cancel()

    def _on_readable(self) -> None:
        if self._host.busier_than_another_worker():
            self._pause_for(COURTESY_SECONDS)
        else:
            self._accept()

    def _pause_for(self, seconds: float) -> None:
        def resume() -> None:
            self._loop.add_reader(self._listening, self._on_readable)
            self._accept()

        self._loop.remove_reader(self._listening)
        self._pause = self._loop.call_later(seconds, resume)

    def _accept(self) -> None:
        for _ in range(MOST_AT_ONCE if self._host.alone else 1):
            try:
                connection, _ = self._listening.accept()
            except (BlockingIOError, ConnectionError):
                return
            except OSError as error:  # out of descriptors or memory
                LOG.warning("cannot accept a connection: %s", error)
                self._pause_for(RETRY_SECONDS)
                return
            if len(self._starting) > self._host.limits.sessions + MOST_AT_ONCE:
                next(iter(self._starting)).cancel()  # a TLS handshake that is going nowhere
            task = self._loop.create_task(self._start(connection))
            self._starting[task] = None
            task.add_done_callback(self._starting.pop)

    async def _start(self, connection: socket.socket) -> None:
        seconds = self._host.limits.setup_seconds if self._tls else None
        with suppress(OSError):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            await self._loop.connect_accepted_socket(
                self._protocol_factory,
                connection,
                ssl=self._tls,
                ssl_handshake_timeout=seconds,
                ssl_shutdown_timeout=seconds,
            )
