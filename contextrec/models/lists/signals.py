"""The signals that `ContextRanker` blends. Each is one reason to list an item."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ...data.ratings import Ratings
from .ease import ItemRegression
from .ranker import choices, count_matrix, liked, scale_rows
from .rp3beta import RandomWalk

COMPARED_SITUATIONS = 2000  # only the commonest are compared with a request's
REGRESSED_ITEMS = 1000


class Asked(NamedTuple):
    """All that a signal knows of some requests. It never sees who is asking, so it can serve a new user."""

    requests: Ratings
    history: sparse.csr_array  # request × item
    alike: sparse.csr_array  # the same, weighted by how like the request's the situation of each choice was


@dataclass(eq=False)
class Evidence:
    """Training rows, and the tables that several signals need."""

    rows: Ratings
    features: sparse.csr_array  # item × level

    @cached_property
    def choices(self) -> sparse.csr_array:
        return choices(self.rows)

    @cached_property
    def share(self) -> np.ndarray:
        """Each item's share of all choices, kept above zero."""
        return np.maximum(self.rows.raters, 0.5) / self.choices.nnz

    @cached_property
    def _rows_by_user(self) -> sparse.csr_array:
        return count_matrix(self.rows.user, np.arange(len(self.rows)), (self.choices.shape[0], len(self.rows)))

    def ask(self, requests: Ratings) -> Asked:
        user = np.minimum(requests.user, self.choices.shape[0] - 1)
        history = self.choices[user]
        if not requests.attributes:
            return Asked(requests, history, history)
        request, row = self._rows_by_user[user].nonzero()
        differing = (self.rows.codes[:, row] != requests.codes[:, request]).mean(axis=0)
        alike = count_matrix(request, self.rows.item[row], history.shape, np.exp(-4 * differing))
        return Asked(requests, history, scale_rows(alike, history.sum(axis=1) / (alike.sum(axis=1) + 1e-9)))


def _values(rows: Ratings) -> sparse.csr_array:
    """row × value, with a 1 for the value of each attribute. Being unknown is a value like any other."""
    first = np.cumsum([0] + [len(attribute.labels) + 1 for attribute in rows.attributes])
    row = np.tile(np.arange(len(rows)), len(rows.attributes))
    return count_matrix(row, (rows.codes + 1 + first[:-1, None]).ravel(), (len(rows), first[-1]))


def _lift(counts: np.ndarray, usual: np.ndarray, prior: float) -> np.ndarray:
    """log(observed / expected) in each row. Both get `prior` added, so that little evidence says little."""
    expected = np.outer(counts.sum(axis=1), usual / (usual.sum() + 1e-9))
    return np.log((counts + prior) / (expected + prior))


class Signal:
    """Made from the training rows. Called on requests, it gives their scores: request × item, or one row for all."""

    name: str
    reasons: tuple[str, str]  # in words, for an item that scores above the average and for one below

    def __init__(self, train: Evidence) -> None:
        self.scores: np.ndarray

    def __call__(self, asked: Asked) -> np.ndarray:
        return self.scores


class Popularity(Signal):
    name, reasons = "popularity", ("Many people chose it.", "Few people chose it.")

    def __init__(self, train: Evidence) -> None:
        self.scores = np.log(train.share)


class Approval(Signal):
    name, reasons = "approval", ("Those who chose it mostly liked it.", "Those who chose it often did not like it.")

    def __init__(self, train: Evidence) -> None:
        likes = liked(train.rows).raters
        usual = (likes.sum() + 1) / (train.choices.nnz + 1)
        self.scores = np.log((likes / usual + 5) / (train.rows.raters + 5))


class SharedChoices(Signal):
    """RP3β's walk, measured against a walk that goes by popularity alone."""

    name = "shared choices"
    reasons = "People who chose your items favour it.", "People who chose your items do not favour it."

    def __init__(self, train: Evidence) -> None:
        self.walk, self.share = RandomWalk(train.choices, alpha=1, beta=0), train.share

    def __call__(self, asked: Asked) -> np.ndarray:
        visits = self.walk(scale_rows(asked.history, 1 / np.maximum(asked.history.sum(axis=1), 1)))
        return np.log1p(visits / self.share)


class RelatedItems(Signal):
    """EASE with item features, on the choices made in situations like the request's."""

    name = "related items"
    reasons = "It goes with items that you chose.", "It does not go with the items that you chose."

    def __init__(self, train: Evidence) -> None:
        self.regression = ItemRegression(train.choices, train.features.sign() * 2**0.5, 50, REGRESSED_ITEMS)

    def __call__(self, asked: Asked) -> np.ndarray:
        scores = self.regression(asked.alike)
        scores[asked.history.nonzero()] = 0
        return np.arcsinh(scores / (scores.std(axis=1, keepdims=True) + 1e-9))


class SimilarSituations(Signal):
    """Every choice votes for its item, far more strongly the more its situation agrees with the request's."""

    name = "similar situations"
    reasons = "It was chosen in very similar situations.", "It was seldom chosen in situations like this."

    def __init__(self, train: Evidence) -> None:
        example, situation = train.rows.situations()
        kept = np.argsort(-np.bincount(situation), kind="stable")[:COMPARED_SITUATIONS]
        self.chosen = count_matrix(situation, train.rows.item, (len(example), len(train.share)))[kept]
        self.values = _values(train.rows.take(example[kept])) / len(train.rows.attributes)

    def __call__(self, asked: Asked) -> np.ndarray:
        example, situation = asked.requests.situations()
        agreement = self.values @ _values(asked.requests.take(example)).T.toarray()
        votes = (self.chosen.T @ np.exp(6 * agreement)).T
        return np.log1p(votes / votes.mean(axis=1, keepdims=True))[situation]


class SituationLift(Signal):
    name = "situation lift"
    reasons = "It is liked more than usual in this situation.", "It is liked less than usual in this situation."

    def __init__(self, train: Evidence) -> None:
        rows = liked(train.rows)
        items = count_matrix(np.arange(len(rows)), rows.item, (len(rows), len(train.share)))
        counts = (_values(rows).T @ items).toarray(order="C")
        self.lifts = _lift(counts, counts.sum(axis=0), prior=3)

    def __call__(self, asked: Asked) -> np.ndarray:
        return _values(asked.requests) @ self.lifts


class FeatureTaste(Signal):
    name = "feature taste"
    reasons = "You often choose items with its features.", "You seldom choose items with its features."

    def __init__(self, train: Evidence) -> None:
        self.features, self.usual = train.features, train.share @ train.features

    def __call__(self, asked: Asked) -> np.ndarray:
        return _lift((asked.alike @ self.features).toarray(), self.usual, prior=0.1) @ self.features.T
