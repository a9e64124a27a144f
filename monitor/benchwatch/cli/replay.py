"""`benchwatch replay`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from benchwatch.cli.console import ConfigPath, progress
from benchwatch.cli.outputs import check_distinct
from benchwatch.cli.summaries import SummaryPath, tell_summary
from benchwatch.cli.train import LabelFile
from benchwatch_bn.errors import InputError

Logs = Annotated[list[Path], typer.Argument(metavar="LOG...", help="Logs, as in docs/logs.md.")]


def replay(
    config_path: ConfigPath,
    logs: Logs,
    out: Annotated[Path | None, typer.Option(help="The CSV to write, a row per step.")] = None,
    report: Annotated[Path | None, typer.Option(help="The HTML report to write.")] = None,
    summary_path: SummaryPath = None,
    label_file: LabelFile = None,
    version: Annotated[int | None, typer.Option(min=1, help="An earlier model version.")] = None,
    learn: Annotated[
        bool, typer.Option("--learn", help="Learn along the way, as the daemon would.")
    ] = False,
    detail: Annotated[
        bool, typer.Option("--detail", help="Add the state, readings and each opinion.")
    ] = False,
) -> None:
    """Diagnose logs with the stored model, and change nothing that is stored."""
    from benchwatch.config import load_config
    from benchwatch.logs.replaying import Replay, table_columns
    from benchwatch.pipeline.events import Steps
    from benchwatch.ui.drawing.network import shown_version
    from benchwatch.ui.report import Report
    from benchwatch_adapters.logs.writer import writing_log
    from benchwatch_adapters.store.store import FILE_NAME

    config = load_config(config_path)
    inputs = [config_path, *logs, label_file, Path(config.state_dir, FILE_NAME)]
    check_distinct(inputs, [out, report, summary_path])
    with ExitStack() as stack:
        run, table = stack.enter_context(Replay(config, version, learn)), None
        account = stack.enter_context(Report(config))
        for log in logs:
            player = run.player(log, label_file)
            account.next_log(log.name)
            with progress(f"Replaying {log.name}") as move:
                for event in run.play(player, move):
                    account.add(event)
                    if isinstance(event, Steps) and out:
                        columns = table_columns(event, detail)
                        table = table or stack.enter_context(writing_log(out, list(columns)))
                        table.write(list(columns.values()))
            account.label(player.labels)
        summary = account.summary(run.version)
        if not summary.steps:
            raise InputError("the logs hold no reading of any sensor in the config")
        if report:
            account.write(report, shown_version(run.version, run.model) if run.version else None)
    tell_summary(config, summary, summary_path, [out, report])
