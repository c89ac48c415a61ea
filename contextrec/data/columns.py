"""The columns beside user, item and rating: context attributes, and all the others."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .labels import as_number, label_key, name_key

# A column's role. Any other role starts with "left out" and gives the reason.
CONTEXT = "context"
USER_FEATURE = "describes the user"
ITEM_FEATURE = "describes the item"
DATE = "date"


@dataclass(frozen=True)
class Attribute:
    """An attribute describes one context column, such as the mood, and the labels it can take."""

    name: str
    labels: tuple[Any, ...]
    numbers: tuple[int, ...]  # one for each label, for methods that calculate with context
    ordered: bool = False  # the labels' order comes from a codebook or nature, not the alphabet
    aliases: dict[str, int] = field(default_factory=dict)  # other spellings, with their positions
    cuts: tuple[float, ...] = ()  # for numbers that were put in bins, where each bin ends
    date_column: str | None = None  # the column of dates that it was derived from
    minus_one_is_missing: bool = False
    describes_choice: bool = False  # it depends on the item, as being a first viewing does

    @cached_property
    def after_viewing(self) -> bool:
        """LDOS-CoMoDa's two emotions are known only once the film has been watched."""
        return name_key(self.name) in ("endemo", "dominantemo")

    @property
    def before_choosing(self) -> bool:
        """Say whether the attribute is known before the user has chosen an item."""
        return not (self.after_viewing or self.describes_choice)

    @cached_property
    def _positions(self) -> dict[str, int]:
        of_labels = {label_key(label): position for position, label in enumerate(self.labels)}
        return self.aliases | of_labels

    def position(self, value: Any) -> int:
        """Find a label, a codebook's code or a number's bin among the labels, or return -1."""
        if pd.isna(value) is True:  # for a list, isna gives an array
            return -1
        key = label_key(value)
        if self.cuts:
            number = as_number(key)
            if number is not None:
                return int(np.searchsorted(self.cuts, number))
        return self._positions.get(key, -1)


class Column(NamedTuple):
    """`codes` holds each row's position among the sorted distinct `values`, or -1 if missing."""

    name: str
    codes: np.ndarray
    values: np.ndarray
    ordered: bool = False

    @property
    def numeric(self) -> bool:
        return self.values.dtype.kind in "if"

    def renumbered(self, new_positions: Any, values: Any) -> "Column":
        """Return the column with other `values`, given where each old value lies among them."""
        lookup = np.append(new_positions, -1).astype(np.int32)  # the code -1 takes the last entry
        return self._replace(codes=lookup.take(self.codes), values=np.asarray(values))
