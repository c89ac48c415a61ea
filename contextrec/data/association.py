"""How much of the ratings' variance each context attribute explains."""

import numpy as np
import pandas as pd

from .counts import tally
from .ratings import Ratings


def explained_variance(ratings: Ratings) -> pd.Series:
    """Return each attribute's share of the rating variance.

    The measure is ε², which is η² less what the attribute's number of values would get by chance.
    """
    one_group = np.zeros(len(ratings), int)
    shares = explained_within(ratings, one_group, 1)
    return pd.Series(shares[:, 0], ratings.context, name="explained")


def explained_within(ratings: Ratings, group: np.ndarray, groups: int) -> np.ndarray:
    """Return ε² within each group of rows, as attribute × group. It is 0 where it is undefined."""
    centred = ratings.rating - ratings.rating.mean()
    scores = np.zeros((len(ratings.context), groups))
    for position, codes in enumerate(ratings.codes):
        cells = tally(group, codes, centred, centred**2)
        cell_sums, cell_squares = cells.sums
        rows = np.bincount(cells.group, cells.rows, groups)
        labels = np.bincount(cells.group, minlength=groups)
        total = np.bincount(cells.group, cell_sums, groups)
        squares = np.bincount(cells.group, cell_squares, groups)
        between_labels = np.bincount(cells.group, cell_sums**2 / cells.rows, groups)

        total_variation = squares - total**2 / np.maximum(rows, 1)
        variation_left = squares - between_labels
        varies = total_variation > 1e-9 * squares  # by more than rounding noise
        usable = (rows > labels) & varies
        total_variance = total_variation[usable] / (rows[usable] - 1)
        variance_left = variation_left[usable] / (rows[usable] - labels[usable])
        scores[position, usable] = 1 - variance_left / total_variance
    return scores
