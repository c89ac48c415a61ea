"""Controls: take away what a method is supposed to use, and see whether its gain remains."""

from dataclasses import replace

import numpy as np

from ..data.order import sorted_rows
from ..data.ratings import Ratings


def shuffled_within_users(ratings: Ratings, seed: int) -> Ratings:
    """Each user keeps their situations, and so their pick, but they are dealt to the ratings at random."""
    rows = sorted_rows(ratings)
    dealt = rows[np.argsort(ratings.user[rows] + np.random.default_rng(seed).random(len(rows)))]
    codes = ratings.codes.copy()
    codes[:, rows] = ratings.codes[:, dealt]
    return replace(ratings, codes=codes)
