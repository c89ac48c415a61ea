"""The signals that `ContextRanker` blends. Each is one reason to list an item."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ...data.ratings import Ratings
from .ease import ItemRegression
from .ranker import choices, count_matrix, liked, row_shares, scale_rows
from .rp3beta import RandomWalk

COMPARED_SITUATIONS = 2000  # only the commonest are compared with a request's
REGRESSED_ITEMS = 1000


class Asked(NamedTuple):
    """All that a signal knows of some requests. It needs no user id, so it can serve a new user."""

    requests: Ratings
    history: sparse.csr_array  # request × item
    alike: sparse.csr_array  # the same, weighted by how like the request each situation was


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
        shape = self.choices.shape[0], len(self.rows)
        return count_matrix(self.rows.user, np.arange(len(self.rows)), shape)

    def ask(self, requests: Ratings) -> Asked:
        user = np.minimum(requests.user, self.choices.shape[0] - 1)
        history = self.choices[user]
        if not requests.attributes:
            return Asked(requests, history, history)
        request, row = self._rows_by_user[user].nonzero()
        share_that_differs = (self.rows.codes[:, row] != requests.codes[:, request]).mean(axis=0)
        likeness = np.exp(-4 * share_that_differs)
        alike = count_matrix(request, self.rows.item[row], history.shape, likeness)
        to_same_total = history.sum(axis=1) / (alike.sum(axis=1) + 1e-9)
        return Asked(requests, history, scale_rows(alike, to_same_total))


def _values(rows: Ratings) -> sparse.csr_array:
    """row × value, with a 1 for each attribute's value. Being unknown is a value like any other."""
    sizes = [len(attribute.labels) + 1 for attribute in rows.attributes]
    first = np.cumsum([0, *sizes])
    row = np.tile(np.arange(len(rows)), len(rows.attributes))
    column = rows.codes + 1 + first[:-1, None]
    return count_matrix(row, column.ravel(), (len(rows), first[-1]))


def _lift(counts: np.ndarray, usual: np.ndarray, prior: float) -> np.ndarray:
    """log(observed / expected). Both get `prior` added, so that little evidence says little."""
    expected = np.outer(counts.sum(axis=1), usual / (usual.sum() + 1e-9))
    return np.log((counts + prior) / (expected + prior))


class Signal:
    """Made from the training rows. It scores requests: request × item, or one row for all."""

    name: str
    reason_for: str  # in words, for an item that scores above the average
    reason_against: str

    def __init__(self, train: Evidence) -> None:
        self.scores: np.ndarray

    def __call__(self, asked: Asked) -> np.ndarray:
        return self.scores


class Popularity(Signal):
    name = "popularity"
    reason_for = "Many people chose it."
    reason_against = "Few people chose it."

    def __init__(self, train: Evidence) -> None:
        self.scores = np.log(train.share)


class Approval(Signal):
    name = "approval"
    reason_for = "Those who chose it mostly liked it."
    reason_against = "Those who chose it often did not like it."

    def __init__(self, train: Evidence) -> None:
        likes = liked(train.rows).raters
        usual_share = (likes.sum() + 1) / (train.choices.nnz + 1)
        self.scores = np.log((likes / usual_share + 5) / (train.rows.raters + 5))


class SharedChoices(Signal):
    """RP3β's walk, measured against a walk that goes by popularity alone."""

    name = "shared choices"
    reason_for = "People who chose your items favour it."
    reason_against = "People who chose your items do not favour it."

    def __init__(self, train: Evidence) -> None:
        self.walk = RandomWalk(train.choices, alpha=1, beta=0)
        self.share = train.share

    def __call__(self, asked: Asked) -> np.ndarray:
        visits = self.walk(row_shares(asked.history))
        return np.log1p(visits / self.share)


class RelatedItems(Signal):
    """EASE with item features, on the choices made in situations like the request's."""

    name = "related items"
    reason_for = "It goes with items that you chose."
    reason_against = "It does not go with the items that you chose."

    def __init__(self, train: Evidence) -> None:
        features = train.features.sign() * 2**0.5
        self.regression = ItemRegression(train.choices, features, 50, REGRESSED_ITEMS)

    def __call__(self, asked: Asked) -> np.ndarray:
        scores = self.regression(asked.alike)
        scores[asked.history.nonzero()] = 0
        spread = scores.std(axis=1, keepdims=True) + 1e-9
        return np.arcsinh(scores / spread)


class SimilarSituations(Signal):
    """Every choice votes for its item, far more strongly the more its situation agrees."""

    name = "similar situations"
    reason_for = "It was chosen in very similar situations."
    reason_against = "It was seldom chosen in situations like this."

    def __init__(self, train: Evidence) -> None:
        example, situation = train.rows.situations()
        commonest = np.argsort(-np.bincount(situation), kind="stable")[:COMPARED_SITUATIONS]
        shape = len(example), len(train.share)
        self.chosen = count_matrix(situation, train.rows.item, shape)[commonest]
        self.values = _values(train.rows.take(example[commonest])) / len(train.rows.attributes)

    def __call__(self, asked: Asked) -> np.ndarray:
        example, situation = asked.requests.situations()
        agreement = self.values @ _values(asked.requests.take(example)).T.toarray()
        votes = (self.chosen.T @ np.exp(6 * agreement)).T
        relative = votes / votes.mean(axis=1, keepdims=True)
        return np.log1p(relative)[situation]


class SituationLift(Signal):
    name = "situation lift"
    reason_for = "It is liked more than usual in this situation."
    reason_against = "It is liked less than usual in this situation."

    def __init__(self, train: Evidence) -> None:
        rows = liked(train.rows)
        items = count_matrix(np.arange(len(rows)), rows.item, (len(rows), len(train.share)))
        counts = (_values(rows).T @ items).toarray(order="C")
        self.lifts = _lift(counts, counts.sum(axis=0), prior=3)

    def __call__(self, asked: Asked) -> np.ndarray:
        return _values(asked.requests) @ self.lifts


class FeatureTaste(Signal):
    name = "feature taste"
    reason_for = "You often choose items with its features."
    reason_against = "You seldom choose items with its features."

    def __init__(self, train: Evidence) -> None:
        self.features = train.features
        self.usual = train.share @ train.features

    def __call__(self, asked: Asked) -> np.ndarray:
        counts = (asked.alike @ self.features).toarray()
        return _lift(counts, self.usual, prior=0.1) @ self.features.T
