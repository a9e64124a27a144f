"""Tables and timers that every benchmark shares."""

import compileall
import resource
import subprocess
import sys
import time
from importlib import import_module

DATA_SETS = ("hydraulic_pump", "tep", "cmapss", "skab")


def header(*columns):
    print(f"\n| {' | '.join(map(str, columns))} |\n{'|---' * len(columns)}|", flush=True)


def row(*cells):
    """A true or false cell says whether a target is met."""
    words = {"True": "met", "False": "**missed**"}
    print(f"| {' | '.join(words.get(str(cell), str(cell)) for cell in cells)} |", flush=True)


def run_parts(*parts):
    """Those that the arguments name, or else all."""
    for part in parts:
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()


def compile_sources():
    """To bytecode, as installing does for the peers. An editable install may lack it."""
    for package in ("benchwatch", "benchwatch_adapters", "benchwatch_bn"):
        compileall.compile_dir(import_module(package).__path__[0], quiet=1)


def cpu_seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def command_seconds(*command):
    """The wall and CPU seconds of a whole process."""

    def cpu():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start, spent = time.perf_counter(), cpu()
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    return time.perf_counter() - start, cpu() - spent
