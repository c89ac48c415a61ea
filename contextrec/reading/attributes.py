"""Turn one column into a context attribute and each row's code."""

import re
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from ..data import comoda
from ..data.columns import Attribute, Column
from ..data.labels import as_number, label_key
from ..errors import InputError
from .columns import LIKELY_MISSING, cell_error, refuse_unclear_text

MAX_LABELS = 10_000
MAX_UNBINNED = 24
NOT_IN_CODEBOOK = -2
# Such as (1,200) or 35-.
ACCOUNTANTS_NEGATIVE = re.compile(r"\([\d.,]+\)|[\d.,]+-")
# Such as $4.50, 12 km or -3°c.
WITH_UNIT = re.compile(r"-?[$€£¥] ?-?[\d.,]+|-?[\d.,]+ ?([$€£¥%]|°[cf]?|[kc]?m|kg|min|h)")


def code_like(attribute: Attribute, column: Column) -> tuple[Attribute, np.ndarray]:
    """Code a column as the training file's attribute is. A new label gets the next code."""
    labels = list(attribute.labels)
    numbers = list(attribute.numbers)
    labels_are_numbers = attribute.labels == attribute.numbers
    new_positions = []
    for value in column.values.tolist():
        position = attribute.position(value)
        if attribute.minus_one_is_missing and label_key(value) == "-1":
            position = -1
        elif position < 0:
            position = len(labels)
            labels.append(value)
            if labels_are_numbers and isinstance(value, int):
                numbers.append(value)
            else:
                numbers.append(max(numbers, default=0) + 1)
        new_positions.append(position)
    _refuse_too_many(column.name, len(labels))
    if len(labels) > len(attribute.labels):
        attribute = replace(attribute, labels=tuple(labels), numbers=tuple(numbers))
    return attribute, column.renumbered(new_positions, labels).codes


def code_by_codebook(attribute: Attribute, column: Column, cells: pd.Series) -> np.ndarray:
    """Code a column that may hold only the codebook's numbers and words, and -1 for missing."""
    position_of_key = {"-1": -1} | attribute.aliases
    keys = [label_key(value) for value in column.values.tolist()]
    positions = [position_of_key.get(key, NOT_IN_CODEBOOK) for key in keys]
    codes = column.renumbered(positions, attribute.labels).codes
    if NOT_IN_CODEBOOK in positions:
        cause = f"is not in {comoda.NAME}'s codebook"
        last_code = len(attribute.labels)
        remedy = f"Use 1 to {last_code} or the codebook's words, or declare it with `missing`."
        raise cell_error(cells, codes == NOT_IN_CODEBOOK, cause, remedy)
    return codes


def _refuse_too_many(name: str, labels: int) -> None:
    if labels > MAX_LABELS:
        cause = f"column {name!r} has over {MAX_LABELS:,} values"
        raise InputError(f"{cause}. Group them, or leave it out.")


def refuse_unclear_labels(column: Column, cells: pd.Series) -> None:
    """Refuse a column of numbers that a few words, or a unit, would turn into one of labels."""
    refuse_unclear_text(cells)
    if column.numeric:
        return
    word_codes = [code for code, text in enumerate(column.values) if as_number(text) is None]
    words = [label_key(column.values[code]) for code in word_codes]
    if len(words) > MAX_UNBINNED and all(map(WITH_UNIT.fullmatch, words)):
        wrong = np.isin(column.codes, word_codes)
        raise cell_error(cells, wrong, "is a number with a unit", "Write plain numbers.")

    numbers = len(column.values) - len(words)
    if not words or not numbers:
        return
    only_strays = all(_is_stray(word) for word in words)
    few_among_many = len(words) <= 3 and numbers > MAX_UNBINNED
    if only_strays or few_among_many:
        wrong = np.isin(column.codes, word_codes)
        remedy = (
            "Write it as a plain number, or if it means a missing value, declare it with `missing`."
        )
        raise cell_error(cells, wrong, "stands among numbers", remedy)


def _is_stray(word: str) -> bool:
    return word in LIKELY_MISSING or bool(ACCOUNTANTS_NEGATIVE.fullmatch(word))


def code_afresh(column: Column) -> tuple[Attribute, np.ndarray]:
    """Make an attribute of the column's own values. Many different numbers are put in bins."""
    positive_whole = column.values.dtype.kind == "i" and bool((column.values > 0).all())
    cuts: tuple[float, ...] = ()
    if column.numeric and len(column.values) > MAX_UNBINNED:
        cuts = _quartile_cuts(column)
        bin_of_value = np.searchsorted(cuts, column.values)
        column = column.renumbered(bin_of_value, _bin_labels(cuts))
    labels = tuple(column.values.tolist())
    _refuse_too_many(column.name, len(labels))
    labels_are_numbers = column.values.dtype.kind == "i"
    numbers = labels if labels_are_numbers else tuple(range(1, len(labels) + 1))
    attribute = Attribute(
        column.name,
        labels,
        numbers,
        ordered=column.ordered or bool(cuts),
        cuts=cuts,
        minus_one_is_missing=positive_whole,
    )
    return attribute, column.codes


def _quartile_cuts(column: Column) -> tuple[float, ...]:
    known_codes = column.codes[column.codes >= 0]
    quartiles = np.unique(np.quantile(column.values[known_codes], [0.25, 0.5, 0.75]))
    cuts = quartiles[quartiles < column.values[-1]]
    if not len(cuts):  # most rows hold the highest value, which then gets a bin to itself
        return (float(column.values[-2]),)
    return tuple(cuts.tolist())


def _bin_labels(cuts: tuple[float, ...]) -> list[str]:
    for digits in range(6, 18):  # as few as tell the cuts apart
        shown = [f"{cut:.{digits}g}" for cut in cuts]
        if len(set(shown)) == len(cuts):
            break
    between = [f"{low} to {high}" for low, high in pairwise(shown)]
    return [f"up to {shown[0]}", *between, f"over {shown[-1]}"]
