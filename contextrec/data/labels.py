"""When two spellings mean the same name, label or id."""

import re
import unicodedata
from typing import Any

import numpy as np
import pandas as pd

NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?", re.ASCII | re.IGNORECASE)


def as_text(value: Any) -> str:
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value).strip()


def as_number(text: str) -> float | None:
    text = text.replace("\N{MINUS SIGN}", "-")
    return float(text.replace(",", ".")) if NUMBER.fullmatch(text) else None


def _folded(text: str) -> str:
    """One spelling for what looks the same: any case, composed accents, full-width letters, curly apostrophes."""
    return text.lower() if text.isascii() else unicodedata.normalize("NFKC", text).replace("’", "'").casefold()


def name_key(name: Any) -> str:
    """Headers match whatever their case, spaces and joining marks."""
    return re.sub(r"[\s_.-]", "", _folded(str(name)))


def label_key(label: Any) -> str:
    """Labels match whatever their case and outer spaces, and numbers however they are written."""
    if type(label) is int and abs(label) < 2**53:  # by far the commonest case
        return str(label)
    number = as_number(text := _folded(as_text(label)))
    return text if number is None else as_text(number)


def positions(known: pd.Index, ids: Any) -> np.ndarray:
    """Where each id lies in `known`, or -1. The number 7 matches the text '7', and never '007'."""
    ids = pd.Index(ids)
    if known.dtype.kind != "i" or ids.dtype.kind != "i":
        known, ids = pd.Index(list(map(as_text, known))), pd.Index(list(map(as_text, ids)))
    return known.get_indexer(ids).astype(np.int32)
