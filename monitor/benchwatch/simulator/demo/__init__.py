"""The whole product in one process: a broker, a simulated engine, the daemon and its page."""

from benchwatch.simulator.demo.process import run_demo

__all__ = ["run_demo"]
