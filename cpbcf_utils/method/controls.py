"""A control for CPBCF: slices that have the real ones' sizes and no meaning."""

from dataclasses import dataclass

import numpy as np

from contextrec.data.order import sorted_rows
from contextrec.data.ratings import Ratings
from contextrec.models.context.slices import Conditions

from .cpbcf import CPBCF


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
