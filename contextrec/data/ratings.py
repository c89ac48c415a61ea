"""Ratings and their context. `frame` shows them as a table; the models work on the integer arrays behind it."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from .columns import DATE, ITEM_FEATURE, USER_FEATURE, Attribute, Column
from .counts import commonest
from .labels import name_key, positions


@dataclass(frozen=True, eq=False)
class Source:
    """What a file said besides its ratings and context, and how it was read. Every subset of its rows shares this."""

    name: str
    relevant: float  # the lowest rating that counts as liked
    columns: dict[str, Column]  # those that are not context
    roles: dict[str, str]  # of all columns, in the file's order
    options: dict[str, Any] = field(default_factory=dict)  # for reading a test file in the same way
    titles: dict[Any, str] = field(default_factory=dict)


@dataclass(frozen=True, eq=False, repr=False)
class Ratings:
    """`user` and `item` hold each row's position in `user_ids` and `item_ids`, a numbering that subsets share.

    `codes[a, row]` is a position among the labels of `attributes[a]`, or -1 where the value is missing.
    """

    user: np.ndarray
    item: np.ndarray
    given: np.ndarray | None  # the ratings, or None in rows that a model is asked about
    codes: np.ndarray
    user_ids: pd.Index
    item_ids: pd.Index
    attributes: tuple[Attribute, ...]
    source: Source
    source_rows: np.ndarray | None = None  # where a subset's rows lie in `source.columns`

    def __len__(self) -> int:
        return len(self.user)

    def __repr__(self) -> str:
        return f"<{self.source.name}: {len(self):,} rows; context: {', '.join(self.context) or 'none'}>"

    @property
    def rating(self) -> np.ndarray:
        if self.given is None:
            raise InputError("These rows come without their ratings, which are what the model has to predict.")
        return self.given

    @property
    def context(self) -> list[str]:
        return [attribute.name for attribute in self.attributes]

    @cached_property
    def users(self) -> pd.Index:
        """The ids of the users who have a row."""
        return self.user_ids[np.flatnonzero(np.bincount(self.user))]

    @cached_property
    def items(self) -> pd.Index:
        return self.item_ids[np.flatnonzero(np.bincount(self.item))]

    @property
    def pair(self) -> np.ndarray:
        """One number for each row's (user, item) pair."""
        return self.user.astype(np.int64) * len(self.item_ids) + self.item

    @cached_property
    def scale(self) -> tuple[float, float]:
        return float(self.rating.min()), float(self.rating.max())

    @cached_property
    def history(self) -> tuple[np.ndarray, np.ndarray]:
        """`start` and `item`: user u has rated `item[start[u]:start[u + 1]]`. One more user has rated nothing."""
        pairs = np.sort(self.pair)
        user, item = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], len(self.item_ids))
        return np.searchsorted(user, np.arange(len(self.user_ids) + 2)).astype(np.uint32), item.astype(np.uint32)

    @cached_property
    def raters(self) -> np.ndarray:
        """How many different users rated each item."""
        return np.bincount(self.history[1], minlength=len(self.item_ids))

    @cached_property
    def usual_situation(self) -> np.ndarray:
        """attribute × user: each user's commonest code, or -1 if it is usually unknown. One more user is new."""
        users = len(self.user_ids) + 1
        usual = np.full((len(self.attributes), users), -1, np.int16)
        for row, codes in zip(usual, self.codes):
            known = np.bincount(self.user, codes >= 0, users)
            unknown = np.bincount(self.user, codes < 0, users)
            row[:] = np.where(known >= unknown, commonest(self.user, codes, users), -1)
        return usual

    @cached_property
    def fingerprint(self) -> str:
        """The same for the same ratings and context, in any order of the rows."""
        rows = np.vstack([self.user, self.item, self.rating, self.codes]).astype("<f8")
        return hashlib.sha256(rows[:, np.lexsort(rows)].tobytes()).hexdigest()

    @cached_property
    def frame(self) -> pd.DataFrame:
        """In file order: user, item, rating, then the other columns. Context shows its labels."""
        table: dict[str, Any] = {"user": self.user_ids[self.user], "item": self.item_ids[self.item]}
        if self.given is not None:
            table["rating"] = self.given
        order = [*table, *self.source.roles, *self.context]
        for attribute, codes in zip(self.attributes, self.codes):
            # Not a Categorical, which would refuse a step as plain as .map(means).fillna(mean).
            is_text = all(isinstance(label, str) for label in attribute.labels)
            labels = pd.Series(attribute.labels).array if is_text else pd.array(list(attribute.labels))
            table[attribute.name] = labels.take(codes, allow_fill=True)
        for column in map(self.column, self.source.columns):
            table[column.name] = pd.array(column.values).take(column.codes, allow_fill=True)
        return pd.DataFrame({name: table[name] for name in order if name in table})

    @property
    def coded_frame(self) -> pd.DataFrame:
        """`frame`, with the numbers that Equation 1 sees in place of the context's labels."""
        columns = zip(self.attributes, self.codes)
        return self.frame.assign(**{each.name: np.array([*each.numbers, np.nan])[codes] for each, codes in columns})

    def column(self, name: str) -> Column:
        """A column that is not context, such as a film's genre."""
        column = self.source.columns[name]
        return column if self.source_rows is None else column._replace(codes=column.codes[self.source_rows])

    def columns_with_role(self, *roles: str) -> list[str]:
        return [name for name in self.source.columns if self.source.roles.get(name) in roles]

    def take(self, rows: Any) -> "Ratings":
        """A subset, by a Boolean mask or by row positions."""
        rows = np.asarray(rows)
        if rows.dtype == bool and rows.shape == self.user.shape:
            (rows,) = rows.nonzero()
        elif rows.ndim != 1 or (len(rows) and rows.dtype.kind not in "iu"):
            raise InputError(f"rows must be row positions, or a mask with one entry for each of {len(self):,} rows.")
        rows = rows.astype(np.intp, copy=False)
        source_rows = None
        if self.source.columns:
            source_rows = rows.astype(np.int32) if self.source_rows is None else self.source_rows[rows]
        given, codes = None if self.given is None else self.given[rows], self.codes.take(rows, axis=1)
        numbering = self.user_ids, self.item_ids, self.attributes
        return Ratings(self.user[rows], self.item[rows], given, codes, *numbering, self.source, source_rows)

    def compact(self) -> "Ratings":
        """The same rows, numbered afresh so that every user and item in the numbering has a row."""
        user, item = (np.unique(each, return_inverse=True)[1].astype(np.int32) for each in (self.user, self.item))
        return replace(self, user=user, item=item, user_ids=self.users, item_ids=self.items)

    def attribute_position(self, name: str) -> int:
        if name in self.context:
            return self.context.index(name)
        keys = [name_key(known) for known in self.context]
        if name_key(name) not in keys:
            raise InputError(f"{name!r} is not a context attribute. Choose from {', '.join(self.context)}.")
        return keys.index(name_key(name))

    def with_context(self, names: list[str] | str) -> "Ratings":
        """The same rows with only these attributes, in this order."""
        exact = {name: position for position, name in enumerate(self.context)}
        wanted = [names] if isinstance(names, str) else names
        kept = list(dict.fromkeys(exact[name] if name in exact else self.attribute_position(name) for name in wanted))
        return replace(self, codes=self.codes[kept], attributes=tuple(self.attributes[position] for position in kept))

    def before_viewing(self) -> "Ratings":
        """Without the attributes that are known only once the film has been watched."""
        return self.with_context([attribute.name for attribute in self.attributes if not attribute.after_viewing])

    def before_choosing(self) -> "Ratings":
        """With only the attributes that are known before an item is chosen. Their values make up the situation."""
        return self.with_context([attribute.name for attribute in self.attributes if attribute.before_choosing])

    def situations(self, per_user: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Number the distinct contexts, or (user, context) pairs. Returns one row of each, and each row's number."""
        key = self.user.astype(np.int64) * per_user
        for attribute, codes in zip(self.attributes, self.codes):
            if key.max(initial=0) > 2**40:
                key = np.unique(key, return_inverse=True)[1]
            key = key * (len(attribute.labels) + 1) + codes + 1
        number, keys = pd.factorize(key, sort=True)
        example = np.empty(len(keys), np.intp)
        example[number] = np.arange(len(self))
        return example, number

    def without_answers(self, after_viewing: bool = False) -> "Ratings":
        """What a model may see of the rows that it is tested on: no rating, and no column that could betray it."""
        columns = {name: self.column(name) for name in self.columns_with_role(USER_FEATURE, ITEM_FEATURE, DATE)}
        rows = self if after_viewing else self.before_viewing()
        return replace(rows, given=None, source=replace(self.source, columns=columns), source_rows=None)

    def aligned_with(self, train: "Ratings") -> "Ratings":
        """These rows in the numbering of `train`. New users and items come after its own; a new label is missing."""
        if self.user_ids is train.user_ids and self.item_ids is train.item_ids and self.attributes is train.attributes:
            return self
        codes = np.full((len(train.attributes), len(self)), -1, np.int16)
        own = {name_key(attribute.name): (attribute, row) for attribute, row in zip(self.attributes, self.codes)}
        for aligned, wanted in zip(codes, train.attributes):
            if name_key(wanted.name) in own:
                attribute, row = own[name_key(wanted.name)]
                aligned[:] = np.array([*map(wanted.position, attribute.labels), -1])[row]
        user, user_ids = extend_numbering(train.user_ids, self.user_ids)
        item, item_ids = extend_numbering(train.item_ids, self.item_ids)
        numbering = user_ids, item_ids, train.attributes
        return Ratings(user[self.user], item[self.item], self.given, codes, *numbering, self.source, self.source_rows)

    def followed_by(self, rows: "Ratings") -> "Ratings":
        """These rows and then `rows`, which are aligned with them. The other columns are missing in the new rows."""
        missing = np.full(len(rows), -1, np.int32)
        columns = {name: self.column(name) for name in self.source.columns}
        columns = {name: column._replace(codes=np.append(column.codes, missing)) for name, column in columns.items()}
        arrays = (np.hstack([getattr(self, name), getattr(rows, name)]) for name in ("user", "item", "given", "codes"))
        user, item, given, codes = arrays
        source = replace(self.source, columns=columns)
        return Ratings(user, item, given, codes, rows.user_ids, self.item_ids, self.attributes, source)


def extend_numbering(known: pd.Index, ids: pd.Index) -> tuple[np.ndarray, pd.Index]:
    """The positions of the distinct `ids` in `known`, once those that it lacks are added at its end."""
    position = positions(known, ids)
    new = position < 0
    position[new] = len(known) + np.arange(new.sum())
    return position, known.append(ids[new]) if new.any() else known


def checked(ratings: Any) -> Ratings:
    if not isinstance(ratings, Ratings):
        raise InputError(f"Expected ratings from load_ratings(...), not a {type(ratings).__name__}.")
    return ratings
