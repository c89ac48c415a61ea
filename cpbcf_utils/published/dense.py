"""Collaborative filtering on a dense users × items matrix, in ways that our models refuse."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from contextrec.data.ratings import Ratings

from ..method import slow


class Predictor(NamedTuple):
    """One way to predict a matrix from itself. `CHOICES` lists the options of each field.

    Neighbours are always the k most similar of all, rated or not, as one `argsort` of a row gives
    them. The defaults are the options that the search finds on LDOS-CoMoDa, for use on other data.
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
    """Return every user × every item, with NaN in the empty cells and repeats averaged."""
    users = len(ratings.user_ids)
    items = len(ratings.item_ids)
    sums = np.bincount(ratings.pair, ratings.rating, minlength=users * items)
    counts = np.bincount(ratings.pair, minlength=users * items)
    means = sums / np.where(counts > 0, counts, np.nan)
    # The predictions are laid out column by column, and the same layout is faster to compare.
    return np.asfortranarray(means.reshape(users, items))


def _divide(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """Divide, with zero as the answer wherever `bottom` is zero."""
    return top / np.where(bottom > 1e-9, bottom, np.inf)


def _means(matrix: np.ndarray, axis: int) -> np.ndarray:
    sums = np.nansum(matrix, axis, keepdims=True)
    counts = np.isfinite(matrix).sum(axis, keepdims=True)
    return _divide(sums, counts)


def similarities(matrix: np.ndarray, kind: str) -> np.ndarray:
    """Return the similarity of each column to each other column."""
    if kind == "Equation 2":
        return slow.similarities(pd.DataFrame(matrix), "all raters").to_numpy()
    if kind == "co-raters' means":
        return slow.similarities(pd.DataFrame(matrix), "co-raters").to_numpy()
    if kind == "empty cells are zeros":
        matrix = np.nan_to_num(matrix)
    axis = 1 if kind == "centred across, then zeros" else 0
    deviation = np.nan_to_num(matrix - _means(matrix, axis))
    unit_columns = _divide(deviation, np.linalg.norm(deviation, axis=0))
    return (unit_columns.T @ unit_columns).round(9)


def _nearest(similarity: np.ndarray, itself: str, ties: str, most: int) -> np.ndarray:
    """Return the `most` nearest neighbours of each column, nearest first."""
    size = len(similarity)
    ids = np.arange(size)
    tie_break = ids if ties == "lower id" else ids[::-1]
    # Unequal similarities end up at least `size` apart, so the id decides only between equals.
    distance = np.rint(-1e9 * similarity) * size + tie_break
    if itself == "first":
        np.fill_diagonal(distance, -np.inf)
    elif itself == "left out":
        np.fill_diagonal(distance, np.inf)
    unordered = np.argpartition(distance, most - 1)[:, :most]
    order = np.take_along_axis(distance, unordered, axis=1).argsort()
    return np.take_along_axis(unordered, order, axis=1)


def neighbour_weights(
    similarity: np.ndarray, itself: str, ties: str, ks: list[int]
) -> sparse.csr_matrix:
    """Return a row for each k and column, which holds the similarities of its k nearest."""
    size = len(similarity)
    most = min(max(ks), size)
    nearest = _nearest(similarity, itself, ties, most)
    weights = np.take_along_axis(similarity, nearest, axis=1)
    if itself != "one among equals":
        is_itself = nearest == np.arange(size)[:, None]
        weights[is_itself] = 1 if itself == "first" else 0
    values = np.concatenate([weights[:, :k].ravel() for k in ks])
    columns = np.concatenate([nearest[:, :k].ravel() for k in ks])
    row_lengths = np.repeat(np.minimum(ks, most), size)
    row_starts = np.append(0, row_lengths.cumsum())
    return sparse.csr_matrix((values, columns, row_starts), (len(ks) * size, size))


def predictions(
    matrix: np.ndarray, weights: sparse.csr_matrix, formulas: list[str]
) -> Iterator[np.ndarray]:
    """Yield each formula's predictions, as an array of k × column × row."""
    rated = np.isfinite(matrix.T).astype(float)
    filled = np.nan_to_num(matrix.T)
    raters_mean = _means(matrix, axis=0).T
    mean_with_zeros = filled.mean(axis=1, keepdims=True)
    total_weight = abs(weights) @ np.ones((len(filled), 1))
    for formula in formulas:
        with_zeros = "zeros" in formula
        centre = mean_with_zeros if with_zeros and "raters" not in formula else raters_mean
        values = filled if formula.startswith("weighted") else filled - centre
        if not with_zeros:
            values = values * rated
        divisor = abs(weights) @ rated if formula == "weighted mean of ratings" else total_weight
        predicted = _divide(weights @ values, divisor).reshape(-1, *filled.shape)
        predicted += centre if "restored" in formula else 0
        yield predicted.round(9)


def predict_all(
    matrix: np.ndarray, choices: dict[str, list[str]], ks: list[int]
) -> Iterator[tuple[Predictor, np.ndarray]]:
    """Yield each combination of the `choices`, with what `predict` would return for it."""
    formulas = choices["formula"]
    for between, kind in product(choices["between"], choices["similarity"]):
        columns = matrix if between == "items" else matrix.T
        similarity = similarities(columns, kind)
        for itself, ties in product(choices["itself"], choices["ties"]):
            weights = neighbour_weights(similarity, itself, ties, ks)
            for formula, predicted in zip(formulas, predictions(columns, weights, formulas)):
                if between == "items":
                    predicted = predicted.transpose(0, 2, 1)
                yield Predictor(between, kind, itself, ties, formula), predicted


def predict(matrix: np.ndarray, predictor: Predictor, ks: list[int]) -> np.ndarray:
    """Predict every cell of `matrix` from `matrix` itself, as an array of k × user × item."""
    choices = {name: [option] for name, option in predictor._asdict().items()}
    _, predicted = next(predict_all(matrix, choices, ks))
    return predicted
