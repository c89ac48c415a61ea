"""The paper's rule: each user's least varying context attribute, and its commonest value."""

import numpy as np
import pandas as pd

from contextrec.data.counts import tally
from contextrec.data.ratings import Ratings, checked

from .picks import Picks, as_table, lowest


def select_context(ratings: Ratings) -> pd.DataFrame:
    """Each user's pick: its attribute, value and variance.

    `known` counts the values behind the variance, and `tied` says that column order decided. A
    user with no known context has no attribute, and gets the unfiltered data.
    """
    variance, known = equation_1(checked(ratings))
    picks = lowest(ratings, variance)
    least = np.fmin.reduce(variance, initial=np.nan)
    is_picked = np.arange(len(variance))[:, None] == picks.attribute
    users = np.flatnonzero(np.bincount(ratings.user))
    table = as_table(ratings, picks)
    table["variance"] = least[users]
    table["known"] = known.sum(axis=0, where=is_picked)[users]
    table["tied"] = (variance == least).sum(axis=0)[users] > 1
    return table


def lowest_variance(ratings: Ratings) -> Picks:
    """The picks of `select_context`, without the table."""
    variance, _ = equation_1(ratings)
    return lowest(ratings, variance)


def variances(ratings: Ratings) -> pd.DataFrame:
    """Equation 1 for every user (rows) and attribute (columns)."""
    variance, _ = equation_1(checked(ratings))
    table = pd.DataFrame(variance.T, ratings.user_ids, ratings.context)
    return table.loc[ratings.users].rename_axis("user")


def equation_1(ratings: Ratings) -> tuple[np.ndarray, np.ndarray]:
    """The variance of the known codes x, and their number n, each attribute × user.

    It is (n Σx² - (Σx)²) / n². That takes whole numbers until the last step, so that equal
    variances come out exactly equal.
    """
    shape = len(ratings.attributes), len(ratings.user_ids)
    variance = np.full(shape, np.nan)
    known = np.zeros(shape, int)
    longest_history = int(np.bincount(ratings.user).max(initial=0))
    for position, attribute in enumerate(ratings.attributes):
        counts = tally(ratings.user, ratings.codes[position])  # how often each user had each code
        if not len(counts.group):
            continue
        smallest = min(attribute.numbers)
        codes = [code - smallest for code in attribute.numbers]  # a shift changes no variance
        is_small = (longest_history * max(codes)) ** 2 < 2**53
        x = np.array(codes, np.int64 if is_small else object)[counts.code]
        starts = np.flatnonzero(np.append(True, counts.group[1:] != counts.group[:-1]))
        rows = counts.rows.astype(x.dtype, copy=False)
        n = np.add.reduceat(rows, starts)
        total = np.add.reduceat(rows * x, starts)
        squares = np.add.reduceat(rows * x * x, starts)
        users = counts.group[starts]
        variance[position, users] = (n * squares - total * total) / (n * n)
        known[position, users] = n
    return variance, known
