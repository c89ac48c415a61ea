"""Other rules to choose the attribute by. Each learns from the training ratings that it is given.

With `per_user=False`, one attribute serves everybody; the value is still each user's commonest. The rules
that relate an attribute to the rating leave a user unfiltered if no attribute scores above zero. None of them
considers the emotions recorded after viewing, which relate to the rating because they are caused by it.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from contextrec.data.association import explained_variance, explained_within
from contextrec.data.counts import tally
from contextrec.data.order import sorted_rows
from contextrec.data.ratings import Ratings, checked
from contextrec.errors import checked_seed, true_or_false

from .method.picks import pick_lowest
from .method.variance import select_context, variances

__all__ = [
    "association",
    "every_selector",
    "explained_variance",
    "lowest_entropy",
    "mutual_information",
    "permutation_importance",
    "pick_lowest",
    "random_attribute",
    "select_context",
    "variances",
]


def lowest_entropy(ratings: Ratings, per_user: bool = True) -> pd.DataFrame:
    """The twin of the variance rule that ignores how labels are numbered: the least spread within a user."""
    ratings, _, scores = _prepare(ratings, per_user)
    for row, codes in zip(scores, ratings.codes):
        entropy = _entropy(ratings.user, codes, len(ratings.user_ids))
        row[:] = entropy if per_user else entropy[ratings.user[codes >= 0]].sum() / max(np.sum(codes >= 0), 1)
    return pick_lowest(ratings, scores.round(9))


def mutual_information(ratings: Ratings, per_user: bool = True) -> pd.DataFrame:
    """The attribute that tells most about the rating. Uncorrected, so it favours attributes with many values."""
    ratings, group, scores = _prepare(ratings, per_user)
    levels = np.unique(ratings.rating)
    if len(levels) > 11:
        levels = np.unique(np.quantile(ratings.rating, np.linspace(0.1, 1, 10)))
    level = np.searchsorted(levels, ratings.rating)
    for row, codes in zip(scores, ratings.codes):
        both = codes.astype(int) * len(levels) + level
        of_value, of_rating, of_both = (
            _entropy(group, np.where(codes < 0, -1, each), len(row)) for each in (codes, level, both)
        )
        row[:] = of_value + of_rating - of_both
    return _pick_highest(ratings, scores)


def association(ratings: Ratings, per_user: bool = True) -> pd.DataFrame:
    """The attribute with the highest corrected η²."""
    ratings, group, scores = _prepare(ratings, per_user)
    return _pick_highest(ratings, explained_within(ratings, group, scores.shape[1]))


def permutation_importance(ratings: Ratings, per_user: bool = True, seed: int = 0) -> pd.DataFrame:
    """The attribute whose shuffling most harms a ridge regression, on the half of the rows that it did not see.

    The regressions of all users are the blocks of one sparse problem, and are solved together.
    """
    from scipy import sparse
    from sklearn.linear_model import Ridge

    rows, group, harm = _prepare(ratings, per_user)
    order, rng = sorted_rows(rows), np.random.default_rng(checked_seed(seed))
    rows, group = rows.take(order), group[order]
    target = rows.rating - (np.bincount(rows.user, rows.rating) / np.maximum(np.bincount(rows.user), 1))[rows.user]
    first = np.cumsum([0] + [len(attribute.labels) + 1 for attribute in rows.attributes])
    column = group * first[-1] + first[:-1, None] + rows.codes + 1
    row_start = np.arange(len(rows) + 1) * len(column)
    shape = len(rows), (group.max() + 1) * first[-1]
    design = sparse.csr_matrix(((rows.codes.T >= 0).ravel() * 1.0, column.T.ravel(), row_start), shape)
    half = rng.permutation(len(rows)) % 2 == 0
    for seen in (half, ~half) if len(rows) > 1 and len(column) else ():
        ridge = Ridge(alpha=10, fit_intercept=False, solver="lsqr", tol=1e-12).fit(design[seen], target[seen])
        effects, owner = ridge.coef_[column[:, ~seen]], group[~seen]
        error = target[~seen] - effects.sum(axis=0)
        for _ in range(5):
            shuffled = np.argsort(owner + rng.random(len(owner)))  # within each group, as rows come by user
            for row, effect in zip(harm, effects):
                row += np.bincount(owner, (error + effect - effect[shuffled]) ** 2 - error**2, len(row))
    return _pick_highest(rows, harm.round(6))


def random_attribute(ratings: Ratings, per_user: bool = True, seed: int = 0) -> pd.DataFrame:
    """The control: a rule has to beat this one to show that its choice matters."""
    ratings, _, scores = _prepare(ratings, per_user)
    draws = np.random.default_rng(checked_seed(seed)).random((len(scores), len(ratings.user_ids)))
    return pick_lowest(ratings, draws[:, : scores.shape[1]])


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


def _prepare(ratings: Ratings, per_user: bool) -> tuple[Ratings, np.ndarray, np.ndarray]:
    """The usable context, each row's group (its user, or everybody), and blank scores (attribute × group)."""
    true_or_false(per_user=per_user)
    ratings = checked(ratings).before_viewing()
    groups = len(ratings.user_ids) if per_user else 1
    return ratings, ratings.user.astype(np.int64) * per_user, np.zeros((len(ratings.attributes), groups))


def _entropy(group: np.ndarray, codes: np.ndarray, groups: int) -> np.ndarray:
    counts = tally(group, codes)
    share = counts.rows / np.bincount(counts.group, counts.rows)[counts.group]
    return np.bincount(counts.group, -share * np.log(share), groups)


def _pick_highest(ratings: Ratings, scores: np.ndarray) -> pd.DataFrame:
    scores = scores.round(9)
    return pick_lowest(ratings, np.where(scores > 0, -scores, np.nan))
