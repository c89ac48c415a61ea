"""CPBCF under an in-sample protocol: each slice's matrix is predicted from itself."""

import numpy as np

from ..data.ratings import Ratings
from ..models.cpbcf import CPBCF
from .dense import Predictor, predict, rating_matrix
from .scoring import Scoring, score

Protocol = tuple[Predictor, Scoring]


def in_sample(ratings: Ratings, protocol: Protocol, ks: list[int]) -> np.ndarray:
    """IBCF on these rows, scored on these rows: measure × k."""
    matrix = rating_matrix(ratings.compact())
    return score(matrix, predict(matrix, protocol[0], ks), protocol[1], ks)


def one_slice(ratings: Ratings, rows: np.ndarray, protocol: Protocol, ks: list[int]) -> dict[str, np.ndarray]:
    """One slice's scores, with or without rows for the users that it lacks, against its own ratings or all."""
    part, whole, scores = rating_matrix(ratings.take(rows)), rating_matrix(ratings), {}
    items = np.isfinite(part).any(axis=0)
    for who, users in ("its users", np.isfinite(part).any(axis=1)), ("all users", slice(None)):
        predicted = predict(part[users][:, items], protocol[0], ks)
        for against, truth in ("its ratings", part), ("all ratings", whole):
            scores[f"{who}, against {against}"] = score(truth[users][:, items], predicted, protocol[1], ks)
    return scores


def over_target_users(model: CPBCF, protocol: Protocol, ks: list[int]) -> np.ndarray:
    """The score of the target user's whole slice, averaged over all target users."""
    scores = [(in_sample(model.train.take(rows), protocol, ks), len(users)) for _, users, rows in model.slices()]
    return np.average([values for values, _ in scores], axis=0, weights=[users for _, users in scores])


def on_own_rows(model: CPBCF, protocol: Protocol, ks: list[int]) -> np.ndarray:
    """The score of the full matrix, with each user's row predicted from their slice and zeros for other items."""
    train = model.train
    predicted = np.zeros((len(ks), len(train.user_ids), len(train.item_ids)))
    for _, users, rows in model.slices():
        part = train.take(rows).compact()
        cells = np.ix_(np.arange(len(ks)), train.user_ids.get_indexer(users), train.item_ids.get_indexer(part.item_ids))
        predicted[cells] = predict(rating_matrix(part), protocol[0], ks)[:, part.user_ids.get_indexer(users)]
    return score(rating_matrix(train), predicted, protocol[1], ks)
