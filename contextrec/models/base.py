"""What the built-in models share: checked arguments, ids in and out, and result tables.

A model of your own needs none of this. Any object with `fit` and `predict` will do; see `plugin.py`.
"""

from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from ..data.labels import positions
from ..data.ratings import Ratings, checked, extend_numbering
from ..errors import InputError, one_or_more, whole_number, whole_numbers
from ..kernels.neighbours import BILLION, best_items
from .requests import for_items, known_users, read_requests


class NotFitted(InputError, NotFittedError):
    """Both our error and the one that scikit-learn expects."""


class Predictions(NamedTuple):
    """Each array is k × row. A model with no k has one layer."""

    prediction: np.ndarray
    neighbours: np.ndarray
    source: np.ndarray  # a position in the model's `sources`; any but the first is a fallback

    @classmethod
    def of(cls, prediction: np.ndarray) -> "Predictions":
        prediction = np.atleast_2d(prediction)
        return cls(prediction, np.zeros(prediction.shape, np.int32), np.zeros(prediction.shape, np.int8))


class Lists(NamedTuple):
    """Each array is k × request × rank. A short list is padded with the item -1."""

    item: np.ndarray
    billionths: np.ndarray  # of the score
    all_tied: np.ndarray  # k × request: every item had the same score, so the tie-break made the list

    @classmethod
    def empty(cls, *shape: int) -> "Lists":
        return cls(np.full(shape, -1, np.int32), np.zeros(shape), np.zeros(shape[:2], bool))


