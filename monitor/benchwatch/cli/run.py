"""`benchwatch run`."""

import gc
import os
import signal
from enum import StrEnum
from typing import Annotated

import typer

from benchwatch.cli.console import ConfigPath


class LogLevel(StrEnum):
    INFO = "info"
    WARNING = "warning"
    ERROR = "error"


class LogFormat(StrEnum):
    TEXT = "text"
    JSON = "json"


def run(
    config: ConfigPath,
    log_level: Annotated[LogLevel, typer.Option(help="The least to log.")] = LogLevel.INFO,
    log_format: Annotated[LogFormat, typer.Option(help="Of lines on stderr.")] = LogFormat.TEXT,
) -> None:
    """Watch the bench: readings in, fault probabilities and alarms out.

    SIGTERM or Ctrl-C stops it. SIGHUP reloads the config.
    """
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # until there is a config to replace
    gc.disable()  # until ready: imports make no garbage
    import asyncio

    from benchwatch.config import load_config

    settings = load_config(config)

    from benchwatch.daemon.logs import configure_logging
    from benchwatch.daemon.process import serve

    configure_logging(log_level, as_json=log_format == LogFormat.JSON)
    asyncio.run(serve(settings, lambda: load_config(config)))
    # Everything is stored, so a thread that still loads a model need not be waited for.
    os._exit(0)
