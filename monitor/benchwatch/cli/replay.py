"""`benchwatch replay`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from benchwatch.cli.console import ConfigPath, errors, progress
from benchwatch.cli.offline import LabelFile
from benchwatch_bn.errors import InputError

Logs = Annotated[list[Path], typer.Argument(metavar="LOG...", help="Logs, as in docs/logs.md.")]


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
