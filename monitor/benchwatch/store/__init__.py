"""The pipeline's state and steps, into the store and out again."""

from typing import TYPE_CHECKING

from benchwatch_bn.exports import lazy_exports

if TYPE_CHECKING:
    from benchwatch.store.recorder import Recorder
    from benchwatch.store.restoring import load_model, restore_pipeline

__all__ = ["Recorder", "load_model", "restore_pipeline"]

__getattr__ = lazy_exports(
    __name__,
    {"Recorder": ".recorder", "load_model": ".restoring", "restore_pipeline": ".restoring"},
)
