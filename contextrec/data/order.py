"""An order of the rows that owes nothing to the file's, so that sums and random draws do not depend on it."""

import numpy as np

from ..kernels.matrix import sort_rows
from .ratings import Ratings


def sorted_rows(ratings: Ratings, context: bool = True) -> np.ndarray:
    """Row positions by user, item, rating and, if asked, context."""
    rows = np.lexsort(ratings.codes) if context and ratings.attributes else np.arange(len(ratings))
    return sort_rows(ratings.user, ratings.item, ratings.rating, rows.astype(np.uint32))
