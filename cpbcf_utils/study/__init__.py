"""What a notebook needs around its subject: checked parameters, the data, and saved tables and figures."""

from ..formats import wide
from ..inputs import describe, paper_numbers
from .display import direction, duration, interval, listing, say, show
from .notebook import Study

__all__ = ["Study", "describe", "direction", "duration", "interval", "listing", "paper_numbers", "say", "show", "wide"]
