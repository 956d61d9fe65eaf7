"""A loopback port that passes connections on, and can be closed."""

import contextlib
import socket
import threading

from lab import processes


class Relay:
    def __init__(self, target_port: int) -> None:
        self.port = processes.free_port()
        self._target = (processes.LOOPBACK, target_port)
        self._sockets: list[socket.socket] = []

    def open(self) -> None:
        listener = socket.create_server((processes.LOOPBACK, self.port))
        self._sockets.append(listener)
        threading.Thread(
            target=self._accept, args=(listener,), daemon=True
        ).start()

    def close(self) -> None:
        """Refuse new connections, and end those that are open."""
        while self._sockets:
            with self._sockets.pop(0) as one, contextlib.suppress(OSError):
                one.shutdown(socket.SHUT_RDWR)

    def _accept(self, listener: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while True:
                near, _ = listener.accept()
                far = socket.create_connection(self._target)
                self._sockets += [near, far]
                for ends in ((near, far), (far, near)):
                    threading.Thread(
                        target=_copy, args=ends, daemon=True
                    ).start()


def _copy(source: socket.socket, sink: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
    with contextlib.suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)
