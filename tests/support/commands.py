"""Running the command line inside the test's process."""

import shlex

from typer.testing import CliRunner

from benchwatch.cli import build_app


def invoke(*arguments, **options):
    words = list(map(str, arguments))
    return CliRunner().invoke(build_app(words), words, **options)


def command(*arguments):
    """What a command printed. It must succeed; an `InputError` is left to propagate."""
    result = invoke(*arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def run(line):
    return command(*shlex.split(line))
