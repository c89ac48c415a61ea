"""EASE (Steck, 2019): predict each item's column of choices from all the other columns, by ridge regression."""

from dataclasses import KW_ONLY, dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from ...data.ratings import Ratings
from ...errors import number, true_or_false, whole_number
from .ranker import Ranker, item_features, scale_rows


@dataclass(eq=False, repr=False)
class EASE(Ranker):
    """With the choices X, P = (XᵀX + penalty I)⁻¹, and item j adds -P[j, i] / P[i, i] to the score of item i.

    With `features` above zero, each level of an item feature, such as one director, is one more row of X and
    weighs that much. P is dense, so only the `max_items` most chosen items are in it. Between any
    other pair, j adds the share of its choosers who also chose i, averaged over the user's items.
    """

    penalty: float = 50
    _: KW_ONLY
    features: float = 0
    liked_only: bool = False
    max_items: int = 10_000

    def _configure(self) -> None:
        number("penalty", self.penalty, least=1e-6)
        number("features", int(self.features) if isinstance(self.features, bool) else self.features, least=0)
        whole_number("max_items", self.max_items)
        true_or_false(liked_only=self.liked_only)

    def _fit(self, train: Ratings) -> None:
        features = item_features(train).sign() * self.features**0.5 if self.features else None
        self._regression = ItemRegression(self.choices(), features, self.penalty, self.max_items)
        self._choices_at_fit = self.choices()
        self._rare = np.setdiff1d(self._choices_at_fit.indices, self._regression.items)

    def scores(self, requests: Ratings) -> np.ndarray:
        histories = self.histories(requests)
        scores = self._regression(histories)
        if len(self._rare):
            self._add_rare_items(scores, histories)
        return scores

    def _add_rare_items(self, scores: np.ndarray, histories: sparse.csr_array) -> None:
        """Like the regression's scores, these estimate the chance that an item is chosen."""
        choices, common = self._choices_at_fit, self._regression.items
        averaged = scale_rows(histories, 1 / np.maximum(histories.sum(axis=1), 1))
        weights = averaged @ sparse.diags_array(1 / (choices.sum(axis=0) + self.penalty))
        from_rare = weights[:, self._rare] @ choices[:, self._rare].T @ choices
        scores += from_rare.toarray()
        to_rare = weights[:, common] @ choices[:, common].T @ choices[:, self._rare]
        scores[:, self._rare] += to_rare.toarray()


class ItemRegression:
    """Called on histories (request × item), it returns their scores."""

    def __init__(self, choices: sparse.csr_array, features: sparse.csr_array | None, penalty: float, most: int) -> None:
        counts = choices.sum(axis=0)
        self.items = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)][:most]
        rows = choices if features is None else sparse.vstack([choices, features.T], format="csr")
        self.weights = _inverse(rows[:, self.items], penalty)
        self.weights /= -self.weights.diagonal()
        np.fill_diagonal(self.weights, 0)

    def __call__(self, histories: sparse.csr_array) -> np.ndarray:
        scores = np.zeros(histories.shape)
        scores[:, self.items] = histories[:, self.items] @ self.weights
        return scores


def _inverse(rows: sparse.csr_array, penalty: float) -> np.ndarray:
    """(XᵀX + penalty I)⁻¹, or a multiple of it."""
    count, items = rows.shape
    if not items:
        return np.empty((0, 0))
    if 2 * count < items:  # Woodbury's identity gets it from a smaller inverse
        small = (rows @ rows.T).toarray() + penalty * np.eye(count)
        return np.eye(items) - rows.T @ np.linalg.solve(small, rows.toarray())
    gram = (rows.T @ rows).toarray(order="F")
    gram[np.diag_indices(items)] += penalty
    triangle = lapack.dpotri(lapack.dpotrf(gram, overwrite_a=True)[0], overwrite_c=True)[0].T
    diagonal = triangle.diagonal().copy()
    triangle += triangle.T
    np.fill_diagonal(triangle, diagonal)
    return triangle
