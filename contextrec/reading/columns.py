"""One column of a user's table as numbers, words or ids. All work is done on its distinct values."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from ..data.columns import Column
from ..data.labels import NUMBER, as_number, as_text, label_key
from ..errors import InputError

PLAIN_INTEGER = re.compile(r"0|-?[1-9]\d{0,17}", re.ASCII)
THOUSANDS_OR_DECIMAL = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}((,\d{3})+(\.\d+)?|(\.\d{3})+(,\d+)?|(\s\d{3})+([.,]\d+)?)")
MISSING = frozenset({"", "na", "null"})
LIKELY_MISSING = frozenset({"n/a", "#n/a", "nan", "?", "-", "--", ".", "\\n", "<na>", "#div/0!", "#value!", "#ref!"})


def without_minus_one(column: Column) -> Column:
    """-1 means missing only among positive whole numbers."""
    if column.values.dtype.kind == "i" and column.values[:1].tolist() == [-1] and 0 not in column.values[:2]:
        return column._replace(codes=np.maximum(column.codes - 1, -1), values=column.values[1:])
    return column


def distinct(cells: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Each row's position among the distinct cells, or -1. Numbers and categories come sorted."""
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind == "i" and len(cells):
        numbers = cells.to_numpy()
        low, high = int(numbers.min()), int(numbers.max())
        if high - low < 4 * len(numbers):  # counting is several times faster than hashing
            offsets = np.subtract(numbers, low, dtype=np.intp)
            present = np.bincount(offsets) > 0
            return (present.cumsum(dtype=np.int32) - 1).take(offsets), np.flatnonzero(present) + low
    sortable = cells.dtype.kind in "iufM" or isinstance(cells.dtype, pd.CategoricalDtype)
    try:
        codes, values = pd.factorize(cells, sort=sortable)
    except (TypeError, NotImplementedError):  # lists and dictionaries, as Parquet can hold
        codes, values = pd.factorize(cells.map(str, na_action="ignore"))
    kind = {"i": None, "u": None, "f": None, "M": "datetime64[us]"}.get(values.dtype.kind, object)
    return codes.astype(np.int32), np.asarray(values, dtype=kind)


def is_blank(cells: pd.Series) -> np.ndarray:
    if cells.dtype.kind in "iufbM":
        return cells.isna().to_numpy()
    codes, values = (cells.cat.codes, cells.cat.categories) if cells.dtype == "category" else distinct(cells)
    return np.array([not str(value).strip() for value in values.tolist()] + [True])[codes]


def read_column(name: str, cells: pd.Series, missing: Iterable[Any] = ()) -> Column:
    """Numbers if every known cell is one, else words in case-folded alphabetical order."""
    column = Column(name, *distinct(cells))
    markers = MISSING.union(map(label_key, missing))
    if cells.dtype.kind == "M" or (cells.dtype.kind == "i" and markers == MISSING):
        return column
    if column.values.dtype.kind in "iuf" or all(PLAIN_INTEGER.fullmatch(str(value)) for value in column.values):
        numbers = column.values.astype(float)
        numbers[np.isin(numbers, [number for number in map(as_number, markers) if number is not None])] = np.nan
        return _numbers(column, numbers)
    texts = [as_text(value) for value in column.values]
    keys = [None if key in markers else key for key in map(label_key, ungrouped(texts))]
    parsed = [np.nan if key is None else as_number(key) for key in keys]
    if None not in parsed:
        return _numbers(column, np.array(parsed, float))
    ordered = isinstance(cells.dtype, pd.CategoricalDtype) and bool(cells.dtype.ordered)
    uses = np.bincount(column.codes + 1, minlength=len(texts) + 1)[1:].tolist()
    spelling = {key: text for _, text, key in sorted(zip(uses, texts, keys), key=lambda use: use[:2])}
    known = [key for key in dict.fromkeys(keys) if key is not None]
    position = {key: number for number, key in enumerate(known if ordered else sorted(known))}
    words = np.array([spelling[key] for key in position], object)
    new_positions = [-1 if key is None else position[key] for key in keys]
    return column.renumbered(new_positions, words)._replace(ordered=ordered)


