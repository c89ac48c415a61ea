"""Matrix factorisation with biases, and CAMF, which adds a bias for each part of the situation."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from ...data.checks import require_context
from ...data.order import sorted_rows
from ...data.ratings import Ratings
from ...errors import InputError, checked_seed, number, true_or_false, whole_number
from ...kernels.sgd import descend
from ..base import Model, Predictions


@dataclass(eq=False, repr=False)
class BiasedMF(Model):
    """rating = mean + b(user) + b(item) + p(user) · q(item)

    p and q hold `factors` numbers each. Gradient descent lowers the squared error plus `penalty` times the squares
    of the parameters. It works on standardised ratings, so the same settings serve any scale.
    """

    factors: int = 10
    penalty: float = 0.1
    _: KW_ONLY
    epochs: int = 30
    learning_rate: float = 0.01
    seed: int = 0

    def _configure(self) -> None:
        whole_number("factors", self.factors, least=0, most=1000)
        whole_number("epochs", self.epochs)
        number("penalty", self.penalty, least=0)
        number("learning_rate", self.learning_rate, 1e-9, 1)
        checked_seed(self.seed)

    def _levels(self, rows: Ratings) -> tuple[np.ndarray, int]:
        """The biases that apply to each row besides the user's (row × bias, or -1), and how many there are."""
        return self._known(rows)[1][:, None].astype(np.int64), len(self.train.item_ids) + 1

    def _fit(self, train: Ratings) -> None:
        rng, rows = np.random.default_rng(self.seed), train.take(sorted_rows(train.before_viewing()))
        self._mean, self._spread = float(rows.rating.mean()), float(rows.rating.std()) or 1.0
        self._user_bias, self._bias = np.zeros(len(train.user_ids) + 1), np.zeros(self._levels(rows)[1] + 1)
        self._user_factors = np.zeros((len(train.user_ids) + 1, self.factors))
        self._item_factors = np.zeros((len(train.item_ids) + 1, self.factors))
        for factors, owner in (self._user_factors, rows.user), (self._item_factors, rows.item):
            present = np.unique(owner)
            factors[present] = rng.normal(0, 0.1, (len(present), self.factors))
        self._descend(rows, rng, users_only=False)

    def _fold_in(self, rows: Ratings) -> None:
        more = len(rows.user_ids) + 1 - len(self._user_bias)
        self._user_bias = np.pad(self._user_bias, (0, more))
        self._user_factors = np.pad(self._user_factors, [(0, more), (0, 0)])
        for user in np.unique(rows.user):
            own = rows.take(rows.user == user)
            self._descend(own.take(sorted_rows(own)), np.random.default_rng(self.seed), users_only=True)

    def _descend(self, rows: Ratings, rng: np.random.Generator, users_only: bool) -> None:
        arrays = rows.user, rows.item, self._levels(rows)[0], (rows.rating - self._mean) / self._spread
        parameters = self._user_bias, self._user_factors, self._bias, self._item_factors
        steps = float(self.learning_rate), float(self.penalty), users_only
        for _ in range(self.epochs):
            descend(arrays, parameters, rng.permutation(len(rows)), *steps)
        if not np.isfinite(self._user_bias).all():
            raise InputError(f"{type(self).__name__} diverged. Lower its learning_rate.")

    def _predict(self, test: Ratings, ks: np.ndarray, for_ranking: bool = False) -> Predictions:
        user, item = self._known(test)
        total = self._user_bias[user] + self._bias[self._levels(test)[0]].sum(axis=1)
        total += np.einsum("rf,rf->r", self._user_factors[user], self._item_factors[item])
        prediction = self._mean + self._spread * total
        return Predictions.of(prediction if for_ranking else prediction.clip(*self._whole.scale))


@dataclass(eq=False, repr=False)
class CAMF(BiasedMF):
    """Context-aware matrix factorisation: `BiasedMF`, plus a bias for the value of each attribute.

    With `per_item`, each item has its own bias for each value. Without, all items share one, which reorders no list.
    """

    _: KW_ONLY
    per_item: bool = True

    situated = True

    def _configure(self) -> None:
        super()._configure()
        true_or_false(per_item=self.per_item)

    def _fit(self, train: Ratings) -> None:
        require_context(train)
        super()._fit(train)

    def _levels(self, rows: Ratings) -> tuple[np.ndarray, int]:
        item, size = super()._levels(rows)
        levels, items = [item[:, 0]], size if self.per_item else 1
        for attribute, codes in zip(rows.attributes, rows.codes):
            if not attribute.after_viewing:
                levels.append(
                    np.where(codes < 0, -1, size + codes.astype(np.int64) * items + levels[0] * self.per_item)
                )
                size += len(attribute.labels) * items
        return np.column_stack(levels), size
