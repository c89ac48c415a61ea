"""Search the in-sample protocols for those closest to the paper's IBCF rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from . import dense, scoring
from .dense import Predictor
from .scoring import MEASURES, Choices, Scoring


def misses(values: np.ndarray, paper: pd.DataFrame) -> np.ndarray:
    """Each cell's miss in units of its tolerance: 0.02 for Table 5, and 10% for Table 6."""
    published = paper.to_numpy()
    tolerance = np.where(paper.index.isin(["MAE", "RMSE"])[:, None], 0.1 * published, 0.02)
    return (values - published) / tolerance


def closeness(values: np.ndarray, paper: pd.DataFrame) -> dict[str, Any]:
    """The root mean square of the misses, and the number of cells within tolerance."""
    missed = np.abs(misses(values, paper))
    return {"distance": np.sqrt(np.mean(missed**2)), "cells matched": (missed <= 1).sum()}


def _squared_misses(scores: scoring.Scores, paper: pd.DataFrame) -> np.ndarray:
    return (misses(np.array(list(scores.values())), paper) ** 2).sum(axis=(1, 2))


def _lower_bounds(matrix: np.ndarray, paper: pd.DataFrame, predictors: Choices) -> Iterator[Any]:
    """For each predictor and choice of cells, the least sum of squared misses on the errors at the first k."""
    target = paper.iloc[4:, :1]
    masks = {cells: scoring.scored_cells(matrix, cells) for cells in scoring.CHOICES["cells"]}
    for predictor, predicted in dense.predict_all(matrix, predictors, [int(target.columns[0])]):
        for cells, scored in masks.items():
            errors = scoring.errors(matrix, predicted, scored, scoring.CHOICES)
            yield _squared_misses(errors, target).min().round(9), predictor, cells


def search(
    matrix: np.ndarray, paper: pd.DataFrame, margin: float = 1, predictors: Choices = dense.CHOICES
) -> pd.DataFrame:
    """The protocols within `margin` times the least distance from `paper` (measure × k), closest first.

    Those that give the same numbers count once. The errors, the confusion matrix and NDCG have separate options, so
    their squared misses add up. A predictor is dropped once a part of that sum is too large, which loses nothing.
    """
    ks, reach, rows = list(map(int, paper.columns)), np.inf, []
    candidates = sorted(_lower_bounds(matrix, paper, predictors), key=lambda candidate: candidate[0])
    for bound, predictor, cells in candidates:
        if bound > reach:
            break
        arguments = matrix, dense.predict(matrix, predictor, ks), scoring.scored_cells(matrix, cells), scoring.CHOICES
        blocks, total = [], np.zeros(())
        for measures, scores in zip([MEASURES[4:], MEASURES[:3], MEASURES[3:4]], scoring.blocks(*arguments, ks)):
            blocks.append(list(scores.items()))
            total = np.add.outer(total, _squared_misses(scores, paper.loc[measures]))
            if total.min() > reach:
                break
        reach = min(reach, margin**2 * total.min() + 1e-6)
        for indices in np.argwhere(total <= reach):
            options, (errors, confusion, ndcg) = zip(*(block[index] for block, index in zip(blocks, indices)))
            protocol = dict(zip(Predictor._fields + Scoring._fields, sum(options, (*predictor, cells))))
            rows.append(closeness(np.vstack([confusion, ndcg, errors]), paper) | protocol)
    table = pd.DataFrame(rows).round(9).drop_duplicates("distance").sort_values("distance", ignore_index=True)
    table.attrs["distinct candidates"] = len({bound for bound, *_ in candidates})
    return table[table["distance"] <= margin * table["distance"][0]]
