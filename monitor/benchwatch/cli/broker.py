"""`check`, `record` and `publish`: the commands that deal with the sensors' own messages."""

import math
import os
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from benchwatch.cli.console import ConfigPath, console, errors, print_table, progress
from benchwatch.cli.outputs import check_output
from benchwatch_bn.errors import InputError

if TYPE_CHECKING:
    from benchwatch.broker.checking import Finding
    from benchwatch.config import Config


def check(
    config_path: ConfigPath,
    live: Annotated[bool, typer.Option("--live", help="Try it against the broker.")] = False,
    listen: Annotated[str, typer.Option(metavar="DURATION", help="How long, with --live.")] = "10s",
    topic: Annotated[str | None, typer.Option(help="The topic of --payload.")] = None,
    payload: Annotated[str | None, typer.Option(help="Try this one message.")] = None,
) -> None:
    """Check a config, and say which sensors are silent or unreadable, and why."""
    from benchwatch.config import Duration, load_config
    from benchwatch.config.drafts import config_summary
    from benchwatch_adapters.mqtt.tls import tls_context

    if (topic is None) != (payload is None) or (live and topic):
        raise InputError("give --topic and --payload together, or --live")
    config = load_config(config_path)
    try:
        tls_context(config.broker)
        config.broker.read_password()
    except InputError as error:
        if live:
            raise
        errors.print(f"warning: {error}; that is fine only if systemd supplies it as a credential")
    console.print(f"{config_path} is valid ({config_summary(config)})")
    if topic is not None and payload is not None:
        _show(_try_message(config, topic, payload))
    elif live:
        import asyncio

        from benchwatch.broker.checking import check_live

        with progress(f"Listening to {config.broker.url}") as report:
            findings = asyncio.run(check_live(config, Duration.parse(listen), report))
        _show(findings)


def _try_message(config: "Config", topic: str, payload: str) -> "list[Finding]":
    from benchwatch.broker.checking import check_messages
    from benchwatch_adapters.mqtt.messages import Message
    from benchwatch_bn.errors import suggestion

    findings = check_messages(config, [Message(topic, os.fsencode(payload), False, time.time())])
    if listening := [each for each in findings if each.verdict not in ("silent", "no topic")]:
        return listening
    hint = suggestion(topic, [source.topic for source in config.channels if source.topic])
    raise InputError(f"no sensor listens to {topic!r}; {hint}")


def _show(findings: "list[Finding]") -> None:
    print_table(("sensor", "verdict", "rate", "last", ""), findings)
    if any(finding.verdict not in ("ok", "no topic") for finding in findings):
        raise typer.Exit(1)


def record(
    config_path: ConfigPath,
    out: Annotated[Path, typer.Option("--out", "-o", metavar="LOG", help=".csv, .tsv or .gz.")],
    duration: Annotated[str | None, typer.Option(help="Until Ctrl-C by default.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Overwrite the log.")] = False,
) -> None:
    """Save live readings and label signals as a log."""
    import asyncio

    from benchwatch.broker.recording import record_log
    from benchwatch.config import Duration, load_config
    from benchwatch_adapters.signals import stop_requested

    config = load_config(config_path)
    seconds = math.inf if duration is None else Duration.parse(duration)
    check_output(out, force, config=config_path)

    async def run() -> int:
        with progress("Recording; Ctrl-C stops") as report:
            return await record_log(config, out, seconds, stop_requested(), report)

    errors.print(f"Wrote {asyncio.run(run())} readings to {out}")


def publish(
    config_path: ConfigPath,
    log: Annotated[Path, typer.Argument(metavar="LOG", help="The log to send.")],
    speed: Annotated[float, typer.Option(help="Times real time; 0 is flat out.")] = 1.0,
) -> None:
    """Send a log's readings to the broker, on the config's topics and in its formats."""
    import asyncio

    from benchwatch.broker.publishing import publish_log
    from benchwatch.config import load_config

    config = load_config(config_path)
    with progress(f"Publishing {log.name}") as report:
        count = asyncio.run(publish_log(config, log, speed, report))
    console.print(f"Sent {count} messages to {config.broker.url}")
