"""The published numbers, and the tools with which the notebooks examine them.

The in-sample protocols here score a model on the very cells that it was built from. They show how
numbers like the paper's can arise, and say nothing of a method's accuracy.
"""

import pandas as pd

from ..locations import HOME


def paper_numbers() -> pd.DataFrame:
    """Return Tables 5, 6 and 7 of Hameed and Hassan (2025) as measure, method, k and value."""
    return pd.read_csv(HOME / "data" / "paper.csv", encoding="utf-8")
