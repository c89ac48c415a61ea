"""How closely a column follows the rating. Only its values count, and never its name."""

import numpy as np

from ..data.columns import Column
from ..data.counts import commonest

CLOSE_TO_RATING = 0.5  # the strongest context in the public data sets reaches 0.41
CLOSE_TO_MEAN = 0.9  # an honest feature, such as a price, may well explain much of a mean
CHANCE = 0.01 / 4  # shared among the four ways to follow
LEAST_ROWS = 10
SAMPLE = 20_000  # rows
BANDS = 24


def link_to_mean(column: Column, owner: np.ndarray, rating: np.ndarray) -> float:
    """The same measure as `link_to_rating`, with one row for each user or item."""
    means = np.bincount(owner, rating) / np.bincount(owner)
    codes = commonest(owner, column.codes, len(means))
    return link_to_rating(column._replace(codes=codes), means)


def link_to_rating(column: Column, rating: np.ndarray) -> float:
    """The strongest correlation of any shape, from 0 to 1, or 0 if chance could explain it."""
    known = column.codes >= 0
    rows = _sample(np.flatnonzero(known))
    codes, ratings = column.codes[rows], rating[rows]
    if len(rows) < LEAST_ROWS or np.ptp(codes) == 0:
        return 0.0
    numbers = column.values[codes].astype(float) if column.numeric else codes
    groups = _bands(codes) if column.numeric else codes
    return max(
        _along_a_line(numbers, ratings),
        _between_groups(groups, ratings),
        _between_groups(_bands(ratings), numbers),  # such as high for both a 1 and a 5
        _between_groups(_sample(known), _sample(rating)),  # such as filled in only after a 1
    )


def _sample(rows: np.ndarray) -> np.ndarray:
    return rows[:: len(rows) // SAMPLE + 1]


def _bands(numbers: np.ndarray) -> np.ndarray:
    values, rank = np.unique(numbers, return_inverse=True)
    return rank * BANDS // len(values)


def _along_a_line(first: np.ndarray, second: np.ndarray) -> float:
    explained = np.corrcoef(first, second)[0, 1] ** 2 if np.ptp(second) else 0.0
    return _beyond_chance(explained, len(first), parameters=2)


def _between_groups(group: np.ndarray, numbers: np.ndarray) -> float:
    """The correlation ratio: how well each group's mean stands for its numbers."""
    sizes = np.bincount(group)
    means = np.bincount(group, numbers) / np.maximum(sizes, 1)
    explained = means.take(group).var() / numbers.var() if np.ptp(numbers) else 0.0
    return _beyond_chance(explained, len(group), parameters=int(np.count_nonzero(sizes)))


def _beyond_chance(explained: float, rows: int, parameters: int) -> float:
    """The root of the adjusted R², if the F test finds it significant."""
    if explained < CLOSE_TO_RATING**2 or rows < parameters + LEAST_ROWS / 2:
        return 0.0
    from scipy.special import betainc  # slow to import, and seldom needed

    unexplained, spare_rows = max(1 - explained, 0), rows - parameters
    if betainc(spare_rows / 2, (parameters - 1) / 2, unexplained) > CHANCE:
        return 0.0
    return float(np.sqrt(1 - unexplained * (rows - 1) / spare_rows))
