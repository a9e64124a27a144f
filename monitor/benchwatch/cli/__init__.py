"""The `benchwatch` command."""

import gc
import os
import sys
import warnings
from importlib import import_module

import typer

from benchwatch.cli.console import errors
from benchwatch_bn.errors import InputError

# The words to type, and the module and function that they run.
COMMANDS = {
    "demo": "demo.demo",
    "init": "init.init",
    "check": "broker.check",
    "record": "broker.record",
    "publish": "broker.publish",
    "simulate": "simulate.simulate",
    "run": "run.run",
    "train": "train.train",
    "replay": "replay.replay",
    "rank-sensors": "rank_sensors.rank_sensors",
    "label": "labels.label",
    "labels": "labels.labels",
    "close": "labels.close",
    "retract": "labels.retract",
    "confirm": "labels.confirm",
    "rezero": "maintenance.rezero",
    "alarms": "alarms.alarms",
    "ack": "alarms.ack",
    "shelve": "alarms.shelve",
    "unshelve": "alarms.unshelve",
    "disable": "alarms.disable",
    "enable": "alarms.enable",
    "journal": "history.journal",
    "export": "history.export",
    "report": "history.report",
    "dashboard": "deploy.dashboard",
    "deploy": "deploy.deploy",
    "model show": "model.show",
    "model history": "model.history",
    "model rollback": "model.rollback",
    "model release": "model.release",
    "model rebaseline": "model.rebaseline",
    "model adapt": "model.adapt",
    "model export": "model.export",
    "model import": "model.import_",
}


def build_app(arguments: list[str]) -> typer.Typer:
    """Only the command that is asked for is loaded, unless all must be listed."""
    app = _group("Fault diagnosis for engine test benches, from MQTT readings.")
    model = _group("Look at, restore and exchange the learned network.")
    asked = {w: place for w, place in COMMANDS.items() if w.split()[:1] == arguments[:1]}
    for words, place in (asked or COMMANDS).items():
        module, function = place.split(".")
        group, _, name = words.rpartition(" ")
        run = getattr(import_module(f"{__name__}.{module}"), function)
        (model if group else app).command(name)(run)
    app.add_typer(model, name="model")
    return app


def _group(description: str) -> typer.Typer:
    return typer.Typer(
        help=description,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )


def main() -> None:
    # Our matrices are small, so BLAS threads would only spin, and take the event loop's core.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    warnings.showwarning = lambda message, *_, **__: errors.print(f"warning: {message}")
    try:
        build_app(sys.argv[1:])(prog_name="benchwatch")
    except (InputError, OSError) as error:
        errors.print(f"error: {error}")
        sys.exit(2 if isinstance(error, InputError) else 1)
    finally:
        gc.freeze()  # or ending would spend a sixth of a short command on collecting modules
