"""What `replay` and `report` share: the summary that they print."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from benchwatch.config import Config
    from benchwatch.ui.report.summary import Summary

SummaryPath = Annotated[
    Path | None, typer.Option("--summary", metavar="JSON", help="The summary to write.")
]


def tell_summary(
    config: Config, summary: Summary, path: Path | None, written: list[Path | None]
) -> None:
    """Print it, and write it to `path`. The command has `written` other files."""
    import msgspec

    from benchwatch.config.times import moment_text
    from benchwatch.ui.report.text import summary_lines
    from benchwatch_adapters.files import replacing
    from benchwatch_adapters.logs.clock import EPOCH_LIKE

    def clock(time: float) -> str:
        """A log without dates counts from 0."""
        return moment_text(time, config) if time > EPOCH_LIKE else f"{time:.0f} s"

    if path:
        with replacing(path) as aside:
            aside.write_bytes(msgspec.json.format(msgspec.json.encode(summary)) + b"\n")
    files = list(filter(None, [*written, path]))
    # One of them may be the standard output itself.
    is_piped = any(file.is_symlink() or not file.is_file() for file in files)
    for line in summary_lines(summary, clock):
        typer.echo("".join(filter(str.isprintable, line)), err=is_piped)
    if files:
        typer.echo(f"Wrote {' and '.join(map(str, files))}", err=True)
