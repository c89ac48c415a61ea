"""The ways in which a matrix of predictions can be scored against a matrix of ratings.

Throughout, `truth` is user × item with NaN in its empty cells, `predicted` is k × user × item, and
`scored` marks the cells that count. An empty cell that is scored counts as a rating of zero.
"""

from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

import numpy as np

MEASURES = ["Precision", "Recall", "F1", "NDCG", "MAE", "RMSE"]
AXES = {"pooled": (1, 2), "per user": (2,), "per item": (1,)}
Choices = dict[str, list[Any]]
Scores = dict[tuple[Any, ...], np.ndarray]  # measure × k, for each combination of options


class Scoring(NamedTuple):
    """One way to score a matrix of predictions. `CHOICES` lists the options of each field.

    The defaults are the options that the search finds on LDOS-CoMoDa, for use on other data.
    """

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
    """Sum an array of k × user × item to one of k × group."""
    dtype = np.int32 if cells.dtype == bool else float
    return cells.sum(AXES[how], dtype=dtype).reshape(len(cells), -1)


def errors(
    truth: np.ndarray, predicted: np.ndarray, scored: np.ndarray, choices: Choices
) -> Scores:
    """Return MAE and RMSE under each way of averaging them."""
    filled = np.where(np.isnan(truth), 0, truth)
    absolute = np.abs(predicted - filled) * scored
    squared = absolute**2
    scores: Scores = {}
    for how in choices["errors"]:
        cells = _totals(scored[None], how)[0]
        has_cells = cells > 0
        mae = _totals(absolute, how)[:, has_cells] / cells[has_cells]
        mse = _totals(squared, how)[:, has_cells] / cells[has_cells]
        scores[(how,)] = np.array([mae.mean(axis=1), np.sqrt(mse).mean(axis=1)])
    return scores


def ratios(
    hits: np.ndarray, chosen: np.ndarray, liked: np.ndarray, cells: np.ndarray
) -> dict[str, np.ndarray]:
    """Return precision, recall and F1 from each group's counts, averaged over the groups.

    The groups lie along the last axis. A ratio of 0 / 0 counts as zero, or is skipped. Macro
    averaging is scikit-learn's: it also scores the class "not relevant", and takes the mean over
    the classes that occur in the group.
    """
    # Precision, recall and F1 each divide the hits by one of these.
    f1_divisor = (chosen + liked) / 2
    divisors = np.array(np.broadcast_arrays(chosen, liked, f1_divisor))
    of_relevant = hits / np.maximum(divisors, 0.5)
    true_negatives = cells - chosen - liked + hits
    of_not_relevant = true_negatives / np.maximum(cells - divisors, 0.5)
    both_occur = (f1_divisor > 0) & (f1_divisor < cells)
    macro = (of_relevant + of_not_relevant) / np.where(both_occur, 2, 1)
    groups = np.count_nonzero(cells)
    groups_defined = np.maximum(np.count_nonzero(divisors, axis=-1), 1)
    total = of_relevant.sum(axis=-1)
    return {
        "relevant": total / groups,
        "relevant, where defined": total / groups_defined,
        "both (macro)": macro.sum(axis=-1) / groups,
    }


def confusion(
    truth: np.ndarray, predicted: np.ndarray, scored: np.ndarray, choices: Choices
) -> Scores:
    """Return precision, recall and F1 under each pair of thresholds and way of averaging."""
    user, item = np.nonzero(np.isfinite(truth) & scored)
    rating = truth[user, item]
    groups = {"pooled": np.zeros_like(user), "per user": user, "per item": item}
    k_number = np.arange(len(predicted))[:, None]
    scores: Scores = {}
    for recommended, how in product(choices["recommended"], choices["average"]):
        chosen = (predicted >= recommended - 1e-9) & scored
        chosen_counts = _totals(chosen, how)
        cells = _totals(scored[None], how)
        group = groups[how]
        group_at_k = k_number * cells.size + group  # so that one count serves every k
        for relevant in choices["relevant"]:
            liked = rating >= relevant
            liked_counts = np.bincount(group[liked], minlength=cells.size)
            is_hit = chosen[:, user, item] & liked
            hits = np.bincount(group_at_k[is_hit], minlength=chosen_counts.size)
            hits = hits.reshape(chosen_counts.shape)
            by_classes = ratios(hits, chosen_counts, liked_counts, cells)
            for classes in choices["classes"]:
                scores[relevant, recommended, how, classes] = by_classes[classes]
    return scores


