"""An order of the rows that keeps sums and random draws independent of the file's order."""

import numpy as np

from ..kernels.matrix import sort_rows
from .ratings import Ratings


def sorted_rows(ratings: Ratings, context: bool = True) -> np.ndarray:
    """Return the row positions in order of user, item, rating and, if asked, context."""
    by_context = context and bool(ratings.attributes)
    rows = np.lexsort(ratings.codes) if by_context else np.arange(len(ratings))
    # This sort is stable, so the order of the context decides among otherwise equal rows.
    return sort_rows(ratings.user, ratings.item, ratings.rating, rows.astype(np.uint32))
