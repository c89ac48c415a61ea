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
    """Measure as `link_to_rating` does, with one row for each user or item and its mean rating."""
    means = np.bincount(owner, rating) / np.bincount(owner)
    codes = commonest(owner, column.codes, len(means))
    return link_to_rating(column._replace(codes=codes), means)


def link_to_rating(column: Column, rating: np.ndarray) -> float:
    """Return the strongest correlation of any shape, up to 1, or 0 if chance could explain it."""
    known = column.codes >= 0
    rows = _sample(np.flatnonzero(known))
    codes = column.codes[rows]
    ratings = rating[rows]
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
    step = len(rows) // SAMPLE + 1
    return rows[::step]


def _bands(numbers: np.ndarray) -> np.ndarray:
    """Group numbers into bands that each hold about as many distinct values."""
    values, rank = np.unique(numbers, return_inverse=True)
    return rank * BANDS // len(values)


def _along_a_line(first: np.ndarray, second: np.ndarray) -> float:
    if not np.ptp(second):
        return 0.0
    correlation = np.corrcoef(first, second)[0, 1]
    return _beyond_chance(correlation**2, len(first), parameters=2)


def _between_groups(group: np.ndarray, numbers: np.ndarray) -> float:
    """Return the correlation ratio, which says how well each group's mean stands for its rows."""
    if not np.ptp(numbers):
        return 0.0
    sizes = np.bincount(group)
    means = np.bincount(group, numbers) / np.maximum(sizes, 1)
    explained = means.take(group).var() / numbers.var()
    groups = int(np.count_nonzero(sizes))
    return _beyond_chance(explained, len(group), parameters=groups)


def _beyond_chance(explained: float, rows: int, parameters: int) -> float:
    """Return the root of the adjusted R² if the F test finds it significant, and otherwise 0."""
    spare_rows = rows - parameters
    if explained < CLOSE_TO_RATING**2 or spare_rows < LEAST_ROWS / 2:
        return 0.0
    from scipy.special import betainc  # slow to import, and seldom needed

    unexplained = max(1 - explained, 0)
    p_value = betainc(spare_rows / 2, (parameters - 1) / 2, unexplained)
    if p_value > CHANCE:
        return 0.0
    adjusted = 1 - unexplained * (rows - 1) / spare_rows
    return float(np.sqrt(adjusted))
