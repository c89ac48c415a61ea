"""The same ratings with their context scrambled or recoded, to see what a result depends on."""

from dataclasses import dataclass, replace

import numpy as np

from ..data.ratings import Ratings
from ..models.matrix import rows_by_pair
from ..models.neighbours import CPBCF


def shuffled_within_users(ratings: Ratings, seed: int) -> Ratings:
    """Each user keeps their situations, and so their pick, but they are dealt to the ratings at random."""
    rows = rows_by_pair(ratings, context=True)
    dealt = rows[np.argsort(ratings.user[rows] + np.random.default_rng(seed).random(len(rows)))]
    codes = ratings.codes.copy()
    codes[:, rows] = ratings.codes[:, dealt]
    return replace(ratings, codes=codes)


def renumbered(ratings: Ratings, seed: int) -> Ratings:
    """The same labels under other codes. For nominal attributes it is the same data."""
    rng, attributes, codes = np.random.default_rng(seed), [], ratings.codes.copy()
    for row, attribute in zip(codes, ratings.attributes):
        order = rng.permutation(len(attribute.labels))
        attributes.append(replace(attribute, labels=tuple(attribute.labels[at] for at in order), aliases={}))
        row[:] = np.append(order.argsort(), -1)[row]
    return replace(ratings, attributes=tuple(attributes), codes=codes)


def missing_as_a_value(ratings: Ratings) -> Ratings:
    """The reading in which -1 is a code like any other."""
    attributes = [
        replace(entry, labels=("(missing)", *entry.labels), numbers=(-1, *entry.numbers), aliases={}, cuts=())
        for entry in ratings.attributes
    ]
    return replace(ratings, attributes=tuple(attributes), codes=ratings.codes + 1)


@dataclass(eq=False)
class RandomSlices(CPBCF):
    """CPBCF with each slice redrawn at random: as large as before, with as many of each of its users' own rows."""

    seed: int = 0

    ranks = False

    def _weights(self, part: int) -> np.ndarray:
        real, user = super()._weights(part), self.train.user
        group = np.where(self._slice_of[user] == part, user, -1)  # everybody else is one group
        rows = self._order[np.argsort(group[self._order], kind="stable")]
        dealt = rows[np.argsort(group[rows] + np.random.default_rng([self.seed, part]).random(len(rows)))]
        redrawn = np.empty_like(real)
        redrawn[dealt] = np.sort(group[rows] * 2 + real[rows]) % 2
        return redrawn
