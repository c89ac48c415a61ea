"""Decide what each column is. The variance rule picks whatever varies least, so one mistake takes over."""

import re

import numpy as np

from ..data.columns import CONTEXT, DATE, ITEM_FEATURE, USER_FEATURE, Column
from ..data.counts import commonest
from ..data.labels import as_number, name_key
from .dates import is_clock, is_date
from .verdicts import BY_VALUES, averages_the_ratings, follows_the_rating, verdict_by_name

ROW_NUMBER = re.compile(r"unnamed:\d+|index|level0|id|row|rowid|no|#")
TIME_OF_DATE = "left out: read as part of the date"


def role_of(column: Column, user: np.ndarray, item: np.ndarray, rating: np.ndarray) -> str:
    known = column.codes >= 0
    if len(column.values) < 2:
        return "left out: one value" if known.any() else "left out: empty"
    if known.mean() < 0.01:
        return "left out: known in under 1% of the rows"
    verdict = verdict_by_name(column.name)
    for role, owner in (USER_FEATURE, user), (ITEM_FEATURE, item):
        if _describes(owner[known], column.codes[known]):
            if verdict is None and averages_the_ratings(column, owner, rating):
                return "left out: it is an average of the ratings"
            return verdict or role
    if is_date(column):
        return DATE
    if is_clock(column):
        return TIME_OF_DATE
    key = name_key(column.name)
    if key.startswith("unnamed:0") or (ROW_NUMBER.fullmatch(key) and len(column.values) == len(known)):
        return "left out: numbers the rows"
    if len(column.values) > 100 and not _holds_decimals(column):
        return "left out: over 100 values"
    return verdict or (BY_VALUES if follows_the_rating(column, item, rating) else CONTEXT)


def _holds_decimals(column: Column) -> bool:
    """Even with a stray word among them, so that the word is reported and the column not quietly left out."""
    if column.numeric:
        return column.values.dtype.kind == "f"
    numbers = [as_number(text) for text in column.values[:: len(column.values) // 100]]
    return numbers.count(None) <= 3 and any(number % 1 for number in numbers if number)


def _describes(owner: np.ndarray, codes: np.ndarray) -> bool:
    # On a large table, the first rows often hold too many exceptions already.
    if len(codes) > 80_000 and _exceptions(owner[: len(codes) // 8], codes[: len(codes) // 8]) > 0.02 * len(codes):
        return False
    repeats = len(codes) - np.count_nonzero(np.bincount(owner))
    return bool(repeats >= 20 and _exceptions(owner, codes) <= 0.02 * repeats)


def _exceptions(owner: np.ndarray, codes: np.ndarray) -> int:
    return int(np.count_nonzero(codes != commonest(owner, codes, owner.max() + 1)[owner]))
