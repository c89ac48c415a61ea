"""The classic pre-filter, which looks at the situation of the request instead of the user's past."""

from copy import copy
from dataclasses import KW_ONLY, dataclass

import numpy as np
import pandas as pd

from ...data.association import explained_variance
from ...data.ratings import Ratings
from ...errors import number, whole_number
from ..base import Model
from ..neighbours.ibcf import NeighbourOptions
from .slices import Conditions, SliceModel


@dataclass(eq=False, repr=False)
class RequestFilter(NeighbourOptions, SliceModel):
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
    fallback: str = "slice mean"

    fallbacks, situated = ("slice mean", "IBCF"), True

    def similar(self, item):  # type: ignore
        return self._model(()).similar(item)

    def _configure(self) -> None:
        super()._configure()
        number("others", self.others, 0, 1)
        whole_number("attributes", 1 if self.attributes is None else self.attributes)

    def _fit(self, train: Ratings) -> None:
        super()._fit(train)
        explained: pd.Series = explained_variance(train).reset_index(drop=True).iloc[self._usable_attributes()]
        self._used = explained.round(9).sort_values(ascending=False, kind="stable").index[: self.attributes].tolist()

    def _fold_in(self, rows: Ratings) -> None:
        if self.others:
            Model._fold_in(self, rows)

    def _slices_for(self, requests: Ratings) -> tuple[list[Conditions], np.ndarray]:
        used = requests.with_context([requests.context[position] for position in self._used])
        example, which = used.situations()
        situations = used.codes[:, example].T.tolist()
        return [tuple((a, value) for a, value in zip(self._used, values) if value >= 0) for values in situations], which

    def _fit_slice(self, conditions: Conditions) -> Model:
        if not self.others:
            return super()._fit_slice(conditions)
        differing = sum((self.train.codes[attribute] != value).astype(np.uint16) for attribute, value in conditions)
        weights = (np.float32(self.others) ** np.arange(len(conditions) + 1, dtype=np.float32))[differing]
        model = copy(self._base)
        model._cut_from, model._weights = self._whole, weights.clip(min=np.finfo(np.float32).tiny)
        return model.fit(self.train)
