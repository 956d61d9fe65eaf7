"""A loopback HTTP server that can misbehave on purpose."""

import abc
import contextlib
import dataclasses
import email.message
import functools
import http.server
import json
import socket
import ssl
import struct
import threading
import time
import traceback
from typing import Any
import urllib.parse

from lab import faults
from lab import processes


@dataclasses.dataclass
class Request:
    method: str
    path: str
    query: str
    headers: email.message.Message
    body: bytes

    @functools.cached_property
    def params(self) -> dict[str, str]:
        return dict(urllib.parse.parse_qsl(self.query, keep_blank_values=True))

    def json(self) -> Any:
        return json.loads(self.body)


@dataclasses.dataclass
class Response:
    status: int
    body: bytes = b""
    headers: dict[str, str] = dataclasses.field(default_factory=dict)

    @classmethod
    def json(cls, value: Any, status: int = 200) -> "Response":
        body = json.dumps(value).encode()
        return cls(status, body, {"Content-Type": "application/json"})

    @classmethod
    def text(cls, value: str, status: int) -> "Response":
        return cls(status, value.encode(), {"Content-Type": "text/plain"})


class Server(abc.ABC):
    """Serves :meth:`answer` behind a table of faults, a thread a client.

    socketserver is no use here: imported before eventlet's patching, as
    test runners do, it blocks the whole process.
    """

    def __init__(
        self, port: int = 0, tls: ssl.SSLContext | None = None
    ) -> None:
        self.faults = faults.FaultTable()
        self._tls = tls
        self._listener = socket.socket()
        self._listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._listener.bind((processes.LOOPBACK, port))
        self._listener.listen(512)
        self.port: int = self._listener.getsockname()[1]
        self._clients: set[socket.socket] = set()
        self._stopping = False

    @abc.abstractmethod
    def answer(self, request: Request) -> Response: ...

    @abc.abstractmethod
    def error(self, request: Request, status: int, message: str) -> Response:
        """Return an error in the format of the service."""

    def control(self, request: Request) -> Response | None:
        """Answer a request that is neither logged nor faulted, or None."""
        return None

    def refuse_token(self, request: Request) -> Response:
        return self.error(request, 401, "Unauthorized")

    def serve(self) -> None:
        with self._listener:
            while not self._stopping:
                client, _ = self._listener.accept()
                threading.Thread(
                    target=self._talk, args=(client,), daemon=True
                ).start()

    def start(self) -> None:
        self._thread = threading.Thread(target=self.serve, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopping = True
        self.faults.clear()
        # Connecting wakes accept().
        processes.is_listening(self.port)
        self._thread.join()
        for client in list(self._clients):
            with contextlib.suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)

    def _talk(self, client: socket.socket) -> None:
        try:
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if self._tls:
                client = self._tls.wrap_socket(client, server_side=True)
            self._clients.add(client)
            _Handler(client, (processes.LOOPBACK, 0), self)
        except OSError:
            pass  # The client went away.
        finally:
            self._clients.discard(client)
            client.close()


class _Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: Server

    def log_message(self, format: str, *args: Any) -> None:
        """Stay quiet: the fault table keeps the log."""

    def _handle(self) -> None:
        path, _, query = self.path.partition("?")
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, path, query, self.headers, body)
        if response := self.server.control(request):
            self._send(response)
        elif fault := self.server.faults.meet(self.command, path, query):
            self._misbehave(request, fault)
        else:
            self._send(self._answer(request))

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _handle

    def _answer(self, request: Request) -> Response:
        try:
            return self.server.answer(request)
        except Exception as error:
            traceback.print_exc()
            return Response.text(f"Bug in the lab: {error!r}", 500)

    def _misbehave(self, request: Request, fault: faults.Fault) -> None:
        match fault.kind:
            case faults.HANG:
                end = time.monotonic() + fault.seconds
                table = self.server.faults
                while table.holds(fault) and time.monotonic() < end:
                    time.sleep(0.05)
                self._reset()
            case faults.RESET:
                self._reset()
            case faults.RESET_AFTER:
                self._answer(request)
                self._reset()
            case faults.CUT_OFF:
                self._send(self._answer(request), cut_off=True)
            case faults.EXPIRED_TOKEN:
                self._send(self.server.refuse_token(request))
            case faults.EXPIRED_CONTINUE:
                message = "The provided continue parameter is too old"
                self._send(self.server.error(request, 410, message))
            case int(status):
                response = (
                    Response.text(fault.message, status)
                    if fault.plain
                    else self.server.error(request, status, fault.message)
                )
                if fault.retry_after is not None:
                    response.headers["Retry-After"] = str(fault.retry_after)
                self._send(response)

    def _reset(self) -> None:
        self.connection.setsockopt(
            socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0)
        )
        self.close_connection = True

    def _send(self, response: Response, cut_off: bool = False) -> None:
        phrase = self.responses.get(response.status, ("Error",))[0]
        headers = {**response.headers, "Content-Length": len(response.body)}
        lines = [f"HTTP/1.1 {response.status} {phrase}"]
        lines += [f"{name}: {value}" for name, value in headers.items()]
        head = "\r\n".join([*lines, "", ""]).encode()
        body = response.body
        if cut_off:
            body = body[: len(body) // 2]
            self.close_connection = True
        self.wfile.write(head + body)
