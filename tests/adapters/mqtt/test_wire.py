import socket

from benchwatch_adapters.mqtt.wire import BulkClient


def test_steady_output_leaves_turns_for_reading_and_loses_nothing():
    wire = BulkClient("id", False, False, bool, print, print)
    wire.on_socket_register_write = lambda *_: None  # so that `publish` only queues
    wire._sock, broker = socket.socketpair()
    with wire._sock, broker:
        for _ in range(100):
            wire.publish("t", b"x")
        wire.loop_write()
        assert wire.want_write()
        wire.loop_write()
        assert broker.recv(10_000) == b"\x30\x04\x00\x01tx" * 100
