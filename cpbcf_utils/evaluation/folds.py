"""Seeded splits into folds."""

from collections.abc import Iterator

import numpy as np

from ..data.ratings import Ratings
from ..errors import InputError, one_of, whole_number

FOLDS = 5


def assign_folds(ratings: Ratings, seed: int = 0, split: str = "pairs", repeats: int = 1) -> Iterator[np.ndarray]:
    """Each row's fold, once per repeat.

    "pairs" keeps the rows of a (user, item) pair together, whatever the file's order. "rows" splits as other
    libraries do, so a model may be tested on a pair that it was trained on.
    """
    rng = np.random.default_rng(whole_number("seed", seed, least=0))
    by_pairs = one_of("split", split, ["pairs", "rows"]) == "pairs"
    unit = np.unique(ratings.pair, return_inverse=True)[1] if by_pairs else np.arange(len(ratings))
    if (units := unit.max(initial=-1) + 1) < FOLDS:
        raise InputError(f"{units} {split} are too few to split into {FOLDS} folds. Add ratings.")
    for _ in range(whole_number("repeats", repeats)):
        yield (rng.permutation(units) % FOLDS).astype(np.int8)[unit]
