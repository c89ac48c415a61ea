"""Columns that describe the user or the item, as levels that a model can give effects to."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..data.columns import ITEM_FEATURE, USER_FEATURE, Column
from ..data.counts import commonest
from ..data.labels import as_number, label_key, name_key
from ..data.ratings import Ratings

LISTS = re.compile(r"(genre|actor|category|tag|keyword|author)\d+")  # genre1 and genre2 hold the same labels


@dataclass(eq=False)
class Feature:
    """One or more columns with shared levels: their labels, or with `cuts` the eighths of their range."""

    name: str
    columns: list[str]
    of_item: bool
    labels: pd.Index
    cuts: np.ndarray | None = None
    remembered: np.ndarray | None = None  # column × user or item, for requests that lack the columns

    @property
    def size(self) -> int:
        return len(self.labels) if self.cuts is None else len(self.cuts) + 1

    def levels(self, ratings: Ratings) -> np.ndarray:
        """column × row, with -1 for a value that is missing, new or already in an earlier column."""
        owner = ratings.item if self.of_item else ratings.user
        present = {name_key(name): name for name in ratings.source.columns}
        levels = np.full((len(self.columns), len(ratings)), -1, np.int32)
        for row, name in enumerate(self.columns):
            if name_key(name) in present:
                levels[row] = self._coded(ratings.column(present[name_key(name)]))
            if self.remembered is not None:
                levels[row] = np.where(levels[row] < 0, self.remembered[row].take(owner, mode="clip"), levels[row])
            levels[row, (levels[:row] == levels[row]).any(axis=0)] = -1
        return levels

    def remember(self, train: Ratings) -> None:
        owner, ids = (train.item, train.item_ids) if self.of_item else (train.user, train.user_ids)
        self.remembered = np.array([commonest(owner, levels, len(ids) + 1) for levels in self.levels(train)])

    def _coded(self, column: Column) -> np.ndarray:
        keys = list(map(label_key, column.values.tolist()))
        if self.cuts is None:
            return column.renumbered(self.labels.get_indexer(pd.Index(keys)), keys).codes
        numbers = np.array(list(map(as_number, keys)), float)
        return column.renumbered(np.where(np.isnan(numbers), -1, np.searchsorted(self.cuts, numbers)), keys).codes


def features_of(train: Ratings, of_users: bool = True) -> list[Feature]:
    """A column of many numbers may be an id or a quantity, so it enters both ways and the data decides."""
    families: dict[tuple[str, bool], list[Column]] = {}
    for name in train.columns_with_role(USER_FEATURE if of_users else ITEM_FEATURE, ITEM_FEATURE):
        listed, of_item = LISTS.fullmatch(name_key(name)), train.source.roles[name] == ITEM_FEATURE
        families.setdefault((listed[1] if listed else name, of_item), []).append(train.column(name))
    features = []
    for (name, of_item), columns in families.items():
        seen = [column.values[np.unique(column.codes[column.codes >= 0])].tolist() for column in columns]
        labels = pd.Index(sorted({label_key(value) for values in seen for value in values}))
        if len(labels) < 2:
            continue
        first, names = columns[0], [column.name for column in columns]
        features.append(Feature(name, names, of_item, labels))
        if len(columns) == 1 and first.numeric and len(labels) > 24 and not _counts_from_one(seen[0]):
            cuts = np.unique(np.quantile(first.values[first.codes[first.codes >= 0]], np.arange(1, 8) / 8))
            features.append(Feature(f"{name} (range)", names, of_item, labels, cuts))
    for feature in features:
        feature.remember(train)
    return features


def _counts_from_one(values: list[float]) -> bool:
    """With few gaps, as codes do, and as years, ages and prices do not."""
    return isinstance(values[0], int) and 0 <= values[0] < 0.1 * values[-1] and values[-1] < 1.5 * len(values)
