"""Widgets, exercise checks and hand-ins. No saved result depends on anything here."""

from .checks import check
from .widgets import explore, variance_bars

__all__ = ["check", "explore", "variance_bars"]
