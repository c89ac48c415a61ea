"""RP3β: walk from a user's items to the people who chose them, and on to those people's items."""

from dataclasses import KW_ONLY, dataclass

import numpy as np
from scipy import sparse

from ...data.ratings import Ratings
from ...errors import number, true_or_false
from .ranker import Ranker, scale_rows


@dataclass(eq=False, repr=False)
class RP3beta(Ranker):
    """score(i) = Σ (1 / raters of j)^alpha (1 / items of v)^alpha / (raters of i)^beta

    The sum runs over the user's items j, and everyone v who chose both j and i. A `beta` above zero holds popular
    items back. Scores are given as a share of the request's highest.
    """

    alpha: float = 1.0
    beta: float = 0.0
    _: KW_ONLY
    liked_only: bool = False

    def _configure(self) -> None:
        number("alpha", self.alpha, 0, 5)
        number("beta", self.beta, 0, 5)
        true_or_false(liked_only=self.liked_only)

    def _fit(self, train: Ratings) -> None:
        self._walk = RandomWalk(self.choices(), self.alpha, self.beta)

    def scores(self, requests: Ratings) -> np.ndarray:
        visits = self._walk(self.histories(requests))
        return visits / visits.max(axis=1, keepdims=True).clip(min=1e-300)


class RandomWalk:
    """Called on histories (request × item), it returns the visits. No item × item table is ever built."""

    def __init__(self, choices: sparse.csr_array, alpha: float, beta: float) -> None:
        raters, items_chosen = np.maximum(choices.sum(axis=0), 1), np.maximum(choices.sum(axis=1), 1)
        self.to_people = choices @ sparse.diags_array(raters**-alpha)
        self.to_items = scale_rows(scale_rows(choices, items_chosen**-alpha).T.tocsr(), raters**-beta)

    def __call__(self, histories: sparse.csr_array) -> np.ndarray:
        return (self.to_items @ (self.to_people @ histories.T.toarray(order="C"))).T
