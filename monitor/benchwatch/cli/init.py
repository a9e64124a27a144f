"""`init`: a first config, from a profile, a log or a broker."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from benchwatch.cli.console import console, print_table, progress
from benchwatch.cli.outputs import check_output
from benchwatch_bn.errors import InputError

if TYPE_CHECKING:
    from benchwatch.logs.draft import Request


def _option(text: str, metavar: str) -> Any:
    return typer.Option(help=text, metavar=metavar, show_default=False)


def _log(text: str, metavar: str) -> Any:
    return _option(f"(log) {text}", metavar)


def _broker(text: str, metavar: str) -> Any:
    return _option(f"(broker) {text}", metavar)


def init(
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="CONFIG", help="The config to write.")
    ] = Path("bench.toml"),
    force: Annotated[bool, typer.Option("--force", help="Overwrite the config.")] = False,
    profile: Annotated[str | None, _option("An expert's network: engine.", "NAME")] = None,
    from_log: Annotated[Path | None, _option("A sensor for each column of numbers.", "LOG")] = None,
    from_broker: Annotated[str | None, _option("A sensor for each signal heard.", "URL")] = None,
    label: Annotated[list[str] | None, _log("Labels of a fault; repeatable.", "COLUMN")] = None,
    healthy: Annotated[list[str] | None, _log("Means healthy; repeatable.", "LABEL")] = None,
    ignore: Annotated[list[str] | None, _log("Not a sensor; repeatable.", "COLUMN")] = None,
    missing: Annotated[list[str] | None, _log("Means no reading; repeatable.", "TEXT")] = None,
    step: Annotated[str | None, _log("Time between rows, such as 100ms.", "DURATION")] = None,
    time_column: Annotated[str | None, _log('The column of times; "" for none.', "COLUMN")] = None,
    time_unit: Annotated[str | None, _log("s, ms, us, ns, min, h or excel.", "UNIT")] = None,
    time_format: Annotated[str | None, _log("A strftime pattern.", "PATTERN")] = None,
    time_zone: Annotated[str | None, _log("Of dates without an offset.", "ZONE")] = None,
    date_order: Annotated[str | None, _log("dmy, mdy or ymd.", "ORDER")] = None,
    decimal: Annotated[str | None, _log("The decimal mark: . or ,", "MARK")] = None,
    encoding: Annotated[str | None, _log("Such as utf-16 or cp1252.", "NAME")] = None,
    name_column: Annotated[str | None, _log("Names each row's sensor.", "COLUMN")] = None,
    value_column: Annotated[str | None, _log("Holds each row's reading.", "COLUMN")] = None,
    topic: Annotated[str | None, _broker("Topics to listen to; # by default.", "FILTER")] = None,
    listen: Annotated[str | None, _broker("How long; 10s by default.", "DURATION")] = None,
    rebirth: Annotated[
        bool, typer.Option("--rebirth", help="(broker) Ask Sparkplug nodes to name their metrics.")
    ] = False,
    username: Annotated[str | None, _broker("The broker's user.", "NAME")] = None,
    password_file: Annotated[Path | None, _broker("Holds the password.", "FILE")] = None,
    ca_file: Annotated[Path | None, _broker("Verifies the broker.", "FILE")] = None,
    cert_file: Annotated[Path | None, _broker("A client certificate.", "FILE")] = None,
    key_file: Annotated[Path | None, _broker("Its key.", "FILE")] = None,
) -> None:
    """Write a commented config that works unedited."""
    log_keys = _given(
        label=label,
        healthy=healthy,
        ignore=ignore,
        missing=missing,
        step=step,
        time_column=time_column,
        time_unit=time_unit,
        time_format=time_format,
        time_zone=time_zone,
        date_order=date_order,
        decimal=decimal,
        encoding=encoding,
        name_column=name_column,
        value_column=value_column,
    )
    broker_keys = _given(
        topic=topic,
        listen=listen,
        rebirth=rebirth or None,
        username=username,
        password_file=password_file,
        ca_file=ca_file,
        cert_file=cert_file,
        key_file=key_file,
    )
    if len(_given(profile=profile, log=from_log, broker=from_broker)) != 1:
        raise InputError("give one of --profile, --from-log and --from-broker")
    for keys, source, flag in ((log_keys, from_log, "log"), (broker_keys, from_broker, "broker")):
        if keys and source is None:
            raise InputError(f"--{next(iter(keys)).replace('_', '-')} needs --from-{flag}")
    check_output(output, force, log=from_log)
    if from_log is not None:
        _save(output, _from_log(from_log, _bench(output), log_keys))
    elif from_broker is not None:
        _save(output, _from_broker(from_broker, _bench(output), broker_keys))
    else:
        from benchwatch.config.profiles import profile_text

        _save(output, profile_text(str(profile)))


def _given(**options: object) -> dict[str, Any]:
    return {key: value for key, value in options.items() if value is not None}


def _bench(output: Path) -> str:
    from benchwatch.config.drafts import Names
    from benchwatch.config.values import MAX_NAME

    # The daemon ignores topics under benchwatch/, which are its own.
    return Names(["benchwatch"]).derive(output.stem[:MAX_NAME], "bench")


def _from_log(path: Path, bench: str, keys: dict[str, Any]) -> str:
    from msgspec.structs import replace

    from benchwatch.config import Duration
    from benchwatch.config.convert import convert
    from benchwatch.logs.draft import Request
    from benchwatch.logs.draft_faults import HealthUnclear
    from benchwatch_adapters.logs.options import LogOptions

    labels, ignore = keys.pop("label", ()), keys.pop("ignore", ())
    step = Duration.parse(keys.pop("step")) if "step" in keys else None
    request = Request(path, bench, labels, ignore, step, convert(keys, LogOptions))
    try:
        return _draft(request)
    except HealthUnclear as unclear:
        if not sys.stdin.isatty():
            raise
        answer = typer.prompt(unclear.question, err=True)
    return _draft(request._replace(options=replace(request.options, healthy=(answer,))))


def _draft(request: "Request") -> str:
    from benchwatch.logs.draft import draft_config

    with progress(f"Reading {request.path.name}") as report:
        return draft_config(request, report)


def _from_broker(url: str, bench: str, keys: dict[str, Any]) -> str:
    from benchwatch.broker.discovery import discover, skipped_lines
    from benchwatch.config import Duration
    from benchwatch.config.convert import convert
    from benchwatch_adapters.mqtt.settings import BrokerSettings

    topic, seconds = keys.pop("topic", "#"), Duration.parse(keys.pop("listen", "10s"))
    rebirth = keys.pop("rebirth", False)
    broker = {"url": url} | {
        key: str(value.absolute()) if isinstance(value, Path) else value
        for key, value in keys.items()
    }
    settings = convert(broker, BrokerSettings)
    with progress(f"Listening to {topic}") as report:
        found = discover(settings, topic, seconds, report, rebirth)
    print_table(("sensor", "topic", "format", "field", "rate", "last"), found.rows())
    for line in skipped_lines(found.skipped):
        console.print(line)
    return found.config_text(bench, broker)


def _save(output: Path, text: str) -> None:
    from benchwatch.config import parse_config
    from benchwatch.config.drafts import config_summary
    from benchwatch_adapters.files import replacing

    config = parse_config(text)
    with replacing(output) as aside:
        aside.write_text(text, "utf-8")
    console.print(f"Wrote {output} ({config_summary(config)})")
