"""The answers that the paper leaves open and that held-out scoring allows. Our default comes first in each list."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from contextrec.data.ratings import Ratings

from ..selectors import pick_lowest, select_context

SELECTION = {"tie": ["first", "last"], "missing": ["left out", "a value"], "variance": ["codes", "shares"]}
ENGINE: dict[str, list[Any]] = {
    "means": ["all raters", "co-raters", "zeros"],
    "negative": [False, True],
    "centred": [True, False],
    "neighbours_from": ["rated", "all"],
}


def variance_of_shares(train: Ratings) -> pd.DataFrame:
    """A selector by the variance of the values' shares, as the start of the paper's section 3 has it."""
    scores = []
    for attribute, codes in zip(train.attributes, train.codes):
        counts = np.zeros((len(train.user_ids), len(attribute.labels)))
        np.add.at(counts, (train.user[codes >= 0], codes[codes >= 0]), 1)
        scores.append((counts / counts.sum(axis=1, keepdims=True).clip(min=1)).var(axis=1).round(12))
    return pick_lowest(train, np.array(scores))


def selection(ratings: Ratings, tie: str = "first", missing: str = "left out", variance: str = "codes") -> Any:
    """The ratings and the selector that make up one reading of Algorithm 1."""
    with_missing = tuple(
        replace(entry, labels=("(missing)", *entry.labels), numbers=(-1, *entry.numbers), aliases={}, cuts=())
        for entry in ratings.attributes
    )
    coded = {"left out": ratings, "a value": replace(ratings, attributes=with_missing, codes=ratings.codes + 1)}
    order = {"first": ratings.context, "last": ratings.context[::-1]}
    selector = {"codes": select_context, "shares": variance_of_shares}
    return coded[missing].with_context(order[tie]), selector[variance]
