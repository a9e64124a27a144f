"""The daemon: the pipeline joined to the broker, the store, the learner and the page."""

from benchwatch.daemon.service import Daemon, running

__all__ = ["Daemon", "running"]
