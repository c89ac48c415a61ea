"""Run models on the same folds, and keep their held-out predictions."""

import time
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..data.checks import require_something_to_predict
from ..data.ratings import Ratings, checked
from ..data.splits import FOLDS, assign_folds, unseen_rows
from ..errors import InputError, checked_seed, whole_number, whole_numbers
from ..models.base import Model
from ..models.ibcf import DEFAULT_K
from ..models.plugin import as_model, fitted_copy
from ..models.requests import usual_requests
from .metrics import LIST_LENGTH, METRICS, ndcg
from .trial import Run, Trial


def evaluate(
    models: dict[str, Any],
    ratings: Ratings,
    k: int | Iterable[int] | None = None,
    seed: int = 0,
    *,
    repeats: int = 1,
    split: str = "pairs",
    test: Ratings | None = None,
    lists: bool | int = True,
) -> Trial:
    """Five folds of `ratings`, `repeats` times over, or one pass over the rows of `test` that training lacks.

    Without `k`, each model uses its own. `lists` says whether top-N lists are made for NDCG; a number limits
    them to a seeded sample of that many users.
    """
    if not isinstance(models, dict) or not models:
        raise InputError('models must be a dictionary of models, such as {"IBCF": IBCF()}.')
    models = {name: as_model(model, name) for name, model in models.items()}
    require_something_to_predict(checked(ratings), splitting=test is None)
    scored = ratings if test is None else _test_rows(test, ratings, split, repeats)
    splits = list(assign_folds(ratings, seed, split, repeats)) if test is None else None
    users, ks = len(scored.user_ids), _values_of_k(models, k)
    listed = users if lists is True else 0 if lists is False else whole_number("lists", lists, least=0)
    runs = {name: _empty_run(model, ks[name], (repeats, len(scored)), users, listed) for name, model in models.items()}
    protocol = ("held-out" if test is None else "test file") + ", pairs may recur" * (split == "rows")
    set_aside = 0 if test is None else len(test) - len(scored)
    trial = Trial(scored, runs, np.zeros(users), checked_seed(seed), repeats, protocol, set_aside)
    present = np.flatnonzero(np.bincount(scored.user))
    sampled = np.zeros(users, bool)
    sampled[present] = np.random.default_rng(seed).permutation(len(present)) < listed

    for repeat, train, rows in _folds(ratings, splits, len(scored)):
        held_out = scored.take(rows)
        asked = replace(held_out.aligned_with(train), given=None)
        if listed:
            judged, positions, pairs, counts = _liked_items(held_out, asked, sampled)
            trial.lists[judged] += 1
        for name, run in runs.items():
            start, sizes = time.process_time(), np.array([k or 1 for k in run.ks])
            model = fitted_copy(models[name], train)
            if model.rates:
                run.prediction[:, repeat, rows], _, run.source[:, repeat, rows] = model._predict(asked, sizes)
            run.fold_seconds.append(time.process_time() - start)
            if "NDCG" in run.metrics and len(judged):
                requests = usual_requests(train, positions, asked.user_ids, model.situated)
                items = model._top(requests, LIST_LENGTH, sizes).item
                shown = judged[:, None] * len(asked.item_ids) + items
                hits = (pairs[np.searchsorted(pairs[:-1], shown)] == shown) & (items >= 0)
                run.gain[:, judged] += ndcg(hits, counts)
    return trial


def cross_validate(
    models: dict[str, Any], ratings: Ratings, k: int | Iterable[int] | None = None, seed: int = 0, **options: Any
) -> pd.DataFrame:
    """A tidy table: model, k (empty for baselines), metric, value. The options are those of `evaluate`."""
    return evaluate(models, ratings, k, seed, **options).scores(intervals=False)


def _test_rows(test: Ratings, train: Ratings, split: str, repeats: int) -> Ratings:
    if whole_number("repeats", repeats) > 1:
        raise InputError("repeats redraws the folds, and a test set has none. Leave out one of the two.")
    if checked(test).source.relevant != train.source.relevant:
        thresholds = f"{test.source.relevant:g} in the test ratings and {train.source.relevant:g} in training"
        raise InputError(f"The threshold `relevant` is {thresholds}. Use load_ratings(test, like=train).")
    scored = unseen_rows(test, train, split)
    if set_aside := len(test) - len(scored):
        cause = "training has their (user, item) pair" + " in the same situation" * (split == "rows")
        warnings.warn(f"{set_aside:,} of the {len(test):,} test rows are set aside, since {cause}.", stacklevel=3)
    return scored


def _folds(ratings: Ratings, splits: list[np.ndarray] | None, rows: int) -> Iterator[tuple[int, Ratings, np.ndarray]]:
    """The repeat, the training ratings, and the positions of the rows to be scored."""
    if splits is None:
        yield 0, ratings, np.arange(rows)
    for repeat, fold_of_row in enumerate(splits or []):
        for fold in range(FOLDS):
            yield repeat, ratings.take(fold_of_row != fold), np.flatnonzero(fold_of_row == fold)


def _values_of_k(models: dict[str, Model], k: Any) -> dict[str, list[int | None]]:
    if k is None:
        return {name: [model.k] for name, model in models.items()}
    ks, own = sorted(whole_numbers("k", k)), {name: model.k for name, model in models.items() if model.k}
    if not own:
        raise InputError(f"k counts neighbours, which none of {', '.join(map(str, models))} has. Leave it out.")
    if len(set(own.values())) > 1 or not set(own.values()) <= {DEFAULT_K, *ks}:
        given = ", ".join(f"{name} has k={size}" for name, size in own.items())
        raise InputError(f"k={k} would replace the models' own ({given}). Give k here or to the models, not both.")
    return {name: [*ks] if name in own else [None] for name in models}


def _empty_run(model: Model, ks: list[int | None], shape: tuple[int, int], users: int, listed: int) -> Run:
    wanted = dict.fromkeys(METRICS, model.rates) | {"NDCG": listed and model.ranks}
    wanted["Fallbacks"] = model.rates and len(model.sources.categories) > 1
    metrics, size = [metric for metric in METRICS if wanted[metric]], (len(ks), *shape)
    return Run(ks, metrics, np.full(size, np.nan), np.zeros(size, np.int8), np.zeros((len(ks), users)), [])


def _liked_items(held_out: Ratings, asked: Ratings, sampled: np.ndarray) -> tuple[np.ndarray, ...]:
    """The users with a relevant test item, their positions in training, those items as pairs, and how many."""
    rows = np.flatnonzero((held_out.rating >= held_out.source.relevant) & sampled[held_out.user])
    pairs, first = np.unique(held_out.user[rows].astype(np.int64) * len(asked.item_ids) + asked.item[rows], True)
    users, first_of_user, counts = np.unique(pairs // len(asked.item_ids), return_index=True, return_counts=True)
    return users, asked.user[rows[first[first_of_user]]], pairs, counts
