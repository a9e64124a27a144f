"""The daemon as a process of its own: signals, systemd and the interpreter's settings."""

import asyncio
import gc
import os
import signal
import sys
from collections.abc import Callable

from benchwatch.config import Config
from benchwatch.daemon.heap import keep_freed_memory
from benchwatch.daemon.service import running
from benchwatch_adapters.systemd import Notifier

# While a model is loaded, a step waits this long for the interpreter each time that it needs it.
SWITCH_INTERVAL = 0.0002
SETTLING = (3.0, 60.0)  # seconds


async def serve(config: Config, reread: Callable[[], Config]) -> None:
    """Run until SIGTERM or SIGINT. SIGHUP reloads the config."""
    signals: asyncio.Queue[signal.Signals] = asyncio.Queue()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, signals.put_nowait, number)
    keep_freed_memory()
    sys.setswitchinterval(SWITCH_INTERVAL)
    async with running(config, notifier=Notifier(os.environ)) as daemon:
        # Or a full collection would walk every module in mid-step. numba loads many later on.
        gc.freeze()
        for delay in SETTLING:
            asyncio.get_running_loop().call_later(delay, gc.freeze)
        gc.enable()
        while await signals.get() == signal.SIGHUP:
            await daemon.reload(reread)
