"""Classic ways to use the context of the request: filter before, split the ids, or adjust afterwards."""

from copy import copy
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ..data.ratings import Ratings
from ..errors import InputError, one_of, whole_number
from ..selectors.alternatives import explained_variance
from .base import Model, Predictions, Situated
from .baselines import Bias, shrunk_means
from .matrix import rows_by_pair
from .neighbours import IBCF, UNFILTERED, Prefilter


@dataclass(eq=False)
class RequestFilter(Situated, Prefilter):
    """IBCF on the ratings made in the request's own situation.

    A training row weighs `others` to the power of the attributes on which it differs, so 0 is the exact
    filter and 1 is IBCF. A weight scales the row's share of the item mean, and its deviation. `attributes`
    keeps only that many, those most associated with the training ratings. A situation that no training row
    shares is answered from all of them.
    """

    _: KW_ONLY
    others: float = 0.0
    attributes: int | None = None
    after_viewing: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        whole_number("attributes", 1 if self.attributes is None else self.attributes)
        if not 0 <= self.others <= 1:
            raise InputError(f"others is a weight from 0 to 1, not {self.others!r}.")

    def _fit(self, train: Ratings) -> None:
        super()._fit(train)
        strongest = explained_variance(self._usable(train)).round(9).sort_values(ascending=False, kind="stable")
        self._used = [train.attribute_position(name) for name in strongest.index[: self.attributes]]
        self._situations: dict[tuple[int, ...], int] = {}
        self._wanted: list[np.ndarray] = []

    def _slices(self, requests: Ratings) -> np.ndarray:
        codes = np.vstack([requests.codes[self._used], np.full(len(requests), -1)])
        situations, which = np.unique(codes, axis=1, return_inverse=True)
        return np.array([self._part(situation[:-1]) for situation in situations.T], int)[which.ravel()]

    def _part(self, situation: np.ndarray) -> int:
        if (key := tuple(situation.tolist())) not in self._situations:
            self._wanted.append(situation)
            part = len(self._wanted) - 1
            self._situations[key] = part if (situation >= 0).any() and self._weights(part).any() else UNFILTERED
        return self._situations[key]

    def _weights(self, part: int) -> np.ndarray:
        differing = np.zeros(len(self.train), np.intp)
        for at, code in zip(self._used, self._wanted[part].tolist()):
            if code >= 0:
                differing += self.train.codes[at] != code
        return (np.float32(self.others) ** np.arange(len(self._used) + 1, dtype=np.float32))[differing]

    def _conditions(self, part: int) -> list[tuple[int, int]]:
        return [(at, code) for at, code in zip(self._used, self._wanted[part]) if code >= 0]


@dataclass(eq=False)
class Wrapper(Situated):
    """Brings context to a `base` model that knows nothing of it."""

    base: Model = field(default_factory=IBCF)
    _: KW_ONLY
    after_viewing: bool = False

    def __post_init__(self) -> None:
        self.k, self.sources = self.base.k, self.base.sources


