"""Run models on the same folds, keep their held-out predictions, and score them."""

import time
from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..data.ratings import Ratings, checked
from ..errors import InputError, whole_numbers
from ..models.base import Model
from .folds import FOLDS, assign_folds
from .intervals import Sums, estimate
from .metrics import LIST_LENGTH, METRICS, ndcg, terms


@dataclass(eq=False)
class Run:
    """One model's held-out results. `prediction` and `source` are k × repeat × row; `gain` is k × user."""

    ks: list[int | None]
    metrics: list[str]
    prediction: np.ndarray
    source: np.ndarray
    gain: np.ndarray
    seconds: float = 0.0  # processor time to fit and predict, over one repeat of the split

    def slot(self, k: int | None) -> int:
        return 0 if len(self.ks) == 1 else self.ks.index(k)


@dataclass(eq=False)
class Trial:
    """The rows that were scored, each model's run on them, and how many lists each user was given."""

    test: Ratings
    runs: dict[str, Run]
    lists: np.ndarray
    seed: int
    repeats: int

    def scores(self, metrics: Iterable[str] = METRICS, *, intervals: bool = True, **how: Any) -> pd.DataFrame:
        """model, k, metric, value, low, high. `how` takes `per_user`, `where` and `threshold`, as below."""
        cases = [
            (name, k, metric)
            for name, run in self.runs.items()
            for k in run.ks
            for metric in metrics
            if metric in run.metrics
        ]
        table = self._table(cases, None, self.seed if intervals else None, 1, **how)
        if intervals:
            table["high"] = table["high"].clip(upper=np.where(table["metric"].isin(METRICS[2:]), 1, np.inf))
        return table.drop(columns="detectable", errors="ignore")

    def differences(
        self,
        models: str | Iterable[str],
        baseline: str,
        metrics: Iterable[str] = METRICS[:6],
        *,
        comparisons: int | None = None,
        **how: Any,
    ) -> pd.DataFrame:
        """Each model minus the baseline, with paired intervals that hold for all rows of the table together.

        `per_user` averages users' own scores, `where` (repeat × row) keeps some rows only, and `threshold`
        replaces the rating from which an item is recommended. `baseline_k` holds the baseline at one k, and
        `comparisons` widens the family.
        """
        other, names = self.runs[baseline], [models] if isinstance(models, str) else models
        cases = [
            (name, k, metric)
            for name in names
            for k in (other.ks if self.runs[name].ks == [None] and len(other.ks) > 1 else self.runs[name].ks)
            for metric in metrics
            if metric in self.runs[name].metrics and metric in other.metrics
        ]
        return self._table(cases, baseline, self.seed, comparisons or len(cases), **how)

    def _table(
        self,
        cases: list[tuple[str, int | None, str]],
        baseline: str | None,
        seed: int | None,
        comparisons: int,
        per_user: bool = False,
        where: np.ndarray | None = None,
        baseline_k: int | None = None,
        threshold: float | None = None,
    ) -> pd.DataFrame:
        present = np.bincount(self.test.user, minlength=len(self.lists)) > 0
        user = np.tile(self.test.user.astype(np.intp), self.repeats)
        relevant = self.test.source.relevant

        def sums(run: Run, k: int | None, metric: str) -> Sums:
            slot = run.slot(k)
            if metric == "NDCG":
                return run.gain[slot][present], self.lists[present]
            if metric == "Fallbacks":
                rows = run.source[slot] > 0, np.ones(run.source[slot].shape)
            else:
                recommended = relevant if threshold is None else threshold
                rows = terms(metric, self.test.rating, run.prediction[slot], relevant, recommended)
            kept = (part if where is None else part * where for part in rows)
            numerator, denominator = (np.bincount(user, part.ravel(), len(present))[present] for part in kept)
            return numerator, denominator

        cases = [case for case in cases if where is None or case[2] != "NDCG"]  # lists have no rows to keep
        found = [
            estimate(
                metric,
                sums(self.runs[name], k, metric),
                sums(self.runs[baseline], baseline_k or k, metric) if baseline else None,
                per_user=per_user,
                seed=seed,
                comparisons=comparisons,
            )
            for name, k, metric in cases
        ]
        names, ks, measures = zip(*cases) if cases else ((), (), ())
        numbers = ["value"] if seed is None else ["value", "low", "high", "detectable"]
        columns = {"model": list(names), "k": pd.array(list(ks), "Int64"), "metric": list(measures)}
        return pd.DataFrame(columns | {name: np.array([row[name] for row in found]) for name in numbers})


