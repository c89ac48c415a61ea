"""Ratings and their context, held as the integer arrays that the models work on."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from .columns import Column, as_text, label_key, name_key, read_column

AFTER_VIEWING = ("endemo", "dominantemo")


@dataclass(frozen=True)
class Attribute:
    """One context column. `numbers` holds the code that Equation 1 sees for each label."""

    name: str
    labels: tuple[Any, ...]
    numbers: tuple[int, ...]
    ordered: bool = False  # the labels' order comes from a codebook or from nature, not the alphabet
    aliases: dict[str, int] = field(default_factory=dict)
    cuts: tuple[float, ...] = ()
    date_column: str | None = None
    minus_one_is_missing: bool = False

    @cached_property
    def _positions(self) -> dict[str, int]:
        return self.aliases | {label_key(label): at for at, label in enumerate(self.labels)}

    def position(self, value: Any) -> int:
        """Where a label, a codebook code or a number to be binned falls among the labels, or -1."""
        if self.cuts and not isinstance(value, str):
            return int(np.searchsorted(self.cuts, value))
        return self._positions.get(label_key(value), -1)


@dataclass(frozen=True, eq=False)
class Source:
    """What a file said besides its ratings, and how it was read. Every subset of its rows shares this."""

    name: str
    relevant: float
    rest: dict[str, Any]  # the unconverted cells of each column that is not context
    roles: dict[str, str]
    options: dict[str, Any]
    titles: dict[Any, str] = field(default_factory=dict)


@dataclass(frozen=True, eq=False, repr=False)
class Ratings:
    """`user` and `item` are positions in the sorted ids `users` and `items`.

    `codes[a, row]` is a position among the labels of `attributes[a]`, or -1 where the value is missing.
    """

    user: np.ndarray
    item: np.ndarray
    rating: np.ndarray
    codes: np.ndarray
    users: pd.Index
    items: pd.Index
    attributes: tuple[Attribute, ...]
    source: Source
    source_rows: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.rating)

    def __repr__(self) -> str:
        return f"<{self.source.name}: {len(self):,} ratings; context: {', '.join(self.context) or 'none'}>"

    @property
    def context(self) -> list[str]:
        return [attribute.name for attribute in self.attributes]

    @property
    def pair(self) -> np.ndarray:
        """One number for each row's (user, item) pair."""
        return self.user.astype(np.int64) * len(self.items) + self.item

    @cached_property
    def raters(self) -> np.ndarray:
        """How many different users rated each item."""
        return np.bincount(pd.unique(self.pair) % len(self.items), minlength=len(self.items))

    @cached_property
    def frame(self) -> pd.DataFrame:
        """In file order: user, item, rating, then the other columns. Context shows its labels."""
        table: dict[str, Any] = {"user": self.users[self.user], "item": self.items[self.item]}
        table["rating"] = self.rating
        for attribute, codes in zip(self.attributes, self.codes):
            if all(isinstance(label, str) for label in attribute.labels):
                words = pd.CategoricalDtype(list(attribute.labels), attribute.ordered)
                table[attribute.name] = pd.Categorical.from_codes(codes, dtype=words)
            else:
                table[attribute.name] = pd.array(list(attribute.labels)).take(codes, allow_fill=True)
        for name in self.source.rest:
            column = self.column(name)
            table[column.name] = pd.array(column.values).take(column.codes, allow_fill=True)
        return pd.DataFrame(
            {name: table[name] for name in ["user", "item", "rating", *self.source.roles, *table] if name in table}
        )

    def column(self, name: str) -> Column:
        """A column that is not context, such as a film's genre."""
        cells = pd.Series(self.source.rest[name], copy=False)
        column = read_column(name, cells, self.source.options["missing"]).without_minus_one()
        return column if self.source_rows is None else column._replace(codes=column.codes[self.source_rows])

    def take(self, rows: Any) -> "Ratings":
        """A subset, by a Boolean mask or by row positions."""
        rows = np.asarray(rows)
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        source_rows = None
        if self.source.rest:  # only these columns are looked up by row
            source_rows = rows.astype(np.int32) if self.source_rows is None else self.source_rows[rows]
        user, item, rating, codes = self.user[rows], self.item[rows], self.rating[rows], self.codes.take(rows, axis=1)
        return replace(self, user=user, item=item, rating=rating, codes=codes, source_rows=source_rows)

    def compact(self) -> "Ratings":
        """The same rows, forgetting the users and items that have none of them."""
        (users, user), (items, item) = (np.unique(ids, return_inverse=True) for ids in (self.user, self.item))
        user, item = user.astype(np.int32), item.astype(np.int32)
        return replace(self, user=user, item=item, users=self.users[users], items=self.items[items])

    def attribute_position(self, name: str) -> int:
        keys = [name_key(known) for known in self.context]
        if name_key(name) not in keys:
            raise InputError(f"{name!r} is not a context attribute. Choose from {', '.join(self.context)}.")
        return keys.index(name_key(name))

    def with_context(self, names: list[str]) -> "Ratings":
        """The same rows with only these attributes, in this order."""
        kept = [self.attribute_position(name) for name in names]
        return replace(self, codes=self.codes[kept], attributes=tuple(self.attributes[at] for at in kept))

    def before_viewing(self) -> "Ratings":
        """Without the two emotions that are known only once the film has been watched."""
        return self.with_context([name for name in self.context if name_key(name) not in AFTER_VIEWING])

    def aligned_with(self, train: "Ratings") -> "Ratings":
        """These rows in the numbering of `train`, matched by label. Whatever it lacks becomes -1."""
        codes = np.full((len(train.attributes), len(self)), -1, np.int16)
        mine = {name_key(attribute.name): at for at, attribute in enumerate(self.attributes)}
        for row, theirs in enumerate(train.attributes):
            if (at := mine.get(name_key(theirs.name))) is None:
                continue
            if self.attributes[at] is theirs:
                codes[row] = self.codes[at]
            else:
                codes[row] = np.array([*map(theirs.position, self.attributes[at].labels), -1])[self.codes[at]]
        user = self.user if self.users is train.users else positions(train.users, self.users)[self.user]
        item = self.item if self.items is train.items else positions(train.items, self.items)[self.item]
        numbering = {"users": train.users, "items": train.items, "attributes": train.attributes}
        return replace(self, user=user, item=item, codes=codes, **numbering)  # type: ignore[arg-type]


def positions(known: pd.Index, ids: Any) -> np.ndarray:
    """Where each id lies in `known`, or -1. The number 7 matches the text '7', and never '007'."""
    ids = pd.Index(ids)
    if known.dtype.kind != "i" or ids.dtype.kind != "i":
        known, ids = pd.Index(list(map(as_text, known))), pd.Index(list(map(as_text, ids)))
    return known.get_indexer(ids).astype(np.int32)


def checked(ratings: Any) -> Ratings:
    if not isinstance(ratings, Ratings):
        raise InputError(f"Expected ratings from load_ratings(...), not a {type(ratings).__name__}.")
    return ratings
