"""Fewer users, for the few sections that cannot work on all the rows."""

from typing import Any

import numpy as np

from contextrec.data.checks import LEAST_PAIRS
from contextrec.data.labels import positions
from contextrec.data.ratings import Ratings
from contextrec.evaluation.intervals import LEAST_USERS


def whole_histories(ratings: Ratings, rows: int, items: float, seed: int, user: Any = None) -> Ratings:
    """Users in a random order, each with all their rows, for as long as they fit the limits.

    The named `user` comes first, and is kept whatever the limits.
    """
    if len(ratings) <= rows and len(ratings.items) <= items:
        return ratings
    order = np.random.default_rng(seed).permutation(np.unique(ratings.user))
    named = positions(ratings.user_ids, [] if user is None else [user])
    rows_of = np.bincount(ratings.user)
    start, rated = ratings.history
    kept, has_item, total = set[int](), np.zeros(len(ratings.item_ids), bool), 0
    for candidate in dict.fromkeys([*named, *order]):
        history = rated[start[candidate] : start[candidate + 1]]
        fits_rows = total + rows_of[candidate] <= rows
        fits = fits_rows and has_item.sum() + np.sum(~has_item[history]) <= items
        if fits or candidate in named:
            kept.add(candidate)
            has_item[history] = True
            total += rows_of[candidate]
        elif total >= LEAST_PAIRS and len(kept) >= LEAST_USERS:
            break  # going on would favour the users with short histories
    return ratings.take(np.isin(ratings.user, list(kept) or order[:1])).compact()
