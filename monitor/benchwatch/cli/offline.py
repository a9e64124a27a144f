"""`train` and `replay`."""

import time
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from benchwatch.cli.console import ConfigPath, console, errors, progress
from benchwatch_bn.errors import InputError

LOCK_SECONDS = 600.0  # for the daemon's round, or another `train`, to end

Logs = Annotated[list[Path], typer.Argument(metavar="LOG...", help="Logs, as in docs/logs.md.")]
LabelFile = Annotated[Path | None, typer.Option("--labels", help="A file of labelled time ranges.")]


def train(
    config_path: ConfigPath,
    logs: Annotated[list[Path] | None, typer.Argument(metavar="[LOG]...")] = None,
    healthy: Annotated[
        bool, typer.Option("--healthy", help="Unlabelled rows are healthy.")
    ] = False,
    label_file: LabelFile = None,
    second_opinions: Annotated[
        bool, typer.Option("--second-opinions", help="Also fit and pool five other methods.")
    ] = False,
    search: Annotated[
        bool, typer.Option("--search", help="Run the methods' swarm searches.")
    ] = False,
    budget: Annotated[str, typer.Option(help="The time that --search may take.")] = "10m",
) -> None:
    """Add labelled logs to the stored model."""
    from benchwatch.cli.stores import opened, warn_if_held
    from benchwatch.config import Duration
    from benchwatch.offline.importing import commit_log, discard_unlabelled_logs, stage_log
    from benchwatch.training import Trainer

    search_seconds = Duration.parse(budget) if search else 0.0
    if search and not second_opinions:
        raise InputError("--search needs --second-opinions")
    with (
        opened(config_path, writes=True, create=True) as (config, store),
        store.learning_lock(LOCK_SECONDS),
    ):
        try:
            staged = []
            for log in logs or ():
                with progress(f"Reading {log.name}") as report:
                    staged.append(stage_log(config, store, log, label_file, healthy, report))
            if label_file and not any(log.own_ranges for log in staged):
                raise InputError(f"no range in {label_file} covers a log; do the time zones agree?")
            with store.database.transaction():
                for staged_log in staged:
                    commit_log(config, store, staged_log, time.time())
        finally:
            discard_unlabelled_logs(store)
        trainer = Trainer(config, store)
        with progress("Learning") as report:
            if not trainer.learn(time.time(), report):
                console.print("Nothing is new: every labelled case was learned before.")
        number = store.models.latest()
        if number is None or not store.models.version(number).nodes:
            raise InputError("there are too few healthy cases for a model yet; train on more")
        if second_opinions:
            from benchwatch.opinions import print_comparison
            from benchwatch.training.panel import add_second_opinions

            with progress("Fitting second opinions") as report:
                panel = add_second_opinions(config, store, trainer, search_seconds, report)
            print_comparison(panel)
        version = store.models.version(store.models.latest() or number)
        counts = f"{version.cases:,} cases, {len(version.edges)} edges, β = {version.beta:.2f}"
        console.print(f"Model version {version.number}: {counts}")
        warn_if_held(store)


def replay(
    config_path: ConfigPath,
    logs: Logs,
    out: Annotated[Path | None, typer.Option(help="The CSV to write, a row per step.")] = None,
    report: Annotated[Path | None, typer.Option(help="The HTML report to write.")] = None,
    label_file: LabelFile = None,
    version: Annotated[int | None, typer.Option(min=1, help="An earlier model version.")] = None,
    detail: Annotated[
        bool, typer.Option("--detail", help="Add the state, readings and each opinion.")
    ] = False,
) -> None:
    """Diagnose logs with the stored model, and change nothing that is stored."""
    from benchwatch.config import load_config
    from benchwatch.offline.replaying import Replay
    from benchwatch.offline.table import table_columns
    from benchwatch.pipeline.events import Steps
    from benchwatch_adapters.logs.writer import writing_log
    from benchwatch_adapters.store.store import FILE_NAME

    config = load_config(config_path)
    _check_outputs(
        [config_path, *logs, label_file, Path(config.state_dir, FILE_NAME)], [out, report]
    )
    run, steps, table = Replay(config, version), 0, None
    with ExitStack() as stack:
        summary = None
        if report:
            from benchwatch.report import Report

            summary = stack.enter_context(Report(config))
        for log in logs:
            player = run.player(log, label_file)
            if summary:
                summary.next_log(log.name)
            with progress(f"Replaying {log.name}") as move:
                for event in run.play(player, move):
                    if summary:
                        summary.add(event)
                    if isinstance(event, Steps):
                        steps += len(event.times)
                    if isinstance(event, Steps) and out:
                        columns = table_columns(event, detail)
                        table = table or stack.enter_context(writing_log(out, list(columns)))
                        table.write(list(columns.values()))
            if summary:
                summary.label(player.labels)
        if not steps:
            raise InputError("the logs hold no reading of any sensor in the config")
        if summary and report:
            summary.write(report, run.version)
    errors.print(f"Wrote {steps:,} steps to {' and '.join(str(p) for p in (out, report) if p)}")


def _check_outputs(inputs: list[Path | None], outputs: list[Path | None]) -> None:
    if not any(outputs):
        raise InputError("give --out for a table, --report for a page, or both")
    taken = {path.resolve() for path in inputs if path}
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise InputError(f"writing {path} would overwrite another file of this command")
        taken.add(path.resolve())
