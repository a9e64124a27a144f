"""The service manager's end of systemd's notify protocol."""

import socket
import tempfile
from contextlib import suppress


class NotifySocket:
    def __enter__(self):
        self._folder = tempfile.TemporaryDirectory()  # pytest's paths can exceed a socket's limit
        self.address = f"{self._folder.name}/notify"
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._socket.bind(self.address)
        self._received = []
        return self

    def __exit__(self, *_):
        self._socket.close()
        self._folder.cleanup()

    def received(self):
        """Every datagram so far."""
        with suppress(BlockingIOError):
            while True:
                self._received.append(self._socket.recv(4096, socket.MSG_DONTWAIT).decode())
        return self._received
