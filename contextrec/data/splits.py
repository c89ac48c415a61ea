"""Divide ratings into rows to learn from and rows to be tested on."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..errors import InputError, checked_seed, number, one_of, whole_number
from .columns import DATE
from .counts import highest
from .ratings import Ratings, checked

FOLDS = 5
BY_DATE = ("time", "last")
SPLITS = ("pairs", "rows", *BY_DATE)


def split(
    ratings: Ratings, test_share: float | None = None, seed: int | None = None, by: str = "pairs"
) -> tuple[Ratings, Ratings]:
    """Training and test ratings. Unless `test_share` says otherwise, a fifth is held out.

    "pairs" draws (user, item) pairs at random, each with all its rows, and "rows" draws single rows. "time" holds
    out the latest ratings, and "last" each user's latest item.
    """
    one_of("by", by, SPLITS)
    if (by in BY_DATE and seed is not None) or (by == "last" and test_share is not None):
        raise InputError(f"A split by {by!r} leaves no room for a {'seed' if seed is not None else 'test_share'}.")
    share = 0.2 if test_share is None else number("test_share", test_share, 0, 1)
    if by in BY_DATE:
        in_test = _latest(checked(ratings), share) if by == "time" else _last_of_each_user(checked(ratings))
    else:
        unit = _units(checked(ratings), by)
        order = np.random.default_rng(checked_seed(0 if seed is None else seed)).permutation(unit.max(initial=-1) + 1)
        in_test = (order < round(share * len(order)))[unit]
    if in_test.all() or not in_test.any():
        raise InputError(f"This split by {by!r} leaves one side empty. Change the test_share, or add ratings.")
    train, test = ratings.take(~in_test), ratings.take(in_test)
    return train, unseen_rows(test, train) if by == "time" else test  # a later repeat of a pair can go to neither


def assign_folds(
    ratings: Ratings, seed: int = 0, split: str = "pairs", repeats: int = 1, folds: int = FOLDS
) -> Iterator[np.ndarray]:
    """Each row's fold, once per repeat.

    "pairs" keeps the rows of a (user, item) pair together, whatever the file's order. "rows" splits as other
    libraries do, so a model may be tested on a pair that it was trained on.
    """
    rng = np.random.default_rng(checked_seed(seed))
    unit = _units(ratings, one_of("split", split, ["pairs", "rows"]))
    whole_number("folds", folds, least=2, most=unit.max() + 1)
    for _ in range(whole_number("repeats", repeats)):
        yield (rng.permutation(unit.max() + 1) % folds).astype(np.min_scalar_type(-folds))[unit]


def _date_ranks(ratings: Ratings) -> np.ndarray:
    names = ratings.columns_with_role(DATE)
    if not names:
        roles = "; ".join(f"{name!r} ({role})" for name, role in ratings.source.roles.items())
        raise InputError(
            "A split by time needs a column of dates, and none was read as the date of the rating. "
            f"If one of these columns holds it, add it to `context`: {roles or 'there are none'}."
        )
    rank = ratings.column(names[0]).codes
    if undated := np.count_nonzero(rank < 0):
        raise InputError(f"{undated:,} rows have no date in column {names[0]!r}. Fill it in, or leave them out.")
    return rank


def _latest(ratings: Ratings, share: float) -> np.ndarray:
    """Ratings with the same date stay on one side."""
    rank = _date_ranks(ratings)
    later_or_equal = np.bincount(rank)[::-1].cumsum()[::-1]
    return rank >= np.abs(later_or_equal - share * len(rank)).argmin()


def _last_of_each_user(ratings: Ratings) -> np.ndarray:
    """The higher id wins a tie. A user with a single item stays in training."""
    last = highest(ratings.user, _date_ranks(ratings).astype(np.int64) * len(ratings.item_ids) + ratings.item)
    several = np.diff(ratings.history[0])[ratings.user[last]] > 1
    return np.isin(ratings.pair, ratings.pair[last[several]])


def _units(ratings: Ratings, by: str) -> np.ndarray:
    return np.unique(ratings.pair, return_inverse=True)[1] if by == "pairs" else np.arange(len(ratings))


def unseen_rows(test: Ratings, train: Ratings, split: str = "pairs") -> Ratings:
    """The test rows whose (user, item) pair training lacks. "rows" also keeps a pair in another situation."""
    aligned = checked(test).aligned_with(train)
    by_situation = one_of("split", split, ["pairs", "rows"]) == "rows"
    compared = [
        by_situation and not attribute.after_viewing and codes.max(initial=-1) >= 0
        for attribute, codes in zip(train.attributes, aligned.codes)
    ]
    asked, seen = (
        pd.MultiIndex.from_arrays([rows.user, rows.item, *rows.codes[compared]]) for rows in (aligned, train)
    )
    unseen = ~asked.isin(seen)
    if not unseen.any():
        cause = f"all {len(test):,} test rows repeat a (user, item) pair of the training rows"
        raise InputError(f"{cause}, so none is held out. Test on other ratings, or leave out `test`.")
    return test.take(unseen)
