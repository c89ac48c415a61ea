"""Controls: take away what a method is supposed to use, and see whether its gain remains."""

from dataclasses import dataclass, replace

import numpy as np

from ..data.order import sorted_rows
from ..data.ratings import Ratings
from ..models.cpbcf import CPBCF
from ..models.slices import Conditions


def shuffled_within_users(ratings: Ratings, seed: int) -> Ratings:
    """Each user keeps their situations, and so their pick, but they are dealt to the ratings at random."""
    rows = sorted_rows(ratings)
    dealt = rows[np.argsort(ratings.user[rows] + np.random.default_rng(seed).random(len(rows)))]
    codes = ratings.codes.copy()
    codes[:, rows] = ratings.codes[:, dealt]
    return replace(ratings, codes=codes)


@dataclass(eq=False, repr=False, kw_only=True)
class RandomSlices(CPBCF):
    """CPBCF with each slice redrawn at random: as large as before, with as many of each of its users' own rows."""

    seed: int = 0

    ranks = False

    def _rows(self, ratings: Ratings, conditions: Conditions) -> np.ndarray:
        real = super()._rows(ratings, conditions)
        rng = np.random.default_rng([self.seed, *(attribute * 2**16 + value for attribute, value in conditions)])
        served = self._slice_of[ratings.user] == self._slices.index(conditions)
        group, rows = np.where(served, ratings.user, -1), sorted_rows(ratings, context=False)  # the rest are one group
        rows = rows[np.argsort(group[rows], kind="stable")]
        redrawn = np.empty_like(real)
        redrawn[rows[np.argsort(group[rows] + rng.random(len(rows)))]] = np.sort(group[rows] * 2 + real[rows]) % 2
        return redrawn
