"""Kubernetes' port-forward: SPDY/3.1 frames inside a WebSocket.

The client opens a stream for errors, and then one for the data.
"""

import asyncio
import contextlib
import dataclasses
import struct
import zlib

import aiohttp
from aiohttp import web

_PROTOCOL = "SPDY/3.1+portforward.k8s.io"
# A frame starts with two words: what it is, and its flags and length.
_HEAD = struct.Struct(">II")
_LENGTH_BITS = 0x00FFFFFF
# The first word of a control frame. That of a data frame is its stream's ID.
_SYN_STREAM = 0x80030001
_SYN_REPLY = 0x80030002
_PING = 0x80030006
_GOAWAY = 0x80030007
# A client numbers its streams 1, 3, 5 and so on.
_DATA_STREAM = 3
_NO_HEADERS = struct.pack(">I", 0)


@dataclasses.dataclass(frozen=True)
class _Frame:
    kind: int
    body: bytes

    def encode(self) -> bytes:
        return _HEAD.pack(self.kind, len(self.body)) + self.body


async def serve(
    request: web.BaseRequest, target: tuple[str, int] | None
) -> web.WebSocketResponse:
    """Connect the client to a TCP port. With no target, hang up on it."""
    client = web.WebSocketResponse(protocols=[_PROTOCOL], compress=False)
    await client.prepare(request)
    with contextlib.suppress(ConnectionError):
        await _Session(client, target).run()
    await client.close()
    return client


class _Session:
    def __init__(
        self, client: web.WebSocketResponse, target: tuple[str, int] | None
    ) -> None:
        self._client = client
        self._target = target
        self._received = b""
        # All headers of one connection are one zlib stream.
        self._headers = zlib.compressobj()

    async def run(self) -> None:
        if not await self._accept_streams() or not self._target:
            return
        reader, writer = await asyncio.open_connection(*self._target)
        answers = asyncio.create_task(self._pass_back(reader))
        try:
            while frame := await self._next_frame():
                if frame.kind == _DATA_STREAM:
                    writer.write(frame.body)
        finally:
            answers.cancel()
            writer.close()

    async def _accept_streams(self) -> bool:
        """Return whether the client has opened its data stream."""
        while frame := await self._next_frame():
            if frame.kind != _SYN_STREAM:
                continue
            stream = frame.body[:4]
            headers = self._headers.compress(_NO_HEADERS)
            headers += self._headers.flush(zlib.Z_SYNC_FLUSH)
            await self._send(_Frame(_SYN_REPLY, stream + headers))
            if int.from_bytes(stream, "big") == _DATA_STREAM:
                return True
        return False

    async def _pass_back(self, target: asyncio.StreamReader) -> None:
        with contextlib.suppress(ConnectionError):
            while data := await target.read(65536):
                await self._send(_Frame(_DATA_STREAM, data))

    async def _next_frame(self) -> _Frame | None:
        """Return None once the client has gone. Answer its pings."""
        try:
            kind, length = _HEAD.unpack(await self._read(_HEAD.size))
            frame = _Frame(kind, await self._read(length & _LENGTH_BITS))
        except EOFError:
            return None
        if frame.kind == _PING:
            await self._send(frame)
        return None if frame.kind == _GOAWAY else frame

    async def _read(self, size: int) -> bytes:
        while len(self._received) < size:
            message = await self._client.receive()
            if message.type != aiohttp.WSMsgType.BINARY:
                raise EOFError
            self._received += message.data
        wanted, self._received = self._received[:size], self._received[size:]
        return wanted

    async def _send(self, frame: _Frame) -> None:
        await self._client.send_bytes(frame.encode())
