"""Measures of ranked lists. A hit is an entry that the user liked in the test rows."""

import re

import numpy as np

from .records import Judged

LIST_LENGTH = 10  # of each user's one list
LIST_METRICS = ("NDCG", "Recall", "Precision", "MRR", "Coverage")
AT_N = re.compile(rf"({'|'.join(LIST_METRICS)})@([1-9]\d*)", re.IGNORECASE)  # such as NDCG@10


def ndcg(hit: np.ndarray, relevant: np.ndarray, n: int) -> np.ndarray:
    """For each list of `hit` (request × rank), what it earns as a share of the most it could.

    A hit earns 1 / log2(rank + 1).
    """
    length = hit.shape[1]
    ranks = np.arange(max(length, min(n, relevant.max()))) + 1
    worth = 1 / np.log2(ranks + 1)
    earned = (hit * worth[:length]).sum(axis=1)
    ideal = worth.cumsum()[np.minimum(relevant, n) - 1]
    return earned / ideal


def list_sums(
    folds: list[Judged], layer: int, metric: str, n: int, present: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each present user's numerator and denominator, in a metric of the first n entries."""
    users = len(present)
    numerator = np.zeros(users)
    denominator = np.zeros(users)
    for fold in folds:
        if metric == "Coverage":
            numerator += _coverage(fold.user, fold.item[layer, :, :n], present) / fold.catalogue
            denominator += present / present.sum()
        else:
            scores = _score_each(metric, fold.hit[layer, :, :n], fold.relevant, n)
            numerator += np.bincount(fold.user, scores, users)
            denominator += np.bincount(fold.user, minlength=users)
    return numerator[present], denominator[present]


def _score_each(metric: str, hit: np.ndarray, relevant: np.ndarray, n: int) -> np.ndarray:
    if metric == "NDCG":
        return ndcg(hit, relevant, n)
    if metric == "MRR":
        first_rank = hit.argmax(axis=1) + 1
        return np.where(hit.any(axis=1), 1 / first_rank, 0)
    hits = hit.sum(axis=1)
    return hits / relevant if metric == "Recall" else hits / n


def _coverage(user: np.ndarray, item: np.ndarray, present: np.ndarray) -> np.ndarray:
    """The listed items, shared out so that resampling the users gives the jackknife's error.

    An item that is listed for one user only would be lost with that user, so it is theirs. All
    users share the other items equally.
    """
    users = len(present)
    pairs = item.astype(np.int64) * users + user[:, None]
    listed_item, listed_for = np.divmod(np.unique(pairs[item >= 0]), users)
    _, first, audience = np.unique(listed_item, return_index=True, return_counts=True)
    own = np.bincount(listed_for[first[audience == 1]], minlength=users)
    return own + present * np.sum(audience > 1) / present.sum()
