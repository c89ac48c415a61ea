"""What the paper's own algorithm costs, with its dense item × item matrix and one target user."""

from typing import Any

import numpy as np
import pandas as pd


def operations(rows: pd.DataFrame, user: Any, k: int) -> int:
    """The multiplications and comparisons of a dense run on these rows, estimated from the arrays' shapes."""
    users, items = rows["user"].nunique(), rows["item"].nunique()
    rated = rows.loc[rows["user"] == user, "item"].nunique()
    unrated = items - rated
    similarities = 3 * items**2 * (users + 1)
    sorting = unrated * rated * np.log2(rated) + unrated * np.log2(max(unrated, 1))
    return round(similarities + sorting + unrated * min(k, rated))
