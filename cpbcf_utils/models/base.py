"""What every recommender shares: checked arguments, ids in and out, and result tables."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from ..data.ratings import Ratings, checked
from ..data.labels import positions
from ..errors import InputError, whole_number, whole_numbers
from ..selectors.variance import usual_situation


class Predictions(NamedTuple):
    """Each array is k × row, or 1 × row where k makes no difference."""

    prediction: np.ndarray
    found: np.ndarray  # the neighbours available, which may be more than a small k uses
    source: np.ndarray  # a position in the model's `sources`; any but the first is a fallback


class Model:
    """A subclass supplies `_fit` and `_predict`, which see users, items and context as positions."""

    sources: pd.CategoricalDtype
    rates: ClassVar[bool] = True  # whether its predictions are worth scoring
    ranks: ClassVar[bool] = True  # and its lists
    k: int | None = None
    _train: Ratings | None = None

    def fit(self, train: Ratings) -> Self:
        if not len(checked(train)):
            raise InputError("There are no training rows to fit on.")
        self._train = train
        self._scale = float(train.rating.min()), float(train.rating.max())
        self._fit(train)
        return self

    @property
    def train(self) -> Ratings:
        if self._train is None:
            raise InputError(f"{type(self).__name__} has not been fitted. Call .fit(train) first.")
        return self._train

    def predict(self, test: Ratings, k: int | Iterable[int] | None = None) -> pd.DataFrame:
        """One row per test row, in order. With a list of k, the same for each k in turn, from one pass."""
        ks = whole_numbers("k", (self.k or 1) if k is None else k)
        answers = self._predict(checked(test).aligned_with(self.train), np.sort(ks))
        slots = np.searchsorted(np.sort(ks), ks)
        in_order = ks == sorted(ks)
        prediction, found, source = (
            part if in_order and len(part) == len(ks) else part.take(slots, axis=0, mode="clip") for part in answers
        )
        sizes = np.array(ks, np.int32)[:, None]
        table = {"k": sizes.repeat(len(test))} if isinstance(k, Iterable) else {}
        table["prediction"] = prediction.ravel()
        table["neighbours"] = np.minimum(found, sizes, out=found).ravel()
        sources = pd.Categorical.from_codes(source.ravel(), dtype=self.sources, validate=False)
        return pd.DataFrame(table | {"source": sources}, copy=False)

    def recommend(self, users: Any, n: int = 10, context: dict[str, Any] | None = None) -> pd.DataFrame:
        """The best n items that each user has not rated. `neighbours` and `raters` show what each rests on.

        `context` describes the situation, for the models that use one. Attributes that it leaves out take
        the user's commonest value.
        """
        train, listed = self.train, self._known_users(users)
        situation = self._situation(listed, context)
        ks = np.array([self.k or 1])
        items = self._top(listed, situation, min(whole_number("n", n), len(train.item_ids)), ks)[0]
        who, rank = np.nonzero(items >= 0)
        entries = self._requests(listed[who], items[who, rank], situation[:, who])
        (prediction,), (found,), (source,) = self._predict(entries, ks)
        table = pd.DataFrame({"user": train.user_ids[entries.user], "rank": rank + 1, "item": train.item_ids[entries.item]})
        table["prediction"], table["source"] = (
            prediction,
            pd.Categorical.from_codes(source, dtype=self.sources),
        )
        table["neighbours"], table["raters"] = found, self._raters(entries)
        if titles := train.source.titles:
            table["title"] = [titles.get(item, str(item)) for item in table["item"]]
        return table

    def _fit(self, train: Ratings) -> None:
        raise NotImplementedError

    def _predict(self, test: Ratings, ks: np.ndarray) -> Predictions:
        raise NotImplementedError

    def _scores(self, requests: Ratings, ks: np.ndarray) -> np.ndarray:
        return self._predict(requests, ks).prediction

    def _raters(self, entries: Ratings) -> np.ndarray:
        return self.train.raters[entries.item]

    def _top(self, users: np.ndarray, situation: np.ndarray, n: int, ks: np.ndarray) -> np.ndarray:
        """k × user × rank, padded with -1: by score, then by more raters, then by lower id."""
        train = self.train
        items = np.argsort(-train.raters, kind="stable")[: np.count_nonzero(train.raters)].astype(np.int32)
        best = np.full((len(ks), len(users), n), -1, np.int32)
        pairs, step = np.sort(train.pair), max(1, 500_000 // len(items))
        for first in range(0, len(users), step):
            who = np.arange(first, min(first + step, len(users)))
            codes = situation[:, who].repeat(len(items), axis=1)
            grid = self._requests(users[who].repeat(len(items)), np.tile(items, len(who)), codes)
            rated = pairs[np.searchsorted(pairs[:-1], grid.pair)] == grid.pair
            loss = np.where(rated, np.inf, -self._scores(grid, ks).round(9)).reshape(-1, len(who), len(items))
            order = np.argsort(loss, kind="stable")[..., :n]
            best[:, who, : len(items)] = np.where(np.take_along_axis(loss, order, 2) < np.inf, items[order], -1)
        return best

    def _requests(self, user: np.ndarray, item: np.ndarray, codes: np.ndarray) -> Ratings:
        """Rows that nobody has rated, so the file's other columns say nothing about them."""
        source = replace(self.train.source, columns={})
        unrated = np.full(len(user), np.nan)
        return replace(self.train, user=user, item=item, given=unrated, codes=codes, source=source, source_rows=None)

    def _known_users(self, users: Any) -> np.ndarray:
        ids = list(users) if isinstance(users, Iterable) and not isinstance(users, str) else [users]
        found = positions(self.train.user_ids, ids)
        known = np.append(np.bincount(self.train.user, minlength=len(self.train.user_ids)) > 0, False)[found]
        if not known.all():
            example = self.train.user_ids[self.train.user[0]]
            raise InputError(f"Unknown user {ids[known.argmin()]}: the training rows have ids such as {example}.")
        return pd.unique(found)

    def _situation(self, users: np.ndarray, context: dict[str, Any] | None) -> np.ndarray:
        if context:
            raise InputError(f"{type(self).__name__} does not use the situation of a request. Leave out context=.")
        return np.full((len(self.train.attributes), len(users)), -1, np.int16)


class Situated(Model):
    """A model whose answer depends on the situation in which an item is requested."""

    after_viewing = False

    def _usable(self, ratings: Ratings) -> Ratings:
        return ratings if self.after_viewing else ratings.before_viewing()

    def _usable_positions(self) -> list[int]:
        return [self.train.attribute_position(name) for name in self._usable(self.train).context]

    def _situation(self, users: np.ndarray, context: dict[str, Any] | None) -> np.ndarray:
        codes = usual_situation(self.train)[:, users]
        for name, value in (context or {}).items():
            at = self.train.attribute_position(name)
            attribute = self.train.attributes[at]
            if at not in self._usable_positions():
                raise InputError(f"{attribute.name} is known only after viewing, so a request cannot give it.")
            codes[at] = attribute.position(value)
            if attribute.position(value) < 0:
                choices = ", ".join(map(str, attribute.labels))
                raise InputError(f"{value!r} is not a value of {attribute.name}. Choose from {choices}.")
        return codes
