"""An MQTT 3.1.1 publisher of ready-made packets: paho is too slow to load the daemon."""

import socket
import time

_CONNECT = b"\x10\x0c\x00\x04MQTT\x04\x02\x00\x00\x00\x00"  # clean session, no id, no keep-alive
_PING = b"\xc0\x00"


def packet(topic, payload):
    """A PUBLISH at QoS 0."""
    body = len(topic).to_bytes(2) + topic.encode() + payload
    size, head = len(body), bytearray(b"\x30")
    while size >= 128:
        size, low = divmod(size, 128)
        head.append(low | 128)
    return bytes([*head, size]) + body


class Firehose:
    def __init__(self, port):
        self._socket = socket.create_connection(("127.0.0.1", port))
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.send = self._socket.sendall
        self.send(_CONNECT)
        assert self._socket.recv(4, socket.MSG_WAITALL) == b"\x20\x02\x00\x00"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._socket.close()

    def settle(self):
        """Return once the broker has read everything."""
        self.send(_PING)
        self._socket.recv(2, socket.MSG_WAITALL)

    def pace(self, bursts, interval):
        """Send each burst `interval` seconds after the one before."""
        start = time.monotonic()
        for count, burst in enumerate(bursts):
            time.sleep(max(0, start + count * interval - time.monotonic()))
            self.send(burst)
