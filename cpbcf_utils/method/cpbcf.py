"""The paper's method. Its Algorithm 1 serves a user in three steps:

1. Find the context attribute that varies least in the user's history, and its commonest value.
2. Keep the ratings, whoever gave them, that were made under that value. They are the user's slice.
3. Run item-based collaborative filtering on the slice.
"""

from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from contextrec.data.ratings import Ratings
from contextrec.errors import InputError
from contextrec.models.answers import Abilities
from contextrec.models.base import Model, fitted_copy
from contextrec.models.context.slices import UNFILTERED, Conditions, SliceModel, rows_under
from contextrec.models.neighbours.ibcf import IBCF, NeighbourOptions

from .picks import from_table
from .variance import lowest_variance, select_context

Selector = Callable[[Ratings], pd.DataFrame]


class Algorithm1(SliceModel):
    """The three steps. Users with the same pick share a slice, fitted when first needed."""

    selector: Selector

    def _pick(self) -> list[Conditions]:
        """Step 1: each user's attribute and value."""
        if self.selector is select_context:  # the same picks, without a detour through a table
            picks = lowest_variance(self.train)
        else:
            picks = from_table(self.train, self.selector(self.train))
        pairs = zip(picks.attribute.tolist(), picks.value.tolist())
        return [((attribute, value),) if value >= 0 else UNFILTERED for attribute, value in pairs]

    def _keep(self, pick: Conditions) -> np.ndarray:
        """Step 2: a mask of the training ratings that were made under the pick."""
        return rows_under(pick, self.train)

    def _fit_slice(self, conditions: Conditions) -> Model | None:
        """Step 3: the base model, which is IBCF in the paper, on those ratings alone."""
        rows = self.train.take(self._keep(conditions))
        return fitted_copy(self._base(), rows, self._whole) if len(rows) else None

    def slices(self) -> Iterator[tuple[str, pd.Index, np.ndarray]]:
        """For each slice: its description, the users who get it, and a mask of its rows."""
        users = np.unique(self.train.user)
        slice_of_user = self._slice_of[users]
        for position in np.unique(slice_of_user):
            pick = self._picks[position]
            served = self.train.user_ids[users[slice_of_user == position]]
            yield self._describe(pick), served, self._keep(pick)

    def abilities(self) -> Abilities:
        if not callable(self.selector):
            needs = "selector must be a function of the training ratings"
            raise InputError(f"{needs}, not {self.selector!r}.")
        return super().abilities()

    def _fit(self, train: Ratings) -> None:
        super()._fit(train)
        self._group_users(self._pick())

    def _group_users(self, picks: list[Conditions]) -> None:
        picks = [*picks, UNFILTERED]  # a new user has no history, and so no filter
        self._picks = sorted(set(picks))
        position = {pick: position for position, pick in enumerate(self._picks)}
        smallest_type = np.min_scalar_type(len(position))  # which NumPy sorts fastest
        self._slice_of = np.array([position[pick] for pick in picks], smallest_type)

    def _slices_for(self, requests: Ratings) -> tuple[list[Conditions], np.ndarray]:
        return self._picks, self._slice_of.take(requests.user, mode="clip")

    def _fold_in(self, rows: Ratings) -> None:
        """New users get a pick, and the others keep theirs."""
        fresh = self._pick()
        before = self._slice_of.take(np.arange(len(fresh)), mode="clip")
        picks = [self._picks[position] for position in before]
        for user in np.unique(rows.user):
            picks[user] = fresh[user]
        self._group_users(picks)


@dataclass(eq=False, repr=False)
class CPBCF(NeighbourOptions, Algorithm1):
    """The paper's method: `IBCF` on the ratings made in each user's most habitual context.

    1. Pick the attribute that varies least in the user's history, and its commonest value.
    2. Keep everybody's ratings under that value. They are the user's slice.
    3. Run IBCF on the slice.

    Args:
        k: The number of neighbours. None means 10, or as many as an evaluation asks for.
        selector: Another rule for step 1, as in `PreFilter`.
        fallback: An item that the slice lacks gets the "slice mean", or the prediction of an
            unfiltered "IBCF".
        means, negative, min_co_raters, centred, neighbours_from, ranking: As in `IBCF`.
    """

    selector: Selector = select_context
    _: KW_ONLY
    fallback: str = "slice mean"


@dataclass(eq=False, repr=False)
class PreFilter(Algorithm1):
    """The paper's filter in front of any model.

    Args:
        base: The model that is fitted on each slice.
        selector: A function of the training ratings. It returns a table with the columns user,
            attribute and, optionally, value, which is by default the user's commonest. A user
            whom it leaves out gets all the ratings.
        fallback: An item that the slice lacks is predicted by the base that was fitted on the
            "slice", or by an "unfiltered" one.
    """

    base: Any = field(default_factory=IBCF)
    selector: Selector = select_context
    _: KW_ONLY
    fallback: str = "slice"

    fallbacks = ("slice", "unfiltered")
