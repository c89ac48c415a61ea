"""A model built to answer "what should this person choose now?"."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import optimize, sparse

from ...data.order import sorted_rows
from ...data.ratings import Ratings
from ...errors import InputError, checked_seed, true_or_false
from . import signals
from .ranker import Ranker, choices, item_features, liked
from .signals import Evidence, Signal

QUESTIONS, RIVALS = 1000, 40  # the hidden choices that the weights learn from, and other items beside each
LEAST_GAIN = 8  # in log-likelihood, for a blend to replace plain popularity


class Quiz(NamedTuple):
    """Each question is one hidden choice. Its item comes first, and its rivals after it."""

    signals: np.ndarray  # signal × question × item
    offset: np.ndarray  # question × item; it makes the few rivals stand for the whole catalogue
    weight: np.ndarray  # of each question


@dataclass(eq=False, repr=False)
class ContextRanker(Ranker):
    """score = Σ weight × signal, over the signals of `signals.py`.

    To learn the weights, it hides some training choices, works the signals out from the rest, and finds the weights
    under which the hidden items most clearly beat their rivals. `context` and `features` switch those signals off.
    """

    _: KW_ONLY
    context: bool = True
    features: bool = True
    seed: int = 0

    def _configure(self) -> None:
        true_or_false(context=self.context, features=self.features)
        checked_seed(self.seed)
        self.situated = self.context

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
        """Why an item scores as it does, the strongest reason first. The contributions add up to its score."""
        return self._explain(self._one_request(user, item, context))

    def _explain(self, request: Ratings, in_slice: bool = False) -> pd.DataFrame:
        (item,), listable = request.item, self.train.raters > 0
        if item not in np.flatnonzero(listable):
            raise InputError(f"Unknown item {request.item_ids[item]}: it is not in the training rows.")
        rows, average = [], 0.0
        for position, term in self._terms(request):
            scores = term.ravel()
            above, average = scores[item] - scores[listable].mean(), average + scores[listable].mean()
            if abs(above) > 1e-12:
                rows.append((self.weights.index[position], self._signals[position].reasons[int(above < 0)], above))
        rows = [*sorted(rows, key=lambda row: -row[2]), ("baseline", "The average item scores this much.", average)]
        return pd.DataFrame(rows, columns=["term", "reason", "contribution"])

    def _requests(self, table: pd.DataFrame, context: dict[str, Any] | None) -> Ratings:
        requests = super()._requests(table, context)
        for name in [*table.columns.drop("user"), *(context or {})]:
            if self.train.attributes[self.train.attribute_position(name)].describes_choice:
                raise InputError(f"{name} describes the item that was chosen, so a request cannot give it.")
        return requests

    def _situation(self, rows: Ratings) -> Ratings:
        return rows.before_choosing() if self.context else rows.with_context([])

    def _terms(self, requests: Ratings) -> Iterator[tuple[int, np.ndarray]]:
        asked = self._known_rows.ask(self._situation(requests))
        for position in np.flatnonzero(self._weights).tolist():
            yield position, self._weights[position] * self._scorers[position](asked)

    def _fit(self, train: Ratings) -> None:
        rows = self._situation(train)
        rows = rows.take(sorted_rows(rows))
        features = item_features(train) if self.features else sparse.csr_array((len(train.item_ids), 0))
        self._signals: list[type[Signal]] = [signals.Popularity, signals.Approval]
        self._signals += [signals.SharedChoices, signals.RelatedItems]
        self._signals += [signals.SimilarSituations, signals.SituationLift] if rows.attributes else []
        self._signals += [signals.FeatureTaste] if features.shape[1] else []
        quizzes = list(self._quizzes(rows, features))
        self._weights = learn_weights(quizzes) if quizzes else np.eye(len(self._signals))[0]
        self._known_rows = Evidence(rows, features)
        self._scorers = {position: self._signals[position](self._known_rows) for position in self._weights.nonzero()[0]}

    def _fold_in(self, rows: Ratings) -> None:
        self._known_rows = Evidence(self._situation(self.train), self._known_rows.features)

    def _quizzes(self, rows: Ratings, features: sparse.csr_array) -> Iterator[Quiz]:
        """Hide one fold of the pairs at a time, until there are enough questions."""
        rng, pair = np.random.default_rng(self.seed), np.cumsum(np.diff(rows.pair, prepend=-1) > 0) - 1
        pairs, questions = pair[-1] + 1, 0
        fold = (rng.permutation(pairs) % max(5, pairs // (2 * QUESTIONS)))[pair]
        for hidden in range(5 if pairs >= 5 else 0):
            rest, answers = Evidence(rows.take(fold != hidden), features), liked(rows.take(fold == hidden))
            answers = answers.take(rest.rows.raters[answers.item] > 0)
            if len(answers):
                yield self._quiz([signal(rest) for signal in self._signals], rest, answers, choices(rows), rng)
            if (questions := questions + len(answers)) >= QUESTIONS:
                return

    def _quiz(
        self,
        scorers: list[Signal],
        rest: Evidence,
        answers: Ratings,
        chosen: sparse.csr_array,
        rng: np.random.Generator,
    ) -> Quiz:
        chance = rest.rows.raters / rest.choices.nnz
        items = np.column_stack([answers.item, rng.choice(len(chance), (len(answers), RIVALS), p=chance)])
        offset = -np.log(chance[items] * RIVALS)
        offset[chosen[answers.user[:, None], items].toarray() > 0] = -np.inf  # what the user also chose is no rival
        offset[:, 0] = 0
        values = np.empty((len(scorers), *items.shape))
        for block in self._blocks(len(answers)):
            asked = rest.ask(answers.take(block))
            values[:, block] = [np.take_along_axis(np.atleast_2d(score(asked)), items[block], 1) for score in scorers]
        request = answers.situations(per_user=True)[1]
        return Quiz(values, offset, 1 / np.bincount(request)[request])


def learn_weights(quizzes: list[Quiz]) -> np.ndarray:
    """A conditional logit: an item's chance of being chosen is proportional to exp(score).

    No weight is negative, and all are pulled toward plain popularity, which is the first signal.
    """
    values = np.concatenate([quiz.signals for quiz in quizzes], axis=1)
    offset, weight = np.vstack([quiz.offset for quiz in quizzes]), np.hstack([quiz.weight for quiz in quizzes])
    spread = values.std(axis=2).mean(axis=1) + 1e-3
    gaps = ((values - values[:, :, :1]) / spread[:, None, None]).reshape(len(values), -1)
    plain = np.eye(len(values))[0] * spread

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        """With the first few signals only, if there are only so many weights."""
        used, departure = gaps[: len(weights)], weights - plain[: len(weights)]
        scores = np.dot(weights, used).reshape(offset.shape) + offset
        peak = scores.max(axis=1)
        odds = np.exp(scores - peak[:, None])
        total = odds.sum(axis=1)
        slope = used @ (odds * (weight / total)[:, None]).ravel() + 10 * departure
        return weight @ (np.log(total) + peak) + 5 * departure @ departure, slope

    def best(start: np.ndarray) -> Any:
        return optimize.minimize(loss, start, jac=True, method="L-BFGS-B", bounds=[(0, None)] * len(start), tol=1e-5)

    popularity_alone, blend = best(plain[:1]), best(plain)
    return (blend.x if popularity_alone.fun - blend.fun > LEAST_GAIN else plain) / spread