def ungrouped(texts: list[str]) -> list[str]:
    """Drop thousands separators, if some value such as 1,234.5 or 1.234.567 shows which mark they are."""
    telling = next((text for text in texts if GROUPED.fullmatch(text) and not NUMBER.fullmatch(text)), None)
    if telling is None:
        return texts
    mark = next(character for character in telling if character not in "+-0123456789")
    return [text.replace(mark, "") if GROUPED.fullmatch(text) else text for text in texts]


def _numbers(column: Column, numbers: np.ndarray) -> Column:
    known = np.isfinite(numbers)
    values = np.unique(numbers[known])
    whole = bool(np.all((values == values.round()) & (np.abs(values) < 2**63)))
    new_positions = np.where(known, np.searchsorted(values, numbers), -1)
    return column.renumbered(new_positions, values.astype(np.int64) if whole else values)


def cell_error(cells: pd.Series, wrong: np.ndarray, cause: str, remedy: str) -> InputError:
    """Names the first wrong cell. A file's table is indexed by the row numbers that its owner sees."""
    first, others = int(np.argmax(wrong)), int(np.sum(wrong)) - 1
    text = "" if pd.isna(cells.iloc[first]) is True else as_text(cells.iloc[first])[:40]
    more = f" ({others:,} more like it)" if others else ""
    shown = repr(text) if text else "a cell with no value"
    if not text:  # python-calamine gives the same for a blank cell and for an error
        remedy += " In a workbook, the cell may show an error such as #DIV/0!."
    return InputError(f"row {cells.index[first]}, column {cells.name!r}: {shown} {cause}{more}. {remedy}")


def refuse_unclear_text(cells: pd.Series) -> None:
    """Stop at text that could be read two ways, in a column that the study is going to use."""
    if cells.dtype.kind in "iufbM":
        return
    codes, values = distinct(cells)
    texts = ungrouped([as_text(value) for value in values])
    if broken := [code for code, text in enumerate(texts) if "\n" in text or "\r" in text]:
        remedy = "Close the quotation mark, or remove the line break."
        raise cell_error(cells, np.isin(codes, broken), "runs over several lines", remedy)
    commas = [code for code, text in enumerate(texts) if "," in text]
    if commas and all(THOUSANDS_OR_DECIMAL.fullmatch(texts[code]) for code in commas):
        cause = "could have a decimal comma or a thousands separator"
        raise cell_error(cells, np.isin(codes, commas), cause, "Use a decimal point and no separator.")


def read_ids(cells: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """Ids stay as typed. They sort by number if all are plain integers, else as text."""
    column = Column(str(cells.name), *distinct(cells))
    if column.values.dtype.kind != "i" or cells.dtype == "category":
        texts = [as_text(value) for value in column.values]
        if all(text.endswith(".0") and text[:-2].isdecimal() for text in texts):  # integers saved as floats
            texts = [text[:-2] for text in texts]
        gaps = MISSING | LIKELY_MISSING  # among integers; among words, NA may be someone's initials
        integers = all(PLAIN_INTEGER.fullmatch(text) or text.casefold() in gaps for text in texts)
        absent = gaps if integers else {""}
        ids = [None if text.casefold() in absent else int(text) if integers else text for text in texts]
        if any("\n" in text for text in texts):
            refuse_unclear_text(cells)
        new_positions, values = pd.factorize(np.array(ids, object), sort=True)
        column = column.renumbered(new_positions, values.astype(np.int64) if integers else values)
    if column.codes.min() < 0:
        raise cell_error(cells, column.codes < 0, "is a missing id", "Fill it in, or delete the row.")
    return column.codes, pd.Index(column.values)
