"""`benchwatch simulate`."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from benchwatch.cli.console import errors, progress
from benchwatch_bn.errors import InputError

if TYPE_CHECKING:
    from benchwatch.simulator import Episode

LOG_START = "2025-01-06T08:00:00Z"  # fixed, so that the same options give the same file
LONGEST = 366 * 86400
EPISODE = "NAME,START,DURATION[,SEVERITY]"


def simulate(
    config_path: Annotated[
        Path | None, typer.Argument(metavar="[CONFIG]", help="Send to this config's broker.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", metavar="LOG", help="Write a labelled log.")
    ] = None,
    duration: Annotated[str, typer.Option(help="Of engine time.")] = "3h",
    fault: Annotated[
        list[str] | None,
        typer.Option(metavar=EPISODE, help="Such as filter_blocked,40m,5m,0.6 or stop,1h,2m."),
    ] = None,
    healthy: Annotated[bool, typer.Option("--healthy", help="No faults.")] = False,
    cold: Annotated[bool, typer.Option("--cold", help="Begin with a warm-up.")] = False,
    gas_path: Annotated[bool, typer.Option("--gas-path", help="Add its 12 sensors.")] = False,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    start: Annotated[str | None, typer.Option(help="The first row's time.")] = None,
    speed: Annotated[float, typer.Option(help="Times real time, to a broker; 0: flat out.")] = 1.0,
) -> None:
    """Simulate the engine of `init --profile engine`, to a log or to a broker.

    Without --fault or --healthy, a third of the time is healthy and then each fault has a turn.
    """
    import asyncio
    import tempfile

    from benchwatch.config import Duration, load_config
    from benchwatch.simulator import Engine, play
    from benchwatch.simulator.log import write_log
    from benchwatch.simulator.scenarios import STOP, check_episodes, each_fault
    from benchwatch_adapters.timestamps import parse_time

    if bool(out) == bool(config_path):
        raise InputError("give either --out, to write a log, or a config, to send to its broker")
    if healthy and fault:
        raise InputError("give --healthy or --fault, not both")
    seconds = Duration.parse(duration)
    if not 1 <= seconds <= LONGEST:
        raise InputError("--duration must be from 1s to 366d")
    config = load_config(config_path) if config_path else None
    first = parse_time(start or (LOG_START if out else round(time.time())))
    engine = Engine(seed, ("fuel", "oil", "gas")[: 2 + gas_path], warm=not cold)
    episodes = [_episode(text) for text in fault or ()]
    check_episodes(episodes, engine.faults, seconds)
    if not (fault or healthy):
        episodes = each_fault(engine.faults, seconds, seed)
    for name, at, length, severity, _ in episodes:
        size = "" if name == STOP else f", severity {severity:.2f}"
        errors.print(f"{at / 60:6.1f} min: {name} for {length / 60:.1f} min{size}")

    with tempfile.TemporaryDirectory() as folder:
        log, blocks = out or Path(folder, "simulated.csv"), play(engine, seconds, episodes)
        with progress("Simulating") as report:
            write_log(log, engine, blocks, first, lambda done: report(done / seconds))
        if out:
            errors.print(f"Wrote {round(seconds):,} steps to {out}")
        elif config:
            from benchwatch.traffic.publishing import publish_log

            with progress(f"Publishing to {config.broker.url}") as report:
                errors.print(
                    f"Sent {asyncio.run(publish_log(config, log, speed, report))} messages"
                )


def _episode(text: str) -> "Episode":
    from benchwatch.config import Duration
    from benchwatch.simulator import Episode

    try:
        name, start, length, *size = text.split(",")
        (severity,) = size or ["0.6"]
        return Episode(name.strip(), Duration.parse(start), Duration.parse(length), float(severity))
    except ValueError:
        raise InputError(f"--fault {text!r} must be {EPISODE}, as plug_blocked,40m,5m") from None
