"""The paper's measures. Each is a ratio of two sums, so users' sums can be pooled or resampled."""

from typing import Any

import numpy as np

ERRORS, DECISIONS = ("MAE", "RMSE"), ("Precision", "Recall", "F1")
METRICS = (*ERRORS, *DECISIONS, "NDCG", "Fallbacks")
LIST_LENGTH = 10


def terms(
    metric: str, rating: np.ndarray, prediction: np.ndarray, relevant: float, recommended: float
) -> tuple[Any, Any]:
    """What each row adds to a metric's numerator and to its denominator (Equations 4 to 6, 8 and 9)."""
    if metric in ERRORS:
        error = np.abs(prediction - rating)
        return error if metric == "MAE" else error**2, np.ones(error.shape, bool)
    chosen = prediction >= recommended - 1e-9
    liked = np.broadcast_to(rating >= relevant, chosen.shape)
    if metric == "F1":
        return 2.0 * (chosen & liked), chosen.astype(float) + liked
    return chosen & liked, {"Precision": chosen, "Recall": liked}[metric]


def ratio(metric: str, numerator: Any, denominator: Any) -> Any:
    """Missing where the denominator is zero, as precision is when nothing is recommended."""
    value = numerator / np.where(denominator > 0, denominator, np.nan)
    return np.sqrt(value) if metric == "RMSE" else value


def score(rating: Any, prediction: Any, relevant: float = 4, recommended: float | None = None) -> dict[str, float]:
    """MAE, RMSE, precision, recall and F1, pooled over the rows."""
    rows = np.asarray(rating, float), np.asarray(prediction, float)
    thresholds = relevant, relevant if recommended is None else recommended
    return {name: float(ratio(name, *map(np.sum, terms(name, *rows, *thresholds)))) for name in ERRORS + DECISIONS}