class Model(BaseEstimator):
    """As in scikit-learn, the constructor only stores its arguments, and `fit` checks them and derives the rest.

    A subclass supplies `_fit` and `_predict`, which see users, items and context as positions.
    """

    sources = pd.CategoricalDtype(["model"])
    rates = True  # whether its predictions are worth scoring
    ranks = True  # and its lists
    situated = False  # whether its answer depends on the situation of the request
    after_viewing = False
    _predicts = True  # whether it predicts ratings at all
    _train: Ratings | None = None
    _cut_from: Ratings | None = None  # for a model fitted on a slice, all the training rows

    def fit(self, train: Ratings) -> Self:
        if not len(checked(train)):
            raise InputError("There are no training rows to fit on.")
        self._configure()
        self._train = train
        self._fit(train)
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return self._train is not None

    @property
    def train(self) -> Ratings:
        if self._train is None:
            raise NotFitted(f"{type(self).__name__} has not been fitted. Call .fit(train) first.")
        return self._train

    def predict(self, test: Ratings, k: int | Iterable[int] | None = None) -> pd.DataFrame:
        """One row per test row, in order. With a list of k, the same for each k in turn, from one pass."""
        if k is not None and self._k is None:
            raise InputError(f"{type(self).__name__} has no neighbours to count. Leave out k=.")
        ks = np.array(whole_numbers("k", (self._k or 1) if k is None else k))
        answers = self._predict(checked(test).aligned_with(self.train), np.sort(ks))
        layers = slice(None) if (np.diff(ks) > 0).all() else ks.argsort().argsort()
        prediction, neighbours, source = (part[layers].ravel() for part in answers)
        table: dict[str, Any] = {"k": ks.astype(np.int32).repeat(len(test))} if isinstance(k, Iterable) else {}
        sources = pd.Categorical.from_codes(source, dtype=self.sources, validate=False)
        return pd.DataFrame(table | {"prediction": prediction, "neighbours": neighbours, "source": sources}, copy=False)

    def recommend(self, users: Any, n: int = 10, context: dict[str, Any] | None = None) -> pd.DataFrame:
        """The best n items that the user has not rated, for a list of users or a DataFrame of requests.

        A request has a user and any context columns. `context` gives values that hold for all of them.
        """
        from .plugin import honouring_predict

        model, train, as_table = honouring_predict(self), self.train, isinstance(users, pd.DataFrame)
        asked = users if as_table else self._one_each(one_or_more("users", users))
        requests, ks = model._requests(asked, context), np.array([self._k or 1])
        (items,), (billionths,), _ = model._top(requests, min(whole_number("n", n), len(train.item_ids)), ks)
        request, rank = np.nonzero(items >= 0)
        entries = for_items(requests, request, items[request, rank])
        table: dict[str, Any] = {"request": request} if as_table else {}
        table |= {"user": entries.user_ids[entries.user], "rank": rank + 1, "item": entries.item_ids[entries.item]}
        if as_table or not model._predicts:
            table["score"] = billionths[request, rank] / BILLION
        if model._predicts and not as_table:
            (prediction,), (neighbours,), (source,) = model._predict(entries, ks)
            table |= {"prediction": prediction, "source": pd.Categorical.from_codes(source, dtype=model.sources)}
            table |= {"neighbours": neighbours, "raters": model._raters(entries)}
        if titles := train.source.titles:
            table["title"] = [titles.get(item, str(item)) for item in table["item"].tolist()]
        return pd.DataFrame(table)

    def fold_in(self, ratings: Ratings) -> Self:
        """A copy that also knows these new users. What it has learned of the items stays as it is."""
        train, rows = self.train, checked(ratings).aligned_with(self.train)
        if (known := positions(train.users, rows.users) >= 0).any():
            raise InputError(f"User {rows.users[known][0]} is not new. To change a known user's ratings, fit again.")
        if not np.isin(rows.item, train.item).any():
            raise InputError("None of these items is in the training rows, so the model can learn nothing from them.")
        return self._with_users(rows)

    def _with_users(self, rows: Ratings) -> Self:
        model = copy(self)
        model._train = self.train.followed_by(rows.take(np.isin(rows.item, self.train.item)))
        model._fold_in(model._train.take(np.arange(len(self.train), len(model._train))))
        return model

    def _configure(self) -> None:
        """Check the constructor's arguments, and derive from them what kinds of answer the model gives."""

    @property
    def _k(self) -> int | None:
        """The number of neighbours unless another is asked for, or None for a model that has none."""
        return None

    @property
    def _k_is_given(self) -> bool:
        return False

    def _fit(self, train: Ratings) -> None:
        raise NotImplementedError

    def _predict(self, test: Ratings, ks: np.ndarray, for_ranking: bool = False) -> Predictions:
        """For the rising `ks`. With `for_ranking`, the prediction is the score that lists are sorted by."""
        raise InputError(f"{type(self).__name__} only ranks, and predicts no ratings. Use .recommend.")

    def _fold_in(self, rows: Ratings) -> None:
        raise InputError(f"{type(self).__name__} cannot take a new user without learning afresh. Fit it again.")

    @property
    def _whole(self) -> Ratings:
        """The rows that set the rating scale, and say what a user has already rated."""
        return self.train if self._cut_from is None else self._cut_from

    def _known(self, rows: Ratings) -> tuple[np.ndarray, np.ndarray]:
        """Each row's user and item. All new ones share the position after the training rows' last."""
        return np.minimum(rows.user, len(self.train.user_ids)), np.minimum(rows.item, len(self.train.item_ids))

    def _requests(self, table: pd.DataFrame, context: dict[str, Any] | None) -> Ratings:
        if context and not self.situated:
            raise InputError(f"{type(self).__name__} does not use the situation of a request. Leave out context=.")
        return read_requests(self.train, table, context, self.situated, self.after_viewing)

    def _one_each(self, users: list[Any]) -> pd.DataFrame:
        """A model that only ranks serves anyone."""
        return known_users(self.train, users) if self._predicts else pd.DataFrame({"user": list(dict.fromkeys(users))})

    def _one_request(self, user: Any, item: Any, context: dict[str, Any] | None = None) -> Ratings:
        request = self._requests(self._one_each([user]), context)
        position, item_ids = extend_numbering(self.train.item_ids, pd.Index([item]))
        return replace(request, item=position, item_ids=item_ids)

    def _with_clipping(self, terms: pd.DataFrame) -> pd.DataFrame:
        """An explanation gets one more term if its contributions add up to a rating beyond the scale."""
        total = terms["contribution"].sum()
        if abs(clipped := np.clip(total, *self._whole.scale) - total) > 1e-9:
            terms.loc[len(terms), ["term", "contribution"]] = "clipped to the scale", clipped
        return terms

    def _raters(self, entries: Ratings) -> np.ndarray:
        return self.train.raters[entries.item]

    def _by_popularity(self) -> np.ndarray:
        """The items that can be listed, in the order that breaks ties: more raters first, then the lower id."""
        return np.argsort(-self.train.raters, kind="stable")[: np.count_nonzero(self.train.raters)]

    def _scores(self, requests: Ratings, ks: np.ndarray) -> np.ndarray:
        """k × request × item, by predicting every item for every request."""
        (items,) = self.train.raters.nonzero()
        grid = for_items(requests, np.arange(len(requests)).repeat(len(items)), np.tile(items, len(requests)))
        scores = np.zeros((len(ks), len(requests), len(self.train.item_ids)))
        scores[..., items] = self._predict(grid, ks, for_ranking=True).prediction.reshape(len(ks), -1, len(items))
        return scores

    def _requests_at_once(self) -> int:
        return max(1, 500_000 // len(self.train.item_ids))

    def _blocks(self, requests: int) -> list[np.ndarray]:
        """Positions of as many requests as may be scored at once, so that no table grows with users × items."""
        size = self._requests_at_once()
        return [np.arange(first, min(first + size, requests)) for first in range(0, requests, size)]

    def _top(self, requests: Ratings, n: int, ks: np.ndarray) -> Lists:
        order, (users, _) = self._by_popularity(), self._known(requests)
        lists = Lists.empty(len(ks), len(requests), n)
        for rows in self._blocks(len(requests)):
            for layer, scores in enumerate(self._scores(requests.take(rows), ks)):
                best = best_items(scores, order, self._whole.history, users[rows], n)
                lists.item[layer, rows], lists.billionths[layer, rows] = best
                if self.rates:
                    lists.all_tied[layer, rows] = np.ptp(scores[:, order], axis=1) * BILLION < 1
        return lists
