"""What the models that are built on another model share."""

from typing import Any

import numpy as np

from ..data.ratings import Ratings
from ..errors import InputError, true_or_false
from .base import Lists, Model, Predictions
from .plugin import as_model, configured_copy, fitted_copy


class Wrapper(Model):
    """A model that is built on a `base`, which may be anyone's, and gives the same kinds of answer."""

    def _new_base(self) -> Any:
        return self.base

    def _configure(self) -> None:
        true_or_false(after_viewing=self.after_viewing)
        self._base = base = configured_copy(as_model(self._new_base()))
        self.sources, self.rates, self._predicts = base.sources, base.rates, base._predicts
        self.ranks = type(self).ranks and base.ranks

    @property
    def _k(self) -> int | None:
        return self._base._k

    @property
    def _k_is_given(self) -> bool:
        return self._base._k_is_given

    def _fold_in(self, rows: Ratings) -> None:
        self._fitted: Model = self._fitted._with_users(rows)

    def _require_predictions(self) -> None:
        if not self._predicts:
            raise InputError(f"{type(self).__name__} needs a base that predicts ratings, and this one only ranks.")

    def _usable_attributes(self) -> list[int]:
        attributes = enumerate(self.train.attributes)
        return [position for position, attribute in attributes if self.after_viewing or not attribute.after_viewing]


class AtOwnK(Wrapper):
    """`base`, answering with its own k whatever k the other models of an evaluation get."""

    _k, _k_is_given = None, False

    def __init__(self, base: Any) -> None:
        self.base = base

    def _configure(self) -> None:
        super()._configure()
        self.situated, self.after_viewing = self._base.situated, self._base.after_viewing

    def _fit(self, train: Ratings) -> None:
        self._fitted = fitted_copy(self._base, train, self._cut_from)

    def _predict(self, test: Ratings, ks: np.ndarray, for_ranking: bool = False) -> Predictions:
        return self._fitted._predict(test, np.array([self._fitted._k or 1]), for_ranking)

    def _top(self, requests: Ratings, n: int, ks: np.ndarray) -> Lists:
        return self._fitted._top(requests, n, np.array([self._fitted._k or 1]))

    def _raters(self, entries: Ratings) -> np.ndarray:
        return self._fitted._raters(entries)


def keeping_its_k(model: Model) -> Model:
    """A model that was given a k of its own is scored at that k."""
    return AtOwnK(model) if configured_copy(model)._k_is_given else model
