"""A model built to answer "what should this person choose now?"."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ...data.order import sorted_rows
from ...data.ratings import Ratings
from ...errors import InputError, checked_seed, true_or_false
from ..answers import Abilities, Context
from ..requests import one_request
from . import signals
from .blending import learn_weights, quizzes
from .ranker import Ranker, item_features
from .signals import Evidence, Signal


@dataclass(eq=False, repr=False, kw_only=True)
class ContextRanker(Ranker):
    """Ranks by a weighted sum of signals, such as an item's popularity in situations like this.

    To learn the weights, it hides some training choices and works the signals out from the rest.
    It keeps the weights under which the hidden items most clearly beat their rivals.

    Args:
        context: False switches off the signals that use the situation, to show what they add.
        features: False does the same for the columns that describe the items.
        seed: Decides which choices are hidden, and their rivals.
    """

    context: bool = True
    features: bool = True
    seed: int = 0

    def abilities(self) -> Abilities:
        true_or_false(context=self.context, features=self.features)
        checked_seed(self.seed)
        context = Context.BEFORE_CHOOSING if self.context else Context.NONE
        return super().abilities()._replace(context=context)

    @property
    def weights(self) -> pd.Series:
        """What each signal was found to be worth."""
        _ = self.train  # says so if the model has not been fitted
        return pd.Series(self._weights, [signal.name for signal in self._signals], name="weight")

    def scores(self, requests: Ratings) -> np.ndarray:
        total = np.zeros((len(requests), len(self.train.item_ids)))
        for _, term in self._terms(requests):
            total += term
        return total

    def explain(self, user: Any, item: Any, context: dict[str, Any] | None = None) -> pd.DataFrame:
        """Why an item scores as it does, the strongest reason first. They add up to its score."""
        return self._explain(one_request(self.train, self.abilities(), user, item, context))

    def _explain(self, request: Ratings, in_slice: bool = False) -> pd.DataFrame:
        (item,) = request.item
        listable = np.flatnonzero(self.train.raters)
        if item not in listable:
            unknown = request.item_ids[item]
            raise InputError(f"Unknown item {unknown}: it is not in the training rows.")
        rows = []
        baseline = 0.0
        for signal, term in self._terms(request):
            scores = term.ravel()
            average = scores[listable].mean()
            baseline += average
            above = scores[item] - average
            if abs(above) > 1e-12:
                reason = signal.reason_for if above > 0 else signal.reason_against
                rows.append((signal.name, reason, above))
        rows.sort(key=lambda row: -row[2])
        rows.append(("baseline", "The average item scores this much.", baseline))
        return pd.DataFrame(rows, columns=["term", "reason", "contribution"])

    def _situation(self, rows: Ratings) -> Ratings:
        return rows.before_choosing() if self.context else rows.with_context([])

    def _terms(self, requests: Ratings) -> Iterator[tuple[Signal, np.ndarray]]:
        asked = self._evidence.ask(self._situation(requests))
        for weight, scorer in self._scorers:
            yield scorer, weight * scorer(asked)

    def _fit(self, train: Ratings) -> None:
        rows = self._situation(train)
        rows = rows.take(sorted_rows(rows))
        no_features = sparse.csr_array((len(train.item_ids), 0))
        features = item_features(train) if self.features else no_features
        self._signals: list[type[Signal]] = [signals.Popularity, signals.Approval]
        self._signals += [signals.SharedChoices, signals.RelatedItems]
        if rows.attributes:
            self._signals += [signals.SimilarSituations, signals.SituationLift]
        if features.shape[1]:
            self._signals.append(signals.FeatureTaste)

        hidden = list(quizzes(rows, features, self._signals, self._blocks, self.seed))
        popularity_alone = np.eye(len(self._signals))[0]
        self._weights = learn_weights(hidden) if hidden else popularity_alone
        self._evidence = Evidence(rows, features)
        weighted = zip(self._weights, self._signals)
        self._scorers = [(weight, signal(self._evidence)) for weight, signal in weighted if weight]

    def _fold_in(self, rows: Ratings) -> None:
        self._evidence = Evidence(self._situation(self.train), self._evidence.features)
