"""The ways in which a matrix of predictions can be scored against a matrix of ratings."""

from itertools import product
from typing import Any, NamedTuple

import numpy as np

MEASURES = ["Precision", "Recall", "F1", "NDCG", "MAE", "RMSE"]
AXES = {"pooled": (1, 2), "per user": (2,), "per item": (1,)}
Scores = dict[tuple[Any, ...], np.ndarray]  # measure × k, for each combination of options


class Scoring(NamedTuple):
    """The defaults are the options that the search finds on LDOS-CoMoDa, for use on other data."""

    cells: str = "all"
    errors: str = "per user"
    relevant: float = 3
    recommended: float = 3
    average: str = "per item"
    undefined: str = "zero"
    ranked: str = "per user"
    gain: str = "rating"
    cutoff: str = "10"


CHOICES: dict[str, list[Any]] = {
    "cells": ["all", "rated"],
    "errors": list(AXES),
    "relevant": [1, 3, 4],
    "recommended": [0.5, 1, 2, 2.5, 3, 3.5, 4],
    "average": list(AXES),
    "undefined": ["zero", "skipped"],
    "ranked": ["per user", "per item"],
    "gain": ["rating", "exponential", "4 or more"],
    "cutoff": ["5", "10", "k", "none"],
}


def errors(truth: np.ndarray, predicted: np.ndarray, scored: np.ndarray, choices: dict[str, list[Any]]) -> Scores:
    """MAE and RMSE. `truth` has NaN in its empty cells, which count as zeros wherever they are `scored`."""
    error = np.abs(predicted - np.nan_to_num(truth)) * scored
    squares = error**2
    found = {}
    for how in choices["errors"]:
        counts = scored[None].sum(AXES[how]).ravel()
        mae, mse = (
            part.sum(AXES[how]).reshape(len(part), -1)[:, counts > 0] / counts[counts > 0] for part in (error, squares)
        )
        found[how,] = np.array([mae.mean(axis=1), np.sqrt(mse).mean(axis=1)])
    return found


def confusion(truth: np.ndarray, predicted: np.ndarray, scored: np.ndarray, choices: dict[str, list[Any]]) -> Scores:
    """Precision, recall and F1. An average gives an undefined ratio the value zero, or skips it."""
    user, item = np.nonzero(np.isfinite(truth) & scored)
    owners = {"pooled": (0 * user, 1), "per user": (user, len(truth)), "per item": (item, truth.shape[1])}
    found, slots = {}, np.arange(len(predicted))[:, None]
    for recommended in choices["recommended"]:
        chosen = (predicted >= recommended - 1e-9) & scored
        hit = chosen[:, user, item]
        counts = {how: chosen.sum(AXES[how], dtype=np.int32) for how in ("per user", "per item")}
        counts["pooled"] = counts["per user"].sum(axis=1, keepdims=True)
        for relevant, how in product(choices["relevant"], choices["average"]):
            (owner, size), liked = owners[how], truth[user, item] >= relevant
            hits = np.bincount((slots * size + owner)[hit & liked], minlength=len(slots) * size).reshape(-1, size)
            likes = np.broadcast_to(np.bincount(owner[liked], minlength=size), hits.shape)
            bottoms = np.array([counts[how], likes, (counts[how] + likes) / 2])
            totals = (hits / np.maximum(bottoms, 0.5)).sum(axis=2)
            present = len(np.unique(owner)) if not scored.all() else size
            for undefined in ["zero"] if how == "pooled" else choices["undefined"]:
                members = present if undefined == "zero" else np.count_nonzero(bottoms, axis=2)
                found[relevant, recommended, how, undefined] = totals / np.maximum(members, 1)
    return found


def ndcg(
    truth: np.ndarray, predicted: np.ndarray, scored: np.ndarray, choices: dict[str, list[Any]], ks: list[int]
) -> Scores:
    """NDCG with a log2 discount. Tied cells share their ranks' discounts, and a list with no gain scores zero."""
    found = {}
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
                found[ranked, gain, cutoff] = values[:, shown.any(axis=1)].mean(axis=1)[None]
    return found


def scored_cells(truth: np.ndarray, cells: str) -> np.ndarray:
    return np.isfinite(truth) | (cells == "all")


def score(truth: np.ndarray, predicted: np.ndarray, scoring: Scoring, ks: list[int]) -> np.ndarray:
    """The six measures × k under one set of options."""
    arguments = (
        truth,
        predicted,
        scored_cells(truth, scoring.cells),
        {name: [value] for name, value in scoring._asdict().items()},
    )
    blocks = confusion(*arguments), ndcg(*arguments, ks), errors(*arguments)
    return np.vstack([values for block in blocks for values in block.values()])
