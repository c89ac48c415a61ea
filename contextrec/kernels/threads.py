"""Share the target items out among threads. Each is worked out alone, so no result changes."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from joblib import cpu_count

STEPS_PER_THREAD = 2_000_000  # for less work than this, starting a thread costs more than it saves


def _thread_limit() -> int:
    # Unlike numba, joblib knows a container's quota.
    return int(os.environ.get("NUMBA_NUM_THREADS") or cpu_count())


def in_threads(
    kernel: Callable[..., Any], steps: float, targets: np.ndarray, *arguments: Any
) -> list[Any]:
    """What `kernel(some of the targets, *arguments)` returns in each thread."""
    threads = int(steps // STEPS_PER_THREAD)
    if threads > 1:
        threads = min(threads, _thread_limit())
    if threads < 2:
        return [kernel(targets, *arguments)]
    shares = [targets[first::threads].copy() for first in range(threads)]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(lambda share: kernel(share, *arguments), shares))
