"""Fewer users, for an algorithm that cannot work on all the rows."""

from typing import Any

import numpy as np

from ..data.checks import LEAST_PAIRS
from ..data.labels import positions
from ..data.ratings import Ratings
from .intervals import LEAST_USERS


def whole_histories(
    ratings: Ratings, rows: int, items: float, seed: int, user: Any = None
) -> Ratings:
    """Take users in a random order, each with all their rows, while they fit `rows` and `items`.

    The named `user` comes first, and is kept whatever the limits.
    """
    if len(ratings) <= rows and len(ratings.items) <= items:
        return ratings
    rng = np.random.default_rng(seed)
    order = rng.permutation(np.unique(ratings.user))
    named = positions(ratings.user_ids, [] if user is None else [user])
    rows_of = np.bincount(ratings.user)
    start, rated = ratings.history
    kept_users = []
    kept_rows = 0
    has_item = np.zeros(len(ratings.item_ids), bool)
    for candidate in dict.fromkeys([*named, *order]):
        history = rated[start[candidate] : start[candidate + 1]]
        fits = kept_rows + rows_of[candidate] <= rows
        if fits:
            new_items = np.sum(~has_item[history])
            fits = has_item.sum() + new_items <= items
        if fits or candidate in named:
            kept_users.append(candidate)
            kept_rows += rows_of[candidate]
            has_item[history] = True
        elif kept_rows >= LEAST_PAIRS and len(kept_users) >= LEAST_USERS:
            break  # going on would favour the users with short histories
    if not kept_users:
        kept_users = [order[0]]
    return ratings.take(np.isin(ratings.user, kept_users)).compact()
