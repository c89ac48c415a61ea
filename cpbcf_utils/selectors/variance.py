"""Algorithm 1: for each user, the context attribute that varies least, and its commonest value."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from ..data.ratings import Ratings, checked
from ..data.labels import positions
from ..data.counts import commonest
from ..errors import InputError


def select_context(ratings: Ratings) -> pd.DataFrame:
    """One row per user. `known` counts the values behind the variance; `tied` says that column order decided.

    A user with no known context has no attribute, and gets the unfiltered data.
    """
    variance, known = _variances(checked(ratings))
    attribute, value = _lowest(ratings, variance)
    users = np.flatnonzero(np.bincount(ratings.user))
    lowest = np.vstack([variance, np.full(len(ratings.user_ids), np.nan)])[attribute[users], users]
    table = _table(ratings, attribute, value)
    table["variance"] = lowest
    table["known"] = np.vstack([known, np.zeros(len(ratings.user_ids), int)])[attribute[users], users]
    table["tied"] = (variance[:, users] == lowest).sum(axis=0) > 1
    return table


def variances(ratings: Ratings) -> pd.DataFrame:
    """Equation 1 for every user (rows) and attribute (columns), over the known codes."""
    return by_user(ratings, _variances(ratings)[0])


def by_user(ratings: Ratings, scores: np.ndarray) -> pd.DataFrame:
    users = np.flatnonzero(np.bincount(ratings.user))
    return pd.DataFrame(scores.T[users], ratings.user_ids[users].rename("user"), ratings.context)


def pick_lowest(ratings: Ratings, scores: pd.DataFrame) -> pd.DataFrame:
    """A selector's table from its scores (users × attributes). The earlier column wins a tie.

    An attribute is no candidate where its score is missing or the user has no known value.
    """
    aligned = scores.reindex(index=ratings.user_ids, columns=ratings.context).to_numpy(float).T
    known = _variances(ratings)[1] > 0
    return _table(ratings, *_lowest(ratings, np.where(known, aligned, np.nan)))


def usual_situation(ratings: Ratings) -> np.ndarray:
    """Each user's commonest code for each attribute, or -1. One more column serves an unknown user."""
    usual = np.full((len(ratings.attributes), len(ratings.user_ids) + 1), -1, np.int16)
    for at in range(len(usual)):
        usual[at, :-1] = _commonest_values(ratings, np.full(len(ratings.user_ids), at))
    return usual


def picks_of(selector: Callable[[Ratings], pd.DataFrame], ratings: Ratings) -> tuple[np.ndarray, np.ndarray]:
    """A selector's choices as each user's attribute and value positions, with -1 for no filter."""
    if selector is select_context:  # the same picks, without the detour through labels
        return _lowest(ratings, _variances(ratings)[0])
    table = selector(ratings)
    if not isinstance(table, pd.DataFrame) or not {"user", "attribute"} <= set(table.columns):
        raise InputError("A selector must return a DataFrame with the columns user and attribute.")
    table = table[table["attribute"].notna()]
    users = positions(ratings.user_ids, table["user"])
    if (users < 0).any() or len(set(users)) < len(users):
        raise InputError("A selector must return at most one row per user, with the ids of ratings.frame.")
    at = {name: ratings.attribute_position(name) for name in table["attribute"].unique()}
    attribute = np.full(len(ratings.user_ids), -1)
    attribute[users] = [at[name] for name in table["attribute"]]
    value = _commonest_values(ratings, attribute)
    if "value" in table:
        pairs = list(zip(attribute[users].tolist(), table["value"]))
        codes = {(at, label): ratings.attributes[at].position(label) for at, label in set(pairs)}
        for (at, label), code in codes.items():
            if code < 0:
                raise InputError(f"The selector chose {label!r}, which is no value of {ratings.context[at]}.")
        # A value that no training row has would leave nothing to predict from.
        codes = {pair: code if (ratings.codes[pair[0]] == code).any() else -1 for pair, code in codes.items()}
        value[users] = [codes[pair] for pair in pairs]
    return np.where(value < 0, -1, attribute), value


def _variances(ratings: Ratings) -> tuple[np.ndarray, np.ndarray]:
    """(n Σx² - (Σx)²) / n², from whole numbers with one rounding, so that equal variances compare equal."""
    users = len(ratings.user_ids)
    variance, known = (
        np.full((len(ratings.attributes), users), np.nan),
        np.zeros((len(ratings.attributes), users), int),
    )
    user = ratings.user.astype(np.intp)
    for at, (attribute, codes) in enumerate(zip(ratings.attributes, ratings.codes)):
        low = min(attribute.numbers, default=0)
        numbers = [number - low for number in attribute.numbers]
        powers = np.array([(0, 0, 0)] + [(1, x, x * x) for x in numbers], object)
        if users * len(powers) <= max(8 * len(user), 10**6):
            counts = np.bincount(user * len(powers) + (codes + 1), minlength=users * len(powers)).reshape(users, -1)
            exact_in_floats = (int(counts.max()) * len(powers) * max(numbers, default=0)) ** 2 < 2**53
            n, total, squares = (counts @ (powers.astype(np.int64) if exact_in_floats else powers)).T
        else:
            sums = np.zeros((users, 3), object)
            np.add.at(sums, user, powers[codes + 1])
            n, total, squares = sums.T
        known[at] = n
        variance[at] = np.where(n > 0, (n * squares - total * total) / np.maximum(n * n, 1), np.nan)
    return variance, known


def _lowest(ratings: Ratings, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    # A first row of infinities wins for the users with no candidate.
    padded = np.vstack([np.full(len(ratings.user_ids), np.inf), np.where(np.isnan(scores), np.inf, scores)])
    attribute = padded.argmin(axis=0) - 1
    return attribute, _commonest_values(ratings, attribute)


def _commonest_values(ratings: Ratings, attribute: np.ndarray) -> np.ndarray:
    value, chosen = np.full(len(ratings.user_ids), -1), attribute[ratings.user]
    if ratings.attributes:
        codes = np.where(chosen < 0, -1, ratings.codes[chosen, np.arange(len(ratings))])
        known = codes >= 0
        value = commonest(ratings.user[known], codes[known], len(value))
    return value


def _table(ratings: Ratings, attribute: np.ndarray, value: np.ndarray) -> pd.DataFrame:
    users = np.flatnonzero(np.bincount(ratings.user))
    picks = [
        (None, None) if at < 0 else (ratings.attributes[at].name, ratings.attributes[at].labels[code])
        for at, code in zip(attribute[users].tolist(), value[users].tolist())
    ]
    table = pd.DataFrame(picks, columns=["attribute", "value"], dtype=object)
    table.insert(0, "user", ratings.user_ids[users])
    return table
