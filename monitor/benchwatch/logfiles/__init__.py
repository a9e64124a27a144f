"""Logs and label files as a bench's config understands them."""

from benchwatch.logfiles.ranges import LabelRange
from benchwatch.logfiles.reading import LogBlock, read_bench_log

__all__ = ["LabelRange", "LogBlock", "read_bench_log"]
