"""Divide ratings into rows to learn from and rows to be tested on."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..errors import InputError, checked_seed, number, one_of, whole_number
from .columns import DATE
from .counts import highest
from .ratings import Ratings, checked

FOLDS = 5
TEST_SHARE = 0.2
BY_DATE = ("time", "last")
SPLITS = ("pairs", "rows", *BY_DATE)


def split(
    ratings: Ratings, test_share: float | None = None, seed: int | None = None, by: str = "pairs"
) -> tuple[Ratings, Ratings]:
    """Divide ratings into training ratings and test ratings, and return the two in that order.

    Args:
        ratings: The ratings to divide, as `load_ratings` returns them.
        test_share: The share to hold out, between 0 and 1. It is a fifth unless given, and a
            split by "last" takes none.
        seed: The seed of the random draw, which is 0 unless given. A split by "time" or "last"
            draws nothing, and takes none.
        by: What is held out.
            "pairs" draws (user, item) pairs at random, each with all its rows.
            "rows" draws single rows, so a pair that was rated twice may land on both sides.
            "time" holds out the latest ratings, without those that repeat a training pair.
            "last" holds out the latest item of each user who has more than one.
            The last two need a column of dates.
    """
    one_of("by", by, SPLITS)
    if by in BY_DATE and seed is not None:
        raise InputError(f"A split by {by!r} leaves no room for a seed.")
    if by == "last" and test_share is not None:
        raise InputError(f"A split by {by!r} leaves no room for a test_share.")
    share = TEST_SHARE if test_share is None else number("test_share", test_share, 0, 1)
    checked(ratings)

    if by == "time":
        in_test = _latest(ratings, share)
    elif by == "last":
        in_test = _last_of_each_user(ratings)
    else:
        in_test = _drawn(_units(ratings, by), share, 0 if seed is None else seed)
    if in_test.all() or not in_test.any():
        remedy = "Change the test_share, or add ratings."
        raise InputError(f"This split by {by!r} leaves one side empty. {remedy}")

    train = ratings.take(~in_test)
    test = ratings.take(in_test)
    if by == "time":  # a later repeat of a pair can go to neither side
        test = unseen_rows(test, train)
    return train, test


def assign_folds(
    ratings: Ratings, seed: int = 0, split: str = "pairs", repeats: int = 1, folds: int = FOLDS
) -> Iterator[np.ndarray]:
    """Yield each row's fold, once for each repeat.

    "pairs" keeps the rows of a (user, item) pair together, whatever the file's order. "rows" splits
    as other libraries do, so a model may be tested on a pair that it was trained on.
    """
    rng = np.random.default_rng(checked_seed(seed))
    one_of("split", split, ["pairs", "rows"])
    unit_of_row = _units(ratings, split)
    units = unit_of_row.max() + 1
    whole_number("folds", folds, least=2, most=units)
    smallest_signed_type = np.min_scalar_type(-folds)
    for _ in range(whole_number("repeats", repeats)):
        fold_of_unit = rng.permutation(units) % folds
        yield fold_of_unit.astype(smallest_signed_type)[unit_of_row]


def _units(ratings: Ratings, by: str) -> np.ndarray:
    """Number the pairs or the rows from 0, and return each row's number."""
    if by == "rows":
        return np.arange(len(ratings))
    _, pair_of_row = np.unique(ratings.pair, return_inverse=True)
    return pair_of_row


def _drawn(unit_of_row: np.ndarray, share: float, seed: int) -> np.ndarray:
    """Mark the rows of a random share of the units."""
    rng = np.random.default_rng(checked_seed(seed))
    units = int(unit_of_row.max(initial=-1)) + 1
    is_drawn = rng.permutation(units) < round(share * units)
    return is_drawn[unit_of_row]


def _date_ranks(ratings: Ratings) -> np.ndarray:
    """Return each row's position among the distinct dates, from the earliest on."""
    names = ratings.columns_with_role(DATE)
    if not names:
        roles = "; ".join(f"{name!r} ({role})" for name, role in ratings.source.roles.items())
        raise InputError(
            "A split by time needs a column of dates, and none was read as the date of the rating. "
            f"If one of these columns holds it, add it to `context`: {roles or 'there are none'}."
        )
    rank = ratings.column(names[0]).codes
    undated = np.count_nonzero(rank < 0)
    if undated:
        cause = f"{undated:,} rows have no date in column {names[0]!r}"
        raise InputError(f"{cause}. Fill it in, or leave them out.")
    return rank


def _latest(ratings: Ratings, share: float) -> np.ndarray:
    """Mark about this share of the rows, the latest ones. Rows of one date stay on one side."""
    rank = _date_ranks(ratings)
    rows_on_date = np.bincount(rank)
    rows_from_date_on = np.flip(np.flip(rows_on_date).cumsum())
    wanted_rows = share * len(rank)
    first_test_date = np.abs(rows_from_date_on - wanted_rows).argmin()
    return rank >= first_test_date


def _last_of_each_user(ratings: Ratings) -> np.ndarray:
    """Mark the rows of each user's latest item, unless it is their only one.

    The higher id wins a tie.
    """
    rank = _date_ranks(ratings).astype(np.int64)
    date_then_item = rank * len(ratings.item_ids) + ratings.item
    last_rows = highest(ratings.user, date_then_item)
    history_start, _ = ratings.history
    items_of_user = np.diff(history_start)
    has_several = items_of_user[ratings.user[last_rows]] > 1
    pair = ratings.pair
    return np.isin(pair, pair[last_rows[has_several]])


def unseen_rows(test: Ratings, train: Ratings, split: str = "pairs") -> Ratings:
    """Return the test rows whose (user, item) pair is not in training.

    With `split="rows"`, a known pair in another situation is kept too.
    """
    aligned = checked(test).aligned_with(train)
    one_of("split", split, ["pairs", "rows"])
    test_keys = [aligned.user, aligned.item]
    train_keys = [train.user, train.item]
    if split == "rows":
        for attribute, test_codes, train_codes in zip(train.attributes, aligned.codes, train.codes):
            is_given = test_codes.max(initial=-1) >= 0
            if is_given and not attribute.after_viewing:
                test_keys.append(test_codes)
                train_keys.append(train_codes)
    asked = pd.MultiIndex.from_arrays(test_keys)
    seen = pd.MultiIndex.from_arrays(train_keys)
    unseen = ~asked.isin(seen)
    if not unseen.any():
        cause = f"all {len(test):,} test rows repeat a (user, item) pair of the training rows"
        remedy = "Test on other ratings, or leave out `test`."
        raise InputError(f"{cause}, so none is held out. {remedy}")
    return test.take(unseen)
