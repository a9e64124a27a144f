"""Running the command line inside the test's process."""

from typer.testing import CliRunner

from benchwatch.cli import build_app


def invoke(*arguments, **options):
    words = list(map(str, arguments))
    return CliRunner().invoke(build_app(words), words, **options)
