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
from ..data.splits import BY_DATE, FOLDS, SPLITS, assign_folds, unseen_rows
from ..data.splits import split as divide
from ..errors import Caveat, InputError, checked_seed, one_of, whole_number, whole_numbers
from ..models.base import Model
from ..models.plugin import as_model, configured_copy, fitted_copy
from .lists import LIST_METRICS, judge, questions, unlistable
from .metrics import LIST_LENGTH, METRICS
from .trial import Run, Trial

SPLIT_LABELS = {"pairs": "", "rows": ", pairs may recur", "time": ", by time", "last": ", each user's last"}
ON_A_SAMPLE = ", on a sample"
Splits = Iterator[tuple[int, Ratings, np.ndarray]]  # each fold's repeat, training ratings and scored rows


def evaluate(
    models: dict[str, Any],
    ratings: Ratings,
    k: int | Iterable[int] | None = None,
    seed: int = 0,
    *,
    folds: int | None = None,
    repeats: int = 1,
    split: str = "pairs",
    test: Ratings | None = None,
    lists: bool | int = True,
    top_n: int | Iterable[int] | None = None,
    sample: int | None = None,
) -> Trial:
    """Five folds of `ratings`, `repeats` times over, or one pass over the rows of `test` that training lacks.

    Without `k`, each model uses its own. `lists` says whether each user gets a list, for NDCG; a number limits all
    lists to a seeded sample of that many users. `top_n` scores a list of that length for each request.
    `sample` stops scoring after about that many test rows, and takes no row away from training.
    """
    if not isinstance(models, dict) or not models:
        raise InputError('models must be a dictionary of models, such as {"IBCF": IBCF()}.')
    models = {name: configured_copy(as_model(model, name)) for name, model in models.items()}
    lists = lists or False  # 0 means none
    require_something_to_predict(checked(ratings), splitting=test is None)
    scored, splits, protocol = _design(ratings, test, checked_seed(seed), split, folds, repeats)
    set_aside = 0 if test is None else len(test) - len(scored)
    if sample is not None and whole_number("sample", sample) < len(scored):
        if repeats > 1:
            raise InputError("A sample of the test rows is scored once. Leave out repeats, or sample.")
        scored, splits = _first_rows(scored, splits, sample, seed)
        protocol += ON_A_SAMPLE
    sampled, ks = _sample_of_users(scored, lists, seed), _values_of_k(models, k)
    lengths = [] if top_n is None else sorted(whole_numbers("top_n", top_n))
    runs = {name: _empty_run(model, ks[name], (repeats, len(scored)), lists, lengths) for name, model in models.items()}
    trial = Trial(scored, runs, seed, repeats, protocol, set_aside)
    kinds = {False: LIST_LENGTH if lists else 0, True: max(lengths, default=0)}  # per user, and per request

    for repeat, train, rows in splits:
        held_out = scored.take(rows)
        asked = replace(held_out.aligned_with(train), given=None)
        wanted = {kind: questions(held_out, asked, train, sampled, per_request=kind) for kind in kinds if kinds[kind]}
        trial.already_rated += max((each.already_rated for each in wanted.values()), default=0)
        if lengths:
            trial.answers += len(wanted[True].answers)
            trial.unlistable_answers += unlistable(wanted[True], train)
        for name, run in runs.items():
            start, sizes = time.process_time(), np.array([k or 1 for k in run.ks])
            model = fitted_copy(models[name], train)
            if model.rates:
                run.prediction[:, repeat, rows], _, run.source[:, repeat, rows] = model._predict(asked, sizes)
            run.fold_seconds.append(time.process_time() - start)
            run.chosen.append(getattr(model, "chosen", {}))
            for per_request, each in wanted.items():
                if model.ranks and len(each.requests):
                    run.lists[per_request].append(judge(model, each, kinds[per_request], sizes, per_request))
    _drop_tied_lists(trial)
    if trial.already_rated:
        cause = "since the user has rated the item in training, and no list may hold it"
        warnings.warn(f"{trial.already_rated:,} relevant test rows are set aside for lists, {cause}.", Caveat, 2)
    return trial


def _drop_tied_lists(trial: Trial) -> None:
    """A model that scores all items alike, as `Mean` does, would get Popularity's lists from our tie-break."""
    for run in trial.runs.values():
        folds = [*run.lists[False], *run.lists[True]]
        if folds and all(fold.all_tied for fold in folds):
            run.metrics = [metric for metric in run.metrics if metric != "NDCG" and "@" not in metric]


def cross_validate(
    models: dict[str, Any], ratings: Ratings, k: int | Iterable[int] | None = None, seed: int = 0, **options: Any
) -> pd.DataFrame:
    """A tidy table: model, k (empty for baselines), metric, value. The options are those of `evaluate`."""
    return evaluate(models, ratings, k, seed, **options).scores(intervals=False)


