"""The paper's rule: for each user, the context attribute that varies least, and its commonest value."""

import numpy as np
import pandas as pd

from contextrec.data.counts import tally
from contextrec.data.ratings import Ratings, checked

from .picks import Picks, as_table, lowest


def select_context(ratings: Ratings) -> pd.DataFrame:
    """One row per user. `known` counts the values behind the variance; `tied` says that column order decided.

    A user with no known context has no attribute, and gets the unfiltered data.
    """
    variance, known = equation_1(checked(ratings))
    picks = lowest(ratings, variance)
    users = np.flatnonzero(np.bincount(ratings.user))
    won = np.arange(len(variance))[:, None] == picks.attribute
    least = np.fmin.reduce(variance, initial=np.nan)
    columns = {"variance": least, "known": (known * won).sum(axis=0), "tied": (variance == least).sum(axis=0) > 1}
    return as_table(ratings, picks).assign(**{name: column[users] for name, column in columns.items()})


def lowest_variance(ratings: Ratings) -> Picks:
    """The picks of `select_context`, without the table."""
    return lowest(ratings, equation_1(ratings)[0])


def variances(ratings: Ratings) -> pd.DataFrame:
    """Equation 1 for every user (rows) and attribute (columns)."""
    table = pd.DataFrame(equation_1(checked(ratings))[0].T, ratings.user_ids, ratings.context)
    return table.loc[ratings.users].rename_axis("user")


def equation_1(ratings: Ratings) -> tuple[np.ndarray, np.ndarray]:
    """The variance of the known codes x, and their number n, each attribute × user.

    It is (n Σx² - (Σx)²) / n², from whole numbers with one rounding, so that equal variances compare equal.
    """
    shape = len(ratings.attributes), len(ratings.user_ids)
    variance, known = np.full(shape, np.nan), np.zeros(shape, int)
    longest = int(np.bincount(ratings.user).max(initial=0))
    for position, (attribute, codes) in enumerate(zip(ratings.attributes, ratings.codes)):
        counts, low = tally(ratings.user, codes), min(attribute.numbers, default=0)
        exact = (longest * (max(attribute.numbers, default=0) - low)) ** 2 < 2**53
        powers = np.array([(1, x - low, (x - low) ** 2) for x in attribute.numbers], np.int64 if exact else object)
        if len(counts.group):
            (first,) = np.append(True, counts.group[1:] != counts.group[:-1]).nonzero()
            n, total, squares = np.add.reduceat(powers[counts.code] * counts.rows[:, None], first).T
            users = counts.group[first]
            variance[position, users], known[position, users] = (n * squares - total * total) / (n * n), n
    return variance, known
