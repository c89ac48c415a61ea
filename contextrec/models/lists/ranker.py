"""What the models that only rank share. They learn from which items people chose, not from the ratings' size."""

from typing import Any

import numpy as np
from scipy import sparse

from ...data.ratings import Ratings
from ..base import Model
from ..features import features_of


class Ranker(Model):
    """A subclass supplies `_fit` and `scores`. A user's history is an input, so a new user needs no refit."""

    rates = _predicts = False
    liked_only = False
    _choices: tuple[Ratings, sparse.csr_array] | None = None

    def scores(self, requests: Ratings) -> np.ndarray:
        """request × item. Lists take the highest; items are in the order of `train.item_ids`."""
        raise NotImplementedError

    def choices(self) -> sparse.csr_array:
        """user × item, with a 1 for each item that the user rated, or with `liked_only` liked."""
        if self._choices is None or self._choices[0] is not self.train:
            self._choices = self.train, choices(liked(self.train) if self.liked_only else self.train)
        return self._choices[1]

    def histories(self, requests: Ratings) -> sparse.csr_array:
        """request × item: the choices of each request's user."""
        return self.choices()[self._known(requests)[0]]

    def _fold_in(self, rows: Ratings) -> None:
        """The new rows are already part of `train`, from which the histories come."""

    def _scores(self, requests: Ratings, ks: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(self.scores(requests))[None]

    def _requests_at_once(self) -> int:
        return max(1, 2_000_000 // max(len(self.train.item_ids), len(self.train.user_ids), 2000))


def liked(ratings: Ratings) -> Ratings:
    return ratings.take(ratings.rating >= ratings.source.relevant)


def choices(ratings: Ratings) -> sparse.csr_array:
    start, item = ratings.history
    shape = len(start) - 1, len(ratings.item_ids)
    return sparse.csr_array((np.ones(len(item)), item.astype(np.int32), start.astype(np.int32)), shape)


def count_matrix(row: np.ndarray, column: np.ndarray, shape: tuple[int, int], weights: Any = None) -> sparse.csr_array:
    """Rows that fall in one cell add up."""
    weights = np.ones(len(row)) if weights is None else weights
    return sparse.csr_array((weights, (row.astype(np.int32), column.astype(np.int32))), shape)


def scale_rows(matrix: sparse.csr_array, factors: np.ndarray) -> sparse.csr_array:
    data = matrix.data * factors.repeat(np.diff(matrix.indptr))
    return sparse.csr_array((data, matrix.indices, matrix.indptr), matrix.shape)


def item_features(train: Ratings) -> sparse.csr_array:
    """item × level. One feature's levels add up to 1, so a film with three genres has a third of each."""
    blocks = [sparse.csr_array((len(train.item_ids), 0))]
    for feature in features_of(train, of_users=False):
        levels = np.asarray(feature.remembered)[:, :-1]
        column, item = np.nonzero(levels >= 0)
        block = count_matrix(item, levels[column, item], (levels.shape[1], feature.size)).sign()
        blocks.append(scale_rows(block, 1 / np.maximum(block.sum(axis=1), 1)))
    return sparse.hstack(blocks, format="csr")
