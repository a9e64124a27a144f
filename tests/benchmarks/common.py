"""Tables and timers that every benchmark shares."""

import resource
import subprocess
import time

DATA_SETS = ("hydraulic_pump", "tep", "cmapss", "skab")


def header(*columns):
    print(f"\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|", flush=True)


def row(*cells):
    """A true or false cell says whether a target is met."""
    words = {"True": "met", "False": "**missed**"}
    print(f"| {' | '.join(words.get(str(cell), str(cell)) for cell in cells)} |", flush=True)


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
