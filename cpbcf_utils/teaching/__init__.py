"""Widgets and exercise checks. No saved result depends on anything here."""

from .exercises import check
from .widgets import explore

__all__ = ["check", "explore"]
