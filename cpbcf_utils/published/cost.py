"""The cost of the paper's own algorithm, with its dense item × item matrix and one target user."""

from typing import Any

import numpy as np
import pandas as pd


def operations(rows: pd.DataFrame, user: Any, k: int) -> int:
    """Estimate the multiplications and comparisons of making `user`'s list from these rows."""
    users = rows["user"].nunique()
    items = rows["item"].nunique()
    rated = rows.loc[rows["user"] == user, "item"].nunique()
    unrated = items - rated
    similarities = 3 * items**2 * (users + 1)
    sorting_neighbours = unrated * rated * np.log2(rated)
    sorting_the_list = unrated * np.log2(max(unrated, 1))
    sorting = sorting_neighbours + sorting_the_list
    predicting = unrated * min(k, rated)
    return round(similarities + sorting + predicting)
