import os
import secrets
import socket

import pytest
from structlog.testing import capture_logs

from benchwatch_adapters.systemd import Notifier
from tests.support.notify import NotifySocket


@pytest.fixture
def manager():
    with NotifySocket() as listener:
        yield listener


def test_each_state_is_one_datagram(manager):
    notifier = Notifier({"NOTIFY_SOCKET": manager.address})
    notifier.ready()
    notifier.reloading(monotonic=12.5)
    notifier.stopping()
    assert manager.received() == ["READY=1", "RELOADING=1\nMONOTONIC_USEC=12500000", "STOPPING=1"]


def test_an_at_sign_names_an_abstract_socket():
    name = f"benchwatch-test-{secrets.token_hex(8)}"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(f"\0{name}")
        Notifier({"NOTIFY_SOCKET": f"@{name}"}).ready()
        assert listener.recv(100, socket.MSG_DONTWAIT) == b"READY=1"


def test_a_status_cannot_hold_a_second_assignment(manager):
    Notifier({"NOTIFY_SOCKET": manager.address}).status("bad key\nSTOPPING=1")
    assert manager.received() == ["STATUS=bad key STOPPING=1"]


@pytest.mark.parametrize(
    ("environment", "feeds"),
    [
        ({"WATCHDOG_USEC": "10000000"}, 4),
        ({"WATCHDOG_USEC": "10000000", "WATCHDOG_PID": str(os.getpid())}, 4),
        ({"WATCHDOG_USEC": "10000000", "WATCHDOG_PID": "0"}, 0),
        ({}, 0),
    ],
)
def test_the_watchdog_is_fed_four_times_a_period_if_it_is_ours(manager, environment, feeds):
    notifier = Notifier({"NOTIFY_SOCKET": manager.address, **environment})
    for tenth in range(100):
        notifier.feed_watchdog(tenth / 10)
    assert manager.received() == ["WATCHDOG=1"] * feeds


def test_a_manager_that_is_gone_or_deaf_is_logged_and_blocks_nothing(manager):
    with capture_logs() as logs:
        Notifier({"NOTIFY_SOCKET": f"{manager.address}-gone"}).ready()
        assert [line["event"] for line in logs] == ["notify_failed"]
        deaf = Notifier({"NOTIFY_SOCKET": manager.address})
        for _ in range(2000):
            deaf.ready()
    assert len(logs) > 1
