"""A selector's picks, as the table that people read and as the positions that models use."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from contextrec.data.counts import commonest
from contextrec.data.labels import positions
from contextrec.data.ratings import Ratings
from contextrec.errors import InputError


class Picks(NamedTuple):
    """Each user's attribute and its value, as positions. Both are -1 for a user who gets no filter."""

    attribute: np.ndarray
    value: np.ndarray


def with_commonest_values(ratings: Ratings, attribute: np.ndarray) -> Picks:
    chosen = attribute[ratings.user]
    known = np.flatnonzero(chosen >= 0)
    value = commonest(ratings.user[known], ratings.codes[chosen[known], known], len(attribute))
    return Picks(np.where(value < 0, -1, attribute), value)


def lowest(ratings: Ratings, scores: np.ndarray) -> Picks:
    """From scores (attribute × user). The earlier attribute wins a tie, and NaN is no candidate."""
    no_filter = np.full(len(ratings.user_ids), np.inf)  # comes first, so it wins where there is no candidate
    return with_commonest_values(ratings, np.vstack([no_filter, np.fmin(scores, np.inf)]).argmin(axis=0) - 1)


def pick_lowest(ratings: Ratings, scores: np.ndarray) -> pd.DataFrame:
    """A selector's table from its scores (attribute × user). An attribute needs a known value to be a candidate."""
    users = len(ratings.user_ids)
    known = np.array([np.bincount(ratings.user, codes >= 0, users) for codes in ratings.codes]).reshape(-1, users)
    return as_table(ratings, lowest(ratings, np.where(known > 0, scores, np.nan)))


def as_table(ratings: Ratings, picks: Picks) -> pd.DataFrame:
    users = np.flatnonzero(np.bincount(ratings.user))
    rows = [
        (None, None) if value < 0 else (ratings.attributes[attribute].name, ratings.attributes[attribute].labels[value])
        for attribute, value in zip(picks.attribute[users].tolist(), picks.value[users].tolist())
    ]
    table = pd.DataFrame(rows, columns=["attribute", "value"], dtype=object)
    table.insert(0, "user", ratings.users)
    return table


def from_table(ratings: Ratings, table: Any) -> Picks:
    if not isinstance(table, pd.DataFrame) or not {"user", "attribute"} <= set(table.columns):
        raise InputError("A selector must return a DataFrame with the columns user and attribute.")
    table = table[table["attribute"].notna()]
    users = positions(ratings.user_ids, table["user"])
    if (users < 0).any() or len(set(users)) < len(users):
        raise InputError("A selector must return at most one row per user, with the ids of ratings.frame.")
    position = {name: ratings.attribute_position(name) for name in table["attribute"].unique()}
    attribute = np.full(len(ratings.user_ids), -1)
    attribute[users] = [position[name] for name in table["attribute"]]
    value = with_commonest_values(ratings, attribute).value
    if "value" in table:
        chosen = list(zip(table["attribute"], table["value"]))
        codes = {(name, label): ratings.attributes[position[name]].position(label) for name, label in set(chosen)}
        for (name, label), code in codes.items():
            if code < 0:
                raise InputError(f"The selector chose {label!r}, which is no value of {name}.")
            if not (ratings.codes[position[name]] == code).any():  # there would be nothing to predict from
                codes[name, label] = -1
        value[users] = [codes[pick] for pick in chosen]
    return Picks(np.where(value < 0, -1, attribute), value)
