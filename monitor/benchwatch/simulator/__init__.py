"""A simulated engine on a test bench. Its numbers are invented; its relations are physical."""

from benchwatch.simulator.engine import Engine, Recording
from benchwatch.simulator.oil import OIL_STATES, steady_oil_rows
from benchwatch.simulator.scenarios import Episode, play

__all__ = ["OIL_STATES", "Engine", "Episode", "Recording", "play", "steady_oil_rows"]
