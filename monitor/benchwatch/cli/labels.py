"""The commands that give, end and take back labels."""

from __future__ import annotations

from difflib import get_close_matches
from typing import TYPE_CHECKING, Annotated

import typer

from benchwatch.cli.console import By, ConfigPath, Reason, console, print_table
from benchwatch_bn.errors import InputError, suggestion

if TYPE_CHECKING:
    from benchwatch.config import Config
    from benchwatch_adapters.store import Store
    from benchwatch_adapters.store.records import Label

_TIME = "Unix time, or ISO 8601 (in the bench's zone if it has no offset)."
Force = Annotated[
    bool, typer.Option("--force", help="Even if too little health is left to diagnose.")
]
LabelId = Annotated[str, typer.Argument(metavar="LABEL", help="An id from `benchwatch labels`.")]


def label(
    config_path: ConfigPath,
    truths: Annotated[list[str], typer.Argument(metavar="healthy | FAULT[=STATE]...")],
    start: Annotated[str | None, typer.Option("--from", help=f"{_TIME} [default: now]")] = None,
    end: Annotated[
        str | None, typer.Option("--to", help="As --from, or now. [default: open]")
    ] = None,
    last: Annotated[str | None, typer.Option(help="The past 10m, say, up to now.")] = None,
    new: Annotated[bool, typer.Option("--new", help="A name like a known one is no slip.")] = False,
    replace: Annotated[
        bool, typer.Option("--replace", help="Overrule what earlier labels say in the range.")
    ] = False,
    force: Force = False,
    by: By = None,
    reason: Reason = "",
) -> None:
    """Say what was true in a range of time, so that the model learns from it."""
    from benchwatch.cli.stores import learn_now, moment, opened, present, send
    from benchwatch.config import Duration
    from benchwatch.pipeline.labels.book import fault_states
    from benchwatch.store.renaming import standing_labels

    if last and (start or end):
        raise InputError("give either --last, or --from and --to")
    with opened(config_path, writes=True, create=True) as (config, store):
        known = fault_states(config, standing_labels(config, store))
        faults = _faults(truths, known, new)
        since, until = moment(start, config, store), moment(end, config, store)
        if last:
            until = present(config, store)
            since = max(until - Duration.parse(last), 0.0)
        keys = {"start": since, "end": until, "replace": replace, "force": force}
        send(config, store, "label", by, faults=faults, reason=reason, **keys)
        learn_now(config, store)


def labels(config_path: ConfigPath) -> None:
    """List the labels that stand."""
    from benchwatch.cli.stores import opened
    from benchwatch.store.renaming import standing_labels

    with opened(config_path) as (config, store):
        _print_labels(config, store, standing_labels(config, store))


def close(
    config_path: ConfigPath,
    name: LabelId,
    end: Annotated[str | None, typer.Option("--at", help=f"{_TIME} [default: now]")] = None,
    force: Force = False,
    by: By = None,
    reason: Reason = "",
) -> None:
    """End an open label."""
    from benchwatch.cli.stores import learn_now, moment, opened, send

    with opened(config_path, writes=True) as (config, store):
        until = moment(end, config, store)
        send(config, store, "close", by, label=name, end=until, force=force, reason=reason)
        learn_now(config, store)


def retract(
    config_path: ConfigPath,
    names: Annotated[list[str], typer.Argument(metavar="LABEL...")],
    force: Force = False,
    by: By = None,
    reason: Reason = "",
) -> None:
    """Take labels back, and unlearn what they taught."""
    from benchwatch.cli.stores import learn_now, opened, send

    with opened(config_path, writes=True) as (config, store):
        try:
            for name in names:
                send(config, store, "retract", by, label=name, force=force, reason=reason)
        finally:
            learn_now(config, store)


def confirm(config_path: ConfigPath, by: By = None, reason: Reason = "") -> None:
    """Confirm that commissioning, and what was assumed since, was healthy."""
    from benchwatch.cli.stores import opened, send

    with opened(config_path, writes=True) as (config, store):
        send(config, store, "confirm", by, reason=reason)


def _faults(truths: list[str], known: dict[str, tuple[str, ...]], is_new: bool) -> dict[str, str]:
    named = [_truth(text, known, is_new) for text in truths if text.casefold() != "healthy"]
    if 0 < len(named) < len(truths):
        raise InputError("give healthy or faults, not both; for one fault, write FAULT=healthy")
    if len(dict(named)) < len(named):
        raise InputError("a fault is given twice")
    return dict(named)


def _truth(text: str, known: dict[str, tuple[str, ...]], is_new: bool) -> tuple[str, str]:
    from benchwatch.pipeline.labels.book import known_spelling

    fault, _, state = text.partition("=")
    fault = known_spelling(fault, known)
    states = known.get(fault, ("healthy", "present"))
    if not state and len(states) > 2:
        raise InputError(f"give {fault}=STATE, with one of {', '.join(states[1:])}")
    state = known_spelling(state or states[1], states)
    if not is_new:
        for owner in (name for name in known if fault in known[name] and fault not in known):
            raise InputError(f"{fault} is a state; did you mean {owner}={fault}? If not, add --new")
        for name, choices in ((fault, [*known, "healthy"]), (state, list(states))):
            if name not in choices and get_close_matches(name.casefold(), choices, cutoff=0.8):
                raise InputError(f"{name!r} is new; {suggestion(name, choices)} If not, add --new")
    return fault, state


def _print_labels(config: Config, store: Store, labels: list[Label]) -> None:
    from benchwatch.config.times import moment_text

    if not labels:
        console.print("There are no labels.")
        return
    rows = [
        (
            label.id,
            moment_text(label.start, config),
            moment_text(label.end, config) or "open",
            f"{store.history.count(label.timeline, label.start, label.stop):,}",
            " ".join(map("=".join, label.faults.items()))
            or "healthy" + " (assumed)" * label.assumed,
            label.by,
            label.note,
        )
        for label in labels
    ]
    print_table(("id", "from", "to", "cases", "truth", "by", "note"), rows)
