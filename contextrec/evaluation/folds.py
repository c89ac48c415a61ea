"""Which rows a model learns from, and which it is then scored on."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..data.checks import require_something_to_predict
from ..data.ratings import Ratings, checked
from ..data.splits import BY_DATE, FOLDS, SPLITS, assign_folds, unseen_rows
from ..data.splits import split as divide
from ..errors import Caveat, InputError, checked_seed, one_of, whole_number

SPLIT_LABELS = {
    "pairs": "",
    "rows": ", pairs may recur",
    "time": ", by time",
    "last": ", each user's last",
}
ON_A_SAMPLE = ", on a sample"


class Fold(NamedTuple):
    repeat: int
    train: Ratings
    rows: np.ndarray  # where its test rows lie among all the scored rows
    test: Ratings  # those rows, in the numbering of `train`


@dataclass
class Design:
    scored: Ratings
    folds: Iterator[Fold]
    repeats: int
    protocol: str  # a label, such as "held-out"
    fold_count: int | None = None  # None for a single split
    set_aside: int = 0  # rows of a test set that are not scored, because training has them


def plan_folds(
    ratings: Ratings,
    test: Ratings | None,
    seed: int,
    split: str,
    folds: int | None,
    repeats: int,
    sample: int | None,
) -> Design:
    """The arguments are those of `evaluate`."""
    require_something_to_predict(checked(ratings), splitting=test is None)
    checked_seed(seed)
    label = SPLIT_LABELS[one_of("split", split, SPLITS)]
    if test is None and split not in BY_DATE:
        count = FOLDS if folds is None else folds
        assignments = list(assign_folds(ratings, seed, split, repeats, count))
        each_fold = _each_fold(ratings, assignments)
        design = Design(ratings, each_fold, repeats, "held-out" + label, count)
    elif whole_number("repeats", repeats) > 1 or folds is not None:
        cause = "a test set" if test is not None else f"a split by {split!r}"
        message = f"folds and repeats are for random folds, and {cause} has none. Leave them out."
        raise InputError(message)
    elif test is None:
        design = _one_split(*divide(ratings, by=split), "held-out" + label)
    else:
        design = _one_split(ratings, _unseen(test, ratings, split), "test file" + label)
        design.set_aside = len(test) - len(design.scored)
    if sample is not None and whole_number("sample", sample) < len(design.scored):
        return _cut_short(design, sample, seed)
    return design


def _each_fold(ratings: Ratings, assignments: list[np.ndarray]) -> Iterator[Fold]:
    for repeat, fold_of_row in enumerate(assignments):
        for fold in range(fold_of_row.max() + 1):
            rows = np.flatnonzero(fold_of_row == fold)
            yield Fold(repeat, ratings.take(fold_of_row != fold), rows, ratings.take(rows))


def _one_split(train: Ratings, test: Ratings, protocol: str) -> Design:
    fold = Fold(0, train, np.arange(len(test)), test.aligned_with(train))
    return Design(test, iter([fold]), 1, protocol)


def _unseen(test: Ratings, train: Ratings, split: str) -> Ratings:
    ours, theirs = checked(test).source.relevant, train.source.relevant
    if ours != theirs:
        cause = f"`relevant` is {ours:g} in the test ratings and {theirs:g} in training"
        raise InputError(f"The threshold {cause}. Use load_ratings(test, like=train).")
    unseen = unseen_rows(test, train, split)
    if set_aside := len(test) - len(unseen):
        cause = "training has their (user, item) pair"
        if split == "rows":
            cause += " in the same situation"
        message = f"{set_aside:,} of the {len(test):,} test rows are set aside, since {cause}."
        warnings.warn(message, Caveat, stacklevel=4)
    return unseen


def _cut_short(design: Design, wanted: int, seed: int) -> Design:
    """Folds in turn until enough rows are scored. The last keeps a random part of its users."""
    if design.repeats > 1:
        raise InputError("A sample of the test rows is scored once. Leave out repeats, or sample.")
    turn_of_user = np.random.default_rng(seed).permutation(len(design.scored.user_ids))
    folds = []
    for fold in design.folds:
        turns = turn_of_user[design.scored.user[fold.rows]]
        last_turn = np.sort(turns)[:wanted][-1]
        kept = turns <= last_turn
        folds.append(fold._replace(rows=fold.rows[kept], test=fold.test.take(kept)))
        wanted -= int(kept.sum())
        if wanted <= 0:
            break
    rows = np.sort(np.concatenate([fold.rows for fold in folds]))
    renumbered = (fold._replace(rows=np.searchsorted(rows, fold.rows)) for fold in folds)
    protocol = design.protocol + ON_A_SAMPLE
    return replace(design, scored=design.scored.take(rows), folds=renumbered, protocol=protocol)
