"""Logs and label files: reading them by a bench's config, training on them, replaying them."""

from benchwatch.logs.ranges import LabelRange
from benchwatch.logs.reading import LogBlock, read_bench_log

__all__ = ["LabelRange", "LogBlock", "read_bench_log"]
