"""A rating matrix, and the work of handing it to the compiled engine in threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numba
import numpy as np

from ..data.ratings import Ratings
from ..kernels import neighbours as engine

PAIRS_PER_THREAD = 2_000_000  # for less work than this, starting a thread costs more than it saves


def rows_by_pair(ratings: Ratings, context: bool = False) -> np.ndarray:
    """Row positions sorted by user, item, rating and, if asked, context: an order that owes nothing to the file's."""
    rows = np.lexsort(ratings.codes) if context and ratings.attributes else np.arange(len(ratings), dtype=np.uint32)
    _, rows = engine.group(ratings.item, len(ratings.item_ids), rows.astype(np.uint32, copy=False))
    _, rows = engine.group(ratings.user, len(ratings.user_ids), rows)
    engine.order_repeats(ratings.user, ratings.item, ratings.rating, rows)
    return rows


def raters(matrix: engine.Matrix) -> np.ndarray:
    return (matrix.by_item.start[1:] - matrix.by_item.start[:-1]).astype(np.int64)


def co_rated_pairs(matrix: engine.Matrix) -> float:
    """The steps that Equation 2 takes over all target items."""
    sizes = (matrix.by_user.start[1:] - matrix.by_user.start[:-1]).astype(float)
    return float(sizes @ sizes)


def _in_threads(work: Callable[[np.ndarray], Any], targets: np.ndarray, steps: float) -> list[Any]:
    """Each target item is worked out alone, so the number of threads cannot change a result."""
    threads = int(min(numba.config.NUMBA_NUM_THREADS, steps // PAIRS_PER_THREAD))  # type: ignore[attr-defined]
    if threads < 2:
        return [work(targets)]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, [targets[first::threads].copy() for first in range(threads)]))


def predict(
    matrix: engine.Matrix,
    reading: engine.Reading,
    test: Ratings,
    rows: np.ndarray,
    ks: np.ndarray,
    out: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> None:
    """Fill in the prediction, the neighbours found and the source for these rows of `test`."""
    prediction, found, source = out
    known = np.append(raters(matrix) > 0, False)[test.item[rows]]
    outside, rows = rows[~known], rows[known]
    requests = engine.group(test.item, len(matrix.mean), rows.astype(np.uint32))

    def work(targets: np.ndarray) -> None:
        row = engine.new_row(matrix, reading)
        engine.predict(matrix, reading, row, targets, requests, test.user, ks, prediction, found)

    targets = np.flatnonzero(requests[0][1:] != requests[0][:-1])
    _in_threads(work, targets, co_rated_pairs(matrix) * len(targets) / len(matrix.mean))
    source[rows] = found[rows] == 0
    prediction[:, outside], found[outside], source[outside] = matrix.overall, 0, engine.OVERALL_MEAN


def top(
    matrix: engine.Matrix,
    whole: engine.Matrix,
    reading: engine.Reading,
    users: np.ndarray,
    n: int,
    ks: np.ndarray,
    damping: float,
) -> np.ndarray:
    """The best n items (k × user × rank, padded with -1) that each user has not rated in `whole`."""
    listed = _by_item(matrix, users)
    seen = listed if whole is matrix else _by_item(whole, users)
    counts = raters(matrix)

    def work(targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        shape = len(ks), len(users), n
        scores, items = np.full(shape, -np.inf), np.full(shape, -1, np.int32)
        engine.top(
            matrix,
            reading,
            engine.new_row(matrix, reading),
            targets,
            listed,
            seen,
            ks,
            damping,
            scores,
            items,
        )
        return scores, items

    targets = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    parts = _in_threads(work, targets, co_rated_pairs(matrix) + len(targets) * len(users))
    if len(parts) == 1:
        return parts[0][1]
    scores, items = (np.concatenate(arrays, axis=2) for arrays in zip(*parts))
    return np.take_along_axis(items, np.lexsort((items, -counts[items], -scores))[..., :n], axis=2)


def _by_item(matrix: engine.Matrix, users: np.ndarray) -> engine.Lists:
    """The cells of these users by item, with each user renumbered by position in `users`."""
    start, item, deviation = matrix.by_user
    first = start[users].astype(np.int64)
    sizes = np.where(users >= 0, start[users + 1] - first, 0)
    cells = np.repeat(first - (sizes.cumsum() - sizes), sizes) + np.arange(sizes.sum())
    rows = np.arange(len(cells), dtype=np.uint32)
    item_start, order = engine.group(item[cells].view(np.int32), len(matrix.mean), rows)
    position = np.repeat(np.arange(len(users), dtype=np.uint32), sizes)
    return engine.Lists(item_start, position[order], deviation[cells[order]])
