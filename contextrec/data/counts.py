"""Tables of counts, such as how often each user had each mood.

They do what pandas' `groupby` does, with less overhead.
"""

from typing import NamedTuple

import numpy as np


class Tally(NamedTuple):
    """Each array has one entry for each (group, code) that occurs, in rising order."""

    group: np.ndarray
    code: np.ndarray
    rows: np.ndarray
    sums: list[np.ndarray]


def tally(group: np.ndarray, codes: np.ndarray, *values: np.ndarray) -> Tally:
    """Count the rows of each (group, code), and add up each of `values` over those rows.

    Rows with a missing code are left out.
    """
    # Number the cells of a group × code table, whose column 0 is for the missing code -1.
    width = int(codes.max(initial=0)) + 2
    cell_of_row = group.astype(np.int64) * width + codes + 1
    mostly_empty = cell_of_row.max(initial=0) > 8 * len(cell_of_row)
    if mostly_empty:  # so only the filled cells get a bin
        filled_cells, bin_of_row = np.unique(cell_of_row, return_inverse=True)
    else:
        bin_of_row = cell_of_row
    rows = np.bincount(bin_of_row)
    (filled_bins,) = rows.nonzero()
    if not mostly_empty:
        filled_cells = filled_bins

    groups, columns = np.divmod(filled_cells, width)
    known = columns > 0
    bins = filled_bins[known]
    sums = [np.bincount(bin_of_row, each)[bins] for each in values]
    return Tally(groups[known], columns[known] - 1, rows[bins], sums)


def highest(group: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Return the position of each group's highest score. The earlier wins a tie."""
    order = np.lexsort((-scores, group))
    starts_a_group = np.diff(group[order], prepend=-1) > 0
    return order[starts_a_group]


def commonest(group: np.ndarray, codes: np.ndarray, groups: int) -> np.ndarray:
    """Return each group's commonest code, or -1 if none is known. The lower wins a tie."""
    counts = tally(group, codes)
    best = highest(counts.group, counts.rows)
    modes = np.full(groups, -1)
    modes[counts.group[best]] = counts.code[best]
    return modes
