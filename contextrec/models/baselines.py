"""Models that know nothing of context or neighbours. A method has to beat these to be worth having."""

import numpy as np
import pandas as pd

from ..data.order import sorted_rows
from ..data.ratings import Ratings
from ..kernels.neighbours import best_items
from .base import Lists, Model, Predictions


class Mean(Model):
    """The mean of the training rows, for everyone. Every item ties, so its lists are by popularity."""

    sources = pd.CategoricalDtype(["baseline"])
    ranks = False

    def _fit(self, train: Ratings) -> None:
        self._mean = float(np.sort(train.rating).mean())
        self._user_bias, self._item_bias = np.zeros(len(train.user_ids) + 1), np.zeros(len(train.item_ids) + 1)

    def _fold_in(self, rows: Ratings) -> None:
        self._user_bias = np.pad(self._user_bias, (0, len(rows.user_ids) + 1 - len(self._user_bias)))

    def _predict(self, test: Ratings, ks: np.ndarray, for_ranking: bool = False) -> Predictions:
        user, item = self._known(test)
        return Predictions.of(np.clip(self._mean + self._user_bias[user] + self._item_bias[item], *self._whole.scale))

    def _item_scores(self) -> np.ndarray:
        return self._mean + self._item_bias

    def _top(self, requests: Ratings, n: int, ks: np.ndarray) -> Lists:
        """All users share one order of the items; each skips what they have rated."""
        scores, order = self._item_scores(), self._by_popularity()
        order = order[np.argsort(-scores[order].round(9), kind="stable")]
        items, billionths = best_items(scores[None], order, self._whole.history, self._known(requests)[0], n)
        all_tied = self.rates and np.ptp(scores[order]) == 0
        return Lists(items[None], billionths[None], np.full((1, len(items)), all_tied))


class Popularity(Mean):
    """Lists the items with the most raters. It predicts the training mean, so only its lists are scored."""

    ranks, rates = True, False

    def _item_scores(self) -> np.ndarray:
        return self.train.raters.astype(float)


class Bias(Mean):
    """mean + b(user) + b(item), each bias shrunk toward zero by a weight learned from the training rows."""

    ranks = True

    def _fit(self, train: Ratings) -> None:
        super()._fit(train)
        order = sorted_rows(train, context=False)
        user, item, residual = train.user[order], train.item[order], train.rating[order] - self._mean
        for _ in range(8):
            self._user_bias, self._damping = shrunk_means(user, residual - self._item_bias[item], len(self._user_bias))
            self._item_bias, _ = shrunk_means(item, residual - self._user_bias[user], len(self._item_bias))

    def _fold_in(self, rows: Ratings) -> None:
        super()._fold_in(rows)
        residual, size = rows.rating - self._mean - self._item_bias[rows.item], len(self._user_bias)
        counts = np.bincount(rows.user, minlength=size)
        self._user_bias += np.bincount(rows.user, residual, size) / (counts + self._damping)


def shrunk_means(group: np.ndarray, values: np.ndarray, size: int) -> tuple[np.ndarray, float]:
    """Each group's sum / (count + damping), and the damping: noise variance / true variance, estimated by moments."""
    counts, sums = np.bincount(group, minlength=size), np.bincount(group, values, size)
    groups, between = np.count_nonzero(counts), np.sum(sums**2 / np.maximum(counts, 1))
    damping = np.inf
    if groups < len(values):  # with no repeat, bias and noise cannot be told apart
        noise = max(np.sum(values**2) - between, 0) / (len(values) - groups)
        if (spread := (between - groups * noise) / len(values)) > 0:
            damping = max(noise / spread, 1e-9)
    return sums / (counts + damping), damping
