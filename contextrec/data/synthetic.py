"""Invented ratings with two planted effects, for machines without LDOS-CoMoDa and for controls.

The habit: each user nearly always watches in one `location`, and a film is liked differently in
each. The shift: `weather` varies freely, and moves every rating up or down.

All draws come from one generator, so a change in their order changes the ratings.
"""

import numpy as np
import pandas as pd

from . import comoda
from .columns import CONTEXT, Column
from .ratings import Ratings, Source

NAME = "synthetic stand-in"
HABIT = "location"
SHIFT = "weather"
GENRES = ["action", "animation", "comedy", "crime", "documentary", "drama", "horror", "romance"]

# The size of LDOS-CoMoDa.
_USERS = 121
_ITEMS = 1232
_REPEATS = 25  # rows that repeat a (user, item) pair

# The lowest and highest value of each column that describes a user or an item.
_RANGES = {
    "age": (18, 60),
    "sex": (1, 2),
    "city": (1, 22),
    "country": (1, 5),
    "director": (1, 800),
    "movieCountry": (1, 39),
    "movieLanguage": (1, 28),
    "movieYear": (1960, 2012),
    "genre1": (1, len(GENRES)),
    "genre2": (1, len(GENRES)),
    "genre3": (1, len(GENRES)),
    "actor1": (1, 2000),
    "actor2": (1, 2000),
    "actor3": (1, 2000),
    "budget": (10**6, 10**8),
}
_EMOTION_OF_RATING = np.array([0, 6, 5, 7, 4, 2])  # from "disgusted" at 1 to "happy" at 5
_WEATHER_EFFECTS = np.array([2, -1, -2, 1, 0])  # their variance is 2
_ADJECTIVES = (
    "Amber Broken Crooked Distant Eleventh Frozen Gilded Hollow Idle Jade Kind Last Mute Narrow "
    "Open Paper Quiet Rusty Salt Tin Unlit Velvet Winter Young"
)
_NOUNS = (
    "Anchor Balcony Compass Dune Engine Ferry Garden Harbour Island Junction Kite Lantern Meadow "
    "Notebook Orchard Pier Quarry Railway Signal Tide Umbrella Valley Window Yard"
)


def planted(
    users: int, items: int, per_user: int, habit: float, shift: float, seed: int = 0
) -> Ratings:
    """Invent ratings in which every user rates `per_user` items.

    `habit` and `shift` are the standard deviations of the two effects.
    """
    rng = np.random.default_rng(seed)
    user = np.repeat(np.arange(users), per_user)
    shuffled_items = rng.random((users, items)).argsort(axis=1)
    item = shuffled_items[:, :per_user].ravel()
    table = _rate(user, item, np.zeros(items), habit, shift, rng)
    return _as_ratings(table, "planted effects", titles={})


def stand_in() -> Ratings:
    """Return invented ratings with the columns, codebook, size and sparsity of LDOS-CoMoDa.

    There are 2,296 ratings from 1 to 5, by 121 users of 1,232 films with invented titles, and 12
    context attributes. Every call gives the same ones, and no file is needed.

    Two effects of context are planted. Each user nearly always watches in one `location`, and a
    film is liked differently in each. The `weather` varies freely, and moves every rating up or
    down. The two emotions follow the rating, and the other attributes are noise. So the ratings
    serve to try code out, and say nothing about real viewers.
    """
    rng = np.random.default_rng(2011)
    user, item = _who_rates_what(rng)
    genre = rng.integers(len(GENRES), size=_ITEMS)
    merit_of_genre = rng.normal(0, 0.25, len(GENRES))
    table = _rate(user, item, merit_of_genre[genre], habit=0.5, shift=0.35, rng=rng)
    _let_emotions_follow(table, rng)
    _blank_some_context(table, rng)
    _add_features(table, comoda.USER_COLUMNS, user, _USERS, rng)
    _add_features(table, comoda.ITEM_COLUMNS, item, _ITEMS, rng)
    table["genre1"] = genre[item] + 1
    return _as_ratings(table[comoda.COLUMNS], NAME, _titles(genre, rng))


