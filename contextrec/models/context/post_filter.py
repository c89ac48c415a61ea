"""Post-filtering: correct a model's output for the situation afterwards."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np

from ...data.checks import require_context
from ...data.order import sorted_rows
from ...data.ratings import Ratings
from ..answers import Abilities, Predictions
from ..baselines import Bias, shrunk_means
from ..neighbours.ibcf import IBCF
from ..requests import user_and_item
from ..wrapper import Wrapper, usable_attributes


@dataclass(eq=False, repr=False)
class PostFilter(Wrapper):
    """Predicts without context, then adds what each part of the situation does to ratings.

    There is an adjustment for each value of an attribute, and one for each item under each value.
    They are shrunk means of what a bias model leaves unexplained in the training ratings.

    Args:
        base: Any model that predicts ratings.
        after_viewing: Also use what is known only after viewing, as no real recommender could.
    """

    base: Any = field(default_factory=IBCF)
    _: KW_ONLY
    after_viewing: bool = False

    def abilities(self) -> Abilities:
        return self._using_context(self.after_viewing)

    def _fit(self, train: Ratings) -> None:
        require_context(train)
        super()._fit(train)
        rows = train.take(sorted_rows(train))
        residual = rows.rating - Bias().fit(train).predict(rows)["prediction"].to_numpy()
        self._adjustments = []
        for per_item in False, True:
            items = len(train.item_ids) + 1 if per_item else 1
            for attribute in usable_attributes(train, self.after_viewing):
                known = rows.codes[attribute] >= 0
                cells = self._cells(rows, attribute, per_item)[known]
                size = items * len(train.attributes[attribute].labels) + 1
                offsets, _ = shrunk_means(cells, residual[known], size)
                residual[known] -= offsets[cells]
                self._adjustments.append((attribute, per_item, offsets))

    def _cells(self, rows: Ratings, attribute: int, per_item: bool) -> np.ndarray:
        """Each row's value, or its (item, value). A missing value gets the last cell, a zero."""
        value = rows.codes[attribute].astype(np.int64)
        if not per_item:
            return value
        _, item = user_and_item(rows, self.train)
        cell = item.astype(np.int64) * len(rows.attributes[attribute].labels) + value
        return np.where(value < 0, -1, cell)

    def _predict(self, test: Ratings, ks: np.ndarray, for_ranking: bool = False) -> Predictions:
        answers = self.base_._predict(test, ks, for_ranking)
        shift = np.zeros(len(test))
        for attribute, per_item, offsets in self._adjustments:
            shift += offsets[self._cells(test, attribute, per_item)]
        adjusted = np.clip(answers.prediction + shift, *self._whole.scale)
        return answers._replace(prediction=adjusted)
