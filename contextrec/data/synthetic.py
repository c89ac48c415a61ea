"""Invented ratings with two planted effects, for machines without LDOS-CoMoDa and for controls.

The habit: each user nearly always watches in one `location`, and a film is liked differently in each.
The shift: `weather` varies freely, and moves every rating up or down.
"""

import numpy as np
import pandas as pd

from . import comoda
from .columns import CONTEXT, Column
from .ratings import Ratings, Source

NAME = "synthetic stand-in"
HABIT, SHIFT = "location", "weather"
GENRES = ["action", "animation", "comedy", "crime", "documentary", "drama", "horror", "romance"]
_ADJECTIVES = "Amber Broken Crooked Distant Eleventh Frozen Gilded Hollow Idle Jade Kind Last Mute Narrow Open"
_ADJECTIVES += " Paper Quiet Rusty Salt Tin Unlit Velvet Winter Young"
_NOUNS = "Anchor Balcony Compass Dune Engine Ferry Garden Harbour Island Junction Kite Lantern Meadow Notebook"
_NOUNS += " Orchard Pier Quarry Railway Signal Tide Umbrella Valley Window Yard"


def planted(users: int, items: int, per_user: int, habit: float, shift: float, seed: int = 0) -> Ratings:
    """Every user rates `per_user` items. `habit` and `shift` are the two effects' standard deviations."""
    rng = np.random.default_rng(seed)
    user = np.repeat(np.arange(users), per_user)
    item = rng.random((users, items)).argsort(axis=1)[:, :per_user].ravel()
    return _as_ratings(_rate(user, item, np.zeros(items), habit, shift, rng), "planted effects", titles={})


def stand_in() -> Ratings:
    """The columns, codebook, size and sparsity of LDOS-CoMoDa, with both planted effects."""
    rng = np.random.default_rng(2011)
    users, items, rows, repeats = 121, 1232, 2296, 25
    activity = np.exp(-np.arange(users) / 11) + 0.06 * np.exp(-np.arange(users) / 28)
    user = np.repeat(np.arange(users), 1 + rng.multinomial(rows - repeats - users, activity / activity.sum()))
    appeal = 1 / (np.arange(items) + 12.0) ** 0.95
    item = np.append(np.arange(items), rng.choice(items, len(user) - items, p=appeal / appeal.sum()))
    item = rng.permutation(item)
    while len(twice := np.flatnonzero(pd.Series(user * items + item).duplicated())):
        item[twice] = rng.choice(items, len(twice), p=appeal / appeal.sum())
    order = rng.permutation(np.append(np.arange(len(user)), rng.choice(len(user), repeats, replace=False)))
    user, item = rng.permutation(users)[user[order]], rng.permutation(items)[item[order]]

    genre = rng.integers(len(GENRES), size=items)
    table = _rate(user, item, rng.normal(0, 0.25, len(GENRES))[genre], habit=0.5, shift=0.35, rng=rng)
    for emotion in "endEmo", "dominantEmo":  # felt after the film, so they follow the rating
        felt = np.array([0, 6, 5, 7, 4, 2])[table["rating"]]
        table[emotion] = np.where(rng.random(rows) < 0.4, felt, table[emotion])
    context = [attribute.name for attribute in comoda.CODEBOOK]
    table[context] = table[context].mask((rng.random((rows, 1)) < 0.02) | (rng.random((rows, 12)) < 0.025), -1)
    ranges = [(18, 60), (1, 2), (1, 22), (1, 5)]
    for name, (low, high) in zip(comoda.USER_COLUMNS, ranges):
        table[name] = rng.integers(low, high + 1, users)[user]
    ranges = [(1, 800), (1, 39), (1, 28), (1960, 2012), *[(1, len(GENRES))] * 3, *[(1, 2000)] * 3, (10**6, 10**8)]
    for name, (low, high) in zip(comoda.ITEM_COLUMNS, ranges):
        table[name] = rng.integers(low, high + 1, items)[item]
    table["genre1"] = genre[item] + 1

    names = [f"The {first} {second}" for first in _ADJECTIVES.split() for second in _NOUNS.split()]
    names = rng.permutation([name + sequel for sequel in ("", " II", " III") for name in names][:items]).tolist()
    titles = {at + 1: f"{names[at]} ({GENRES[genre[at]]})" for at in range(items)}
    return _as_ratings(table[comoda.COLUMNS], NAME, titles)


def _as_ratings(table: pd.DataFrame, name: str, titles: dict[int, str]) -> Ratings:
    """From a table in LDOS-CoMoDa's codes."""
    roles = {column: comoda.ROLES[column] for column in table.columns[3:]}
    coded = {column: pd.factorize(table[column].to_numpy(), sort=True) for column in table}
    (user, user_ids), (item, item_ids) = coded["userID"], coded["itemID"]
    features = {column: Column(column, *coded[column]) for column in roles if roles[column] != CONTEXT}
    codes = np.array([(table[attribute.name] - 1).clip(lower=-1) for attribute in comoda.CODEBOOK], np.int16)
    rows = user.astype(np.int32), item.astype(np.int32), table["rating"].to_numpy(float), codes
    source = Source(name, 4.0, features, roles, titles=titles)
    return Ratings(*rows, pd.Index(user_ids), pd.Index(item_ids), comoda.CODEBOOK, source)


def _rate(
    user: np.ndarray,
    item: np.ndarray,
    merit: np.ndarray,
    habit: float,
    shift: float,
    rng: np.random.Generator,
) -> pd.DataFrame:
    users, items, rows = user.max() + 1, len(merit), len(user)
    context = {entry.name: rng.integers(len(entry.labels), size=rows) for entry in comoda.CODEBOOK}
    usual = rng.integers(3, size=users)[user]
    context[HABIT] = np.where(rng.random(rows) < 0.97, usual, context[HABIT])
    taste = (rng.normal(0, 0.5, (users, 2))[user] * rng.normal(0, 0.5, (items, 2))[item]).sum(axis=1)
    score = 3.85 + rng.normal(0, 0.35, users)[user] + (merit + rng.normal(0, 0.3, items))[item] + taste
    score += habit * rng.normal(size=(items, 3))[item, context[HABIT]]
    score += shift * np.array([2, -1, -2, 1, 0])[context[SHIFT]] / np.sqrt(2) + rng.normal(0, 0.6, rows)
    rated = {"userID": user + 1, "itemID": item + 1, "rating": score.round().clip(1, 5).astype(int)}
    return pd.DataFrame(rated | {name: codes + 1 for name, codes in context.items()})
