"""Decide what each column is. The variance rule picks whatever varies least, so one mistake takes over."""

import re

import numpy as np

from ..data.columns import CONTEXT, DATE, ITEM_FEATURE, USER_FEATURE, Column
from ..data.counts import commonest
from ..data.labels import name_key
from .columns import without_minus_one
from .dates import is_clock, is_date, is_timestamp, mostly
from .leaks import CLOSE_TO_MEAN, CLOSE_TO_RATING, link_to_mean, link_to_rating

ROW_NUMBER = re.compile(r"unnamed:\d+|index|level0|id|row|rowid|no|#")
ADDRESS = r"\w+://|www\.|data:|/\S|.*\.(jpe?g|png|gif|webp|svg|avif|heic|bmp|tiff?)\b"
DECIMAL = r"\W?[\d ,.]*[.,]\d+$"
TIME_OF_DATE = "left out: read as part of the date"


def find_roles(
    columns: dict[str, Column],
    known: dict[str, str],
    user: np.ndarray,
    item: np.ndarray,
    rating: np.ndarray,
) -> tuple[dict[str, str], dict[str, str]]:
    """Each column's role, and the evidence against those that may give the rating away."""
    unknown = {name: without_minus_one(columns[name]) for name in columns if name not in known}
    roles = {name: _role_of(column, user, item) for name, column in unknown.items()}
    roles = _settle_dates(roles, unknown)
    suspects = {}
    for name, role in roles.items():
        if role in (CONTEXT, TIME_OF_DATE):
            if (link := link_to_rating(unknown[name], rating)) >= CLOSE_TO_RATING:
                suspects[name] = f"follows the rating at a correlation of {link:.2f}"
        elif role in (USER_FEATURE, ITEM_FEATURE):
            noun, owner = ("user", user) if role == USER_FEATURE else ("item", item)
            if (link := link_to_mean(unknown[name], owner, rating)) >= CLOSE_TO_MEAN:
                suspects[name] = f"follows the {noun}'s mean rating at a correlation of {link:.2f}"
    return {name: known.get(name) or roles[name] for name in columns}, suspects


def _role_of(column: Column, user: np.ndarray, item: np.ndarray) -> str:
    known = column.codes >= 0
    values = len(column.values)
    if values < 2:
        return "left out: one value" if known.any() else "left out: no values"
    if known.mean() < 0.01:
        return "left out: known in under 1% of the rows"
    for role, owner in (USER_FEATURE, user), (ITEM_FEATURE, item):
        if _describes(owner[known], column.codes[known]):
            return role
    if re.search(r"(^|[\W_])[Rr]atings?$|[a-z]Ratings?$", column.name):
        return "left out: it is another rating"
    if is_date(column):
        return DATE
    if is_clock(column):
        return TIME_OF_DATE
    key = name_key(column.name)
    if key.startswith("unnamed:0") or (ROW_NUMBER.fullmatch(key) and values == len(known)):
        return "left out: numbers the rows"
    # Decimals with a stray word among them go on, so that the word is reported.
    if values > 100 and column.values.dtype.kind != "f" and not mostly(DECIMAL, column):
        return "left out: over 100 values"
    if mostly(ADDRESS, column):
        return "left out: addresses of pages or pictures"
    if values > max(10, known.sum() / 2) and mostly(r".*[^\W\d]{3}", column):
        return "left out: its words hardly repeat"
    return CONTEXT


def _settle_dates(roles: dict[str, str], columns: dict[str, Column]) -> dict[str, str]:
    """Where no date varies within users, each user may have rated in one sitting."""
    if DATE in roles.values():
        return roles
    of_user = [columns[name] for name, role in roles.items() if role == USER_FEATURE]
    sittings = {column.name: DATE for column in of_user if is_timestamp(column)}
    if not sittings:  # a time with no date is context
        return {name: CONTEXT if role == TIME_OF_DATE else role for name, role in roles.items()}
    return roles | sittings | {column.name: TIME_OF_DATE for column in of_user if is_clock(column)}


def _describes(owner: np.ndarray, codes: np.ndarray) -> bool:
    # On a large table, the first rows often hold too many exceptions already.
    if len(codes) > 80_000 and _exceptions(owner[: len(codes) // 8], codes[: len(codes) // 8]) > 0.02 * len(codes):
        return False
    repeats = len(codes) - np.count_nonzero(np.bincount(owner))
    return bool(repeats >= 20 and _exceptions(owner, codes) <= 0.02 * repeats)


def _exceptions(owner: np.ndarray, codes: np.ndarray) -> int:
    return int(np.count_nonzero(codes != commonest(owner, codes, owner.max() + 1)[owner]))
