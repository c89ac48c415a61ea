"""Decide what each column is. The variance rule picks whatever varies least, so one mistake takes over."""

import re

import numpy as np

from .columns import Column, as_number, name_key
from .dates import is_date

CONTEXT, USER, ITEM, DATE = "context", "describes the user", "describes the item", "date"
ROW_NUMBER = re.compile(r"unnamed:\d+|index|level0|id|row|rowid|no|#")


def role_of(column: Column, user: np.ndarray, item: np.ndarray) -> str:
    known = column.codes >= 0
    if len(column.values) < 2:
        return "left out: one value" if known.any() else "left out: empty"
    if known.mean() < 0.01:
        return "left out: known in under 1% of the rows"
    for role, owner in (USER, user), (ITEM, item):
        if _describes(owner[known], column.codes[known], len(column.values)):
            return role
    if is_date(column):
        return DATE
    key = name_key(column.name)
    if key.startswith("unnamed:0") or (ROW_NUMBER.fullmatch(key) and len(column.values) == len(known)):
        return "left out: numbers the rows"
    if len(column.values) > 100 and not _holds_decimals(column):
        return "left out: over 100 values"
    return CONTEXT


def _holds_decimals(column: Column) -> bool:
    """Even with a stray word among them, so that the word is reported and the column not quietly left out."""
    if column.numeric:
        return column.values.dtype.kind == "f"
    numbers = [as_number(text) for text in column.values[:: len(column.values) // 100]]
    return numbers.count(None) <= 3 and any(number % 1 for number in numbers if number)


def commonest(owner: np.ndarray, codes: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The owners, the commonest code of each (the lower on a tie), and how often it occurs."""
    keys = owner.astype(np.int64) * size + codes
    if (cells := (int(owner.max(initial=0)) + 1) * size) <= 8 * len(keys):  # a dense table of counts is small
        table = np.bincount(keys, minlength=cells).reshape(-1, size)
        owners = np.flatnonzero(table.any(axis=1))
        return owners, table.argmax(axis=1)[owners], table.max(axis=1)[owners]
    keys, counts = np.unique(keys, return_counts=True)
    order = np.lexsort((-counts, keys // size))
    first = order[np.diff(keys[order] // size, prepend=-1) != 0]
    return keys[first] // size, keys[first] % size, counts[first]


def _describes(owner: np.ndarray, codes: np.ndarray, size: int) -> bool:
    owners, _, agreeing = commonest(owner, codes, size)
    repeats = len(codes) - len(owners)
    return repeats >= 20 and len(codes) - int(agreeing.sum()) <= 0.02 * repeats
