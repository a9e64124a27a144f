"""Programs and data that a test needs but a fresh clone may lack."""

import os
import shutil
from pathlib import Path

import pytest


def program(name):
    """The program's path. Without it the test skips; in CI it fails."""
    found = shutil.which(name, path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if found is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return found


def public_data(relative):
    """A file of the public data sets, which their licences keep out of the repository."""
    folder = os.environ.get("BENCH_DATA")
    if not folder:
        pytest.skip("set BENCH_DATA to the folder of public data (docs/benchmarks.md)")
    return Path(folder) / relative
