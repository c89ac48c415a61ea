"""The classic pre-filter, which looks at the situation of the request."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from ...data.association import explained_variance
from ...data.ratings import Ratings
from ...errors import number, true_or_false, whole_number
from ..answers import Abilities, Context
from ..base import Model, fitted_copy
from ..neighbours.ibcf import NeighbourOptions
from ..wrapper import usable_attributes
from .slices import Conditions, SliceModel, rows_under


@dataclass(eq=False, repr=False)
class RequestFilter(NeighbourOptions, SliceModel):
    """`IBCF` on the ratings that were made in the request's own situation.

    A situation that no training row shares is answered from all of them.

    Args:
        k: The number of neighbours. None means 10, or as many as an evaluation asks for.
        others: A training row weighs this to the power of the attributes on which it differs
            from the request, so 0 is the exact filter and 1 is no filter. A weight scales the
            row's share of the item's mean, and its deviation.
        attributes: Use only this many attributes, those that explain most of the ratings.
        after_viewing: Also use what is known only after viewing, as no real recommender could.
        fallback: An item that the slice lacks gets the "slice mean", or the prediction of an
            unfiltered "IBCF".
        means, negative, min_co_raters, centred, neighbours_from, ranking: As in `IBCF`.
    """

    _: KW_ONLY
    others: float = 0.0
    attributes: int | None = None
    after_viewing: bool = False
    fallback: str = "slice mean"

    def abilities(self) -> Abilities:
        number("others", self.others, 0, 1)
        true_or_false(after_viewing=self.after_viewing)
        if self.attributes is not None:
            whole_number("attributes", self.attributes)
        return super().abilities()._replace(context=Context.up_to(self.after_viewing))

    def _fit(self, train: Ratings) -> None:
        super()._fit(train)
        explained = explained_variance(train).reset_index(drop=True).round(9)
        usable = explained.iloc[usable_attributes(train, self.after_viewing)]
        strongest_first = usable.sort_values(ascending=False, kind="stable")
        self._used = strongest_first.index[: self.attributes].tolist()

    def _fold_in(self, rows: Ratings) -> None:
        if self.others:  # the new rows would need a weight in every situation
            Model._fold_in(self, rows)

    def _slices_for(self, requests: Ratings) -> tuple[list[Conditions], np.ndarray]:
        used = requests.with_context([requests.context[position] for position in self._used])
        examples, situation_of_request = used.situations()
        slices = []
        for values in used.codes[:, examples].T.tolist():
            pairs = zip(self._used, values)
            slices.append(tuple((attribute, value) for attribute, value in pairs if value >= 0))
        return slices, situation_of_request

    def _fit_slice(self, conditions: Conditions) -> Model | None:
        base = self._base()
        if not self.others:
            rows = self.train.take(rows_under(conditions, self.train))
            return fitted_copy(base, rows, self._whole) if len(rows) else None
        differing = np.zeros(len(self.train), np.uint16)
        for attribute, value in conditions:
            differing += self.train.codes[attribute] != value
        powers = np.float32(self.others) ** np.arange(len(conditions) + 1, dtype=np.float32)
        base._weights = powers.clip(min=np.finfo(np.float32).tiny)[differing]
        base._cut_from = self._whole
        return base.fit(self.train)
