"""The paper's own algorithm, with its dense item × item matrix and one target user, and what it costs."""

from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

STAGES = ["rating matrix", "similarities", "predictions", "ranking"]


class DenseRun(NamedTuple):
    predictions: pd.Series  # of the user's unrated items at the last k, best first
    seconds: pd.DataFrame  # k × stage
    operations: pd.Series  # by k: multiplications and comparisons, counted from the arrays' shapes
    users: int
    items: int


def equation_10(items: Any, users: Any, k: Any) -> Any:
    return items**2 * users + users * items * k + items * np.log2(items)


def dense_run(rows: pd.DataFrame, user: Any, ks: list[int]) -> DenseRun:
    """Section 3.2 of the paper on these rows. The first two stages do not depend on k, and run once."""
    clock = [perf_counter()]
    matrix = rows.pivot_table(index="user", columns="item", values="rating")
    clock.append(perf_counter())

    rated, means = matrix.notna().to_numpy(float), matrix.mean().to_numpy()
    deviation = np.nan_to_num(matrix.to_numpy() - means)
    deviation[np.abs(deviation) < 1e-9] = 0
    squares, co_raters = (deviation**2).T @ rated, rated.T @ rated
    lengths = np.sqrt(squares * squares.T)
    similarity = (deviation.T @ deviation / np.where(lengths > 0, lengths, np.inf)).round(9)
    shared_operations = 3 * similarity.size * len(matrix) + 3 * similarity.size
    clock.append(perf_counter())

    row, seconds, operations = matrix.index.get_loc(user), {}, {}
    mine, unrated = np.flatnonzero(rated[row]), np.flatnonzero(rated[row] == 0)
    for k in ks:
        start = perf_counter()
        candidates = similarity[np.ix_(unrated, mine)].clip(min=0)
        nearest = np.lexsort((-co_raters[np.ix_(unrated, mine)], -candidates))[:, :k]
        weights = np.take_along_axis(candidates, nearest, axis=1)
        shift = (weights * deviation[row, mine][nearest]).sum(axis=1) / weights.sum(axis=1).clip(min=1e-12)
        predicted = perf_counter()
        ranking = pd.Series(means[unrated] + shift, matrix.columns[unrated]).sort_values(ascending=False)
        seconds[k] = [*np.diff(clock), predicted - start, perf_counter() - predicted]
        sorting = candidates.size * np.log2(len(mine)) + len(unrated) * np.log2(max(len(unrated), 1))
        operations[k] = round(shared_operations + sorting + weights.size)
    return DenseRun(ranking, pd.DataFrame(seconds, STAGES).T.rename_axis("k"), pd.Series(operations), *matrix.shape)
