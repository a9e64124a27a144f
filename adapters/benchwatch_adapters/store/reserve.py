"""Disk space set aside, so that alarms and labels can still be stored on a full disk."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

SIZE = 4 << 20
SLICE = 256 << 10  # given up at a time, as whatever filled the disk may take it too


class Reserve:
    def __init__(self, path: Path) -> None:
        self.path = path

    def refill(self) -> bool:
        """Whether it is whole, and so there is room for history and models."""
        with suppress(OSError), self.path.open("ab") as file:
            # With room to spare, or it would be given up and taken again at every write.
            if (held := file.tell()) < SIZE and shutil.disk_usage(self.path).free > 2 * SIZE - held:
                file.write(os.urandom(SIZE - held))  # zeros take no room on a compressing disk
        return self._held >= SIZE

    def spend(self) -> bool:
        """Free a slice, and say whether there was one."""
        with suppress(OSError):
            if held := self._held:
                os.truncate(self.path, max(held - SLICE, 0))
                return True
        return False

    @property
    def _held(self) -> int:
        try:
            return self.path.stat().st_size
        except OSError:
            return 0
