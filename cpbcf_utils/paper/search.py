"""Search the in-sample protocols for the one closest to the paper's IBCF rows."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from . import dense, scoring
from .dense import Predictor
from .scoring import MEASURES, Scoring

ABOUT_AS_CLOSE = 1.25


class Found(NamedTuple):
    predictor: Predictor
    scoring: Scoring
    tried: int
    close: pd.DataFrame  # the readings about as close as the best, closest first


def misses(values: np.ndarray, paper: pd.DataFrame) -> np.ndarray:
    """Each cell's miss in units of its tolerance: 0.02 for Table 5, and 10% for Table 6."""
    tolerance = np.where(paper.index.isin(["MAE", "RMSE"])[:, None], 0.1 * paper.to_numpy(), 0.02)
    return (values - paper.to_numpy()) / tolerance


def distance(values: np.ndarray, paper: pd.DataFrame) -> float:
    """The root mean square of the misses. Every cell within its tolerance would give 1 or less."""
    return float(np.sqrt(np.mean(misses(values, paper) ** 2)))


def _every_prediction(matrix: np.ndarray, ks: list[int]) -> Iterator[tuple[Predictor, np.ndarray]]:
    choices = dense.CHOICES
    for between, kind in product(choices["between"], choices["similarity"]):
        columns = matrix if between == "items" else matrix.T
        similarity = dense.similarities(columns, kind)
        for itself, ties in product(choices["itself"], choices["ties"]):
            weights = dense.neighbour_weights(similarity, itself, ties, ks)
            for formula, predicted in zip(choices["formula"], dense.predictions(columns, weights, choices["formula"])):
                predicted = predicted.transpose(0, 2, 1) if between == "items" else predicted
                yield Predictor(between, kind, itself, ties, formula), predicted


def search(matrix: np.ndarray, paper: pd.DataFrame) -> Found:
    """Try every combination of options against `paper` (measure × k).

    The errors, the confusion matrix and NDCG have separate options, so their squared misses simply add up.
    A predictor is dropped as soon as the blocks scored so far put it beyond reach; that loses no reading.
    """
    ks, options = list(map(int, paper.columns)), scoring.CHOICES
    blocks = [
        (scoring.errors, (), paper.loc[MEASURES[4:]]),
        (scoring.confusion, (), paper.loc[MEASURES[:3]]),
        (scoring.ndcg, (ks,), paper.loc[MEASURES[3:4]]),
    ]
    reach, readings, predictors, scorings = np.inf, [], 0, 0
    for (predictor, predicted), cells in (
        (pair, cells) for pair in _every_prediction(matrix, ks) for cells in options["cells"]
    ):
        predictors, scored = predictors + 1, scoring.scored_cells(matrix, cells)
        keys, total = [], np.zeros(())
        for block, extra, target in blocks:
            if total.min() > reach:
                break
            found = block(matrix, predicted, scored, options, *extra)  # type: ignore[operator]
            keys.append(list(found))
            total = np.add.outer(total, (misses(np.array(list(found.values())), target) ** 2).sum(axis=(1, 2)))
        else:
            reach, scorings = min(reach, ABOUT_AS_CLOSE**2 * total.min()), total.size
            for at in np.argwhere(total <= reach):
                chosen = [option for block_keys, index in zip(keys, at) for option in block_keys[index]]
                readings.append((np.sqrt(total[tuple(at)] / paper.size), *predictor, cells, *chosen))
    table = pd.DataFrame(readings, columns=["distance", *Predictor._fields, *Scoring._fields])
    table = table.round(9).sort_values("distance", kind="stable", ignore_index=True)
    close = table[table["distance"] <= ABOUT_AS_CLOSE * table["distance"][0]]
    best = close.iloc[0]
    chosen_predictor, chosen_scoring = (kind(*best[list(kind._fields)]) for kind in (Predictor, Scoring))
    return Found(chosen_predictor, chosen_scoring, predictors * scorings, close)  # type: ignore[arg-type]