def evaluate(
    models: dict[str, Model],
    ratings: Ratings,
    k: int | Iterable[int] | None = None,
    seed: int = 0,
    *,
    repeats: int = 1,
    split: str = "pairs",
    test: Ratings | None = None,
    lists: bool | int = True,
) -> Trial:
    """Five folds of `ratings`, `repeats` times over, or one pass over a separate `test` set.

    Without `k`, each model uses its own. `lists` says whether top-N lists are made for NDCG; a number limits
    them to a seeded sample of that many users.
    """
    if not isinstance(models, dict) or not models or not all(isinstance(m, Model) for m in models.values()):
        raise InputError('models must be a dictionary of models, such as {"IBCF": IBCF()}.')
    scored = checked(ratings if test is None else test)
    repeats, users = repeats if test is None else 1, len(scored.user_ids)
    splits = _splits(ratings, test, seed, split, repeats)
    runs = {name: _empty_run(model, k, (repeats, len(scored)), users, bool(lists)) for name, model in models.items()}
    trial = Trial(scored, runs, np.zeros(users), seed, repeats)
    sampled = np.random.default_rng(seed).permutation(users) < (users if lists is True else lists)
    for repeat, train, rows in splits:
        held_out = scored.take(rows)
        aligned = held_out.aligned_with(train)
        if lists:
            listed, positions, pairs, counts = _relevant(held_out, aligned, sampled)
            trial.lists[listed] += 1
        for name, run in runs.items():
            start, ks = time.process_time(), np.array([k or 1 for k in run.ks])
            model = copy(models[name]).fit(train)
            prediction, _, source = model._predict(aligned, ks)
            run.prediction[:, repeat, rows], run.source[:, repeat, rows] = prediction, source
            run.seconds += (time.process_time() - start) / repeats
            if "NDCG" in run.metrics and len(listed):
                items = model._top(positions, model._situation(positions, None), LIST_LENGTH, ks)
                shown = listed[:, None] * len(train.item_ids) + items
                hits = (pairs[np.searchsorted(pairs[:-1], shown)] == shown) & (items >= 0)
                run.gain[:, listed] += ndcg(hits, counts)
    return trial


def cross_validate(
    models: dict[str, Model],
    ratings: Ratings,
    k: int | Iterable[int] | None = None,
    seed: int = 0,
    **options: Any,
) -> pd.DataFrame:
    """A tidy table: model, k (empty for baselines), metric, value. The options are those of `evaluate`."""
    return evaluate(models, ratings, k, seed, **options).scores(intervals=False)


def _splits(
    ratings: Ratings, test: Ratings | None, seed: int, split: str, repeats: int
) -> Iterator[tuple[int, Ratings, np.ndarray]]:
    if test is not None:
        return iter([(0, ratings, np.arange(len(test)))])
    folds = list(assign_folds(ratings, seed, split, repeats))
    return (
        (repeat, ratings.take(fold != at), np.flatnonzero(fold == at))
        for repeat, fold in enumerate(folds)
        for at in range(FOLDS)
    )


def _empty_run(model: Model, k: Any, shape: tuple[int, int], users: int, lists: bool) -> Run:
    asked = None if k is None else sorted(whole_numbers("k", k))
    ks: list[int | None] = [model.k] if model.k is None or asked is None else [*asked]
    wanted = dict.fromkeys(METRICS, model.rates) | {"NDCG": lists and model.ranks}
    wanted["Fallbacks"] = len(model.sources.categories) > 1
    metrics, size = [metric for metric in METRICS if wanted[metric]], (len(ks), *shape)
    return Run(ks, metrics, np.empty(size), np.empty(size, np.int8), np.zeros((len(ks), users)))


def _relevant(held_out: Ratings, aligned: Ratings, sampled: np.ndarray) -> tuple[np.ndarray, ...]:
    """The users with a relevant test item, their positions in training, those items as pairs, and how many."""
    rows = np.flatnonzero((held_out.rating >= held_out.source.relevant) & sampled[held_out.user])
    rows = rows[np.unique(held_out.pair[rows], return_index=True)[1]]
    user, item = held_out.user[rows].astype(np.int64), aligned.item[rows]
    listed, first, counts = np.unique(user, return_index=True, return_counts=True)
    pairs = np.sort(np.append((user * len(aligned.item_ids) + item)[item >= 0], -2))
    return listed, aligned.user[rows][first], pairs, counts
