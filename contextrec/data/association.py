"""How much of the ratings' variance each context attribute explains."""

import numpy as np
import pandas as pd

from .counts import tally
from .ratings import Ratings


def explained_variance(ratings: Ratings) -> pd.Series:
    """Each attribute's share of the rating variance: η², less what its number of values would get by chance (ε²)."""
    return pd.Series(explained_within(ratings, np.zeros(len(ratings), int), 1)[:, 0], ratings.context, name="explained")


def explained_within(ratings: Ratings, group: np.ndarray, groups: int) -> np.ndarray:
    centred = ratings.rating - ratings.rating.mean()
    scores = np.zeros((len(ratings.context), groups))
    for row, codes in zip(scores, ratings.codes):
        owner, _, rows, (sums, squares) = tally(group, codes, centred, centred**2)
        terms = rows, None, sums, squares, sums**2 / rows
        n, values, total, raw, between = (np.bincount(owner, term, groups) for term in terms)
        variation, within = raw - total**2 / np.maximum(n, 1), raw - between
        usable = (n > values) & (variation > 1e-9 * raw)
        row[usable] = 1 - (within[usable] / (n - values)[usable]) / (variation[usable] / (n - 1)[usable])
    return scores
