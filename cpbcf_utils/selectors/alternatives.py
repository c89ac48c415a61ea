"""Other rules for CPBCF to choose its attribute by. Each learns from the training ratings that it is given.

With `per_user=False`, one attribute serves everybody; the value is still each user's commonest. The rules
that relate an attribute to the rating leave a user unfiltered if no attribute scores above zero. None of them
considers the emotions recorded after viewing, which relate to the rating because they are caused by it.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse, special

from ..data.ratings import Ratings
from ..models.matrix import rows_by_pair
from .variance import by_user, pick_lowest


def lowest_entropy(ratings: Ratings, per_user: bool = True) -> pd.DataFrame:
    """The twin of the variance rule that ignores how labels are numbered: the least spread within a user."""
    ratings = ratings.before_viewing()
    scores = []
    for counts in _counts(ratings, ratings.user):
        known, entropy = counts.sum(axis=1), _entropy(counts)
        scores.append(entropy if per_user else np.full(len(known), entropy @ known / max(known.sum(), 1)))
    return _pick(ratings, np.array(scores).round(9))


def mutual_information(ratings: Ratings, per_user: bool = True) -> pd.DataFrame:
    """The attribute that tells most about the rating. Uncorrected, so it favours attributes with many values."""
    ratings = ratings.before_viewing()
    levels = np.unique(ratings.rating)
    if len(levels) > 11:
        levels = np.unique(np.quantile(ratings.rating, np.linspace(0.1, 1, 10)))
    level, group = np.searchsorted(levels, ratings.rating), _groups(ratings, per_user)
    scores = []
    for counts in _counts(ratings, group * len(levels) + level, len(levels)):
        joint = counts.reshape(len(ratings.user_ids), len(levels), -1)
        both = _entropy(joint.reshape(len(joint), -1))
        scores.append(_entropy(joint.sum(axis=1)) + _entropy(joint.sum(axis=2)) - both)
    return _pick_highest(ratings, np.array(scores), per_user)


def association(ratings: Ratings, per_user: bool = True) -> pd.DataFrame:
    """The attribute with the highest corrected η²."""
    ratings = ratings.before_viewing()
    return _pick_highest(ratings, _explained(ratings, _groups(ratings, per_user)), per_user)


def explained_variance(ratings: Ratings) -> pd.Series:
    """Each attribute's share of the rating variance: η², less what its number of values would get by chance (ε²)."""
    return pd.Series(_explained(ratings, _groups(ratings, False))[:, 0], ratings.context, name="explained")


def permutation_importance(ratings: Ratings, per_user: bool = True, seed: int = 0) -> pd.DataFrame:
    """The attribute whose shuffling most harms a ridge regression, on the half of the rows that it did not see.

    The regressions of all users are the blocks of one sparse problem, and are solved together.
    """
    from sklearn.linear_model import Ridge

    ratings = ratings.before_viewing()
    rows = ratings.take(rows_by_pair(ratings, context=True))
    rng, group, users = np.random.default_rng(seed), _groups(rows, per_user), len(rows.user_ids)
    target = rows.rating - (np.bincount(rows.user, rows.rating) / np.maximum(np.bincount(rows.user), 1))[rows.user]
    first = np.cumsum([0] + [len(attribute.labels) + 1 for attribute in rows.attributes])
    column = group * first[-1] + first[:-1, None] + rows.codes + 1
    row_start = np.arange(len(rows) + 1) * len(column)
    shape = len(rows), (group.max() + 1) * first[-1]
    design = sparse.csr_matrix(((rows.codes.T >= 0).ravel() * 1.0, column.T.ravel(), row_start), shape)
    harm, half = np.zeros((len(column), users)), rng.permutation(len(rows)) % 2 == 0
    for seen in (half, ~half) if len(rows) > 1 and len(column) else ():
        ridge = Ridge(alpha=10, fit_intercept=False, solver="lsqr", tol=1e-12).fit(design[seen], target[seen])
        effects, owner = ridge.coef_[column[:, ~seen]], group[~seen]
        error = target[~seen] - effects.sum(axis=0)
        for _ in range(5):
            shuffled = np.argsort(owner + rng.random(len(owner)))  # within each group, as rows come by user
            for at, effect in enumerate(effects):
                harm[at] += np.bincount(owner, (error + effect - effect[shuffled]) ** 2 - error**2, users)
    return _pick_highest(ratings, harm.round(6), per_user)


def random_attribute(ratings: Ratings, per_user: bool = True, seed: int = 0) -> pd.DataFrame:
    """The control: a rule has to beat this one to show that its choice matters."""
    ratings = ratings.before_viewing()
    draws = np.random.default_rng(seed).random((len(ratings.context), len(ratings.user_ids)))
    return _pick(ratings, draws if per_user else np.broadcast_to(draws[:, :1], draws.shape))


def every_selector(seed: int = 0) -> dict[str, Callable[[Ratings], pd.DataFrame]]:
    """The five rules by name, each per user and for all users together."""
    rules: dict[str, Callable[..., pd.DataFrame]] = {
        "entropy": lowest_entropy,
        "mutual information": mutual_information,
        "association": association,
        "permutation importance": partial(permutation_importance, seed=seed),
        "random": partial(random_attribute, seed=seed),
    }
    levels = {"per user": True, "for all": False}
    return {f"{name}, {level}": partial(rules[name], per_user=levels[level]) for name in rules for level in levels}


def _groups(ratings: Ratings, per_user: bool) -> np.ndarray:
    return ratings.user.astype(np.int64) * per_user


def _counts(
    ratings: Ratings, group: np.ndarray, per: int = 1, weights: np.ndarray | None = None
) -> Iterator[np.ndarray]:
    """For each attribute, a table of groups × known values."""
    for attribute, codes in zip(ratings.attributes, ratings.codes):
        width = len(attribute.labels) + 1
        cells = group.astype(np.int64) * width + codes + 1
        yield np.bincount(cells, weights, len(ratings.user_ids) * per * width).reshape(-1, width)[:, 1:]


def _entropy(counts: np.ndarray) -> np.ndarray:
    return special.entr(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)).sum(axis=1)


def _explained(ratings: Ratings, group: np.ndarray) -> np.ndarray:
    centred = ratings.rating - ratings.rating.mean()
    scores = np.zeros((len(ratings.context), len(ratings.user_ids)))
    tables = (_counts(ratings, group, weights=weights) for weights in (None, centred, centred**2))
    for row, counts, sums, squares in zip(scores, *tables):
        n, values, raw = counts.sum(axis=1), np.count_nonzero(counts, axis=1), squares.sum(axis=1)
        total = raw - sums.sum(axis=1) ** 2 / np.maximum(n, 1)
        within = raw - (sums**2 / np.maximum(counts, 1)).sum(axis=1)
        usable = (n > values) & (total > 1e-9 * raw)
        row[usable] = 1 - (within[usable] / (n - values)[usable]) / (total[usable] / (n - 1)[usable])
    return scores


def _pick_highest(ratings: Ratings, scores: np.ndarray, per_user: bool) -> pd.DataFrame:
    scores = scores.reshape(-1, len(ratings.user_ids)).round(9)
    scores = scores if per_user else np.broadcast_to(scores[:, :1], scores.shape)
    return _pick(ratings, np.where(scores > 0, -scores, np.nan))


def _pick(ratings: Ratings, scores: np.ndarray) -> pd.DataFrame:
    return pick_lowest(ratings, by_user(ratings, scores.reshape(-1, len(ratings.user_ids))))
