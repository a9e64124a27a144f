"""The live page, served with `/metrics`."""

from benchwatch.web.feed import Controls
from benchwatch.web.server import Page

__all__ = ["Controls", "Page"]
