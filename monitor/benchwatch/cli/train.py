"""`benchwatch train`."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from benchwatch.cli.console import ConfigPath, console, print_table, progress
from benchwatch_bn.errors import InputError

if TYPE_CHECKING:
    from benchwatch_bn.opinions.panel.panel import ComparisonRow, Panel

LOCK_SECONDS = 600.0  # for the daemon's round, or another `train`, to end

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
    from benchwatch.learning import Trainer
    from benchwatch.logs.importing import importing

    search_seconds = Duration.parse(budget) if search else 0.0
    if search and not second_opinions:
        raise InputError("--search needs --second-opinions")
    with (
        opened(config_path, writes=True, create=True) as (config, store),
        store.learning_lock(LOCK_SECONDS),
        importing(config, store) as intake,
    ):
        staged = []
        for log in logs or ():
            with progress(f"Reading {log.name}") as report:
                staged.append(intake.read(log, label_file, healthy, report))
        if label_file and not any(log.own_ranges for log in staged):
            raise InputError(f"no range in {label_file} covers a log; do the time zones agree?")
        for staged_log in staged:
            intake.label(staged_log, time.time())
        trainer = Trainer(config, store)
        inputs, number = trainer.inputs(intake.labels), store.models.latest()
        with progress("Learning") as report:
            draft = trainer.draft(inputs, report, intake.is_stale)
        if not (draft.model.diagnosis if draft else number and store.models.version(number).nodes):
            raise InputError(
                "there are too few healthy cases for a model, so nothing is stored; "
                "train on these logs together with more health"
            )
        drafts = [draft] if draft else []
        if second_opinions:
            with progress("Fitting second opinions") as report:
                drafts.append(trainer.with_second_opinions(inputs, draft, search_seconds, report))
        with store.database.transaction():
            intake.commit()
            for each in drafts:
                trainer.save(each, time.time())
        if not draft:
            console.print("Nothing is new: every labelled case was learned before.")
        if second_opinions and (panel := drafts[-1].model.panel):
            _print_comparison(panel)
        version = store.models.version(store.models.latest() or 0)
        console.print(f"Faults: {', '.join(version.faults) or 'none'}")
        counts = f"{version.cases:,} cases, {len(version.edges)} edges, β = {version.beta:.2f}"
        console.print(f"Model version {version.number}: {counts}")
        warn_if_held(store)


def _print_comparison(panel: "Panel") -> None:
    from benchwatch_bn.opinions.panel.panel import NETWORK

    console.print("On held-out runs (calibration: mean gap between confidence and accuracy):")
    header = "opinion accuracy log-loss calibration answered weight time rows inputs"
    print_table(header.split(), map(_cells, panel.comparison))
    if panel.weights[NETWORK] == 1:
        console.print(
            "No opinion improves on the network across runs, which takes three runs of a "
            "condition to show: each is published, but has no weight."
        )


def _cells(line: "ComparisonRow") -> list[str]:
    scores = line.accuracy, line.log_loss, line.calibration_error
    return [
        line.name,
        *(f"{score:.3f}" if line.answered else "-" for score in scores),
        f"{line.answered:.0%}",
        f"{line.weight:.2f}",
        "" if line.seconds is None else f"{line.seconds:.1f} s",
        "" if line.rows is None else f"{line.rows:,}",
        line.inputs,
    ]
