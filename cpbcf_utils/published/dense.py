"""Collaborative filtering on a dense users × items matrix, under the readings that the engine refuses."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from contextrec.data.ratings import Ratings

from ..method import slow


class Predictor(NamedTuple):
    """Neighbours are always the k most similar of all, rated or not, as one `argsort` of a row gives them.

    The defaults are the options that the search finds on LDOS-CoMoDa, for use on other data.
    """

    between: str = "items"
    similarity: str = "empty cells are zeros"
    itself: str = "left out"
    ties: str = "higher id"
    formula: str = "weighted mean, with zeros"


CHOICES = {
    "between": ["items", "users"],
    "similarity": [
        "Equation 2",
        "co-raters' means",
        "empty cells are zeros",
        "centred, then zeros",
        "centred across, then zeros",
    ],
    "itself": ["first", "one among equals", "left out"],
    "ties": ["lower id", "higher id"],
    "formula": [
        "weighted mean, with zeros",
        "weighted mean of ratings",
        "as printed",
        "as printed, with zeros",
        "mean restored",
        "mean restored, with zeros",
        "raters' mean restored, with zeros",
    ],
}


def rating_matrix(ratings: Ratings) -> np.ndarray:
    """Every user × every item, with NaN in the empty cells and repeats averaged."""
    shape = len(ratings.user_ids), len(ratings.item_ids)
    sums, counts = (np.bincount(ratings.pair, weights, shape[0] * shape[1]) for weights in (ratings.rating, None))
    means = sums / np.where(counts > 0, counts, np.nan)
    return np.asfortranarray(means.reshape(shape))  # laid out as the predictions are, which is faster


def _divide(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return top / np.where(bottom > 1e-9, bottom, np.inf)


def _means(matrix: np.ndarray, axis: int) -> np.ndarray:
    return _divide(np.nansum(matrix, axis, keepdims=True), np.isfinite(matrix).sum(axis, keepdims=True))


def similarities(matrix: np.ndarray, kind: str) -> np.ndarray:
    """Between the columns."""
    if kind in ("Equation 2", "co-raters' means"):
        return slow.similarities(pd.DataFrame(matrix), "all raters" if kind == "Equation 2" else "co-raters").to_numpy()
    if kind == "empty cells are zeros":
        matrix = np.nan_to_num(matrix)
    deviation = np.nan_to_num(matrix - _means(matrix, axis=int(kind == "centred across, then zeros")))
    unit = _divide(deviation, np.linalg.norm(deviation, axis=0))
    return (unit.T @ unit).round(9)


def neighbour_weights(similarity: np.ndarray, itself: str, ties: str, ks: list[int]) -> sparse.csr_matrix:
    """(k, column) × column: the similarities of each column's k nearest."""
    size, most = len(similarity), min(max(ks), len(similarity))
    tie_break = np.arange(size) if ties == "lower id" else np.arange(size)[::-1]
    distance = np.rint(-1e9 * similarity) * size + tie_break
    if itself != "one among equals":
        np.fill_diagonal(distance, -np.inf if itself == "first" else np.inf)
    nearest = np.argpartition(distance, most - 1)[:, :most]
    nearest = np.take_along_axis(nearest, np.take_along_axis(distance, nearest, 1).argsort(), 1)
    weights = np.take_along_axis(similarity, nearest, 1)
    if itself != "one among equals":
        weights[nearest == np.arange(size)[:, None]] = itself == "first"
    values, columns = (np.concatenate([part[:, :k].ravel() for k in ks]) for part in (weights, nearest))
    starts = np.append(0, np.repeat(np.minimum(ks, most), size).cumsum())
    return sparse.csr_matrix((values, columns, starts), (len(ks) * size, size))


def predictions(matrix: np.ndarray, weights: sparse.csr_matrix, formulas: list[str]) -> Iterator[np.ndarray]:
    """For each formula, k × column × row."""
    rated, filled = np.isfinite(matrix.T).astype(float), np.nan_to_num(matrix.T)
    raters_mean, zeros_mean = _means(matrix, axis=0).T, filled.mean(axis=1, keepdims=True)
    total = abs(weights) @ np.ones((len(filled), 1))
    for formula in formulas:
        centre = zeros_mean if "zeros" in formula and "raters" not in formula else raters_mean
        values = filled if formula.startswith("weighted") else filled - centre
        sums = weights @ (values if "zeros" in formula else values * rated)
        means = _divide(sums, abs(weights) @ rated if formula == "weighted mean of ratings" else total)
        yield (means.reshape(-1, *filled.shape) + (centre if "restored" in formula else 0)).round(9)


def predict_all(
    matrix: np.ndarray, choices: dict[str, list[str]], ks: list[int]
) -> Iterator[tuple[Predictor, np.ndarray]]:
    """Every cell of `matrix` predicted from `matrix` itself (k × user × item), for each combination of options."""
    for between, kind in product(choices["between"], choices["similarity"]):
        columns = matrix if between == "items" else matrix.T
        similarity = similarities(columns, kind)
        for itself, ties in product(choices["itself"], choices["ties"]):
            weights = neighbour_weights(similarity, itself, ties, ks)
            for formula, predicted in zip(choices["formula"], predictions(columns, weights, choices["formula"])):
                predicted = predicted.transpose(0, 2, 1) if between == "items" else predicted
                yield Predictor(between, kind, itself, ties, formula), predicted


def predict(matrix: np.ndarray, predictor: Predictor, ks: list[int]) -> np.ndarray:
    return next(predict_all(matrix, {name: [option] for name, option in predictor._asdict().items()}, ks))[1]
