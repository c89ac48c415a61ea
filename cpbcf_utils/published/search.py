"""Search the in-sample protocols for those closest to the paper's IBCF rows."""

from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from . import dense, scoring
from .dense import Predictor
from .scoring import Choices, Scores, Scoring

ERRORS = ["MAE", "RMSE"]
MEASURES_OF_BLOCKS = [ERRORS, ["Precision", "Recall", "F1"], ["NDCG"]]  # as in `scoring.blocks`


class Candidate(NamedTuple):
    """A predictor and a choice of cells, whose squared misses sum to `bound` at the very least."""

    predictor: Predictor
    cells: str
    bound: float


def misses(values: np.ndarray, paper: pd.DataFrame) -> np.ndarray:
    """Return each cell's miss in units of its tolerance: 0.02 for Table 5, and 10% for Table 6."""
    published = paper.to_numpy()
    is_error = paper.index.isin(ERRORS)[:, None]
    tolerance = np.where(is_error, 0.1 * published, 0.02)
    return (values - published) / tolerance


def closeness(values: np.ndarray, paper: pd.DataFrame) -> dict[str, Any]:
    """Return the root mean square of the misses, and the number of cells within tolerance."""
    missed = np.abs(misses(values, paper))
    return {"distance": np.sqrt(np.mean(missed**2)), "cells matched": (missed <= 1).sum()}


def _squared_misses(scores: Scores, paper: pd.DataFrame) -> np.ndarray:
    """Return the sum of the squared misses for each combination of options."""
    values = np.array(list(scores.values()))
    return (misses(values, paper) ** 2).sum(axis=(1, 2))


def _candidates(
    matrix: np.ndarray, paper: pd.DataFrame, predictors: Choices
) -> Iterator[Candidate]:
    """Bound each candidate by its errors at the first k, which are cheap to compute."""
    first_k = paper.columns[0]
    target = paper.loc[ERRORS, [first_k]]
    masks = {cells: scoring.scored_cells(matrix, cells) for cells in scoring.CHOICES["cells"]}
    for predictor, predicted in dense.predict_all(matrix, predictors, [int(first_k)]):
        for cells, scored in masks.items():
            errors = scoring.errors(matrix, predicted, scored, scoring.CHOICES)
            bound = _squared_misses(errors, target).min().round(9)
            yield Candidate(predictor, cells, bound)


def _score_within_reach(
    matrix: np.ndarray, paper: pd.DataFrame, candidate: Candidate, reach: float
) -> tuple[list[Scores], np.ndarray]:
    """Score one block of measures after another, and give up once every sum is beyond `reach`.

    Return the blocks and the sums of squared misses, which have an axis for each block's options.
    """
    ks = [int(k) for k in paper.columns]
    predicted = dense.predict(matrix, candidate.predictor, ks)
    scored = scoring.scored_cells(matrix, candidate.cells)
    on_demand = scoring.blocks(matrix, predicted, scored, scoring.CHOICES, ks)
    blocks = []
    sums = np.zeros(())
    for measures, scores in zip(MEASURES_OF_BLOCKS, on_demand):
        blocks.append(scores)
        sums = np.add.outer(sums, _squared_misses(scores, paper.loc[measures]))
        if sums.min() > reach:
            break
    return blocks, sums


def _protocols(
    candidate: Candidate, blocks: list[Scores], is_close: np.ndarray, paper: pd.DataFrame
) -> Iterator[dict[str, Any]]:
    """Yield a row of the search's table for each combination of options that `is_close`."""
    options_of_blocks = [list(block) for block in blocks]
    for indices in np.argwhere(is_close):
        chosen = [options[index] for options, index in zip(options_of_blocks, indices)]
        errors, confusion, ndcg = (block[options] for block, options in zip(blocks, chosen))
        values = np.vstack([confusion, ndcg, errors])
        how = Scoring(candidate.cells, *chain.from_iterable(chosen))
        yield closeness(values, paper) | candidate.predictor._asdict() | how._asdict()


def search(
    matrix: np.ndarray, paper: pd.DataFrame, margin: float = 1, predictors: Choices = dense.CHOICES
) -> pd.DataFrame:
    """Find the protocols that, on the ratings in `matrix`, come closest to `paper` (measure × k).

    The table holds those within `margin` times the least distance, closest first. Protocols that
    give the same numbers count once. `predictors` holds the options of `Predictor` to try.

    The errors, the confusion matrix and NDCG have separate options, so their squared misses add
    up. A predictor is dropped once a part of that sum is too large, which loses nothing.
    """
    candidates = sorted(_candidates(matrix, paper, predictors), key=lambda each: each.bound)
    reach = np.inf  # the largest sum of squared misses that can still be within the margin
    rows: list[dict[str, Any]] = []
    for candidate in candidates:
        if candidate.bound > reach:
            break
        blocks, sums = _score_within_reach(matrix, paper, candidate, reach)
        reach = min(reach, margin**2 * sums.min() + 1e-6)
        rows += _protocols(candidate, blocks, sums <= reach, paper)
    table = pd.DataFrame(rows).round(9).drop_duplicates("distance")
    table = table.sort_values("distance", ignore_index=True)
    table.attrs["distinct candidates"] = len({candidate.bound for candidate in candidates})
    least_distance = table["distance"][0]
    return table[table["distance"] <= margin * least_distance]
