"""Intervals from resampling users. A user is drawn with all their rows from all repeats of the split."""

from functools import lru_cache
from typing import Any

import numpy as np

from .metrics import ERRORS, ratio

Sums = tuple[np.ndarray, np.ndarray]  # each user's numerator and denominator
LEAST_USERS = 5  # resampling fewer says next to nothing about how users differ


@lru_cache(maxsize=4)
def _draws(users: int, seed: int) -> np.ndarray:
    """How often each user occurs in each resample. A standard error needs few resamples."""
    rng, resamples = np.random.default_rng(seed), int(np.clip(10**7 // users, 200, 2000))
    return np.array([np.bincount(rng.integers(users, size=users), minlength=users) for _ in range(resamples)], float)


def estimate(
    metric: str,
    sums: Sums,
    minus: Sums | None = None,
    *,
    per_user: bool,
    seed: int | None,
    comparisons: int = 1,
) -> dict[str, Any]:
    """A metric, or a paired difference. With a seed, also its 95% interval and the smallest detectable gain.

    The interval is the value ± t × the bootstrap's standard error, with Bonferroni's correction for
    `comparisons`. Its degrees of freedom count the users as unequal weights do, (Σw)² / Σw², since a few heavy
    users make the standard error itself uncertain. `detectable` is the true difference found 80% of the time, and
    `p` has the same correction, so it is under 0.05 just when the interval excludes zero.
    """
    sides = [sums] if minus is None else [sums, minus]
    highest = np.inf if metric in ERRORS else 1
    lowest = 0 if minus is None else -highest
    if per_user:
        defined = np.all([denominator > 0 for _, denominator in sides], axis=0)
        sides = [(np.where(defined, ratio(metric, *side), 0), defined) for side in sides]
        metric = "mean"
    columns = np.column_stack([column for side in sides for column in side]).astype(float)

    def statistic(totals: np.ndarray) -> Any:
        values = ratio(metric, totals[..., 0::2], totals[..., 1::2])
        return values[..., 0] if minus is None else values[..., 0] - values[..., 1]

    value = float(statistic(columns.sum(axis=0)))
    if seed is None:
        return {"value": value}
    from scipy.special import stdtr, stdtrit

    weight = columns[:, 1::2].sum(axis=1)
    users = np.count_nonzero(columns[:, 1::2], axis=0).min()
    if np.isnan(value) or users < LEAST_USERS:
        return {"value": value, "low": np.nan, "high": np.nan, "detectable": np.nan, "p": np.nan}
    error = np.nanstd(statistic(_draws(len(columns), seed) @ columns), ddof=1)
    freedom = max(weight.sum() ** 2 / (weight @ weight) - 1, 1)
    margin = stdtrit(freedom, 1 - 0.025 / comparisons) * error
    low, high = max(value - margin, lowest), min(value + margin, highest)
    detectable = margin + stdtrit(freedom, 0.8) * error
    p = min(2 * comparisons * stdtr(freedom, -abs(value) / max(error, 1e-12)), 1.0)
    return {"value": value, "low": low, "high": high, "detectable": detectable, "p": p}
