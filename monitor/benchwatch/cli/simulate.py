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
EPISODE = "NAME,START,DURATION[,SEVERITY[,RAMP]]"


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
        typer.Option(
            metavar=EPISODE,
            help="Such as filter_blocked,40m,5m,0.6 or oil_pressure.gain,1h,9m,-0.2 or stop,1h,2m.",
        ),
    ] = None,
    healthy: Annotated[bool, typer.Option("--healthy", help="No faults.")] = False,
    cold: Annotated[bool, typer.Option("--cold", help="Begin with a warm-up.")] = False,
    shift: Annotated[
        str | None, typer.Option(help="Run for this long each day, from cold.")
    ] = None,
    oil_change: Annotated[str | None, typer.Option(help="The engine time of one.")] = None,
    sister: Annotated[
        int, typer.Option(min=0, help="From 1 up, an engine whose parts differ by 4%.")
    ] = 0,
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
    from benchwatch.simulator import Engine, Episode, play
    from benchwatch.simulator.log import write_log
    from benchwatch.simulator.scenarios import OIL_CHANGE, STOP, check_episodes, each_fault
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
    systems = ("fuel", "oil", "gas")[: 2 + gas_path]
    engine = Engine(seed, systems, warm=not (cold or shift), sister=sister)
    episodes = [_episode(text) for text in fault or ()]
    if not (fault or healthy):
        episodes = each_fault(engine.faults, seconds, seed)
    if oil_change:
        episodes.append(Episode(OIL_CHANGE, Duration.parse(oil_change), 1))
    check_episodes(episodes, engine, seconds)
    for name, at, length, severity, _ in episodes:
        lasting = "" if name == OIL_CHANGE else f" for {length / 60:.1f} min"
        size = "" if name in (STOP, OIL_CHANGE) else f", severity {severity:.2f}"
        errors.print(f"{at / 60:6.1f} min: {name}{lasting}{size}")

    with tempfile.TemporaryDirectory() as folder:
        log = out or Path(folder, "simulated.csv")
        blocks = play(engine, seconds, episodes, Duration.parse(shift) if shift else None)
        with progress("Simulating") as report:
            write_log(log, engine, blocks, first, lambda done: report(done / seconds))
        if out:
            errors.print(f"Wrote {round(seconds):,} steps to {out}")
        elif config:
            from benchwatch.broker.publishing import publish_log

            with progress(f"Publishing to {config.broker.url}") as report:
                errors.print(
                    f"Sent {asyncio.run(publish_log(config, log, speed, report))} messages"
                )


def _episode(text: str) -> "Episode":
    from benchwatch.config import Duration
    from benchwatch.simulator import Episode

    try:
        name, start, length, *rest = text.split(",")
        severity, ramp = *rest, *("0.6", "10s")[len(rest) :]
        times = Duration.parse(start), Duration.parse(length)
        episode = Episode(name.strip(), *times, float(severity), Duration.parse(ramp))
    except ValueError:
        raise InputError(f"--fault {text!r} must be {EPISODE}, as plug_blocked,40m,5m") from None
    if "." in name and not rest:
        raise InputError(f"--fault {text!r} needs the error's size, as oil_level.offset,40m,5m,-8")
    return episode
