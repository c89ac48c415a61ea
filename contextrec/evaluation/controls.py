"""A control: take away what a method is supposed to use, and see whether its gain remains."""

from dataclasses import replace

import numpy as np

from ..data.order import sorted_rows
from ..data.ratings import Ratings


def shuffled_within_users(ratings: Ratings, seed: int) -> Ratings:
    """Each user keeps their situations, but these are dealt to their ratings at random."""
    rows = sorted_rows(ratings)
    lots = np.random.default_rng(seed).random(len(rows))  # under 1, so users stay apart
    dealt = rows[np.argsort(ratings.user[rows] + lots)]
    codes = ratings.codes.copy()
    codes[:, rows] = ratings.codes[:, dealt]
    return replace(ratings, codes=codes)
