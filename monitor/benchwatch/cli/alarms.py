"""The commands that look at alarms and act on them."""

from pathlib import Path
from typing import Annotated

import typer

from benchwatch.cli.console import By, ConfigPath, Reason, console, print_table
from benchwatch_bn.errors import InputError

AlarmId = Annotated[str, typer.Argument(metavar="ALARM", help="Such as limit.oil_pressure.")]


def alarms(config_path: ConfigPath) -> None:
    """List the alarms that are not normal."""
    from benchwatch.cli.stores import opened
    from benchwatch.config.times import moment_text
    from benchwatch.store.restoring import saved_alarms

    with opened(config_path) as (config, store):
        rows = [
            (alarm.id, alarm.state, alarm.severity, moment_text(alarm.time, config), alarm.message)
            for alarm in saved_alarms(store).values()
            if alarm.state not in ("normal", "suppressed")
        ]
        if rows:
            print_table(("alarm", "state", "severity", "since", "message"), rows)
        else:
            console.print(
                "No alarm is active. Only the `status` topic tells if the bench is watched."
            )


def ack(
    config_path: ConfigPath,
    names: Annotated[list[str] | None, typer.Argument(metavar="[ALARM]...")] = None,
    every: Annotated[bool, typer.Option("--all", help="All that await it.")] = False,
    by: By = None,
    reason: Reason = "",
) -> None:
    """Acknowledge alarms. This teaches the model nothing."""
    if every == bool(names):
        raise InputError("name the alarms, or give --all")
    _act(config_path, "ack", by, alarm=names or "*", reason=reason)


def shelve(
    config_path: ConfigPath,
    alarm: AlarmId,
    duration: Annotated[str, typer.Option("--for", help="At most 7d.")] = "1h",
    by: By = None,
    reason: Reason = "",
) -> None:
    """Quieten an alarm for a time."""
    _act(config_path, "shelve", by, alarm=alarm, duration=duration, reason=reason)


def unshelve(config_path: ConfigPath, alarm: AlarmId, by: By = None, reason: Reason = "") -> None:
    """Bring a shelved alarm back early."""
    _act(config_path, "unshelve", by, alarm=alarm, reason=reason)


def disable(config_path: ConfigPath, alarm: AlarmId, by: By = None, reason: Reason = "") -> None:
    """Take an alarm out of service."""
    _act(config_path, "disable", by, alarm=alarm, reason=reason)


def enable(config_path: ConfigPath, alarm: AlarmId, by: By = None, reason: Reason = "") -> None:
    """Return an alarm to service."""
    _act(config_path, "enable", by, alarm=alarm, reason=reason)


def _act(config_path: Path, verb: str, by: str | None, **fields: object) -> None:
    from benchwatch.cli.stores import opened, send

    with opened(config_path, writes=True) as (config, store):
        send(config, store, verb, by, **fields)
