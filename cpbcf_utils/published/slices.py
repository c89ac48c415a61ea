"""IBCF and CPBCF under an in-sample protocol, where a matrix is predicted from itself."""

import numpy as np

from contextrec.data.ratings import Ratings

from .dense import Predictor, predict, rating_matrix
from .scoring import Scoring, score

Protocol = tuple[Predictor, Scoring]
CLOSEST_SLICE = "interaction", "n-th"  # on LDOS-CoMoDa, with all users and against all ratings


def in_sample(
    ratings: Ratings,
    rows: np.ndarray,
    protocol: Protocol,
    ks: list[int],
    *,
    all_users: bool,
    all_ratings: bool,
) -> np.ndarray:
    """Return the scores (measure × k) of the slice `rows`. A slice of all rows gives IBCF's.

    `all_users` keeps an empty row for each user whom the slice lacks, and `all_ratings` scores
    against the ratings outside the slice too.
    """
    predictor, scoring = protocol
    sliced = rating_matrix(ratings.take(rows))
    is_rated = np.isfinite(sliced)
    users = is_rated.any(axis=1) | all_users
    items = is_rated.any(axis=0)
    cells = np.ix_(users, items)
    predicted = predict(sliced[cells], predictor, ks)
    truth = rating_matrix(ratings) if all_ratings else sliced
    return score(truth[cells], predicted, scoring, ks)
