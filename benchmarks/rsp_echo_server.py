"""Each transport's library with nothing on top: `SCHEME CERTIFICATE KEY` prints a port, and echoes."""

import asyncio
import ssl
import sys

LOOPBACK = "127.0.0.1"


class Echo(asyncio.BufferedProtocol):
    """asyncio's quickest kind of protocol: about twice as fast as its streams."""

    buffer = memoryview(bytearray(1 << 16))

    def connection_made(self, transport):
        self.transport = transport

    def get_buffer(self, sizehint):
        return self.buffer

    def buffer_updated(self, nbytes):
        self.transport.write(self.buffer[:nbytes].tobytes())


def web_echo():
    from aiohttp import web

    async def handle(request):
        if request.method == "POST":
            return web.Response(body=await request.read(), content_type="application/cbor")
        socket = web.WebSocketResponse(compress=False)
        await socket.prepare(request)
        async for message in socket:
            await socket.send_bytes(message.data)
        return socket

    return web.Server(handle, access_log=None)


async def quic_echo(certificate, key):
    from aioquic.asyncio import QuicConnectionProtocol, serve
    from aioquic.quic.configuration import QuicConfiguration
    from aioquic.quic.events import StreamDataReceived

    class QuicEcho(QuicConnectionProtocol):
        def quic_event_received(self, event):
            if isinstance(event, StreamDataReceived):
                self._quic.send_stream_data(event.stream_id, event.data, event.end_stream)

    configuration = QuicConfiguration(is_client=False, alpn_protocols=["rsp"])
    configuration.load_cert_chain(certificate, key)
    server = await serve(LOOPBACK, 0, configuration=configuration, create_protocol=QuicEcho)
    return server._transport.get_extra_info("sockname")[1]


async def main(scheme, certificate, key):
    if scheme == "quic":
        port = await quic_echo(certificate, key)
    else:
        tls = None
        if scheme in ("tls", "https", "wss"):
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(certificate, key)
        factory = Echo if scheme in ("tcp", "tls") else web_echo()
        server = await asyncio.get_running_loop().create_server(factory, LOOPBACK, 0, ssl=tls)
        port = server.sockets[0].getsockname()[1]
    print(port, flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
