"""A control for CPBCF: slices that have the real ones' sizes and no meaning."""

from dataclasses import dataclass

import numpy as np

from contextrec.data.order import sorted_rows
from contextrec.models.context.slices import Conditions

from .cpbcf import CPBCF


@dataclass(eq=False, repr=False, kw_only=True)
class RandomSlices(CPBCF):
    """`CPBCF` with each slice redrawn at random, by `seed`.

    A slice stays as large as before, and keeps as many of each of its users' own rows.
    """

    seed: int = 0

    def _keep(self, pick: Conditions) -> np.ndarray:
        real = super()._keep(pick)
        pick_number = [attribute * 2**16 + value for attribute, value in pick]
        rng = np.random.default_rng([self.seed, *pick_number])
        # Each user of this slice is a group, and all other users are one more.
        is_served = self._slice_of[self.train.user] == self._picks.index(pick)
        group = np.where(is_served, self.train.user, -1)
        rows = sorted_rows(self.train, context=False)
        rows = rows[np.argsort(group[rows], kind="stable")]
        shuffled_in_groups = rows[np.argsort(group[rows] + rng.random(len(rows)))]
        kept_last_in_groups = rows[np.lexsort((real[rows], group[rows]))]
        redrawn = np.empty_like(real)
        redrawn[shuffled_in_groups] = real[kept_last_in_groups]
        return redrawn
