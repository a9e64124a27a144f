"""Ending a command in good order when it is asked to."""

import asyncio
import signal


def stop_requested() -> asyncio.Event:
    """Set by Ctrl-C, SIGTERM or, unless under `nohup`, the terminal's closing."""
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
    return stop
