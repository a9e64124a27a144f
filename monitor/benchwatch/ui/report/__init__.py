"""The report of a replay or of the stored past: as text, as JSON, and as one HTML file."""

from benchwatch.ui.report.report import Report

__all__ = ["Report"]
