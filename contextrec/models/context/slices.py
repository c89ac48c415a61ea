"""Fit a base model on slices of the training rows, and send each request to the model of its slice."""

from collections.abc import Iterator
from copy import copy
from typing import Any, Self

import numpy as np
import pandas as pd

from ...data.checks import require_context
from ...data.ratings import Ratings
from ...errors import InputError, one_of
from ..base import Lists, Model, Predictions
from ..plugin import fitted_copy
from ..wrapper import Wrapper

Conditions = tuple[tuple[int, int], ...]  # the (attribute, value) pairs that make a slice; none means all rows
CACHED_ROWS = 2_000_000  # slices overlap, and together they can be many times the data


class SliceModel(Wrapper):
    """A subclass supplies `_slices_for`. With the second of `fallbacks`, the base fitted on all rows predicts the
    items that a slice lacks.
    """

    fallbacks = ("slice", "unfiltered")
    fallback: str
    _before_fold_in: "SliceModel | None" = None

    def _configure(self) -> None:
        super()._configure()
        self._borrows = one_of("fallback", self.fallback, self.fallbacks) == self.fallbacks[1]
        sources = [name.replace("overall", "slice") for name in self.sources.categories]
        self.sources = pd.CategoricalDtype(list(dict.fromkeys(sources + [self.fallback] * self._borrows)))

    def explain(self, user: Any, item: Any, context: dict[str, Any] | None = None) -> pd.DataFrame:
        """The base's own explanation, on the slice that answers this user."""
        if not hasattr(self._base, "_explain"):
            raise InputError(f"{type(self._new_base()).__name__} has no explanation to give.")
        request = self._one_request(user, item, context)
        ((conditions, _),) = self._by_slice(request)
        model: Any = self._model(conditions)
        if self._borrows and len(self._outside(model, request)):
            model = self._model(())
        table = model._explain(request, in_slice=model._cut_from is not self._cut_from)
        table.insert(0, "slice", self._describe(conditions if model._cut_from is not self._cut_from else ()))
        return table

    def _slices_for(self, requests: Ratings) -> tuple[list[Conditions], np.ndarray]:
        """Some slices, and for each request the position of the one that answers it."""
        raise NotImplementedError

    def _rows(self, ratings: Ratings, conditions: Conditions) -> np.ndarray:
        """A mask of the rows in a slice."""
        rows = np.ones(len(ratings), bool)
        for attribute, value in conditions:
            rows &= ratings.codes[attribute] == value
        return rows

    def _describe(self, conditions: Conditions) -> str:
        named = ((self.train.attributes[attribute], value) for attribute, value in conditions)
        return ", ".join(f"{attribute.name} = {attribute.labels[value]}" for attribute, value in named) or "all ratings"

    def _fit(self, train: Ratings) -> None:
        require_context(train)
        self._models: dict[Conditions, Model] = {}
        self._before_fold_in = None

    def _model(self, conditions: Conditions) -> Model:
        """A slice's model is fitted when it is first needed."""
        if (model := self._models.get(conditions)) is None:
            if before := self._before_fold_in:
                model = copy(before._model(conditions))
                model._cut_from = model._cut_from and self._whole
                new = self.train.take(np.arange(len(before.train), len(self.train)))
                model = model._with_users(new.take(self._rows(new, conditions)))
            else:
                model = (
                    self._fit_slice(conditions) if conditions else fitted_copy(self._base, self.train, self._cut_from)
                )
            if not conditions or sum(len(kept.train) for kept in self._models.values()) < CACHED_ROWS:
                self._models[conditions] = model
        return model

    def _fit_slice(self, conditions: Conditions) -> Model:
        rows = self.train.take(self._rows(self.train, conditions))
        return fitted_copy(self._base, rows, self._whole) if len(rows) else self._model(())

    def _with_users(self, rows: Ratings) -> Self:
        model = super()._with_users(rows)
        model._models, model._before_fold_in = {}, self
        model._model(())  # a base that cannot take new users says so now
        return model

    def _by_slice(self, requests: Ratings) -> Iterator[tuple[Conditions, np.ndarray]]:
        slices, which = self._slices_for(requests)
        order, sizes = np.argsort(which, kind="stable"), np.bincount(which)
        for conditions, end, size in zip(slices, sizes.cumsum().tolist(), sizes.tolist()):
            if size:
                yield conditions, order[end - size : end]

    def _outside(self, model: Model, requests: Ratings) -> np.ndarray:
        in_slice = np.bincount(model.train.item, minlength=len(requests.item_ids) + 1)
        return np.flatnonzero(in_slice[requests.item] == 0)

    def _predict(self, test: Ratings, ks: np.ndarray, for_ranking: bool = False) -> Predictions:
        answers, outside = Predictions.of(np.empty((len(ks), len(test)))), [np.empty(0, int)]

        def answer(model: Model, rows: np.ndarray) -> None:
            for whole, part in zip(answers, model._predict(test.take(rows), ks, for_ranking)):
                whole[:, rows] = part

        for conditions, rows in self._by_slice(test):
            answer(model := self._model(conditions), rows)
            if self._borrows:
                outside.append(rows[self._outside(model, test.take(rows))])
        if len(rows := np.concatenate(outside)):
            answer(self._model(()), rows)
            answers.source[:, rows] = len(self.sources.categories) - 1
        return answers

    def _top(self, requests: Ratings, n: int, ks: np.ndarray) -> Lists:
        lists = Lists.empty(len(ks), len(requests), n)
        for conditions, rows in self._by_slice(requests):
            for whole, part in zip(lists, self._model(conditions)._top(requests.take(rows), n, ks)):
                whole[:, rows] = part
        return lists

    def _raters(self, entries: Ratings) -> np.ndarray:
        raters = np.zeros(len(entries), np.int64)
        for conditions, rows in self._by_slice(entries):
            raters[rows] = self._model(conditions)._raters(entries.take(rows))
        return raters
