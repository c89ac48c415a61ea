"""Divide ratings into rows to learn from and rows to be tested on."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..errors import InputError, checked_seed, number, one_of, whole_number
from .ratings import Ratings, checked

FOLDS = 5


def split(ratings: Ratings, test_share: float = 0.2, seed: int = 0, by: str = "pairs") -> tuple[Ratings, Ratings]:
    """Training and test ratings, drawn at random. All rows of a (user, item) pair go to the same side."""
    unit = _units(checked(ratings), one_of("by", by, ["pairs", "rows"]))
    units = unit.max(initial=-1) + 1
    held_out = round(number("test_share", test_share, 0, 1) * units)
    if not 0 < held_out < units:
        raise InputError(f"A test_share of {test_share} leaves one side empty, since there are {units} {by}.")
    in_test = (np.random.default_rng(checked_seed(seed)).permutation(units) < held_out)[unit]
    return ratings.take(~in_test), ratings.take(in_test)


def assign_folds(ratings: Ratings, seed: int = 0, split: str = "pairs", repeats: int = 1) -> Iterator[np.ndarray]:
    """Each row's fold, once per repeat.

    "pairs" keeps the rows of a (user, item) pair together, whatever the file's order. "rows" splits as other
    libraries do, so a model may be tested on a pair that it was trained on.
    """
    rng = np.random.default_rng(checked_seed(seed))
    unit = _units(ratings, one_of("split", split, ["pairs", "rows"]))
    for _ in range(whole_number("repeats", repeats)):
        yield (rng.permutation(unit.max() + 1) % FOLDS).astype(np.int8)[unit]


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
