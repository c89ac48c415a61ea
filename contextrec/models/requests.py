"""Requests: who is asking, and in what situation. They are rows without ratings, in the training rows' numbering."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..data.labels import name_key, positions
from ..data.ratings import Ratings, extend_numbering
from ..errors import InputError


def usual_requests(train: Ratings, user: np.ndarray, user_ids: pd.Index, situated: bool = True) -> Ratings:
    """One request for each user, in the situation in which they usually rate, or else in none."""
    codes = np.full((len(train.attributes), len(user)), -1, np.int16)
    if situated:
        codes = train.usual_situation.take(user, axis=1, mode="clip")
    source = replace(train.source, columns={})
    return Ratings(user, np.zeros_like(user), None, codes, user_ids, train.item_ids, train.attributes, source)


def for_items(requests: Ratings, rows: np.ndarray, item: np.ndarray) -> Ratings:
    """Some of the requests, each paired with an item to be predicted."""
    return replace(requests.take(rows), item=item.astype(np.int32))


def known_users(train: Ratings, ids: list[Any]) -> pd.DataFrame:
    """A table of requests, one for each user. Among bare ids, an unknown one is most likely a slip."""
    position = positions(train.users, ids)
    if (position < 0).any():
        cause = f"Unknown user {ids[position.argmin()]}: the training rows have ids such as {train.users[0]}."
        raise InputError(f"{cause} To serve a new user, pass a DataFrame of requests.")
    return pd.DataFrame({"user": train.users[pd.unique(position)]})


def read_requests(train: Ratings, table: pd.DataFrame, context: Any, situated: bool, after_viewing: bool) -> Ratings:
    """An attribute that is left out takes the user's commonest value. One given as None or NaN is unknown."""
    if "user" not in table or table["user"].isna().any():
        raise InputError("Requests need a column named user, with an id in every row.")
    if context is not None and not isinstance(context, dict):
        raise InputError(f'context must be a dictionary, such as {{"social": "partner"}}, not {context!r}.')
    given = [(name, values) for name, values in table.items() if name != "user"]
    given += [(name, pd.Series([value], dtype=object)) for name, value in (context or {}).items()]
    if len({name_key(name) for name, _ in given}) < len(given):
        raise InputError("An attribute is given twice. Give it once, in the requests or in `context`.")
    rows, ids = pd.factorize(table["user"].to_numpy())
    user, user_ids = extend_numbering(train.user_ids, pd.Index(ids.tolist()))
    requests = usual_requests(train, user[rows], user_ids, situated)
    for name, values in given:
        position = train.attribute_position(str(name))
        attribute = train.attributes[position]
        if attribute.after_viewing and not after_viewing:
            raise InputError(f"{attribute.name} is known only after viewing, so a request cannot give it.")
        rows, labels = pd.factorize(values)
        codes = [attribute.position(label) for label in labels]
        if -1 in codes:
            choices = ", ".join(map(str, attribute.labels))
            raise InputError(f"{labels.tolist()[codes.index(-1)]!r} is not a value of {name}. Choose from {choices}.")
        requests.codes[position] = np.array([*codes, -1])[rows]
    return requests
