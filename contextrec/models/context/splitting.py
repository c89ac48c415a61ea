"""Item and user splitting, which use context without throwing any rating away."""

from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...data.checks import require_context
from ...data.counts import highest, tally
from ...data.ratings import Ratings
from ...errors import number, one_of, true_or_false, whole_number
from ..base import Model, Predictions
from ..neighbours.ibcf import IBCF
from ..plugin import fitted_copy
from ..wrapper import Wrapper


class Halves(NamedTuple):
    """For each user or item: the condition that splits it (or -1), and where its first half lies in `ids`."""

    attribute: np.ndarray
    value: np.ndarray
    first: np.ndarray
    ids: pd.Index


@dataclass(eq=False, repr=False)
class Splitting(Wrapper):
    """An item whose ratings differ under some condition becomes two: the item under it, and otherwise.

    The condition is the one with the largest t, if Student's test gives p below `alpha` with at least `least`
    ratings on each side. `split` is "items", "users" or "both". `user_based` swaps users and items for the
    base, which makes IBCF a user-based model. After fitting, `splits` lists what was split.
    """

    base: Any = field(default_factory=IBCF)
    _: KW_ONLY
    split: str = "items"
    alpha: float = 0.05
    least: int = 2
    user_based: bool = False
    after_viewing: bool = False

    situated = True
    _fold_in = Model._fold_in  # a new user has no halves

    def _configure(self) -> None:
        super()._configure()
        self._require_predictions()
        one_of("split", self.split, ["items", "users", "both"])
        number("alpha", self.alpha, 0, 1)
        whole_number("least", self.least, least=2)
        true_or_false(user_based=self.user_based)

    def _fit(self, train: Ratings) -> None:
        require_context(train)
        self._halves, splits = [], []
        for side, owner, ids in ("user", train.user, train.user_ids), ("item", train.item, train.item_ids):
            attribute, value = np.full((2, len(ids)), -1)
            if self.split in ("both", f"{side}s"):
                split, attribute_of_split, value_of_split = self._best_conditions(owner)
                attribute[split], value[split] = attribute_of_split, value_of_split
            count = 1 + (attribute >= 0)
            first, names = count.cumsum() - count, ids.repeat(count).tolist()
            for position in np.flatnonzero(attribute >= 0).tolist():
                chosen = train.attributes[attribute[position]]
                splits.append((side, ids[position], chosen.name, chosen.labels[value[position]]))
                names[first[position] + 1] = "{1} ({2} = {3})".format(*splits[-1])
            self._halves.append(Halves(attribute, value, first, pd.Index(names)))
        self.splits = pd.DataFrame(splits, columns=["side", "id", "attribute", "value"])
        self._fitted = fitted_copy(self._base, self._in_halves(train))

    def _best_conditions(self, owner: np.ndarray) -> np.ndarray:
        """The users or items that are split, and the attribute and the value that split each."""
        from scipy.stats import ttest_ind_from_stats

        centred = self.train.rating - self.train.rating.mean()
        totals = np.array([np.bincount(owner, weights) for weights in (None, centred, centred**2)])
        conditions, sums = [np.empty((3, 0), int)], [np.empty((3, 0))]
        for attribute in self._usable_attributes():
            counts = tally(owner, self.train.codes[attribute], centred, centred**2)
            testable = np.minimum(counts.rows, totals[0, counts.group] - counts.rows) >= self.least
            conditions.append(np.array([counts.group, np.full(len(testable), attribute), counts.code])[:, testable])
            sums.append(np.array([counts.rows, *counts.sums])[:, testable])
        condition, inside, samples = np.hstack(conditions), np.hstack(sums), []
        for n, total, squares in inside, totals[:, condition[0]] - inside:
            # The floor keeps two constant sides that differ from dividing by zero.
            samples += [total / n, np.sqrt(np.maximum((squares - total**2 / n) / (n - 1), 1e-9)), n]
        test = ttest_ind_from_stats(*samples)
        significant = test.pvalue < self.alpha
        condition, strength = condition[:, significant], np.abs(test.statistic[significant]).round(6)
        return condition[:, highest(condition[0], strength)]

    def _in_halves(self, rows: Ratings) -> Ratings:
        sides = []
        for owner, ids, halves in zip([rows.user, rows.item], [rows.user_ids, rows.item_ids], self._halves):
            known, new = len(halves.first), ids[len(halves.first) :]
            half = np.append(halves.first, len(halves.ids) + np.arange(len(new)))[owner].astype(np.int32)
            (split,) = np.nonzero((owner < known) & (halves.attribute.take(owner, mode="clip") >= 0))
            half[split] += rows.codes[halves.attribute[owner[split]], split] == halves.value[owner[split]]
            sides.append((half, halves.ids.append(new) if len(new) else halves.ids))
        (user, user_ids), (item, item_ids) = sides[::-1] if self.user_based else sides
        return replace(rows, user=user, item=item, user_ids=user_ids, item_ids=item_ids)

    def _predict(self, test: Ratings, ks: np.ndarray, for_ranking: bool = False) -> Predictions:
        return self._fitted._predict(self._in_halves(test), ks, for_ranking)
