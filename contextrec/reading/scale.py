"""The rating column: its numbers, the cells that only look like ratings, and the threshold of relevance."""

import numpy as np
import pandas as pd

from ..data.labels import as_number, as_text, name_key
from .columns import cell_error, distinct, refuse_unclear_text, ungrouped


def read_rating(cells: pd.Series) -> np.ndarray:
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "iufb":
        ratings = cells.to_numpy(float, copy=True)
    else:
        refuse_unclear_text(cells)
        codes, values = distinct(cells)
        ratings = np.array([*map(as_number, ungrouped(list(map(as_text, values)))), None], float)[codes]
    if not (usable := np.abs(ratings) < 1e100).all():
        raise cell_error(cells, ~usable, "is not a number", "Give the rating as a number, or delete the row.")
    return ratings


def refuse_total_row(main: dict[str, pd.Series], rating: np.ndarray) -> None:
    """A spreadsheet's last row of totals would pass for one more user, with a huge rating."""
    for cells in main["user"], main["item"]:
        named = name_key(cells.iloc[-1]).rstrip(":") in ("total", "totals", "grandtotal", "sum", "average", "mean")
        if named and rating[-1] not in rating[:-1]:
            last = np.arange(len(rating)) == len(rating) - 1
            raise cell_error(cells, last, "looks like a row of totals", "Delete the row.")


def refuse_stray_codes(cells: pd.Series, rating: np.ndarray) -> None:
    """A code such as 99 or -9 for "no answer" lies beyond a gap that is as wide as the whole scale."""
    if len(rating) < 5 or np.ptp(rating) <= 5:
        return
    values = np.sort(pd.unique(rating))
    widest = np.diff(values).argmax()
    above = rating > values[widest]
    stray, scale = (above, values[: widest + 1]) if above.mean() < 0.5 else (~above, values[widest + 1 :])
    gap = (values[widest + 1] - values[widest]) / max(np.ptp(scale), 4)
    rare = stray.sum() <= max(1, 0.02 * len(rating))
    low_mark = values[0] >= 0 and stray is not above  # one harsh verdict among kind ones
    if len(scale) > 1 and not low_mark and gap >= (1 if rare else 2.5):
        cause = f"lies far from the other ratings, which run from {scale[0]:g} to {scale[-1]:g}"
        raise cell_error(cells, stray, cause, "Correct or delete the row. If it is a real rating, set `relevant`.")


def relevance_threshold(rating: np.ndarray) -> float:
    low, high = float(rating.min()), float(rating.max())
    return 4.0 if low >= 0 and high == 5 else low + 0.75 * (high - low)
