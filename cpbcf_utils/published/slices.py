"""IBCF and CPBCF under an in-sample protocol, where a matrix is predicted from itself."""

import numpy as np

from contextrec.data.ratings import Ratings

from .dense import Predictor, predict, rating_matrix
from .scoring import Scoring, score

Protocol = tuple[Predictor, Scoring]
CLOSEST_SLICE = "interaction", "n-th"  # on LDOS-CoMoDa, with all users and against all ratings


def in_sample(
    ratings: Ratings, rows: np.ndarray, protocol: Protocol, ks: list[int], *, all_users: bool, all_ratings: bool
) -> np.ndarray:
    """The scores (measure × k) of the matrix of a slice's items. A slice of all rows gives IBCF's.

    `all_users` keeps an empty row for each user whom the slice lacks, and `all_ratings` scores against the
    ratings outside the slice too.
    """
    part = rating_matrix(ratings.take(rows))
    cells = np.ix_(np.isfinite(part).any(axis=1) | all_users, np.isfinite(part).any(axis=0))
    truth = rating_matrix(ratings) if all_ratings else part
    return score(truth[cells], predict(part[cells], protocol[0], ks), protocol[1], ks)
