"""Share the target items out among threads. Each is worked out alone, so the number of threads changes no result."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from . import neighbours
from .matrix import Matrix, counting_sort
from .neighbours import Options

STEPS_PER_THREAD = 2_000_000  # for less work than this, starting a thread costs more than it saves


def _thread_limit() -> int:
    from joblib import cpu_count  # unlike numba, it knows a container's quota

    return int(os.environ.get("NUMBA_NUM_THREADS") or cpu_count())


def _in_threads(kernel: Callable[..., Any], steps: float, targets: np.ndarray, *arguments: Any) -> list[Any]:
    threads = int(min(_thread_limit(), steps // STEPS_PER_THREAD)) if steps >= 2 * STEPS_PER_THREAD else 1
    if threads < 2:
        return [kernel(targets, *arguments)]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(lambda first: kernel(targets[first::threads].copy(), *arguments), range(threads)))


def _co_rated_pairs(matrix: Matrix) -> float:
    sizes = (matrix.by_user.start[1:] - matrix.by_user.start[:-1]).astype(float)
    return float(sizes @ sizes)


def raters(matrix: Matrix) -> np.ndarray:
    return (matrix.by_item.start[1:] - matrix.by_item.start[:-1]).astype(np.int64)


def predict(matrix: Matrix, options: Options, user: np.ndarray, item: np.ndarray, ks: np.ndarray) -> Any:
    """The prediction, its number of neighbours and its source, each k × row."""
    items, shape = len(matrix.mean), (len(ks), len(user))
    answers = np.empty(shape), np.empty(shape, np.int32), np.empty(shape, np.int8)
    requests = *counting_sort(item, items, np.arange(len(item), dtype=np.uint32)), user
    steps = _co_rated_pairs(matrix) * min(len(item) / items, 1)
    _in_threads(neighbours.predict, steps, np.arange(items), matrix, options, requests, ks, answers)
    return answers


def top(matrix: Matrix, options: Options, history: Any, users: np.ndarray, n: int, ks: np.ndarray) -> Any:
    """The best n items outside each user's history, and their scores in billionths, each k × user × rank."""
    counts, busiest_last = raters(matrix), np.argsort(np.diff(matrix.by_user.start)[users], kind="stable")
    listed = neighbours.by_item(*matrix.by_user, users[busiest_last], len(counts))
    seen = neighbours.by_item(*history, np.empty(0), users[busiest_last], len(counts))
    targets = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    steps = _co_rated_pairs(matrix) + len(targets) * len(users)
    parts = _in_threads(neighbours.top, steps, targets, matrix, options, listed, seen, ks, len(users), n)
    items, scores = (np.concatenate(arrays, axis=2)[:, busiest_last.argsort()] for arrays in zip(*parts))
    if len(parts) == 1:
        return items, scores
    best = np.lexsort((items, -counts[items], -scores))[..., :n]
    return np.take_along_axis(items, best, axis=2), np.take_along_axis(scores, best, axis=2)
