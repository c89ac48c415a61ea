"""The groups of effects in `ContextModel`, and which level of each applies to a row."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ...data.ratings import Ratings
from ...kernels import gibbs
from ..features import Feature
from ..requests import user_and_item


class Name(NamedTuple):
    kind: str  # such as "user × context"
    group: str  # such as "user × mood"


USERS = Name("id", "user")
ITEMS = Name("id", "item")
LEAST_REPEATS = 0.02  # of the rows; levels that hardly ever repeat cannot be told from noise


class Group(NamedTuple):
    """The sorted keys of the levels that the training rows have, and the effect of each."""

    keys: np.ndarray
    effects: np.ndarray

    def find(self, keys: np.ndarray) -> np.ndarray:
        """Each key's level, or -1."""
        level = np.searchsorted(self.keys[:-1], keys)
        return np.where(self.keys[level] == keys, level, -1)

    def with_levels(self, keys: np.ndarray, effects: np.ndarray) -> "Group":
        places = np.searchsorted(self.keys, keys)
        all_keys = np.insert(self.keys.astype(np.int64), places, keys)
        return Group(all_keys, np.insert(self.effects, places, effects))


def keys_of(
    rows: Ratings, train: Ratings, attributes: list[int], features: list[Feature]
) -> Iterator[tuple[Name, np.ndarray]]:
    """Each group, and the key of the level that applies to each row (column × row), or -1."""
    user = rows.user[None]
    item = user_and_item(rows, train)[1][None]
    pair = _crossed(user, item, len(train.item_ids) + 1)
    yield USERS, user
    yield ITEMS, item
    yield Name("id", "user × item"), pair
    situation = np.zeros(len(rows), np.int64)
    for position in attributes:
        name = rows.attributes[position].name
        size = len(rows.attributes[position].labels)
        codes = rows.codes[position][None]
        yield Name("context", name), codes
        for owner, keys in ("user", user), ("item", item), ("user × item", pair):
            yield Name(f"{owner} × context", f"{owner} × {name}"), _crossed(keys, codes, size)
        situation = (situation * (size + 1) + codes[0] + 1) % (2**31 - 1)  # a hash of all codes
    if len(attributes) > 1:
        yield Name("user × situation", "user × situation"), _crossed(user, situation, 2**31)
    for feature in features:
        levels = feature.levels(rows)
        yield Name("feature", feature.name), levels
        if feature.of_item:
            crossed = _crossed(user, levels, feature.size)
            yield Name("user × feature", f"user × {feature.name}"), crossed


def _crossed(first: np.ndarray, second: np.ndarray, size: int) -> np.ndarray:
    """One key for each combination, or -1 where either part is missing."""
    combined = first.astype(np.int64) * size + second
    return np.where((first < 0) | (second < 0), -1, combined)


def design_of(
    rows: Ratings, groups: Iterable[tuple[Name, np.ndarray]]
) -> tuple[dict[Name, np.ndarray], gibbs.Design]:
    """The keys of the groups that are worth fitting, and the rows of each of their levels."""
    kept: dict[Name, np.ndarray] = {}
    sizes = []
    members = []
    for name, keys in groups:
        flat = keys.ravel()
        known = np.flatnonzero(flat >= 0)
        known = known[np.argsort(flat[known], kind="stable")]
        ordered = flat[known]
        starts = np.flatnonzero(np.diff(ordered, prepend=-1))
        is_essential = name in (USERS, ITEMS) or (name.kind == "context" and len(starts) > 0)
        repeats = len(known) - len(starts)
        if is_essential or repeats > LEAST_REPEATS * len(rows):
            smallest_signed_type = np.min_scalar_type(-int(ordered[-1]) - 1)
            kept[name] = ordered[starts].astype(smallest_signed_type)
            sizes.append(np.diff(starts, append=len(known)).astype(np.uint32))
            members.append((known % len(rows)).astype(np.uint32))
    group_start = np.cumsum([0, *map(len, sizes)])
    level_start = np.concatenate([np.zeros(1, np.uint32), *sizes]).cumsum(dtype=np.uint32)
    user_level = np.searchsorted(kept[USERS], rows.user)
    item_level = group_start[1] + np.searchsorted(kept[ITEMS], rows.item)
    owners = np.array([user_level, item_level], np.uint32)
    return kept, gibbs.Design(group_start, level_start, np.concatenate(members), owners)
