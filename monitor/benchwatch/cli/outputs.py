"""What a command checks before it writes a file."""

from pathlib import Path

from benchwatch_bn.errors import InputError


def check_output(output: Path, overwrite: bool, **inputs: Path | None) -> None:
    """The command's own `inputs` are never overwritten, and another file only when asked."""
    if not output.is_file():
        return
    for kind, path in inputs.items():
        if path and path.exists() and output.samefile(path):
            raise InputError(f"{output} is the {kind} itself; give the output another name")
    if output.stat().st_size and not overwrite:
        raise InputError(f"{output} exists; give another name, or --force to overwrite it")


def check_distinct(inputs: list[Path | None], outputs: list[Path | None]) -> None:
    taken = {path.resolve() for path in inputs if path}
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise InputError(f"writing {path} would overwrite another file of this command")
        taken.add(path.resolve())
