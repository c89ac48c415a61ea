"""Contextual modelling: the situation is one more input to a regression on the ratings."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...data.order import sorted_rows
from ...data.ratings import Ratings
from ...errors import checked_seed, true_or_false, whole_number
from ...kernels import gibbs
from ..base import Model, Predictions
from ..features import features_of

RANK = 8
Name = tuple[str, str]  # a group's kind, such as "user × context", and the group, such as "user × mood"
USERS, ITEMS = ("id", "user"), ("id", "item")


class Group(NamedTuple):
    """The sorted keys of the levels that the training rows have, and the effect of each."""

    keys: np.ndarray
    effects: np.ndarray

    def find(self, keys: np.ndarray) -> np.ndarray:
        level = np.searchsorted(self.keys[:-1], keys)
        return np.where(self.keys[level] == keys, level, -1)

    def with_levels(self, keys: np.ndarray, effects: np.ndarray) -> "Group":
        places = np.searchsorted(self.keys, keys)
        return Group(np.insert(self.keys.astype(np.int64), places, keys), np.insert(self.effects, places, effects))


@dataclass(eq=False, repr=False)
class ContextModel(Model):
    """A Bayesian linear mixed model:

        rating = mean + Σ one effect from each group + user factors · item factors + noise

    The groups are the user, the item, each attribute, each feature, and their crossings, such as
    user × attribute. A group's effects share one variance, learned from the training rows, so a group
    that does not help shrinks to nothing and there is no setting to tune. `context` and `features`
    switch those groups off, to show what they add. Fewer `sweeps` of the sampler are faster and noisier.
    """

    _: KW_ONLY
    after_viewing: bool = False
    context: bool = True
    features: bool = True
    sweeps: int | None = None
    seed: int = 0

    sources = pd.CategoricalDtype(["model", "new user", "new item", "new user and item"])

    def _configure(self) -> None:
        true_or_false(after_viewing=self.after_viewing, context=self.context, features=self.features)
        checked_seed(self.seed)
        if self.sweeps is not None:
            whole_number("sweeps", self.sweeps, least=125, most=100_000)  # 100 draws are kept after the warm-up
        self.situated = self.context

    def effects(self) -> pd.DataFrame:
        """What each value does to a rating, against the attribute's average, with a 95% credible interval."""
        rows, first = [], 0
        for attribute, codes in zip(self.train.attributes, self.train.codes):
            if group := self._groups.get(("context", attribute.name)):
                counts = np.bincount(codes[codes >= 0])[group.keys]
                draws = self._posterior.traced[:, first : first + len(counts)] * self._spread
                draws = draws - np.average(draws, axis=1, weights=counts)[:, None]
                labels = [attribute.labels[code] for code in group.keys]
                rows += [(attribute.name, *row) for row in zip(labels, counts, *_summary(draws))]
                first += len(counts)
        return pd.DataFrame(rows, columns=["attribute", "value", "ratings", "effect", "low", "high"])

    def spreads(self) -> pd.DataFrame:
        """How far each group moves the ratings, as a standard deviation with a 95% credible interval."""
        _ = self.train  # says so if the model has not been fitted
        rows = zip(self._groups, *_summary(self._posterior.spreads * self._spread))
        named = [(kind, name, *numbers) for (kind, name), *numbers in rows]
        return pd.DataFrame(named, columns=["kind", "group", "spread", "low", "high"])

    def explain(self, user: Any, item: Any, context: dict[str, Any] | None = None) -> pd.DataFrame:
        """One row per term of the prediction, the largest first. The contributions add up to it."""
        return self._explain(self._one_request(user, item, context))

    def _explain(self, request: Ratings, in_slice: bool = False) -> pd.DataFrame:
        values = request.frame.iloc[0]
        terms = [
            (term, values.get(term.rpartition(" × ")[2]) if kind.endswith("context") else None, contribution)
            for (kind, term), (contribution,) in self._terms(request)
            if contribution
        ]
        table = pd.DataFrame(
            sorted(terms, key=lambda term: -abs(term[2])), None, ["term", "value", "contribution"], object
        )
        return self._with_clipping(table).astype({"contribution": float})

    def _keys(self, rows: Ratings) -> Iterator[tuple[Name, np.ndarray]]:
        """Each group, and the key of the level that applies to each row (column × row), or -1."""
        user, item = rows.user[None], self._known(rows)[1][None]
        pair = _crossed(user, item, len(self.train.item_ids) + 1)
        yield from [(USERS, user), (ITEMS, item), (("id", "user × item"), pair)]
        situation = np.zeros(len(rows), np.int64)
        for position in self._used:
            name, codes, size = (
                rows.context[position],
                rows.codes[position][None],
                len(rows.attributes[position].labels),
            )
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
        usable = train if self.after_viewing else train.before_viewing()
        self._used = [train.attribute_position(name) for name in usable.context] if self.context else []
        self._features = features_of(train) if self.features else []
        # The unused attributes have no say in the order either, or they would change the random draws.
        rows = train.take(sorted_rows(usable))
        self._mean, self._spread = float(rows.rating.mean()), float(rows.rating.std()) or 1.0
        keys, design = self._design(rows)
        levels = {name: np.arange(first, first + len(keys[name])) for name, first in zip(keys, design.group_start)}
        traced = np.concatenate([np.zeros(0, np.int64), *(levels[name] for name in keys if name[0] == "context")])
        # More rows pin the effects down in fewer sweeps; more users and items leave room for fewer draws.
        sweeps = self.sweeps or int(np.clip(20_000_000 // len(rows), 200, 1000))
        kept = int(np.clip(3_000_000 // design.group_start[2], 4, 100))
        target, rng = (rows.rating - self._mean) / self._spread, np.random.default_rng(self.seed)
        self._posterior = gibbs.sample(design, target, traced, sweeps, RANK, kept, rng)
        self._groups = {name: Group(keys[name], self._posterior.effects[levels[name]]) for name in keys}
        self._user_factors, self._item_factors = np.split(self._posterior.factors, [len(keys[USERS])])

    def _design(self, rows: Ratings) -> tuple[dict[Name, np.ndarray], gibbs.Design]:
        kept: dict[Name, np.ndarray] = {}
        sizes, members = [], []
        for name, keys in self._keys(rows):
            known = np.flatnonzero(keys.ravel() >= 0)
            known = known[np.argsort(keys.ravel()[known], kind="stable")]
            ordered = keys.ravel()[known]
            starts = np.flatnonzero(np.diff(ordered, prepend=-1))
            # Levels that hardly ever repeat cannot be told from noise.
            essential = name in (USERS, ITEMS) or (name[0] == "context" and len(starts))
            if essential or len(known) - len(starts) > 0.02 * len(rows):
                kept[name] = ordered[starts].astype(np.min_scalar_type(-int(ordered[-1]) - 1))
                sizes.append(np.diff(starts, append=len(known)).astype(np.uint32))
                members.append((known % len(rows)).astype(np.uint32))
        group_start = np.cumsum([0, *map(len, sizes)])
        level_start = np.concatenate([np.zeros(1, np.uint32), *sizes]).cumsum(dtype=np.uint32)
        user, item = np.searchsorted(kept[USERS], rows.user), np.searchsorted(kept[ITEMS], rows.item)
        owners = np.array([user, group_start[1] + item], np.uint32)
        return kept, gibbs.Design(group_start, level_start, np.concatenate(members), owners)

    def _fold_in(self, rows: Ratings) -> None:
        """For each new user, a ridge regression of what the model misses on that user's own effects and factors."""
        self._groups, variances = dict(self._groups), dict(zip(self._groups, self._posterior.variances))
        factors = self._posterior.factors[: len(self._posterior.factors) - len(self._item_factors)]
        factor_variance = (factors**2).mean(axis=0) * factors.shape[1] / RANK
        for user in np.unique(rows.user):
            own = rows.take(rows.user == user)
            item_factors = self._item_factors[self._groups[ITEMS].find(own.item)]
            covariance = (
                self._posterior.variances[-1] * np.eye(len(own)) + factor_variance * item_factors @ item_factors.T
            )
            levels = {}
            for name, keys in self._keys(own):
                if name in variances and (name == USERS or name[1].startswith("user × ")):
                    new = np.unique(keys[keys >= 0])
                    levels[name] = new, (applies := (keys == new[:, None, None]).any(axis=1).astype(float))
                    covariance += variances[name] * applies.T @ applies
            missed = (own.rating - sum(values for _, values in self._terms(own))) / self._spread
            weights, place = np.linalg.solve(covariance, missed), np.searchsorted(self._groups[USERS].keys, user)
            self._user_factors = np.insert(
                self._user_factors, place, factor_variance * (weights @ item_factors), axis=0
            )
            for name, (new, applies) in levels.items():
                self._groups[name] = self._groups[name].with_levels(new, variances[name] * applies @ weights)

    def _terms(self, rows: Ratings) -> Iterator[tuple[Name, np.ndarray]]:
        yield ("mean", "overall mean"), np.full(len(rows), self._mean + self._spread * self._posterior.intercept)
        for name, keys in self._keys(rows):
            if group := self._groups.get(name):
                level = group.find(keys)
                yield name, self._spread * np.where(level < 0, 0, group.effects[level]).sum(axis=0, dtype=float)
        user, item = self._groups[USERS].find(rows.user), self._groups[ITEMS].find(rows.item)
        yield ("factors", "factors"), self._spread * gibbs.low_rank(self._user_factors, self._item_factors, user, item)

    def _predict(self, test: Ratings, ks: np.ndarray, for_ranking: bool = False) -> Predictions:
        total: Any = sum(values for _, values in self._terms(test))
        # Clipping would tie a generous user's best items at the top of the scale.
        answers = Predictions.of(total if for_ranking else np.clip(total, *self._whole.scale))
        answers.source[0] = (self._groups[USERS].find(test.user) < 0) + 2 * (self._groups[ITEMS].find(test.item) < 0)
        return answers


def _crossed(first: np.ndarray, second: np.ndarray, size: int) -> np.ndarray:
    return np.where((first < 0) | (second < 0), -1, first.astype(np.int64) * size + second)


def _summary(draws: np.ndarray) -> tuple[np.ndarray, ...]:
    return draws.mean(axis=0), *np.quantile(draws, [0.025, 0.975], axis=0)
