"""What a notebook needs around its subject. One of your own starts with three lines:

from . import Report, open_study

study = open_study(data, k=k, seed=seed, options=options)  # checks them and loads the data
report = Report("my_notebook", study, out)  # shows tables and figures, and saves them if `out` names a folder
"""

from .checks import check
from .display import direction, duration, interval, listing, outcome, say, show, show_source
from .formats import wide
from .report import Report
from .study import Study, open_study
from .widgets import explore, variance_bars

__all__ = ["check", "explore", "variance_bars", "Report", "Study", "open_study"]
__all__ += ["direction", "duration", "interval", "listing", "outcome", "say", "show", "show_source", "wide"]
