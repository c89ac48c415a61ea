"""What ratings must offer before a score on them means anything. The command, notebooks and functions all ask here."""

import numpy as np
import pandas as pd

from ..errors import InputError
from .ratings import Ratings

LEAST_PAIRS = 10


def require_context(ratings: Ratings) -> None:
    if ratings.codes.max(initial=-1) < 0:
        others = "; ".join(f"{name!r} ({role})" for name, role in ratings.source.roles.items()) or "none"
        remedy = "Add a context column, or name one with `context`."
        raise InputError(f"there is no context. The other columns are: {others}. {remedy}")


def require_something_to_predict(ratings: Ratings, splitting: bool) -> None:
    column, relevant = ratings.source.options.get("rating_column", "rating"), ratings.source.relevant
    if not len(ratings):
        raise InputError("there are no rows.")
    # Counting the pairs of a large table is slow, and its first rows nearly always settle the matter.
    few = splitting and len(pd.unique(ratings.pair[:1000])) < LEAST_PAIRS
    if few and (pairs := len(pd.unique(ratings.pair))) < LEAST_PAIRS:
        raise InputError(f"{pairs} (user, item) pairs are too few rows to split. Give at least {LEAST_PAIRS}.")
    if np.ptp(ratings.rating) == 0:
        cause = f"the ratings in column {column!r} are all equal ({ratings.rating[0]:g})"
        raise InputError(f"{cause}, so there is nothing to predict. Name another with `rating_column`.")
    if not 0.01 <= (share := float(np.mean(ratings.rating >= relevant))) <= 0.99:
        cause = f"{share:.1%} of the ratings in column {column!r} are relevant ({relevant:g} or more)"
        raise InputError(f"{cause}, so precision and recall would mean nothing. Set the threshold with `relevant`.")
