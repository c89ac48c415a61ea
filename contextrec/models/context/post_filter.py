"""Post-filtering: correct a model's output for the situation afterwards."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np

from ...data.checks import require_context
from ...data.order import sorted_rows
from ...data.ratings import Ratings
from ..base import Predictions
from ..baselines import Bias, shrunk_means
from ..neighbours.ibcf import IBCF
from ..plugin import fitted_copy
from ..wrapper import Wrapper


@dataclass(eq=False, repr=False)
class PostFilter(Wrapper):
    """Predict without context, then add what each part of the situation does to ratings, and to this item's.

    The adjustments are shrunk means of what a bias model leaves unexplained in the training rows.
    """

    base: Any = field(default_factory=IBCF)
    _: KW_ONLY
    after_viewing: bool = False

    situated = True

    def _configure(self) -> None:
        super()._configure()
        self._require_predictions()

    def _fit(self, train: Ratings) -> None:
        require_context(train)
        self._fitted = fitted_copy(self._base, train, self._cut_from)
        rows = train.take(sorted_rows(train))
        residual = rows.rating - Bias().fit(train)._predict(rows, np.ones(1)).prediction[0]
        self._adjustments = []
        for per_item in False, True:
            for attribute in self._usable_attributes():
                known = rows.codes[attribute] >= 0
                cells = self._cells(rows, attribute, per_item)[known]
                size = (len(train.item_ids) * per_item + 1) * len(train.attributes[attribute].labels) + 1
                offsets, _ = shrunk_means(cells, residual[known], size)
                residual[known] -= offsets[cells]
                self._adjustments.append((attribute, per_item, offsets))

    def _cells(self, rows: Ratings, attribute: int, per_item: bool) -> np.ndarray:
        """Each row's value, or its (item, value). A missing value gets the last cell, which stays zero."""
        item, value = self._known(rows)[1].astype(np.int64) * per_item, rows.codes[attribute]
        return np.where(value < 0, -1, item * len(rows.attributes[attribute].labels) + value)

    def _predict(self, test: Ratings, ks: np.ndarray, for_ranking: bool = False) -> Predictions:
        answers = self._fitted._predict(test, ks, for_ranking)
        shift = sum(offsets[self._cells(test, *cells)] for *cells, offsets in self._adjustments)  # type: ignore
        return answers._replace(prediction=np.clip(answers.prediction + shift, *self._whole.scale))
