"""The paper's method. Its Algorithm 1 serves a user in three steps:

1. Find the context attribute that varies least in the user's history, and its commonest value.
2. Keep the ratings, whoever gave them, that were made under that value. They are the user's slice.
3. Run item-based collaborative filtering on the slice.

`PreFilter` does this with any rule in step 1 and any model in step 3. `CPBCF` is the paper's own choice of both.
"""

from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from contextrec.data.ratings import Ratings
from contextrec.errors import InputError
from contextrec.models.context.slices import Conditions, SliceModel
from contextrec.models.neighbours.ibcf import IBCF, NeighbourOptions

from .picks import from_table
from .variance import lowest_variance, select_context

Selector = Callable[[Ratings], pd.DataFrame]


class UserFilter(SliceModel):
    """A base model, fitted on each user's slice. Users with the same pick share one fit."""

    selector: Selector

    def _configure(self) -> None:
        super()._configure()
        self.situated, self.after_viewing = self._base.situated, self._base.after_viewing
        if not callable(self.selector):
            raise InputError(f"selector must be a function of the training ratings, not {self.selector!r}.")

    def slices(self) -> Iterator[tuple[str, pd.Index, np.ndarray]]:
        """Step 2, for each distinct slice: its description, the users who get it, and a mask of its training rows."""
        users = np.unique(self.train.user)
        for position in np.unique(self._slice_of[users]):
            conditions, served = self._slices[position], users[self._slice_of[users] == position]
            yield self._describe(conditions), self.train.user_ids[served], self._rows(self.train, conditions)

    def _fit(self, train: Ratings) -> None:
        """Steps 2 and 3 wait until a user is served; `SliceModel` carries them out."""
        super()._fit(train)
        self._assign(self._picks(train))

    def _picks(self, train: Ratings) -> list[Conditions]:
        """Step 1, for every user."""
        if self.selector is select_context:  # the same picks, without a detour through their labels
            attribute, value = lowest_variance(train)
        else:
            attribute, value = from_table(train, self.selector(train))
        return [((a, v),) if a >= 0 else () for a, v in zip(attribute.tolist(), value.tolist())]

    def _assign(self, picks: list[Conditions]) -> None:
        picks = [*picks, ()]  # a new user has no history, and so no filter
        self._slices = sorted(set(picks))
        position = {conditions: position for position, conditions in enumerate(self._slices)}
        self._slice_of = np.array([position[pick] for pick in picks], np.min_scalar_type(len(position)))

    def _fold_in(self, rows: Ratings) -> None:
        picks, new = self._picks(self.train), set(rows.user.tolist())
        before = self._slice_of.take(np.arange(len(picks)), mode="clip")
        self._assign([pick if user in new else self._slices[before[user]] for user, pick in enumerate(picks)])

    def _slices_for(self, requests: Ratings) -> tuple[list[Conditions], np.ndarray]:
        return self._slices, self._slice_of.take(requests.user, mode="clip")


@dataclass(eq=False, repr=False)
class PreFilter(UserFilter):
    """The paper's filter in front of any `base` model.

    A selector takes the training ratings and returns a table with the columns user, attribute and, optionally,
    value (by default the user's commonest). A user whom it leaves out gets all the ratings.
    """

    base: Any = field(default_factory=IBCF)
    selector: Selector = select_context
    _: KW_ONLY
    fallback: str = "slice"


@dataclass(eq=False, repr=False)
class CPBCF(NeighbourOptions, UserFilter):
    """`PreFilter` over `IBCF`, whose options it takes.

    An item outside the slice gets the slice's mean, or with `fallback="IBCF"` the unfiltered prediction.
    """

    selector: Selector = select_context
    _: KW_ONLY
    fallback: str = "slice mean"

    fallbacks = ("slice mean", "IBCF")
    sources = pd.CategoricalDtype(["neighbours", "item mean", "slice mean"])

    def similar(self, item: Any) -> pd.DataFrame:
        """An item's candidate neighbours on all training rows, nearest first."""
        return self._model(()).similar(item)
