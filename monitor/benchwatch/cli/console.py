"""Where commands talk to the person: messages and progress on stderr."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console

ConfigPath = Annotated[Path, typer.Argument(metavar="CONFIG", help="The bench's TOML config.")]
By = Annotated[str | None, typer.Option(help="Who does it, for the journal. [default: your login]")]
Reason = Annotated[str, typer.Option(help="Why, for the journal.")]

# Users' text is never markup, and a path is never folded.
console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
errors = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


@contextmanager
def progress(description: str) -> Iterator[Callable[[float], None]]:
    """Show a bar, and yield the function that moves it to a fraction."""
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    text = TextColumn("{task.description}", markup=False)
    columns = text, BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=errors, redirect_stdout=False) as bar:
        task = bar.add_task(description, total=1.0)
        yield lambda fraction: bar.update(task, completed=fraction)
        bar.update(task, completed=1.0)


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Plain aligned columns, never cut, so that an id can be copied or piped."""
    lines = [header, *([" ".join(cell.split()) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        text = "  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True))
        typer.echo("".join(filter(str.isprintable, text.rstrip())))
