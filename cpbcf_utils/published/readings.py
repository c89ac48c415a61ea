"""The answers that the paper leaves open and that held-out scoring allows.

Our default comes first in each list.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from contextrec.data.ratings import Ratings

from ..selectors import pick_lowest, select_context

SELECTION = {
    "tie": ["first", "last"],
    "missing": ["left out", "a value"],
    "variance": ["codes", "shares"],
}
ENGINE: dict[str, list[Any]] = {
    "means": ["all raters", "co-raters", "zeros"],
    "negative": [False, True],
    "centred": [True, False],
    "neighbours_from": ["rated", "all"],
}


def variance_of_shares(train: Ratings) -> pd.DataFrame:
    """Pick by the variance of the values' shares, as the start of the paper's section 3 has it."""
    scores = []
    for attribute, codes in zip(train.attributes, train.codes):
        known = codes >= 0
        counts = np.zeros((len(train.user_ids), len(attribute.labels)))
        np.add.at(counts, (train.user[known], codes[known]), 1)
        totals = counts.sum(axis=1, keepdims=True)
        shares = counts / totals.clip(min=1)
        scores.append(shares.var(axis=1).round(12))
    return pick_lowest(train, np.array(scores))


def _missing_as_a_value(ratings: Ratings) -> Ratings:
    attributes = []
    for attribute in ratings.attributes:
        labels = ("(missing)", *attribute.labels)
        numbers = (-1, *attribute.numbers)
        attributes.append(replace(attribute, labels=labels, numbers=numbers, aliases={}, cuts=()))
    return replace(ratings, attributes=tuple(attributes), codes=ratings.codes + 1)


def selection(
    ratings: Ratings, tie: str = "first", missing: str = "left out", variance: str = "codes"
) -> tuple[Ratings, Callable[..., pd.DataFrame]]:
    """Return the ratings and the selector that make up one reading of Algorithm 1.

    `tie` says which of several tied attributes wins, `missing` what becomes of a missing value,
    and `variance` what the variance is taken of. `SELECTION` lists the options.
    """
    coded = {"left out": ratings, "a value": _missing_as_a_value(ratings)}
    order = {"first": ratings.context, "last": ratings.context[::-1]}
    selectors: dict[str, Callable[..., pd.DataFrame]] = {
        "codes": select_context,
        "shares": variance_of_shares,
    }
    return coded[missing].with_context(order[tie]), selectors[variance]
