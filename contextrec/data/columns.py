"""The columns beside user, item and rating: context attributes, and all the others."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .labels import as_number, label_key, name_key

# A column's role. Any other role starts with "left out" and gives the reason.
CONTEXT, USER_FEATURE, ITEM_FEATURE, DATE = "context", "describes the user", "describes the item", "date"


@dataclass(frozen=True)
class Attribute:
    """One context column. `numbers` holds the code that Equation 1 sees for each label."""

    name: str
    labels: tuple[Any, ...]
    numbers: tuple[int, ...]
    ordered: bool = False  # the labels' order comes from a codebook or from nature, not the alphabet
    aliases: dict[str, int] = field(default_factory=dict)
    cuts: tuple[float, ...] = ()  # for numbers that were put in bins, where each bin ends
    date_column: str | None = None
    minus_one_is_missing: bool = False
    describes_choice: bool = False  # such as whether it is a first viewing, which depends on the film

    @cached_property
    def after_viewing(self) -> bool:
        """LDOS-CoMoDa's two emotions are known only once the film has been watched."""
        return name_key(self.name) in ("endemo", "dominantemo")

    @property
    def before_choosing(self) -> bool:
        return not (self.after_viewing or self.describes_choice)

    @cached_property
    def _positions(self) -> dict[str, int]:
        return self.aliases | {label_key(label): position for position, label in enumerate(self.labels)}

    def position(self, value: Any) -> int:
        """Where a label, a codebook code or a number to be binned falls among the labels, or -1."""
        if pd.isna(value) is True:
            return -1
        key = label_key(value)
        if self.cuts and (number := as_number(key)) is not None:
            return int(np.searchsorted(self.cuts, number))
        return self._positions.get(key, -1)


class Column(NamedTuple):
    """`codes` holds each row's position among the sorted distinct `values`, or -1 where it is missing."""

    name: str
    codes: np.ndarray
    values: np.ndarray
    ordered: bool = False

    @property
    def numeric(self) -> bool:
        return self.values.dtype.kind in "if"

    def renumbered(self, new_positions: Any, values: Any) -> "Column":
        lookup = np.append(new_positions, -1).astype(np.int32)
        return self._replace(codes=lookup.take(self.codes), values=np.asarray(values))