def _design(
    ratings: Ratings, test: Ratings | None, seed: int, split: str, folds: int | None, repeats: int
) -> tuple[Ratings, Splits, str]:
    """The rows to be scored, the folds, and the protocol's label."""
    protocol = ("held-out" if test is None else "test file") + SPLIT_LABELS[one_of("split", split, SPLITS)]
    if test is None and split not in BY_DATE:
        splits = list(assign_folds(ratings, seed, split, repeats, FOLDS if folds is None else folds))
        parts = (
            (repeat, ratings.take(fold_of_row != fold), np.flatnonzero(fold_of_row == fold))
            for repeat, fold_of_row in enumerate(splits)
            for fold in range(folds or FOLDS)
        )
        return ratings, parts, protocol
    if whole_number("repeats", repeats) > 1 or folds is not None:
        cause = "a test set" if test is not None else f"a split by {split!r}"
        raise InputError(f"folds and repeats are for random folds, and {cause} has none. Leave them out.")
    train, scored = divide(ratings, by=split) if test is None else (ratings, _test_rows(test, ratings, split))
    return scored, iter([(0, train, np.arange(len(scored)))]), protocol


def _first_rows(scored: Ratings, splits: Splits, wanted: int, seed: int) -> tuple[Ratings, Splits]:
    """Folds in turn until enough rows are scored. The last fold is cut short, to a random part of its users."""
    turn = np.random.default_rng(seed).permutation(len(scored.user_ids))
    folds: list[tuple[Ratings, np.ndarray]] = []
    for _, train, rows in splits:
        turns = turn[scored.user[rows]]
        last_turn = np.sort(turns)[:wanted][-1]
        folds.append((train, rows[turns <= last_turn]))
        wanted -= len(folds[-1][1])
        if wanted <= 0:
            break
    kept = np.sort(np.concatenate([rows for _, rows in folds]))
    return scored.take(kept), ((0, train, np.searchsorted(kept, rows)) for train, rows in folds)


def _test_rows(test: Ratings, train: Ratings, split: str) -> Ratings:
    if checked(test).source.relevant != train.source.relevant:
        thresholds = f"{test.source.relevant:g} in the test ratings and {train.source.relevant:g} in training"
        raise InputError(f"The threshold `relevant` is {thresholds}. Use load_ratings(test, like=train).")
    scored = unseen_rows(test, train, split)
    if set_aside := len(test) - len(scored):
        cause = "training has their (user, item) pair" + " in the same situation" * (split == "rows")
        warnings.warn(f"{set_aside:,} of the {len(test):,} test rows are set aside, since {cause}.", Caveat, 4)
    return scored


def _sample_of_users(scored: Ratings, lists: bool | int, seed: int) -> np.ndarray:
    sampled = np.bincount(scored.user, minlength=len(scored.user_ids)) > 0
    if not isinstance(lists, bool):
        sampled[sampled] = np.random.default_rng(seed).permutation(sampled.sum()) < whole_number("lists", lists)
    return sampled


def _values_of_k(models: dict[str, Model], k: Any) -> dict[str, list[int | None]]:
    if k is None:
        return {name: [model._k] for name, model in models.items()}
    ks, own = sorted(whole_numbers("k", k)), {name: model._k for name, model in models.items() if model._k}
    if not own:
        raise InputError(f"k counts neighbours, which none of {', '.join(map(str, models))} has. Leave it out.")
    is_given = any(model._k_is_given for model in models.values())
    if is_given and (len(set(own.values())) > 1 or not set(own.values()) <= set(ks)):
        given = ", ".join(f"{name} has k={size}" for name, size in own.items())
        raise InputError(f"k={k} would replace the models' own ({given}). Give k here or to the models, not both.")
    return {name: [*ks] if name in own else [None] for name in models}


def _empty_run(model: Model, ks: list[int | None], shape: tuple[int, int], lists: Any, lengths: list[int]) -> Run:
    wanted = dict.fromkeys(METRICS, model.rates) | {"NDCG": lists and model.ranks}
    wanted["Fallbacks"] = model.rates and len(model.sources.categories) > 1
    wanted |= {f"{metric}@{n}": model.ranks for n in lengths for metric in LIST_METRICS}
    size = len(ks), *shape
    metrics = [metric for metric in wanted if wanted[metric]]
    settings = {name.removeprefix("base__"): value for name, value in model.get_params().items()}
    plain = {name: value for name, value in settings.items() if isinstance(value, str | int | float)}
    return Run(ks, metrics, np.full(size, np.nan), np.zeros(size, np.int8), plain)
