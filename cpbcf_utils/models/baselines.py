"""Models that know nothing of context or neighbours. A method has to beat these to be worth having."""

import numpy as np
import pandas as pd

from ..data.ratings import Ratings
from .base import Model, Predictions
from .matrix import rows_by_pair


class Mean(Model):
    """The mean of the training rows, for everyone. Every item ties, so its lists are by popularity."""

    sources = pd.CategoricalDtype(["baseline"])
    ranks = False

    def _fit(self, train: Ratings) -> None:
        self._mean = float(np.sort(train.rating).mean())
        self._user, self._item = np.zeros(len(train.user_ids) + 1), np.zeros(len(train.item_ids) + 1)

    def _predict(self, test: Ratings, ks: np.ndarray) -> Predictions:
        prediction = np.clip(self._mean + self._user[test.user] + self._item[test.item], *self._scale)
        return Predictions(prediction[None], np.zeros((1, len(test)), np.int32), np.zeros((1, len(test)), np.int8))

    def _item_scores(self) -> np.ndarray:
        return self._item[:-1]

    def _top(self, users: np.ndarray, situation: np.ndarray, n: int, ks: np.ndarray) -> np.ndarray:
        """All users share one order of the items; each skips what they have rated."""
        train = self.train
        order = np.lexsort((-train.raters, -self._item_scores().round(9)))
        order = order[train.raters[order] > 0]
        place = np.zeros(len(train.item_ids), np.int64)
        place[order] = np.arange(len(order))
        taken = np.unique(train.user.astype(np.int64) * len(order) + place[train.item])
        owner, spot = np.divmod(taken, len(order))
        # A rated item delays entry r of the list if at most r unrated items come before it.
        free_before = spot - (np.arange(len(taken)) - np.searchsorted(owner, owner))
        early = free_before < n
        delays = np.bincount(owner[early] * n + free_before[early], minlength=(len(train.user_ids) + 1) * n)
        spots = np.arange(n) + delays.reshape(-1, n)[users].cumsum(axis=1)
        return np.append(order, -1)[np.minimum(spots, len(order))].astype(np.int32)[None]


class Popularity(Mean):
    """Lists the items with the most raters. It predicts the training mean, so only its lists are scored."""

    ranks, rates = True, False


class Bias(Mean):
    """mean + b(user) + b(item), each bias shrunk toward zero by a weight learned from the training rows."""

    ranks = True

    def _fit(self, train: Ratings) -> None:
        super()._fit(train)
        order = rows_by_pair(train)
        user, item, rest = train.user[order], train.item[order], train.rating[order] - self._mean
        for _ in range(8):
            self._user = shrunk_means(user, rest - self._item[item], len(self._user))
            self._item = shrunk_means(item, rest - self._user[user], len(self._item))


def shrunk_means(group: np.ndarray, values: np.ndarray, size: int) -> np.ndarray:
    """Each group's mean, pulled toward zero by noise variance / true variance, both estimated by moments."""
    counts, sums = np.bincount(group, minlength=size), np.bincount(group, values, size)
    groups, between = np.count_nonzero(counts), np.sum(sums**2 / np.maximum(counts, 1))
    if groups == len(values):  # with no repeat, bias and noise cannot be told apart
        return np.zeros(size)
    noise = max(np.sum(values**2) - between, 0) / (len(values) - groups)
    spread = (between - groups * noise) / len(values)
    return sums / (counts + max(noise / spread, 1e-9)) if spread > 0 else np.zeros(size)
