"""One column of a table as numbers, words or ids. All work is done on its distinct values."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from ..data.columns import Column
from ..data.labels import NUMBER, as_number, as_text, label_key
from ..errors import InputError

# Such as 0, 42 or -7, but not 007, and short enough for 64 bits.
PLAIN_INTEGER = re.compile(r"0|-?[1-9]\d{0,17}", re.ASCII)
# Such as 1,234, which is over a thousand in English and under two in German.
THOUSANDS_OR_DECIMAL = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
# Such as 1,234.5 or 1.234,5 or 1 234.
GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}((,\d{3})+(\.\d+)?|(\.\d{3})+(,\d+)?|(\s\d{3})+([.,]\d+)?)")
MISSING = frozenset({"", "na", "null"})
LIKELY_MISSING = frozenset(
    {"n/a", "#n/a", "nan", "?", "-", "--", ".", "\\n", "<na>", "#div/0!", "#value!", "#ref!"}
)
NOT_TEXT = "iufbM"  # NumPy's letters for integers, floats, Booleans and dates


def without_minus_one(column: Column) -> Column:
    """Treat -1 as missing, but only among positive whole numbers."""
    values = column.values
    if values.dtype.kind != "i" or not len(values):
        return column
    if values[0] != -1 or 0 in values[:2]:
        return column
    codes = np.maximum(column.codes - 1, -1)
    return column._replace(codes=codes, values=values[1:])


def per_row(flags: Any, codes: Any, if_missing: bool = False) -> np.ndarray:
    """Spread a flag for each distinct value over the rows that hold the value."""
    lookup = np.append(np.asarray(flags, bool), if_missing)  # the code -1 takes the last entry
    return lookup[codes]


def distinct(cells: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's position among the distinct cells, or -1, and then those cells.

    Numbers, dates and categories come sorted.
    """
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind == "i" and len(cells):
        numbers = cells.to_numpy()
        low = int(numbers.min())
        high = int(numbers.max())
        if high - low < 4 * len(numbers):  # counting is several times faster than hashing
            offsets = np.subtract(numbers, low, dtype=np.intp)
            present = np.bincount(offsets) > 0
            position_of_offset = present.cumsum(dtype=np.int32) - 1
            return position_of_offset.take(offsets), np.flatnonzero(present) + low
    sortable = cells.dtype.kind in "iufM" or isinstance(cells.dtype, pd.CategoricalDtype)
    try:
        codes, values = pd.factorize(cells, sort=sortable)
    except (TypeError, NotImplementedError):  # lists and dictionaries, as Parquet can hold
        codes, values = pd.factorize(cells.map(str, na_action="ignore"))
    codes = codes.astype(np.int32)
    if values.dtype.kind in "iuf":
        return codes, np.asarray(values)
    if values.dtype.kind == "M":
        return codes, np.asarray(values, dtype="datetime64[us]")
    return codes, np.asarray(values, dtype=object)


def is_blank(cells: pd.Series) -> np.ndarray:
    """Mark the cells that hold nothing, or only spaces."""
    if cells.dtype.kind in NOT_TEXT:
        return cells.isna().to_numpy()
    if cells.dtype == "category":
        codes = cells.cat.codes.to_numpy()
        values = cells.cat.categories.to_numpy(object)
    else:
        codes, values = distinct(cells)
    blank = [not str(value).strip() for value in values.tolist()]
    return per_row(blank, codes, if_missing=True)


def read_column(name: str, cells: pd.Series, missing: Iterable[Any] = ()) -> Column:
    """Read the cells as numbers if every known one is a number, and otherwise as words.

    `missing` adds to the usual markers of a missing value.
    """
    column = Column(name, *distinct(cells))
    markers = MISSING.union(map(label_key, missing))
    if cells.dtype.kind == "M" or (cells.dtype.kind == "i" and markers == MISSING):
        return column

    if column.values.dtype.kind in "iuf" or _are_plain_integers(column.values):
        numeric_markers = [number for number in map(as_number, markers) if number is not None]
        numbers = column.values.astype(float)
        numbers[np.isin(numbers, numeric_markers)] = np.nan
        return _numbers(column, numbers)

    texts = [as_text(value) for value in column.values]
    keys = [None if key in markers else key for key in map(label_key, ungrouped(texts))]
    parsed = [np.nan if key is None else as_number(key) for key in keys]
    if None not in parsed:
        return _numbers(column, np.array(parsed, float))
    ordered = isinstance(cells.dtype, pd.CategoricalDtype) and bool(cells.dtype.ordered)
    return _words(column, texts, keys, ordered)


def _are_plain_integers(values: np.ndarray) -> bool:
    return all(PLAIN_INTEGER.fullmatch(str(value)) for value in values)


