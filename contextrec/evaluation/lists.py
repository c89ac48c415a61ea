"""Which lists a fold asks for, and how good they are."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..data.ratings import Ratings
from ..models.base import Model
from ..models.requests import usual_requests
from .intervals import Sums

LIST_METRICS = ("NDCG", "Recall", "Precision", "MRR", "Coverage")
AT_N = re.compile(rf"({'|'.join(LIST_METRICS)})@([1-9]\d*)", re.IGNORECASE)


class Questions(NamedTuple):
    """One fold's requests, and the items that answer them. Items are numbered as in training."""

    requests: Ratings
    user: np.ndarray  # of each request, in the numbering of the scored rows
    answers: np.ndarray  # sorted: request × number of items + item
    relevant: np.ndarray  # how many answers each request has
    already_rated: int  # relevant rows that were set aside, since no list may hold what the user rated in training


class Judged(NamedTuple):
    """One model's lists for one fold. `item` and `hit` are k × request × rank."""

    questions: Questions
    item: np.ndarray
    hit: np.ndarray
    catalogue: int  # the number of items in training
    all_tied: bool  # the model gave every item the same score, for every request


def questions(held_out: Ratings, aligned: Ratings, train: Ratings, sampled: np.ndarray, per_request: bool) -> Questions:
    """A list for each user who has a relevant test item, or for each (user, situation) that has one."""
    rows = np.flatnonzero((held_out.rating >= held_out.source.relevant) & sampled[held_out.user])
    train_pair = train.user.astype(np.int64) * len(aligned.item_ids) + train.item
    repeats = pd.Index(aligned.pair[rows]).isin(train_pair)
    rows = rows[~repeats]
    liked = aligned.take(rows)
    example, request = (liked.before_choosing() if per_request else liked.with_context([])).situations(per_user=True)
    answers = np.unique(request * len(liked.item_ids) + liked.item)
    relevant = np.bincount(answers // len(liked.item_ids), minlength=len(example))
    return Questions(liked.take(example), held_out.user[rows[example]], answers, relevant, int(repeats.sum()))


def judge(model: Model, asked: Questions, n: int, ks: np.ndarray, per_request: bool) -> Judged:
    """A list per user is made for that user's usual situation."""
    example = asked.requests
    requests = usual_requests(model.train, example.user, example.user_ids, model.situated and not per_request)
    if per_request:
        known = [attribute.before_choosing for attribute in example.attributes]
        requests.codes[known] = example.codes[known]
    item, _, all_tied = model._top(requests, min(n, len(model.train.item_ids)), ks)
    shown = np.arange(len(requests))[:, None] * len(example.item_ids) + item
    hit = (asked.answers[np.searchsorted(asked.answers[:-1], shown)] == shown) & (item >= 0)
    return Judged(asked, item, hit, len(model.train.items), bool(all_tied.all()))


def unlistable(asked: Questions, train: Ratings) -> int:
    """How many answers no list can hold, because training lacks the item."""
    item = asked.answers % len(asked.requests.item_ids)
    return int(np.sum(~np.isin(item, train.item)))


def ndcg(hit: np.ndarray, relevant: np.ndarray, n: int) -> np.ndarray:
    """Equation 7 for lists (request × rank) with a gain of 1 for each hit and a log2 discount."""
    discount = 1 / np.log2(np.arange(max(hit.shape[1], min(n, relevant.max()))) + 2)
    return (hit * discount[: hit.shape[1]]).sum(axis=1) / discount.cumsum()[np.minimum(relevant, n) - 1]


def list_sums(folds: list[Judged], layer: int, metric: str, n: int, present: np.ndarray) -> Sums:
    """Each present user's part in a metric of the first n entries."""
    numerator, denominator = np.zeros((2, len(present)))
    for asked, item, hit, catalogue, _ in folds:
        item, hit = item[layer, :, :n], hit[layer, :, :n]
        if metric == "Coverage":
            numerator += _coverage(asked.user, item, present) / catalogue
            denominator += present / present.sum()
            continue
        numerator += np.bincount(asked.user, _score_each(metric, hit, asked.relevant, n), len(present))
        denominator += np.bincount(asked.user, minlength=len(present))
    return numerator[present], denominator[present]


def _score_each(metric: str, hit: np.ndarray, relevant: np.ndarray, n: int) -> np.ndarray:
    if metric == "NDCG":
        return ndcg(hit, relevant, n)
    if metric == "MRR":
        return hit.any(axis=1) / (hit.argmax(axis=1) + 1)
    return hit.sum(axis=1) / (relevant if metric == "Recall" else n)


def _coverage(user: np.ndarray, item: np.ndarray, present: np.ndarray) -> np.ndarray:
    """The listed items, shared out among the users so that resampling them gives the jackknife's error.

    An item that is listed for one user only would be lost with that user. All users share the other items equally.
    """
    listed = np.unique((item.astype(np.int64) * len(present) + user[:, None])[item >= 0])
    _, first, users = np.unique(listed // len(present), return_index=True, return_counts=True)
    own = np.bincount(listed[first[users == 1]] % len(present), minlength=len(present))
    return own + present * np.sum(users > 1) / present.sum()
