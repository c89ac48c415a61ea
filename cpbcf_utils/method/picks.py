"""A selector's picks, as the table that people read and as the positions that models use."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from contextrec.data.counts import commonest
from contextrec.data.labels import positions
from contextrec.data.ratings import Ratings
from contextrec.errors import InputError


class Picks(NamedTuple):
    """Each user's attribute and value, as positions. Both are -1 for a user with no filter."""

    attribute: np.ndarray
    value: np.ndarray


def lowest(ratings: Ratings, scores: np.ndarray) -> Picks:
    """From scores (attribute × user). The earlier attribute wins a tie, and NaN is no candidate."""
    no_filter = np.full(len(ratings.user_ids), np.inf)  # it is first, so it wins if all else is NaN
    candidates = np.vstack([no_filter, np.fmin(scores, np.inf)])
    return with_commonest_values(ratings, candidates.argmin(axis=0) - 1)


def with_commonest_values(ratings: Ratings, attribute: np.ndarray) -> Picks:
    attribute_of_row = attribute[ratings.user]
    rows = np.flatnonzero(attribute_of_row >= 0)
    codes = ratings.codes[attribute_of_row[rows], rows]
    value = commonest(ratings.user[rows], codes, len(attribute))
    return Picks(np.where(value < 0, -1, attribute), value)


def pick_lowest(ratings: Ratings, scores: np.ndarray) -> pd.DataFrame:
    """A selector's table, from its scores (attribute × user).

    An attribute needs a known value in the user's history to be a candidate.
    """
    is_candidate = np.zeros((len(ratings.attributes), len(ratings.user_ids)), bool)
    for row, codes in zip(is_candidate, ratings.codes):
        row[ratings.user[codes >= 0]] = True
    return as_table(ratings, lowest(ratings, np.where(is_candidate, scores, np.nan)))


def as_table(ratings: Ratings, picks: Picks) -> pd.DataFrame:
    users = np.flatnonzero(np.bincount(ratings.user))
    rows: list[tuple[Any, Any]] = []
    for position, value in zip(picks.attribute[users].tolist(), picks.value[users].tolist()):
        if value < 0:
            rows.append((None, None))
        else:
            attribute = ratings.attributes[position]
            rows.append((attribute.name, attribute.labels[value]))
    table = pd.DataFrame(rows, columns=["attribute", "value"], dtype=object)
    table.insert(0, "user", ratings.users)
    return table


def from_table(ratings: Ratings, table: Any) -> Picks:
    if not isinstance(table, pd.DataFrame) or not {"user", "attribute"} <= set(table.columns):
        raise InputError("A selector must return a DataFrame with the columns user and attribute.")
    table = table[table["attribute"].notna()]
    users = positions(ratings.user_ids, table["user"])
    if (users < 0).any() or len(set(users)) < len(users):
        needs = "A selector must return at most one row per user"
        raise InputError(f"{needs}, with the ids of ratings.frame.")
    position = {name: ratings.attribute_position(name) for name in table["attribute"].unique()}
    attribute = np.full(len(ratings.user_ids), -1)
    attribute[users] = [position[name] for name in table["attribute"]]
    value = with_commonest_values(ratings, attribute).value
    if "value" in table:
        chosen = list(zip(table["attribute"], table["value"]))
        codes = {pick: _code(ratings, *pick) for pick in set(chosen)}
        value[users] = [codes[pick] for pick in chosen]
    return Picks(np.where(value < 0, -1, attribute), value)


def _code(ratings: Ratings, name: str, label: Any) -> int:
    """The label's position, or -1 if no row has it, since that leaves nothing to predict from."""
    position = ratings.attribute_position(name)
    code = ratings.attributes[position].position(label)
    if code < 0:
        raise InputError(f"The selector chose {label!r}, which is no value of {name}.")
    return code if (ratings.codes[position] == code).any() else -1
