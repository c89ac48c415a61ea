"""Contextual modelling: the situation is one more input to a regression on the ratings."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass

import numpy as np
import pandas as pd

from ..data.ratings import Ratings
from ..errors import whole_number
from ..kernels import gibbs
from .base import Predictions, Situated
from .features import features_of
from .matrix import rows_by_pair

RANK = 8


@dataclass(eq=False)
class ContextModel(Situated):
    """A Bayesian linear mixed model:

        rating = mean + Σ one effect from each group + user factors · item factors + noise

    The groups are the user, the item, each attribute, each feature, and their crossings, such as
    user × attribute. A group's effects share one variance, learned from the training rows, so a group
    that does not help shrinks to nothing and there is no setting to tune. `context` and `features`
    switch those groups off, to show what they add.
    """

    _: KW_ONLY
    after_viewing: bool = False
    context: bool = True
    features: bool = True
    seed: int = 0

    sources = pd.CategoricalDtype(["model", "new user", "new item", "new user and item"])

    def effects(self) -> pd.DataFrame:
        """What each value does to a rating, against the attribute's average, with a 95% credible interval."""
        rows, first = [], 0
        for attribute, codes in zip(self.train.attributes, self.train.codes):
            if (name := ("context", attribute.name)) in self._keys:
                counts = np.bincount(codes[codes >= 0])[self._keys[name]]
                draws = self._posterior.traced[:, first : first + len(counts)] * self._spread
                draws = draws - np.average(draws, axis=1, weights=counts)[:, None]
                labels = [attribute.labels[code] for code in self._keys[name]]
                rows += [(attribute.name, *row) for row in zip(labels, counts, *_summary(draws))]
                first += len(counts)
        return pd.DataFrame(rows, columns=["attribute", "value", "ratings", "effect", "low", "high"])

    def spreads(self) -> pd.DataFrame:
        """How far each group moves the ratings, as a standard deviation with a 95% credible interval."""
        rows = zip(self._keys, *_summary(self._posterior.spreads * self._spread))
        named = [(kind, name, *numbers) for (kind, name), *numbers in rows]
        return pd.DataFrame(named, columns=["kind", "group", "spread", "low", "high"])

    def _groups(self, rows: Ratings) -> Iterator[tuple[tuple[str, str], np.ndarray]]:
        """Each group's kind and name, and the key of the level that applies to each row (column × row)."""
        user, item = rows.user[None], rows.item[None]
        pair = _crossed(user, item, len(rows.item_ids))
        yield from [(("id", "user"), user), (("id", "item"), item), (("id", "user × item"), pair)]
        situation = np.zeros(len(rows), np.int64)
        for at in self._used:
            name, codes, size = rows.context[at], rows.codes[at][None], len(rows.attributes[at].labels)
            yield ("context", name), codes
            for owner, keys in ("user", user), ("item", item), ("user × item", pair):
                yield (f"{owner} × context", f"{owner} × {name}"), _crossed(keys, codes, size)
            situation = (situation * (size + 1) + codes[0] + 1) % (2**31 - 1)
        if len(self._used) > 1:
            yield ("user × situation", "user × situation"), _crossed(user, situation, 2**31)
        for feature in self._features:
            levels = feature.levels(rows)
            yield ("feature", feature.name), levels
            if feature.of_item:
                yield ("user × feature", f"user × {feature.name}"), _crossed(user, levels, feature.size)

    def _fit(self, train: Ratings) -> None:
        rng = np.random.default_rng(whole_number("seed", self.seed, least=0))
        self._used = self._usable_positions() if self.context else []
        self._features = features_of(train) if self.features else []
        # The unused attributes have no say in the order either, or they would change the random draws.
        rows = train.take(rows_by_pair(self._usable(train), context=True))
        self._mean, self._spread = float(rows.rating.mean()), float(rows.rating.std()) or 1.0
        design = self._design(rows)
        self._first = dict(zip(self._keys, design.group_start))
        traced = [
            first + np.arange(len(self._keys[name])) for name, first in self._first.items() if name[0] == "context"
        ]
        # More rows pin the effects down in fewer sweeps; more users and items leave room for fewer draws.
        sweeps = int(np.clip(20_000_000 // len(rows), 200, 1000))
        kept = int(np.clip(3_000_000 // design.group_start[2], 4, 100))
        target = (rows.rating - self._mean) / self._spread
        levels = np.concatenate([np.zeros(0, np.int64), *traced])
        self._posterior = gibbs.sample(design, target, levels, sweeps, RANK, kept, rng)

    def _design(self, rows: Ratings) -> gibbs.Design:
        self._keys: dict[tuple[str, str], np.ndarray] = {}
        sizes, members = [], []
        for name, keys in self._groups(rows):
            known = np.flatnonzero(keys.ravel() >= 0)
            known = known[np.argsort(keys.ravel()[known], kind="stable")]
            ordered = keys.ravel()[known]
            starts = np.flatnonzero(np.diff(ordered, prepend=-1))
            # Levels that hardly ever repeat cannot be told from noise.
            essential = len(self._keys) < 2 or (name[0] == "context" and len(starts))
            if essential or len(known) - len(starts) > 0.02 * len(rows):
                self._keys[name] = ordered[starts].astype(np.min_scalar_type(-int(ordered[-1]) - 1))
                sizes.append(np.diff(starts, append=len(known)).astype(np.uint32))
                members.append((known % len(rows)).astype(np.uint32))
        group_start = np.cumsum([0, *map(len, sizes)])
        level_start = np.concatenate([np.zeros(1, np.uint32), *sizes])
        user, item = (np.searchsorted(self._keys["id", side], getattr(rows, side)) for side in ("user", "item"))
        owners = np.array([user, group_start[1] + item], np.uint32)
        return gibbs.Design(group_start, level_start.cumsum(dtype=np.uint32), np.concatenate(members), owners)

    def _predict(self, test: Ratings, ks: np.ndarray) -> Predictions:
        answers = self._unclipped(test)
        return answers._replace(prediction=np.clip(answers.prediction, *self._scale))

    def _scores(self, requests: Ratings, ks: np.ndarray) -> np.ndarray:
        """Clipping would tie a generous user's best items at the top of the scale."""
        return self._unclipped(requests).prediction

    def _unclipped(self, test: Ratings) -> Predictions:
        total = np.full(len(test), self._posterior.intercept)
        owners: list[np.ndarray] = []
        for name, keys in self._groups(test):
            if name in self._keys:
                found = pd.Index(self._keys[name].astype(np.int64)).get_indexer(pd.Index(keys.ravel()))
                level = np.where(found < 0, -1, found + self._first[name]).reshape(keys.shape)
                total += np.where(level < 0, 0, self._posterior.effects[level]).sum(axis=0)
                owners += [level[0]] if len(owners) < 2 else []
        total += gibbs.low_rank(self._posterior.factors, owners[0], owners[1])
        prediction = self._mean + self._spread * total
        source = ((owners[0] < 0) + 2 * (owners[1] < 0)).astype(np.int8)
        return Predictions(prediction[None], np.zeros((1, len(test)), np.int32), source[None])


def _crossed(first: np.ndarray, second: np.ndarray, size: int) -> np.ndarray:
    return np.where((first < 0) | (second < 0), -1, first.astype(np.int64) * size + second)


def _summary(draws: np.ndarray) -> tuple[np.ndarray, ...]:
    return draws.mean(axis=0), *np.quantile(draws, [0.025, 0.975], axis=0)
