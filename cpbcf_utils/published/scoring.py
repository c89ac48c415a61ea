"""The ways in which a matrix of predictions can be scored against a matrix of ratings."""

from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

import numpy as np

MEASURES = ["Precision", "Recall", "F1", "NDCG", "MAE", "RMSE"]
AXES = {"pooled": (1, 2), "per user": (2,), "per item": (1,)}
Choices = dict[str, list[Any]]
Scores = dict[tuple[Any, ...], np.ndarray]  # measure × k, for each combination of options


class Scoring(NamedTuple):
    """The defaults are the options that the search finds on LDOS-CoMoDa, for use on other data."""

    cells: str = "all"
    errors: str = "per user"
    relevant: float = 3
    recommended: float = 3
    average: str = "per user"
    classes: str = "both (macro)"
    ranked: str = "per user"
    gain: str = "rating"
    cutoff: str = "10"


CHOICES: Choices = {
    "cells": ["all", "rated"],
    "errors": list(AXES),
    "relevant": [1, 3, 4],
    "recommended": [0.5, 1, 2, 2.5, 3, 3.5, 4],
    "average": list(AXES),
    "classes": ["relevant", "relevant, where defined", "both (macro)"],
    "ranked": ["per user", "per item"],
    "gain": ["rating", "exponential", "4 or more"],
    "cutoff": ["5", "10", "k", "none"],
}


def _totals(cells: np.ndarray, how: str) -> np.ndarray:
    """From k × user × item to k × group."""
    return cells.sum(AXES[how], dtype=np.int32 if cells.dtype == bool else float).reshape(len(cells), -1)


def errors(truth: np.ndarray, predicted: np.ndarray, scored: np.ndarray, choices: Choices) -> Scores:
    """MAE and RMSE. `truth` has NaN in its empty cells, which count as zeros wherever they are `scored`."""
    error = np.abs(predicted - np.where(np.isnan(truth), 0, truth)) * scored
    squares, scores = error**2, {}
    for how in choices["errors"]:
        (cells,) = _totals(scored[None], how)
        mae, mse = (_totals(part, how)[:, cells > 0] / cells[cells > 0] for part in (error, squares))
        scores[how,] = np.array([mae.mean(axis=1), np.sqrt(mse).mean(axis=1)])
    return scores


def ratios(hits: Any, chosen: Any, liked: Any, cells: Any) -> dict[str, np.ndarray]:
    """Precision, recall and F1, averaged over the groups along the last axis, from each group's counts.

    A ratio of 0 / 0 counts as zero, or is skipped. Macro averaging is scikit-learn's: it also scores the class
    "not relevant", and takes the mean over the classes that occur in the group.
    """
    bottoms = np.array(np.broadcast_arrays(chosen, liked, (chosen + liked) / 2))
    relevant = hits / np.maximum(bottoms, 0.5)
    other = (cells - chosen - liked + hits) / np.maximum(cells - bottoms, 0.5)
    occurring = np.maximum(1 * (bottoms[2] > 0) + (bottoms[2] < cells), 1)
    return {
        "relevant": relevant.sum(axis=-1) / np.count_nonzero(cells),
        "relevant, where defined": relevant.sum(axis=-1) / np.maximum(np.count_nonzero(bottoms, axis=-1), 1),
        "both (macro)": ((relevant + other) / occurring).sum(axis=-1) / np.count_nonzero(cells),
    }


def confusion(truth: np.ndarray, predicted: np.ndarray, scored: np.ndarray, choices: Choices) -> Scores:
    """Precision, recall and F1."""
    user, item = np.nonzero(np.isfinite(truth) & scored)
    scores: Scores = {}
    layers = np.arange(len(predicted))[:, None]
    for recommended, how in product(choices["recommended"], choices["average"]):
        chosen = (predicted >= recommended - 1e-9) & scored
        group = {"pooled": 0 * user, "per user": user, "per item": item}[how]
        chosen_counts, cells = _totals(chosen, how), _totals(scored[None], how)
        for relevant in choices["relevant"]:
            liked = truth[user, item] >= relevant
            hit_groups = (layers * cells.size + group)[chosen[:, user, item] & liked]
            hits = np.bincount(hit_groups, minlength=chosen_counts.size).reshape(chosen_counts.shape)
            by_classes = ratios(hits, chosen_counts, np.bincount(group[liked], minlength=cells.size), cells)
            scores |= {(relevant, recommended, how, classes): by_classes[classes] for classes in choices["classes"]}
    return scores


def ndcg(truth: np.ndarray, predicted: np.ndarray, scored: np.ndarray, choices: Choices, ks: list[int]) -> Scores:
    """NDCG with a log2 discount. Tied cells share their ranks' discounts, and a list with no gain scores zero."""
    results = {}
    for ranked in choices["ranked"]:
        actual, scores, shown = (a if ranked == "per user" else a.swapaxes(-1, -2) for a in (truth, predicted, scored))
        lists, length = actual.shape
        owner, member = np.nonzero(np.isfinite(actual) & shown)
        # Lifting each list above the one before it lets one sorted array serve them all.
        low, high = scores.min() - 1, scores.max() + 1
        list_number = np.arange(len(ks) * lists).reshape(len(ks), lists, 1)
        keys = np.ascontiguousarray(list_number * (high - low + 1) - np.where(shown, scores, low))
        mine, before = keys[:, owner, member], list_number[:, owner, 0] * length
        in_order = np.sort(keys).ravel()
        first, last = (np.searchsorted(in_order, mine, side) - before for side in ("left", "right"))
        rating = actual[owner, member]
        best = np.lexsort((-rating, owner)).argsort() - np.searchsorted(owner, owner)
        discounts = np.append(0, np.cumsum(1 / np.log2(np.arange(length) + 2)))
        gains = {"rating": rating, "exponential": 2**rating - 1, "4 or more": rating >= 4}
        for cutoff in choices["cutoff"]:
            cut = np.array(ks if cutoff == "k" else [length if cutoff == "none" else int(cutoff)] * len(ks))[:, None]
            got = (discounts[np.minimum(last, cut)] - discounts[np.minimum(first, cut)]) / (last - first)
            ideal = discounts[np.minimum(best + 1, cut)] - discounts[np.minimum(best, cut)]
            for gain in choices["gain"]:
                cells = list_number[:, owner, 0].ravel()
                dcg, most = (
                    np.bincount(cells, (part * gains[gain]).ravel(), list_number.size) for part in (got, ideal)
                )
                values = (dcg / np.where(most > 0, most, np.inf)).reshape(len(ks), lists)
                results[ranked, gain, cutoff] = values[:, shown.any(axis=1)].mean(axis=1)[None]
    return results


def scored_cells(truth: np.ndarray, cells: str) -> np.ndarray:
    return np.isfinite(truth) | (cells == "all")


def blocks(
    truth: np.ndarray, predicted: np.ndarray, scored: np.ndarray, choices: Choices, ks: list[int]
) -> Iterator[Scores]:
    """The three groups of measures, cheapest first, each computed only when it is asked for."""
    yield errors(truth, predicted, scored, choices)
    yield confusion(truth, predicted, scored, choices)
    yield ndcg(truth, predicted, scored, choices, ks)


def score(truth: np.ndarray, predicted: np.ndarray, scoring: Scoring, ks: list[int]) -> np.ndarray:
    """The six measures × k under one set of options."""
    choices = {name: [value] for name, value in scoring._asdict().items()}
    scores = blocks(truth, predicted, scored_cells(truth, scoring.cells), choices, ks)
    error, decisions, ranking = (values for block in scores for values in block.values())
    return np.vstack([decisions, ranking, error])