def _who_rates_what(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Draw each row's user and item. A few of each have many rows, and all have at least one."""
    pairs = comoda.ROWS - _REPEATS
    user_rank = np.arange(_USERS)
    activity = np.exp(-user_rank / 11) + 0.06 * np.exp(-user_rank / 28)
    pairs_of_user = 1 + rng.multinomial(pairs - _USERS, activity / activity.sum())
    user = np.repeat(user_rank, pairs_of_user)

    item_rank = np.arange(_ITEMS)
    appeal = 1 / (item_rank + 12.0) ** 0.95
    chance = appeal / appeal.sum()
    further_items = rng.choice(_ITEMS, pairs - _ITEMS, p=chance)
    item = rng.permutation(np.append(item_rank, further_items))
    while True:
        is_repeat = pd.Series(user * _ITEMS + item).duplicated().to_numpy()
        if not is_repeat.any():
            break
        item[is_repeat] = rng.choice(_ITEMS, is_repeat.sum(), p=chance)

    repeated_pairs = rng.choice(pairs, _REPEATS, replace=False)
    pair_of_row = rng.permutation(np.append(np.arange(pairs), repeated_pairs))
    user_ids = rng.permutation(_USERS)  # so that an id does not show its rank
    item_ids = rng.permutation(_ITEMS)
    return user_ids[user[pair_of_row]], item_ids[item[pair_of_row]]


def _rate(
    user: np.ndarray,
    item: np.ndarray,
    merit: np.ndarray,
    habit: float,
    shift: float,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """Draw each row's context and rating, as a table in LDOS-CoMoDa's codes."""
    users = user.max() + 1
    items = len(merit)
    rows = len(user)
    context = {entry.name: rng.integers(len(entry.labels), size=rows) for entry in comoda.CODEBOOK}
    usual_location = rng.integers(3, size=users)
    keeps_habit = rng.random(rows) < 0.97
    context[HABIT] = np.where(keeps_habit, usual_location[user], context[HABIT])

    user_factors = rng.normal(0, 0.5, (users, 2))
    item_factors = rng.normal(0, 0.5, (items, 2))
    taste = (user_factors[user] * item_factors[item]).sum(axis=1)
    user_bias = rng.normal(0, 0.35, users)
    item_bias = merit + rng.normal(0, 0.3, items)
    fit_to_location = rng.normal(size=(items, 3))
    habit_effect = habit * fit_to_location[item, context[HABIT]]
    shift_effect = shift * _WEATHER_EFFECTS[context[SHIFT]] / np.sqrt(2)
    noise = rng.normal(0, 0.6, rows)

    score = 3.85 + user_bias[user] + item_bias[item] + taste + habit_effect
    score += shift_effect + noise
    rating = score.round().clip(1, 5).astype(int)
    rated = {"userID": user + 1, "itemID": item + 1, "rating": rating}
    coded_context = {name: codes + 1 for name, codes in context.items()}
    return pd.DataFrame(rated | coded_context)


def _let_emotions_follow(table: pd.DataFrame, rng: np.random.Generator) -> None:
    """The emotions are felt after the film, so they often go with the rating."""
    felt = _EMOTION_OF_RATING[table["rating"]]
    for emotion in "endEmo", "dominantEmo":
        follows = rng.random(len(table)) < 0.4
        table[emotion] = np.where(follows, felt, table[emotion])


def _blank_some_context(table: pd.DataFrame, rng: np.random.Generator) -> None:
    context = [attribute.name for attribute in comoda.CODEBOOK]
    whole_rows = rng.random((len(table), 1)) < 0.02
    single_cells = rng.random((len(table), len(context))) < 0.025
    table[context] = table[context].mask(whole_rows | single_cells, -1)


def _add_features(
    table: pd.DataFrame, names: list[str], owner: np.ndarray, owners: int, rng: np.random.Generator
) -> None:
    """Add columns that have one value for each user, or for each item."""
    for name in names:
        low, high = _RANGES[name]
        value_of_owner = rng.integers(low, high + 1, owners)
        table[name] = value_of_owner[owner]


def _titles(genre: np.ndarray, rng: np.random.Generator) -> dict[int, str]:
    names = []
    for sequel in "", " II", " III":
        for adjective in _ADJECTIVES.split():
            names += [f"The {adjective} {noun}{sequel}" for noun in _NOUNS.split()]
    shuffled = rng.permutation(names[: len(genre)]).tolist()
    return {item + 1: f"{name} ({GENRES[genre[item]]})" for item, name in enumerate(shuffled)}


def _as_ratings(table: pd.DataFrame, name: str, titles: dict[int, str]) -> Ratings:
    """Make ratings of a table in LDOS-CoMoDa's codes."""
    user, user_ids = pd.factorize(table["userID"].to_numpy(), sort=True)
    item, item_ids = pd.factorize(table["itemID"].to_numpy(), sort=True)
    roles = {header: comoda.ROLES[header] for header in table.columns[3:]}
    features = {}
    for header, role in roles.items():
        if role != CONTEXT:
            codes, values = pd.factorize(table[header].to_numpy(), sort=True)
            features[header] = Column(header, codes, values)
    # The codebook counts from 1 and positions from 0, while -1 means missing in both.
    context = [(table[attribute.name] - 1).clip(lower=-1) for attribute in comoda.CODEBOOK]
    return Ratings(
        user=user.astype(np.int32),
        item=item.astype(np.int32),
        given=table["rating"].to_numpy(float),
        codes=np.array(context, np.int16),
        user_ids=pd.Index(user_ids),
        item_ids=pd.Index(item_ids),
        attributes=comoda.CODEBOOK,
        source=Source(name, relevant=4.0, columns=features, roles=roles, titles=titles),
    )
