"""Item and user splitting, which use context without throwing any rating away."""

from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import ttest_ind_from_stats

from ...data.checks import require_context
from ...data.counts import highest, tally
from ...data.ratings import Ratings
from ...errors import number, one_of, true_or_false, whole_number
from ..answers import Abilities, Predictions
from ..base import Model, fitted_copy
from ..neighbours.ibcf import IBCF
from ..wrapper import Wrapper, usable_attributes


class Halves(NamedTuple):
    """For each user or item: the condition that splits it, or -1, and its first half in `ids`."""

    attribute: np.ndarray
    value: np.ndarray
    first: np.ndarray
    ids: pd.Index

    def of(self, rows: Ratings, owner: np.ndarray, ids: pd.Index) -> tuple[np.ndarray, pd.Index]:
        """Each row's half, and the ids of all halves. A new user or item stays whole."""
        new_ids = ids[len(self.first) :]
        first = np.append(self.first, len(self.ids) + np.arange(len(new_ids)))
        half = first[owner].astype(np.int32)
        is_known = owner < len(self.first)
        split = np.flatnonzero(is_known & (self.attribute.take(owner, mode="clip") >= 0))
        values = rows.codes[self.attribute[owner[split]], split]
        half[split] += values == self.value[owner[split]]  # the second half is under the condition
        return half, self.ids.append(new_ids) if len(new_ids) else self.ids


@dataclass(eq=False, repr=False)
class Splitting(Wrapper):
    """An item whose ratings differ under some condition becomes two: under it, and otherwise.

    The condition is the one with the largest t in Student's test. After fitting, `splits` lists
    what was split.

    Args:
        base: Any model that predicts ratings. It is fitted on the split data.
        split: What may be split: "items", "users" or "both".
        alpha: The p-value below which a difference counts.
        least: How many ratings each half must have.
        user_based: Swap users and items for the base, which makes IBCF a user-based model.
        after_viewing: Also use what is known only after viewing, as no real recommender could.
    """

    base: Any = field(default_factory=IBCF)
    _: KW_ONLY
    split: str = "items"
    alpha: float = 0.05
    least: int = 2
    user_based: bool = False
    after_viewing: bool = False

    _fold_in = Model._fold_in  # a new user has no halves

    def abilities(self) -> Abilities:
        one_of("split", self.split, ["items", "users", "both"])
        number("alpha", self.alpha, 0, 1)
        whole_number("least", self.least, least=2)
        true_or_false(user_based=self.user_based)
        return self._using_context(self.after_viewing)

    def _fit(self, train: Ratings) -> None:
        require_context(train)
        self._users, user_splits = self._halves("user", train.user, train.user_ids)
        self._items, item_splits = self._halves("item", train.item, train.item_ids)
        columns = ["side", "id", "attribute", "value"]
        self.splits = pd.DataFrame(user_splits + item_splits, columns=columns)
        self.base_ = fitted_copy(self._base(), self._in_halves(train))

    def _halves(self, side: str, owner: np.ndarray, ids: pd.Index) -> tuple[Halves, list[Any]]:
        attribute = np.full(len(ids), -1)
        value = np.full(len(ids), -1)
        if self.split in ("both", f"{side}s"):
            split, best_attribute, best_value = self._best_conditions(owner)
            attribute[split] = best_attribute
            value[split] = best_value
        parts = np.where(attribute >= 0, 2, 1)
        first = parts.cumsum() - parts
        names = ids.repeat(parts).tolist()
        splits = []
        for position in np.flatnonzero(attribute >= 0).tolist():
            chosen = self.train.attributes[attribute[position]]
            label = chosen.labels[value[position]]
            splits.append((side, ids[position], chosen.name, label))
            names[first[position] + 1] = f"{ids[position]} ({chosen.name} = {label})"
        return Halves(attribute, value, first, pd.Index(names)), splits

    def _best_conditions(self, owner: np.ndarray) -> np.ndarray:
        """Three rows: the users or items that are split, and each one's attribute and value."""
        centred = self.train.rating - self.train.rating.mean()
        squares = centred**2
        totals = np.array([np.bincount(owner, weights) for weights in (None, centred, squares)])
        conditions = [np.empty((3, 0), int)]
        sums = [np.empty((3, 0))]
        for attribute in usable_attributes(self.train, self.after_viewing):
            counts = tally(owner, self.train.codes[attribute], centred, squares)
            rows_outside = totals[0, counts.group] - counts.rows
            testable = np.minimum(counts.rows, rows_outside) >= self.least
            same_attribute = np.full(len(testable), attribute)
            conditions.append(np.array([counts.group, same_attribute, counts.code])[:, testable])
            sums.append(np.array([counts.rows, *counts.sums])[:, testable])
        condition = np.hstack(conditions)
        inside = np.hstack(sums)
        outside = totals[:, condition[0]] - inside

        test = ttest_ind_from_stats(*_statistics(*inside), *_statistics(*outside))
        significant = test.pvalue < self.alpha
        condition = condition[:, significant]
        strength = np.abs(test.statistic[significant]).round(6)
        return condition[:, highest(condition[0], strength)]

    def _in_halves(self, rows: Ratings) -> Ratings:
        user, user_ids = self._users.of(rows, rows.user, rows.user_ids)
        item, item_ids = self._items.of(rows, rows.item, rows.item_ids)
        if self.user_based:
            return replace(rows, user=item, item=user, user_ids=item_ids, item_ids=user_ids)
        return replace(rows, user=user, item=item, user_ids=user_ids, item_ids=item_ids)

    def _predict(self, test: Ratings, ks: np.ndarray, for_ranking: bool = False) -> Predictions:
        return self.base_._predict(self._in_halves(test), ks, for_ranking)


def _statistics(n: np.ndarray, total: np.ndarray, squares: np.ndarray) -> tuple[np.ndarray, ...]:
    """Means, standard deviations and sizes of samples, from their sums."""
    variance = (squares - total**2 / n) / (n - 1)
    # The floor keeps two constant halves that differ from dividing by zero.
    return total / n, np.sqrt(np.maximum(variance, 1e-9)), n
