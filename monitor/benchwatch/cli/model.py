"""`benchwatch model ...`"""

from __future__ import annotations

import time
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from benchwatch.cli.console import By, ConfigPath, Reason, console, errors, print_table
from benchwatch.cli.maintenance import export_model, import_model, is_model_file
from benchwatch_bn.errors import InputError

if TYPE_CHECKING:
    from benchwatch.config import Config
    from benchwatch_adapters.store import Store
    from benchwatch_adapters.store.records import Version

Number = Annotated[int | None, typer.Option("--version", min=1, help="[default: the active one]")]


def show(
    config_path: ConfigPath,
    number: Number = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print it as JSON.")] = False,
) -> None:
    """Show the network that diagnoses, what each edge does, and where health was seen."""
    import msgspec

    from benchwatch.cli.stores import opened
    from benchwatch.ui.drawing.coverage import coverage_lines
    from benchwatch.ui.drawing.network import stored_version

    with opened(config_path) as (config, store):
        version = stored_version(config, store, _version(store, number).number)
        if as_json:
            typer.echo(msgspec.json.encode(version))
            return
        console.print(_heading(config, store, version))
    expert, effects = set(version.expert_edges), defaultdict(list)
    for effect in version.effects:
        effects[effect.parent, effect.child].append(effect.text)
    rows = [
        (" → ".join(edge), "expert" if edge in expert else "learned", "; ".join(effects[edge]))
        for edge in version.edges
    ]
    console.print(f"Faults: {', '.join(version.faults) or 'none'}")
    print_table(("edge", "origin", "effect"), rows)
    if version.coverage:
        console.print("", *coverage_lines(version.coverage), sep="\n")


def history(
    config_path: ConfigPath,
    last: Annotated[int, typer.Option(min=1, help="How many versions.")] = 20,
) -> None:
    """Show the versions, and why each edge changed."""
    from benchwatch.cli.stores import opened

    with opened(config_path) as (config, store):
        _version(store, None)
        for version in store.models.versions()[-last:]:
            console.print(_heading(config, store, version))
            for e in version.edits:
                figures = f"gain {e.gain:.3g}, distance {e.distance:.3g}, β {e.beta:.2f}"
                typer.echo(f"  {e.summary}, because {e.reason} ({figures})")


def rollback(
    config_path: ConfigPath,
    number: Annotated[
        int | None, typer.Argument(metavar="[VERSION]", min=1, help="[default: the one before]")
    ] = None,
    by: By = None,
    reason: Reason = "",
) -> None:
    """Go back to an earlier version, and hold it until `model release`."""
    from benchwatch.cli.stores import opened, who
    from benchwatch.learning.versions import hold_version
    from benchwatch.store.identity import layout_of
    from benchwatch.store.restoring import version_layout

    with opened(config_path, writes=True) as (config, store):
        active = _version(store, None).number
        earlier = [v.number for v in store.models.versions() if v.number < active and v.nodes]
        if number is None and not earlier:
            raise InputError(f"there is no model from before version {active}")
        version = store.models.version(number or earlier[-1])
        if not version.nodes:
            raise InputError(
                f"version {version.number} knows nothing of health, so cannot diagnose"
            )
        learned = version_layout(store, version.number, config.step)
        if not layout_of(config, store).admits(learned.step):
            raise InputError(f"version {version.number} was learned at another step")
        hold_version(store, version.number, who(by), reason, time.time())
        console.print(_heading(config, store, version))


def release(config_path: ConfigPath, by: By = None, reason: Reason = "") -> None:
    """Stop holding a version, and follow what is learned again."""
    from benchwatch.cli.stores import opened, who
    from benchwatch.learning.versions import hold_version

    with opened(config_path, writes=True) as (config, store):
        if store.models.held():
            hold_version(store, None, who(by), reason, time.time())
        console.print(_heading(config, store, _version(store, None)))


