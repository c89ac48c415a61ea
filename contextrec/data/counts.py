"""A table of counts, such as how often each user had each mood. It is pandas' `groupby`, with less overhead."""

from typing import NamedTuple

import numpy as np


class Tally(NamedTuple):
    """One entry for each (group, code) that occurs, in rising order."""

    group: np.ndarray
    code: np.ndarray
    rows: np.ndarray
    sums: list[np.ndarray]


def tally(group: np.ndarray, codes: np.ndarray, *values: np.ndarray) -> Tally:
    """Count the rows of each (group, code), and add up each of `values` over them. Missing codes are left out."""
    width = int(codes.max(initial=0)) + 2
    cell = group.astype(np.int64) * width + codes + 1
    cells = None
    if cell.max(initial=0) > 8 * len(cell):  # most of a full table would be empty
        cells, cell = np.unique(cell, return_inverse=True)
    rows = np.bincount(cell)
    (filled,) = rows.nonzero()
    groups, shifted = np.divmod(filled if cells is None else cells, width)
    known = shifted > 0
    filled = filled[known]
    return Tally(groups[known], shifted[known] - 1, rows[filled], [np.bincount(cell, each)[filled] for each in values])


def highest(group: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The position of each group's highest score, the earlier on a tie."""
    order = np.lexsort((-scores, group))
    return order[np.diff(group[order], prepend=-1) > 0]


def commonest(group: np.ndarray, codes: np.ndarray, groups: int) -> np.ndarray:
    """Each group's commonest code, the lower on a tie, or -1 if none is known."""
    counts, modes = tally(group, codes), np.full(groups, -1)
    best = highest(counts.group, counts.rows)
    modes[counts.group[best]] = counts.code[best]
    return modes