def _ranks(
    predicted: np.ndarray, scored: np.ndarray, owner: np.ndarray, member: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Find the cells (`owner`, `member`) in the lists, which are the rows of `predicted`.

    For each k and cell, return the rank from 0 at which its tie starts, and the rank after its end.
    """
    layers, lists, length = predicted.shape
    low = predicted.min() - 1
    high = predicted.max() + 1
    list_number = np.arange(layers * lists).reshape(layers, lists, 1)
    # Lifting each list above the one before it lets one sorted array serve them all.
    lift = list_number * (high - low + 1)
    keys = np.ascontiguousarray(lift - np.where(scored, predicted, low))
    in_order = np.sort(keys).ravel()
    wanted = keys[:, owner, member]
    list_start = list_number[:, owner, 0] * length
    start = np.searchsorted(in_order, wanted, "left") - list_start
    end = np.searchsorted(in_order, wanted, "right") - list_start
    return start, end


def _list_lengths(cutoff: str, ks: list[int], whole: int) -> np.ndarray:
    """Return a column that says, for each k, where the lists are cut."""
    if cutoff == "k":
        return np.array(ks)[:, None]
    length = whole if cutoff == "none" else int(cutoff)
    return np.full((len(ks), 1), length)


def _ndcg_of_rows(
    truth: np.ndarray, predicted: np.ndarray, scored: np.ndarray, choices: Choices, ks: list[int]
) -> Iterator[tuple[str, str, np.ndarray]]:
    """Yield each gain and cutoff with its NDCG at each k, taking every row as a list."""
    lists, length = truth.shape
    owner, member = np.nonzero(np.isfinite(truth) & scored)
    rating = truth[owner, member]
    gains = {"rating": rating, "exponential": 2**rating - 1, "4 or more": rating >= 4}
    start, end = _ranks(predicted, scored, owner, member)
    best_first = np.lexsort((-rating, owner))
    ideal_rank = best_first.argsort() - np.searchsorted(owner, owner)
    discounts = 1 / np.log2(np.arange(length) + 2)
    discounts_before = np.append(0, np.cumsum(discounts))
    list_at_k = (np.arange(len(ks))[:, None] * lists + owner).ravel()
    has_cells = scored.any(axis=1)

    def mean_discount(start: np.ndarray, end: np.ndarray, cut: np.ndarray) -> np.ndarray:
        total = discounts_before[np.minimum(end, cut)] - discounts_before[np.minimum(start, cut)]
        return total / (end - start)

    def sum_by_list(values: np.ndarray) -> np.ndarray:
        return np.bincount(list_at_k, values.ravel(), len(ks) * lists).reshape(len(ks), lists)

    for cutoff in choices["cutoff"]:
        cut = _list_lengths(cutoff, ks, length)
        discount = mean_discount(start, end, cut)
        ideal_discount = mean_discount(ideal_rank, ideal_rank + 1, cut)
        for gain in choices["gain"]:
            dcg = sum_by_list(discount * gains[gain])
            ideal_dcg = sum_by_list(ideal_discount * gains[gain])
            normalised = dcg / np.where(ideal_dcg > 0, ideal_dcg, np.inf)
            yield gain, cutoff, normalised[:, has_cells].mean(axis=1)


def ndcg(
    truth: np.ndarray, predicted: np.ndarray, scored: np.ndarray, choices: Choices, ks: list[int]
) -> Scores:
    """Return NDCG with a log2 discount, under each kind of list, gain and cutoff.

    Tied cells share their ranks' discounts, and a list with no gain scores zero.
    """
    lists_as_rows = {
        "per user": (truth, predicted, scored),
        "per item": (truth.T, predicted.swapaxes(1, 2), scored.T),
    }
    scores: Scores = {}
    for ranked in choices["ranked"]:
        for gain, cutoff, values in _ndcg_of_rows(*lists_as_rows[ranked], choices, ks):
            scores[ranked, gain, cutoff] = values[None]
    return scores


def scored_cells(truth: np.ndarray, cells: str) -> np.ndarray:
    """Mark the cells that count, which are "all" of them or the "rated" ones."""
    return np.isfinite(truth) | (cells == "all")


def blocks(
    truth: np.ndarray, predicted: np.ndarray, scored: np.ndarray, choices: Choices, ks: list[int]
) -> Iterator[Scores]:
    """Yield the three groups of measures, cheapest first, each only when it is asked for."""
    yield errors(truth, predicted, scored, choices)
    yield confusion(truth, predicted, scored, choices)
    yield ndcg(truth, predicted, scored, choices, ks)


def score(truth: np.ndarray, predicted: np.ndarray, scoring: Scoring, ks: list[int]) -> np.ndarray:
    """Return the six `MEASURES` × k under one set of options."""
    choices = {name: [value] for name, value in scoring._asdict().items()}
    scored = scored_cells(truth, scoring.cells)
    error, decisions, ranking = blocks(truth, predicted, scored, choices, ks)
    return np.vstack([*decisions.values(), *ranking.values(), *error.values()])
