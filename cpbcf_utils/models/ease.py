"""EASE (Steck, 2019): predict each item's column of choices from all the other columns, by ridge regression."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass

import numpy as np
from scipy import linalg, sparse

from ..data.ratings import Ratings
from ..errors import number, true_or_false, whole_number
from .ranker import Ranker, item_features


@dataclass(eq=False)
class EASE(Ranker):
    """With the choices X, P = (XᵀX + penalty I)⁻¹, and item j adds -P[j, i] / P[i, i] to the score of item i.

    With `features` above zero, each level of an item feature, such as one director, is one more row of X and
    weighs that much. P is dense, so only the `max_items` most chosen items are in it; the rest score zero.
    """

    penalty: float = 50
    _: KW_ONLY
    features: float = 0
    liked_only: bool = False
    max_items: int = 10_000

    def __post_init__(self) -> None:
        number("penalty", self.penalty, least=1e-6)
        number("features", int(self.features) if isinstance(self.features, bool) else self.features, least=0)
        whole_number("max_items", self.max_items)
        true_or_false(liked_only=self.liked_only)

    def _fit(self, train: Ratings) -> None:
        features = item_features(train).sign() * self.features**0.5 if self.features else None
        self._regression = regress_items(self.choices(), features, self.penalty, self.max_items)

    def scores(self, requests: Ratings) -> np.ndarray:
        return self._regression(self.histories(requests))


def regress_items(
    choices: sparse.csr_array, features: sparse.csr_array | None, penalty: float, max_items: int
) -> Callable[[sparse.csr_array], np.ndarray]:
    """Returns the function from histories (request × item) to scores."""
    counts = choices.sum(axis=0)
    kept = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)][:max_items]
    rows = (choices if features is None else sparse.vstack([choices, features.T], format="csr"))[:, kept]
    if 2 * rows.shape[0] < len(kept):  # the same inverse from a smaller one, by Woodbury's identity
        small = (rows @ rows.T).toarray() + penalty * np.eye(rows.shape[0])
        inverse = np.eye(len(kept)) - rows.T @ linalg.solve(small, rows.toarray(), assume_a="pos")
    else:
        inverse = (rows.T @ rows).toarray(order="F")
        inverse[np.diag_indices_from(inverse)] += penalty
        if len(kept):  # LAPACK fills one triangle, in place
            inverse = linalg.lapack.dpotri(linalg.lapack.dpotrf(inverse, overwrite_a=True)[0], overwrite_c=True)[0].T
            inverse += np.tril(inverse, -1).T
    inverse /= -inverse.diagonal()
    np.fill_diagonal(inverse, 0)

    def score(histories: sparse.csr_array) -> np.ndarray:
        scores = np.zeros(histories.shape)
        scores[:, kept] = histories[:, kept] @ inverse
        return scores

    return score
