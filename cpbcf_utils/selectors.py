"""Other rules to choose the attribute by. Each learns from the training ratings that it is given.

Each returns a table of picks, as `select_context` does, so it can be the `selector` of `CPBCF`.
The rules that relate an attribute to the rating leave a user unfiltered if no attribute scores
above zero. None of the rules considers the emotions recorded after viewing, which relate to the
rating because they are caused by it.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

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

MOST_LEVELS = 11  # a rating scale with more levels is cut into deciles
SHUFFLES = 5


def lowest_entropy(ratings: Ratings, per_user: bool = True) -> pd.DataFrame:
    """Pick the attribute whose values are least spread within a user's `ratings`.

    This is the twin of the variance rule that ignores how labels are numbered. With
    `per_user=False`, one attribute serves everybody. The value is still each user's commonest.
    """
    ratings = _usable(ratings, per_user)
    scores = _blank_scores(ratings, per_user)
    for attribute, codes in enumerate(ratings.codes):
        entropy = _entropy(ratings.user, codes, len(ratings.user_ids))
        if per_user:
            scores[attribute] = entropy
        else:
            owners = ratings.user[codes >= 0]  # a user counts once for each known value
            scores[attribute] = entropy[owners].sum() / max(len(owners), 1)
    return pick_lowest(ratings, scores.round(9))


def mutual_information(ratings: Ratings, per_user: bool = True) -> pd.DataFrame:
    """Pick the attribute that tells most about the rating, in each user's `ratings`.

    The measure is uncorrected, so it favours attributes with many values. With `per_user=False`,
    one attribute serves everybody. The value is still each user's commonest.
    """
    ratings = _usable(ratings, per_user)
    group, groups = _groups(ratings, per_user)
    levels = np.unique(ratings.rating)
    if len(levels) > MOST_LEVELS:
        deciles = np.quantile(ratings.rating, np.linspace(0.1, 1, 10))
        levels = np.unique(deciles)
    level = np.searchsorted(levels, ratings.rating)
    scores = _blank_scores(ratings, per_user)
    for attribute, codes in enumerate(ratings.codes):
        missing = codes < 0
        value_and_level = codes.astype(int) * len(levels) + level
        of_value = _entropy(group, codes, groups)
        of_rating = _entropy(group, np.where(missing, -1, level), groups)
        of_both = _entropy(group, np.where(missing, -1, value_and_level), groups)
        scores[attribute] = of_value + of_rating - of_both
    return _pick_highest(ratings, scores)


def association(ratings: Ratings, per_user: bool = True) -> pd.DataFrame:
    """Pick the attribute that explains most of the variance of each user's `ratings`.

    The measure is η², corrected for chance. With `per_user=False`, one attribute serves everybody.
    The value is still each user's commonest.
    """
    ratings = _usable(ratings, per_user)
    group, groups = _groups(ratings, per_user)
    return _pick_highest(ratings, explained_within(ratings, group, groups))


def permutation_importance(ratings: Ratings, per_user: bool = True, seed: int = 0) -> pd.DataFrame:
    """Pick the attribute whose shuffling most harms a ridge regression of each user's `ratings`.

    The regression learns from half of the rows and is scored on the other half, both ways round.
    `seed` fixes the halves and the shuffles. With `per_user=False`, one attribute serves
    everybody. The value is still each user's commonest.
    """
    ratings = _usable(ratings, per_user)
    rng = np.random.default_rng(checked_seed(seed))
    ratings = ratings.take(sorted_rows(ratings))
    if len(ratings) > 1 and ratings.attributes:
        harm = _harm_of_shuffling(ratings, per_user, rng)
    else:
        harm = _blank_scores(ratings, per_user)
    return _pick_highest(ratings, harm.round(6))


def random_attribute(ratings: Ratings, per_user: bool = True, seed: int = 0) -> pd.DataFrame:
    """Pick an attribute of `ratings` by a draw that `seed` fixes.

    This is the control: a rule has to beat it to show that its choice matters. With
    `per_user=False`, one attribute serves everybody. The value is still each user's commonest.
    """
    ratings = _usable(ratings, per_user)
    rng = np.random.default_rng(checked_seed(seed))
    draws = rng.random((len(ratings.attributes), len(ratings.user_ids)))
    return pick_lowest(ratings, draws if per_user else draws[:, :1])


def every_selector(seed: int = 0) -> dict[str, Callable[[Ratings], pd.DataFrame]]:
    """Return the five rules by name, each per user and for all users together.

    `seed` goes to the two rules that draw random numbers.
    """
    rules: dict[str, Callable[..., pd.DataFrame]] = {
        "entropy": lowest_entropy,
        "mutual information": mutual_information,
        "association": association,
        "permutation importance": partial(permutation_importance, seed=seed),
        "random": partial(random_attribute, seed=seed),
    }
    selectors: dict[str, Callable[[Ratings], pd.DataFrame]] = {}
    for name, rule in rules.items():
        selectors[f"{name}, per user"] = partial(rule, per_user=True)
        selectors[f"{name}, for all"] = partial(rule, per_user=False)
    return selectors


def _usable(ratings: Ratings, per_user: bool) -> Ratings:
    """Check a rule's arguments, and drop the context that is recorded after viewing."""
    true_or_false(per_user=per_user)
    return checked(ratings).before_viewing()