@dataclass(eq=False)
class Splitting(Wrapper):
    """An item whose ratings differ under some condition becomes two: the item under it, and otherwise.

    The condition is the one with the largest t, if Student's test gives p below `alpha` with at least `least`
    ratings on each side. `split` is "items", "users" or "both". `user_based` swaps users and items for the
    base, which makes IBCF a user-based model. After fitting, `splits` lists what was split.
    """

    _: KW_ONLY
    split: str = "items"
    alpha: float = 0.05
    least: int = 2
    user_based: bool = False

    def _fit(self, train: Ratings) -> None:
        one_of("split", self.split, ["items", "users", "both"])
        sides = {"user": (train.user, train.user_ids), "item": (train.item, train.item_ids)}
        self._halves, rows = {}, []
        for side, (owner, ids) in sides.items():
            attribute, value = self._best_conditions(train, owner, len(ids), self.split in ("both", f"{side}s"))
            self._halves[side] = attribute, value
            for at in np.flatnonzero(attribute >= 0).tolist():
                chosen = train.attributes[attribute[at]]
                rows.append((side, ids[at], chosen.name, chosen.labels[value[at]]))
        self.splits = pd.DataFrame(rows, columns=["side", "id", "attribute", "value"])
        self._fitted = copy(self.base).fit(self._renumbered(train))

    def _best_conditions(
        self, train: Ratings, owner: np.ndarray, size: int, wanted: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        from scipy.stats import ttest_ind_from_stats

        best, attribute, value = np.zeros(size + 1), np.full(size + 1, -1), np.zeros(size + 1, int)
        centred = train.rating - train.rating.mean()
        powers = [None, centred, centred**2]
        for at in self._usable_positions() if wanted else []:
            width = len(train.attributes[at].labels) + 1
            cells = owner.astype(np.int64) * width + train.codes[at] + 1
            sums = np.array([np.bincount(cells, power, size * width).reshape(size, width) for power in powers])
            inside, outside = sums[..., 1:], sums.sum(axis=2, keepdims=True) - sums[..., 1:]
            testable = (inside[0] >= max(self.least, 2)) & (outside[0] >= max(self.least, 2))
            samples: list[Any] = []
            for n, total, squares in inside[:, testable], outside[:, testable]:
                # The floor keeps two constant sides that differ from dividing by zero.
                samples += [total / n, np.sqrt(np.maximum((squares - total**2 / n) / (n - 1), 1e-9)), n]
            test, strength = ttest_ind_from_stats(*samples), np.zeros((size + 1, width))
            strength[:-1, :-1][testable] = np.where(test.pvalue < self.alpha, np.abs(test.statistic).round(6), 0)
            better = strength.max(axis=1) > best
            best[better], attribute[better] = strength.max(axis=1)[better], at
            value[better] = strength.argmax(axis=1)[better]
        return attribute, value

    def _renumbered(self, ratings: Ratings) -> Ratings:
        halves = []
        for side, owner, ids in ("user", ratings.user, ratings.user_ids), ("item", ratings.item, ratings.item_ids):
            attribute, value = (part[owner] for part in self._halves[side])
            split = np.flatnonzero(attribute >= 0)
            half = np.where(owner < 0, -1, 2 * owner).astype(np.int32)
            half[split] += ratings.codes[attribute[split], split] == value[split]
            halves.append((half, pd.RangeIndex(2 * len(ids))))
        (user, users), (item, items) = halves[::-1] if self.user_based else halves
        return replace(ratings, user=user, item=item, users=users, items=items)

    def _predict(self, test: Ratings, ks: np.ndarray) -> Predictions:
        return self._fitted._predict(self._renumbered(test), ks)


@dataclass(eq=False)
class PostFilter(Wrapper):
    """Predict without context, then add what each part of the situation does to ratings, and to this item's.

    The adjustments are shrunk means of what a bias model leaves unexplained in the training rows.
    """

    def _fit(self, train: Ratings) -> None:
        self._fitted = copy(self.base).fit(train)
        rows = train.take(rows_by_pair(train, context=True))
        rest = rows.rating - Bias().fit(train)._predict(rows, np.ones(1)).prediction[0]
        self._adjustments = []
        for per_item in False, True:
            for at in self._usable_positions():
                known = rows.codes[at] >= 0
                cells = self._cells(rows, at, per_item)[known]
                size = (len(train.item_ids) if per_item else 1) * len(train.attributes[at].labels) + 1
                offsets = shrunk_means(cells, rest[known], size)
                rest[known] -= offsets[cells]
                self._adjustments.append((at, per_item, offsets))

    def _cells(self, rows: Ratings, at: int, per_item: bool) -> np.ndarray:
        item = rows.item.astype(np.int64) * per_item
        return np.where((rows.codes[at] < 0) | (item < 0), -1, item * len(rows.attributes[at].labels) + rows.codes[at])

    def _predict(self, test: Ratings, ks: np.ndarray) -> Predictions:
        answers = self._fitted._predict(test, ks)
        shift = sum(offsets[self._cells(test, at, per_item)] for at, per_item, offsets in self._adjustments)
        return answers._replace(prediction=np.clip(answers.prediction + shift, *self._scale))
