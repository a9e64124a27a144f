"""`benchwatch rezero`, and the `.model` files of `model export` and `model import`."""

import time
from pathlib import Path
from typing import Annotated

import typer

from benchwatch.cli.console import By, ConfigPath, Reason, console, progress
from benchwatch.cli.train import LOCK_SECONDS
from benchwatch_bn.errors import InputError


def rezero(
    config_path: ConfigPath,
    sensors: Annotated[list[str], typer.Argument(metavar="SENSOR...")],
    at: Annotated[
        str | None, typer.Option(help="When the work was done, as for `label`. [default: now]")
    ] = None,
    by: By = None,
    reason: Reason = "",
) -> None:
    """After maintenance: take new levels for these sensors, and keep all else."""
    from benchwatch.cli.stores import learn_now, moment, opened, send

    with opened(config_path, writes=True) as (config, store):
        when = moment(at, config, store)
        send(config, store, "rezero", by, sensors=sensors, at=when, reason=reason)
        learn_now(config, store)


def is_model_file(path: Path | None) -> bool:
    return path is not None and path.suffix.lower() == ".model"


def export_model(config_path: Path, path: Path, number: int | None) -> None:
    from benchwatch.cli.stores import opened
    from benchwatch.learning.model_file import exported_model
    from benchwatch_adapters.files import replacing

    with opened(config_path) as (config, store):
        if not (number := number or store.models.active()):
            raise InputError(f"the store {store.path} has no model yet; `train` or `run` makes one")
        file = exported_model(config, store, number)
    with replacing(path) as aside:
        aside.write_bytes(file.packed())
    console.print(f"Wrote the whole of version {number} to {path}")


def import_model(config_path: Path, path: Path) -> None:
    """All of it or nothing."""
    from benchwatch.cli.stores import opened
    from benchwatch.config.checks import naming
    from benchwatch.learning import Trainer
    from benchwatch.learning.model_file import MAX_BYTES, ModelFile, import_model

    if not path.is_file():
        raise InputError(f"cannot read {path}: there is no such file")
    with naming(str(path)), path.open("rb") as stream:
        file = ModelFile.unpacked(stream.read(MAX_BYTES))
    with (
        opened(config_path, writes=True, create=True) as (config, store),
        store.learning_lock(LOCK_SECONDS),
        store.database.transaction(),
        naming(str(path)),
        progress("Importing") as report,
    ):
        import_model(config, store, file)
        Trainer(config, store).learn(time.time(), report)
        number = store.models.latest()
    console.print(f"It is version {number}. For another engine, `model rebaseline` comes next.")
