"""Matrix factorisation with biases, and CAMF, which adds a bias for each part of the situation."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from ...data.checks import require_context
from ...data.order import sorted_rows
from ...data.ratings import Ratings
from ...errors import InputError, checked_seed, number, true_or_false, whole_number
from ...kernels.sgd import descend
from ..answers import Abilities, Context, Predictions
from ..base import Model
from ..requests import user_and_item


@dataclass(eq=False, repr=False)
class BiasedMF(Model):
    """Matrix factorisation: rating = mean + b(user) + b(item) + p(user) · q(item).

    It works on standardised ratings, so the same settings serve any scale.

    Args:
        factors: How many numbers p and q hold. They stand for tastes.
        penalty: Gradient descent lowers the squared error plus this times the parameters' squares.
        epochs: How many times it goes through the training ratings.
        learning_rate: The size of its steps.
        seed: Decides the starting factors and the order of the rows.
    """

    factors: int = 10
    penalty: float = 0.1
    _: KW_ONLY
    epochs: int = 30
    learning_rate: float = 0.01
    seed: int = 0

    def abilities(self) -> Abilities:
        whole_number("factors", self.factors, least=0, most=1000)
        whole_number("epochs", self.epochs)
        number("penalty", self.penalty, least=0)
        number("learning_rate", self.learning_rate, 1e-9, 1)
        checked_seed(self.seed)
        return Abilities()

    def _levels(self, rows: Ratings) -> tuple[np.ndarray, int]:
        """The biases of each row besides the user's (row × bias, or -1), and how many exist."""
        _, item = user_and_item(rows, self.train)
        return item[:, None].astype(np.int64), len(self.train.item_ids) + 1

    def _fit(self, train: Ratings) -> None:
        rng = np.random.default_rng(self.seed)
        rows = train.take(sorted_rows(train.before_viewing()))
        self.mean_ = float(rows.rating.mean())
        self.spread_ = float(rows.rating.std()) or 1.0
        _, biases = self._levels(rows)
        self.user_bias_ = np.zeros(len(train.user_ids) + 1)
        self.bias_ = np.zeros(biases + 1)  # the last is for a missing value, and stays zero
        self.user_factors_ = self._random_factors(rows.user, len(train.user_ids), rng)
        self.item_factors_ = self._random_factors(rows.item, len(train.item_ids), rng)
        self._descend(rows, rng, users_only=False)

    def _random_factors(self, owner: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
        factors = np.zeros((size + 1, self.factors))
        present = np.unique(owner)
        factors[present] = rng.normal(0, 0.1, (len(present), self.factors))
        return factors

    def _fold_in(self, rows: Ratings) -> None:
        new_users = len(rows.user_ids) + 1 - len(self.user_bias_)
        self.user_bias_ = np.pad(self.user_bias_, (0, new_users))
        self.user_factors_ = np.pad(self.user_factors_, [(0, new_users), (0, 0)])
        for user in np.unique(rows.user):
            own = rows.take(rows.user == user)
            rng = np.random.default_rng(self.seed)
            self._descend(own.take(sorted_rows(own)), rng, users_only=True)

    def _descend(self, rows: Ratings, rng: np.random.Generator, users_only: bool) -> None:
        levels, _ = self._levels(rows)
        standardised = (rows.rating - self.mean_) / self.spread_
        data = rows.user, rows.item, levels, standardised
        parameters = self.user_bias_, self.user_factors_, self.bias_, self.item_factors_
        rate, penalty = float(self.learning_rate), float(self.penalty)
        for _ in range(self.epochs):
            descend(data, parameters, rng.permutation(len(rows)), rate, penalty, users_only)
        if not np.isfinite(self.user_bias_).all():
            raise InputError(f"{type(self).__name__} diverged. Lower its learning_rate.")

    def _predict(self, test: Ratings, ks: np.ndarray, for_ranking: bool = False) -> Predictions:
        user, item = user_and_item(test, self.train)
        levels, _ = self._levels(test)
        total = self.user_bias_[user] + self.bias_[levels].sum(axis=1)
        total += np.einsum("rf,rf->r", self.user_factors_[user], self.item_factors_[item])
        prediction = self.mean_ + self.spread_ * total
        if not for_ranking:
            prediction = prediction.clip(*self._whole.scale)
        return Predictions.of(prediction)


@dataclass(eq=False, repr=False)
class CAMF(BiasedMF):
    """Context-aware matrix factorisation: `BiasedMF`, plus a bias for each attribute's value.

    Args:
        per_item: Whether each item has its own bias for each value. Otherwise all items share
            one, which reorders no list.
        factors, penalty, epochs, learning_rate, seed: As in `BiasedMF`.
    """

    _: KW_ONLY
    per_item: bool = True

    def abilities(self) -> Abilities:
        true_or_false(per_item=self.per_item)
        return super().abilities()._replace(context=Context.BEFORE_VIEWING)

    def _fit(self, train: Ratings) -> None:
        require_context(train)
        super()._fit(train)

    def _levels(self, rows: Ratings) -> tuple[np.ndarray, int]:
        of_items, biases = super()._levels(rows)
        levels = [of_items[:, 0]]
        per_value = biases if self.per_item else 1
        within_value = of_items[:, 0] if self.per_item else 0
        for attribute, codes in zip(rows.attributes, rows.codes):
            if not attribute.after_viewing:
                level = biases + codes.astype(np.int64) * per_value + within_value
                levels.append(np.where(codes < 0, -1, level))
                biases += len(attribute.labels) * per_value
        return np.column_stack(levels), biases
