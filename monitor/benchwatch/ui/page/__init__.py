"""The live page, served with `/metrics`."""

from benchwatch.ui.page.feed import Controls
from benchwatch.ui.page.server import Page

__all__ = ["Controls", "Page"]
