"""`benchwatch demo`."""

from typing import Annotated

import typer

from benchwatch.cli.console import console


def demo(
    duration: Annotated[
        str | None, typer.Option(help="Such as 60s. Until Ctrl-C by default.")
    ] = None,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="Of the page: 9478, or 0 for a free one.")
    ] = None,
    manual: Annotated[
        bool, typer.Option("--manual", help="Inject no faults; leave that to the page's buttons.")
    ] = False,
) -> None:
    """Watch a simulated engine, with a broker, the daemon and its page, all in this process."""
    import asyncio
    import os

    from benchwatch.config import Duration
    from benchwatch.daemon.logs import configure_logging
    from benchwatch.simulator.demo import run_demo

    seconds = None if duration is None else Duration.parse(duration)
    # Only these, since a real bench's broker or store must never get simulated readings.
    settings = {k: v for k, v in os.environ.items() if k.startswith("BENCHWATCH_HTTP__")}
    if port is not None:
        settings["BENCHWATCH_HTTP__PORT"] = str(port)
    configure_logging("error")
    asyncio.run(run_demo(console, settings, seconds, scripted=not manual))
    os._exit(0)  # a round of learning may still run, and nothing of the demo is kept
