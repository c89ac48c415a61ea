"""When two spellings mean the same name, label or id."""

import re
import unicodedata
from typing import Any

import numpy as np
import pandas as pd

# Such as 7, -2.5, 3,5 or 1e-3.
NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?", re.ASCII | re.IGNORECASE)


def as_text(value: Any) -> str:
    """Write a cell as text without outer spaces. The float 7.0 becomes "7"."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value).strip()


def as_number(text: str) -> float | None:
    """Read a number with a decimal point or comma, or return None if the text is no number."""
    text = text.replace("\N{MINUS SIGN}", "-")
    if not NUMBER.fullmatch(text):
        return None
    return float(text.replace(",", "."))


def _folded(text: str) -> str:
    """Even out case, composed accents, full-width letters and curly apostrophes."""
    if text.isascii():
        return text.lower()
    normal = unicodedata.normalize("NFKC", text)
    return normal.replace("’", "'").casefold()


def name_key(name: Any) -> str:
    """Return a key under which headers match whatever their case, spaces and joining marks."""
    return re.sub(r"[\s_.-]", "", _folded(str(name)))  # "User_ID" becomes "userid"


def label_key(label: Any) -> str:
    """Return a key under which labels match in any case, and numbers however they are written."""
    if type(label) is int and abs(label) < 2**53:  # by far the commonest case
        return str(label)
    text = _folded(as_text(label))
    number = as_number(text)
    return text if number is None else as_text(number)


def positions(known: pd.Index, ids: Any) -> np.ndarray:
    """Return where each id lies in `known`, or -1. The number 7 matches "7", and never "007"."""
    ids = pd.Index(ids)
    if known.dtype.kind != "i" or ids.dtype.kind != "i":
        known = pd.Index([as_text(each) for each in known])
        ids = pd.Index([as_text(each) for each in ids])
    return known.get_indexer(ids).astype(np.int32)
