"""The commands that read the bench's past from its store."""

from __future__ import annotations

import math
from collections import deque
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from benchwatch.cli.console import ConfigPath, errors, print_table
from benchwatch.cli.outputs import check_distinct, check_output
from benchwatch.cli.summaries import SummaryPath, tell_summary
from benchwatch_bn.errors import InputError

if TYPE_CHECKING:
    from benchwatch.config import Config
    from benchwatch_adapters.store import Store

LAST_ENTRIES = 50

From = Annotated[
    str | None, typer.Option("--from", help="Unix time, or ISO 8601 in the bench's zone.")
]
To = Annotated[str | None, typer.Option("--to", help="As --from, or now.")]


def export(
    config_path: ConfigPath,
    output: Annotated[Path, typer.Option("--output", "-o", help="The log: .csv, .tsv or .gz.")],
    start: From = None,
    end: To = None,
    alarm: Annotated[
        str | None, typer.Option(metavar="ID", help="The latest time that this alarm was raised.")
    ] = None,
    lead_up: Annotated[
        str | None, typer.Option(help="How long before the alarm's onset. [default: 30m]")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Overwrite the output.")] = False,
) -> None:
    """Write stored readings as a log that `train` and `replay` read."""
    from benchwatch.cli.stores import opened
    from benchwatch.config import Duration
    from benchwatch.config.times import moment_text
    from benchwatch.history.export import LEAD_UP, NoCases, alarm_range, export_log, find_alarm

    if bool(alarm) == bool(start or end) or (lead_up and not alarm):
        raise InputError("give either --from and --to, or --alarm and perhaps --lead-up")
    with opened(config_path) as (config, store):
        check_output(output, force, config=config_path, store=store.path)
        if alarm:
            lead = Duration.parse(lead_up) if lead_up else LEAD_UP
            since, until = alarm_range(find_alarm(store, alarm), lead)
        else:
            since, until = _range(config, store, start, end)
        try:
            rows = export_log(config, store, since, until, output)
        except NoCases as error:
            kept = [t for t in store.history.timelines().values() if t.first <= t.last]
            ends = (min(t.first for t in kept), max(t.last for t in kept)) if kept else ()
            held = " to ".join(moment_text(time, config) for time in ends)
            raise InputError(f"{error}; it holds {held or 'none at all'}") from None
    errors.print(f"Wrote {rows:,} steps to {output}")


def report(
    config_path: ConfigPath,
    start: From = None,
    end: To = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The HTML report to write.")
    ] = None,
    summary_path: SummaryPath = None,
) -> None:
    """Sum up a shift or a test from the store; without a range, all that it holds."""
    from benchwatch.cli.stores import opened
    from benchwatch.ui.report.stored import stored_summary, write_stored_report

    with opened(config_path) as (config, store):
        check_distinct([config_path, store.path], [output, summary_path])
        summary = stored_summary(config, store, *_range(config, store, start, end))
        if output:
            write_stored_report(config, store, summary, output)
    tell_summary(config, summary, summary_path, [output])


def journal(
    config_path: ConfigPath,
    start: From = None,
    end: To = None,
    last: Annotated[
        int | None,
        typer.Option(min=1, max=10**9, help="How many entries. [default: 50; all in a range]"),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="JSON Lines, as published.")] = False,
) -> None:
    """Show who did what to alarms, labels and the model, when and why."""
    from benchwatch.cli.stores import opened
    from benchwatch.config.times import moment_text

    with opened(config_path) as (config, store), store.database.decoding():
        since, until = _range(config, store, start, end, wall_clock=True)
        within = (e for e in store.journal.read() if since <= e.facts["time"] <= until)
        entries = deque(within, last or (None if start or end else LAST_ENTRIES))
    if as_json:
        typer.echo(b"".join(entry.payload + b"\n" for entry in entries), nl=False)
        return
    rows = [
        (
            moment_text(e["time"], config),
            _subject(e),
            *(e.get(key, "") for key in ("cause", "by", "reason")),
        )
        for _, _, e in entries
    ]
    print_table(("time", "what", "cause", "by", "reason"), rows)


def _subject(entry: dict[str, Any]) -> str:
    match entry["type"]:
        case "alarm":
            return f"alarm {entry['alarm']}: {entry['previous']} → {entry['state']}"
        case "label":
            return f"label {entry['label']['id']}"
        case "model":
            return f"model version {entry['version']}"
    return str(entry["type"])


def _range(
    config: Config, store: Store, start: str | None, end: str | None, wall_clock: bool = False
) -> tuple[float, float]:
    """An end that is left out is infinite."""
    from benchwatch.cli.stores import moment

    since = moment(start, config, store)
    until = None if wall_clock and end == "now" else moment(end, config, store)
    if since is not None and until is not None and until < since:
        raise InputError("--to is before --from")
    return -math.inf if since is None else since, math.inf if until is None else until
