"""Columns that describe the user or the item, as levels that a model can give effects to."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..data.columns import ITEM_FEATURE, USER_FEATURE, Column
from ..data.counts import commonest
from ..data.labels import as_number, label_key, name_key
from ..data.ratings import Ratings

# genre1 and genre2 hold the same labels, so they are one feature.
NUMBERED = re.compile(r"(genre|actor|category|tag|keyword|author)\d+")
FEW_VALUES = 24


@dataclass(eq=False)
class Feature:
    """Columns with shared levels: their labels, or with `cuts` the eighths of their range."""

    name: str
    columns: list[str]
    of_item: bool
    labels: pd.Index
    cuts: np.ndarray | None = None
    remembered: np.ndarray | None = None  # column × user or item, for rows without the columns

    @property
    def size(self) -> int:
        return len(self.labels) if self.cuts is None else len(self.cuts) + 1

    def levels(self, ratings: Ratings) -> np.ndarray:
        """column × row, with -1 for a value that is missing, new or in an earlier column too."""
        owner = ratings.item if self.of_item else ratings.user
        present = {name_key(name): name for name in ratings.source.columns}
        levels = np.full((len(self.columns), len(ratings)), -1, np.int32)
        for row, name in enumerate(self.columns):
            if name_key(name) in present:
                levels[row] = self._coded(ratings.column(present[name_key(name)]))
            if self.remembered is not None:
                usual = self.remembered[row].take(owner, mode="clip")
                levels[row] = np.where(levels[row] < 0, usual, levels[row])
            is_repeat = (levels[:row] == levels[row]).any(axis=0)
            levels[row, is_repeat] = -1
        return levels

    def remember(self, train: Ratings) -> None:
        owner = train.item if self.of_item else train.user
        owners = len(train.item_ids if self.of_item else train.user_ids) + 1
        usual = [commonest(owner, levels, owners) for levels in self.levels(train)]
        self.remembered = np.array(usual)

    def _coded(self, column: Column) -> np.ndarray:
        keys = list(map(label_key, column.values.tolist()))
        if self.cuts is None:
            level = self.labels.get_indexer(pd.Index(keys))
        else:
            numbers = np.array(list(map(as_number, keys)), float)
            level = np.where(np.isnan(numbers), -1, np.searchsorted(self.cuts, numbers))
        return column.renumbered(level, keys).codes


def features_of(train: Ratings, of_users: bool = True) -> list[Feature]:
    """The items' features, and with `of_users` the users' too."""
    roles = [USER_FEATURE, ITEM_FEATURE] if of_users else [ITEM_FEATURE]
    families: dict[tuple[str, bool], list[Column]] = {}
    for name in train.columns_with_role(*roles):
        numbered = NUMBERED.fullmatch(name_key(name))
        family = numbered[1] if numbered else name
        of_item = train.source.roles[name] == ITEM_FEATURE
        families.setdefault((family, of_item), []).append(train.column(name))
    features = []
    for (name, of_item), columns in families.items():
        features += _features(name, columns, of_item)
    for feature in features:
        feature.remember(train)
    return features


def _features(name: str, columns: list[Column], of_item: bool) -> list[Feature]:
    """A column of many numbers may be an id or a quantity, so it enters both ways."""
    seen = []
    for column in columns:
        seen += column.values[np.unique(column.codes[column.codes >= 0])].tolist()
    labels = pd.Index(sorted(set(map(label_key, seen))))
    if len(labels) < 2:
        return []
    names = [column.name for column in columns]
    features = [Feature(name, names, of_item, labels)]
    column = columns[0]
    has_many_numbers = len(columns) == 1 and column.numeric and len(labels) > FEW_VALUES
    if has_many_numbers and not _counts_from_one(seen):
        numbers = column.values[column.codes[column.codes >= 0]]
        cuts = np.unique(np.quantile(numbers, np.arange(1, 8) / 8))
        features.append(Feature(f"{name} (range)", names, of_item, labels, cuts))
    return features


def _counts_from_one(values: list[float]) -> bool:
    """With few gaps, as codes do, and as years, ages and prices do not."""
    lowest, highest = values[0], values[-1]
    starts_low = isinstance(lowest, int) and 0 <= lowest < 0.1 * highest
    return starts_low and highest < 1.5 * len(values)
