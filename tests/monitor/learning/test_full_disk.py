"""A small file system of the test's own, really filled."""

import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.rig import Rig, pump_rows

PRIVATELY = "unshare", "--map-root-user", "--mount"


def fill(disk):
    with suppress(OSError), (disk / "filler").open("ab", buffering=0) as filler:
        while True:
            filler.write(bytes(4096))


def on_a_full_disk(disk):
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", disk], check=True)
    rig = Rig(folder=disk)
    rig.feed(pump_rows(600))
    rig.learn()
    rig.feed(pump_rows(100, seed=1))
    span = {"start": rig.now - 50, "end": rig.now - 1}
    for seed, verb, keys in ((2, "ack", {"alarm": "clog"}), (3, "label", {"faults": {}} | span)):
        rig.store.close()
        fill(disk)
        rig = Rig(folder=disk)
        rig.now += 1000 * seed
        rig.feed(pump_rows(100, seed=seed, pressure=-12))
        fill(disk)
        assert rig.command(verb, **keys).ok
        assert rig.store.history.count(1, 0, rig.now) == 700
    rig.store.close()
    (disk / "filler").unlink()
    rig = Rig(folder=disk)
    assert (rig.active(), rig.state("clog"), rig.taught()) == (["clog"], "acked", {"": 650})
    rig.now += 9000
    rig.feed(pump_rows(10, seed=4))
    assert rig.store.history.count(1, 0, rig.now) == 710


def test_alarms_and_labels_outlast_a_full_disk_and_restarts_on_it(tmp_path):
    if subprocess.run(["sh", "-c", f"{' '.join(PRIVATELY)} true"], check=False).returncode:
        pytest.skip("needs a mount namespace")
    module = "tests.monitor.learning.test_full_disk"
    subprocess.run([*PRIVATELY, sys.executable, "-m", module, tmp_path], check=True)


if __name__ == "__main__":
    on_a_full_disk(Path(sys.argv[1]))
