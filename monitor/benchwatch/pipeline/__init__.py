"""The pipeline does no I/O and reads no clock, so live and logged data take one path."""

from benchwatch.pipeline.model import Model
from benchwatch.pipeline.pipeline import Pipeline, SavedState

__all__ = ["Model", "Pipeline", "SavedState"]