def _numbers(column: Column, numbers: np.ndarray) -> Column:
    """Put a number in the place of each value. Equal numbers merge, and NaN is missing."""
    known = np.isfinite(numbers)
    values = np.unique(numbers[known])
    new_positions = np.where(known, np.searchsorted(values, numbers), -1)
    is_whole = values == values.round()
    fits_64_bits = np.abs(values) < 2**63
    if np.all(is_whole & fits_64_bits):
        values = values.astype(np.int64)
    return column.renumbered(new_positions, values)


def _words(column: Column, texts: list[str], keys: list[str | None], ordered: bool) -> Column:
    """Merge the texts that share a key, and sort them by it unless they are `ordered` already."""
    rows_of_code = np.bincount(column.codes + 1, minlength=len(texts) + 1)  # missing ones first
    uses = rows_of_code[1:].tolist()
    rarest_first = sorted(range(len(texts)), key=lambda code: (uses[code], texts[code]))
    commonest_spelling = {keys[code]: texts[code] for code in rarest_first}  # the last one stays

    known_keys = [key for key in dict.fromkeys(keys) if key is not None]
    if not ordered:
        known_keys.sort()
    position_of_key = {key: position for position, key in enumerate(known_keys)}
    words = np.array([commonest_spelling[key] for key in known_keys], object)
    new_positions = [-1 if key is None else position_of_key[key] for key in keys]
    return column.renumbered(new_positions, words)._replace(ordered=ordered)


def ungrouped(texts: list[str]) -> list[str]:
    """Drop thousands separators, if a value such as 1,234.5 or 1.234.567 shows which they are."""
    telling = (text for text in texts if GROUPED.fullmatch(text) and not NUMBER.fullmatch(text))
    example = next(telling, None)
    if example is None:
        return texts
    mark = next(character for character in example if character not in "+-0123456789")
    return [text.replace(mark, "") if GROUPED.fullmatch(text) else text for text in texts]


def cell_error(cells: pd.Series, wrong: np.ndarray, cause: str, remedy: str) -> InputError:
    """Make an error that names the first of the cells that are marked `wrong`.

    A file's table is indexed by the row numbers that its owner sees.
    """
    first = int(np.argmax(wrong))
    place = f"row {cells.index[first]}, column {cells.name!r}"
    cell = cells.iloc[first]
    text = "" if pd.isna(cell) is True else as_text(cell)
    if text:
        shown = repr(text[:40])
    else:  # python-calamine gives the same for a blank cell and for an error
        shown = "a cell with no value"
        remedy += " In a workbook, the cell may show an error such as #DIV/0!."
    others = int(np.sum(wrong)) - 1
    more = f" ({others:,} more like it)" if others else ""
    return InputError(f"{place}: {shown} {cause}{more}. {remedy}")


def refuse_unclear_text(cells: pd.Series) -> None:
    """Stop at text that could be read two ways, in a column that is going to be used."""
    if cells.dtype.kind in NOT_TEXT:
        return
    codes, values = distinct(cells)
    texts = ungrouped([as_text(value) for value in values])
    with_break = [code for code, text in enumerate(texts) if "\n" in text or "\r" in text]
    if with_break:
        remedy = "Close the quotation mark, or remove the line break."
        raise cell_error(cells, np.isin(codes, with_break), "runs over several lines", remedy)
    with_comma = [code for code, text in enumerate(texts) if "," in text]
    if with_comma and all(THOUSANDS_OR_DECIMAL.fullmatch(texts[code]) for code in with_comma):
        cause = "could have a decimal comma or a thousands separator"
        remedy = "Use a decimal point and no separator."
        raise cell_error(cells, np.isin(codes, with_comma), cause, remedy)


def read_ids(cells: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """Return each row's position among the distinct ids, and those ids.

    Ids stay as typed. They sort by number if all are plain integers, and otherwise as text.
    """
    column = Column(str(cells.name), *distinct(cells))
    if column.values.dtype.kind != "i" or cells.dtype == "category":
        column = _ids_from_text(column, cells)
    if column.codes.min() < 0:
        remedy = "Fill it in, or delete the row."
        raise cell_error(cells, column.codes < 0, "is a missing id", remedy)
    return column.codes, pd.Index(column.values)


def _ids_from_text(column: Column, cells: pd.Series) -> Column:
    texts = [as_text(value) for value in column.values]
    saved_as_floats = all(text.endswith(".0") and text[:-2].isdecimal() for text in texts)
    if saved_as_floats:
        texts = [text.removesuffix(".0") for text in texts]
    if any("\n" in text for text in texts):
        refuse_unclear_text(cells)

    gaps = MISSING | LIKELY_MISSING
    are_integers = all(PLAIN_INTEGER.fullmatch(text) or text.casefold() in gaps for text in texts)
    ids: list[int | str | None]
    if are_integers:
        ids = [None if text.casefold() in gaps else int(text) for text in texts]
    else:  # among words, NA may be someone's initials
        ids = [text or None for text in texts]
    new_positions, values = pd.factorize(np.array(ids, object), sort=True)
    if are_integers:
        values = values.astype(np.int64)
    return column.renumbered(new_positions, values)
