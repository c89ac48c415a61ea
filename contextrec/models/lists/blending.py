"""Learn what each of `ContextRanker`'s signals is worth, from training choices that are hidden."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import optimize, sparse

from ...data.ratings import Ratings
from .ranker import choices, liked
from .signals import Evidence, Signal

QUESTIONS = 1000  # hidden choices that the weights learn from
RIVALS = 40  # other items beside each of them
FOLDS = 5
PULL = 10  # how strongly the weights are drawn toward plain popularity
LEAST_GAIN = 8  # in log-likelihood, for a blend to replace plain popularity


class Quiz(NamedTuple):
    """Each question is one hidden choice. Its item comes first, and its rivals after it."""

    signals: np.ndarray  # signal × question × item
    offset: np.ndarray  # question × item; it makes the few rivals stand for the whole catalogue
    weight: np.ndarray  # of each question


def quizzes(
    rows: Ratings,
    features: sparse.csr_array,
    signals: list[type[Signal]],
    blocks: Callable[[int], list[np.ndarray]],
    seed: int,
) -> Iterator[Quiz]:
    """Hide one fold of the pairs of the sorted `rows` at a time, until there are enough."""
    rng = np.random.default_rng(seed)
    starts_a_pair = np.diff(rows.pair, prepend=-1) > 0
    pair_of_row = np.cumsum(starts_a_pair) - 1
    pairs = pair_of_row[-1] + 1
    if pairs < FOLDS:
        return
    folds = max(FOLDS, pairs // (2 * QUESTIONS))
    fold_of_row = (rng.permutation(pairs) % folds)[pair_of_row]
    questions = 0
    for hidden in range(FOLDS):
        rest = Evidence(rows.take(fold_of_row != hidden), features)
        answers = liked(rows.take(fold_of_row == hidden))
        answers = answers.take(rest.rows.raters[answers.item] > 0)
        if len(answers):
            items, offset = _with_rivals(answers, rest, choices(rows), rng)
            scorers = [signal(rest) for signal in signals]
            values = np.empty((len(signals), *items.shape))
            for block in blocks(len(answers)):
                asked = rest.ask(answers.take(block))
                for position, scorer in enumerate(scorers):
                    scores = np.atleast_2d(scorer(asked))
                    values[position, block] = np.take_along_axis(scores, items[block], axis=1)
            _, request = answers.situations(per_user=True)
            yield Quiz(values, offset, 1 / np.bincount(request)[request])
        questions += len(answers)
        if questions >= QUESTIONS:
            return


def _with_rivals(
    answers: Ratings, rest: Evidence, chosen: sparse.csr_array, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Each hidden item beside rivals that are drawn by popularity, and their offsets."""
    chance = rest.rows.raters / rest.choices.nnz
    rivals = rng.choice(len(chance), (len(answers), RIVALS), p=chance)
    items = np.column_stack([answers.item, rivals])
    offset = -np.log(chance[items] * RIVALS)
    also_chosen = chosen[answers.user[:, None], items].toarray() > 0
    offset[also_chosen] = -np.inf  # so it is no rival
    offset[:, 0] = 0
    return items, offset


def learn_weights(quizzes: list[Quiz]) -> np.ndarray:
    """A conditional logit: an item's chance of being chosen is proportional to exp(score).

    No weight is negative, and all are pulled toward plain popularity, which is the first signal.
    """
    values = np.concatenate([quiz.signals for quiz in quizzes], axis=1)
    offset = np.vstack([quiz.offset for quiz in quizzes])
    weight = np.hstack([quiz.weight for quiz in quizzes])
    spread = values.std(axis=2).mean(axis=1) + 1e-3
    above_answer = values - values[:, :, :1]
    gaps = (above_answer / spread[:, None, None]).reshape(len(values), -1)
    plain = np.eye(len(values))[0] * spread

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        """The loss and its slope, with as many of the first signals as there are weights."""
        used = gaps[: len(weights)]
        departure = weights - plain[: len(weights)]
        scores = np.dot(weights, used).reshape(offset.shape) + offset
        peak = scores.max(axis=1)
        odds = np.exp(scores - peak[:, None])
        total = odds.sum(axis=1)
        surprise = weight @ (np.log(total) + peak)
        weighted_chances = odds * (weight / total)[:, None]
        slope = used @ weighted_chances.ravel() + PULL * departure
        return surprise + PULL / 2 * departure @ departure, slope

    def best(start: np.ndarray) -> Any:
        bounds = [(0, None)] * len(start)
        return optimize.minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-5)

    popularity_alone = best(plain[:1])
    blend = best(plain)
    is_worth_it = popularity_alone.fun - blend.fun > LEAST_GAIN
    return (blend.x if is_worth_it else plain) / spread
