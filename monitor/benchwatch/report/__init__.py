"""The report of a replay: one self-contained HTML file."""

from benchwatch.report.report import Report

__all__ = ["Report"]