def rebaseline(config_path: ConfigPath, by: By = None, reason: Reason = "") -> None:
    """After an engine swap: learn health afresh, and keep what is known of the faults."""
    from benchwatch.cli.stores import learn_now, opened, send

    with opened(config_path, writes=True) as (config, store):
        send(config, store, "rebaseline", by, reason=reason)
        learn_now(config, store)


def adapt(
    config_path: ConfigPath,
    pairs: Annotated[
        list[str] | None, typer.Argument(metavar="[SENSOR=convert|keep|forget]...")
    ] = None,
    step: Annotated[
        str | None, typer.Option(metavar="keep|forget", help="For the cases of another step.")
    ] = None,
    by: By = None,
    reason: Reason = "",
) -> None:
    """Say what becomes of the stored cases after a change of a sensor or of the step."""
    from benchwatch.cli.stores import learn_now, opened, who
    from benchwatch.store.identity import STEP, decide

    choices = dict(pair.partition("=")[::2] for pair in pairs or ())
    if STEP in choices or not (choices or step):
        raise InputError("give SENSOR=CHOICE, or --step CHOICE")
    with opened(config_path, writes=True) as (config, store):
        decide(
            config, store, choices | ({STEP: step} if step else {}), who(by), reason, time.time()
        )
        learn_now(config, store)
        console.print("That is stored. A daemon that runs follows on SIGHUP, or its next start.")


def export(
    config_path: ConfigPath,
    file: Annotated[Path, typer.Argument(help="Ending in .model, .json, .dot, .bif or .xml.")],
    number: Number = None,
) -> None:
    """Write the whole model to a .model file, or its network to another."""
    from benchwatch.cli.stores import opened
    from benchwatch.store import load_model
    from benchwatch_adapters import write_network

    if is_model_file(file):
        export_model(config_path, file, number)
        return
    with opened(config_path) as (config, store):
        version = _version(store, number)
        diagnosis = load_model(config, store, version.number).diagnosis
    if diagnosis is None:
        raise InputError(f"version {version.number} has no network, as health was not known yet")
    if left_out := write_network(diagnosis.network, file):
        errors.print(f"warning: {left_out}")
    console.print(f"Wrote the network of version {version.number} to {file}")


def import_(
    config_path: ConfigPath,
    file: Annotated[
        Path | None, typer.Argument(help=".model, BIF, XMLBIF, XDSL, NET or JSON.")
    ] = None,
    healthy: Annotated[
        list[str] | None, typer.Option(metavar="FAULT=STATE", help="The file's name for health.")
    ] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Drop what was imported.")] = False,
) -> None:
    """Start from an exported .model file, or from an expert's discrete network."""
    from benchwatch.cli.stores import learn_now, opened
    from benchwatch.config.checks import naming
    from benchwatch.learning.imported import import_network
    from benchwatch_adapters import read_network

    if undo == (file is not None):
        raise InputError("give either a network file or --undo")
    if file and is_model_file(file):
        import_model(config_path, file)
        return
    if file and file.suffix.lower() in (".dot", ".gv"):
        raise InputError(f"{file}: DOT holds only a graph; export and import a FILE.model")
    network = read_network(file) if file else None
    named = dict(pair.partition("=")[::2] for pair in healthy or ())
    with opened(config_path, writes=True, create=True) as (config, store):
        with naming(str(file)):
            import_network(config, store, network, named)
        learn_now(config, store)
        console.print(_heading(config, store, _version(store, store.models.latest())))


def _version(store: Store, number: int | None) -> Version:
    if not (number := number or store.models.active()):
        raise InputError(f"the store {store.path} has no model yet; `train` or `run` makes one")
    return store.models.version(number)


def _heading(config: Config, store: Store, version: Version) -> str:
    from benchwatch.config.times import moment_text

    when = moment_text(version.time, config)
    held = " (held)" if version.number == store.models.held() else ""
    size = f"{version.cases:,} cases, {len(version.edges)} edges, β = {version.beta:.2f}"
    return f"Version {version.number}{held}, {when}, {version.cause}: {size}"