def _groups(ratings: Ratings, per_user: bool) -> tuple[np.ndarray, int]:
    """Return each row's group, which is its user or else everybody, and the number of groups."""
    if per_user:
        return ratings.user.astype(np.int64), len(ratings.user_ids)
    return np.zeros(len(ratings), np.int64), 1


def _blank_scores(ratings: Ratings, per_user: bool) -> np.ndarray:
    groups = len(ratings.user_ids) if per_user else 1
    return np.zeros((len(ratings.attributes), groups))


def _entropy(group: np.ndarray, codes: np.ndarray, groups: int) -> np.ndarray:
    counts = tally(group, codes)
    rows_of_group = np.bincount(counts.group, counts.rows)
    share = counts.rows / rows_of_group[counts.group]
    return np.bincount(counts.group, -share * np.log(share), groups)


def _one_hot(ratings: Ratings, group: np.ndarray) -> tuple[Any, np.ndarray]:
    """Return a sparse design matrix, and the column in it of each attribute × row.

    Each group has its own block of columns, so one regression solves those of all the groups.
    """
    from scipy import sparse  # slow to load, and only this rule needs it

    # An attribute's first column stands for a missing value, and holds only zeros.
    widths = [len(attribute.labels) + 1 for attribute in ratings.attributes]
    block_width = sum(widths)
    attribute_start = np.cumsum([0, *widths[:-1]])
    column = group * block_width + attribute_start[:, None] + ratings.codes + 1
    is_known = ratings.codes >= 0
    values = is_known.T.ravel().astype(float)
    row_starts = np.arange(len(ratings) + 1) * len(widths)
    shape = (len(ratings), (group.max() + 1) * block_width)
    return sparse.csr_matrix((values, column.T.ravel(), row_starts), shape), column


def _harm_of_shuffling(ratings: Ratings, per_user: bool, rng: np.random.Generator) -> np.ndarray:
    """Return the rise in squared error for each attribute × group. The rows must come by user."""
    from sklearn.linear_model import Ridge  # slow to load, and only this rule needs it

    group, groups = _groups(ratings, per_user)
    design, column = _one_hot(ratings, group)
    rows_of_user = np.maximum(np.bincount(ratings.user), 1)
    user_mean = np.bincount(ratings.user, ratings.rating) / rows_of_user
    target = ratings.rating - user_mean[ratings.user]
    harm = _blank_scores(ratings, per_user)
    half = rng.permutation(len(ratings)) % 2 == 0
    for seen in (half, ~half):
        ridge = Ridge(alpha=10, fit_intercept=False, solver="lsqr", tol=1e-12)
        ridge.fit(design[seen], target[seen])
        effects = ridge.coef_[column[:, ~seen]]  # attribute × unseen row
        error = target[~seen] - effects.sum(axis=0)
        owner = group[~seen]
        for _ in range(SHUFFLES):
            shuffled = np.argsort(owner + rng.random(len(owner)))  # within each group
            for attribute, effect in enumerate(effects):
                shuffled_error = error + effect - effect[shuffled]
                harm[attribute] += np.bincount(owner, shuffled_error**2 - error**2, groups)
    return harm


def _pick_highest(ratings: Ratings, scores: np.ndarray) -> pd.DataFrame:
    scores = scores.round(9)
    return pick_lowest(ratings, np.where(scores > 0, -scores, np.nan))
