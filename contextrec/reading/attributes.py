"""Turn one column into a context attribute and each row's code."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from ..data import comoda
from ..data.columns import Attribute, Column
from ..data.labels import as_number, label_key
from ..errors import InputError
from .columns import LIKELY_MISSING, cell_error, refuse_unclear_text

MAX_LABELS = 10_000
MAX_UNBINNED = 24
ACCOUNTANTS_NEGATIVE = re.compile(r"\([\d.,]+\)|[\d.,]+-")
WITH_UNIT = re.compile(r"-?[$€£¥] ?-?[\d.,]+|-?[\d.,]+ ?([$€£¥%]|°[cf]?|[kc]?m|kg|min|h)")


def code_like(attribute: Attribute, column: Column) -> tuple[Attribute, np.ndarray]:
    """In the training file's codes. A label that is new there gets the next code."""
    labels, numbers, new_positions = list(attribute.labels), list(attribute.numbers), []
    for value in column.values.tolist():
        position = attribute.position(value)
        if attribute.minus_one_is_missing and label_key(value) == "-1":
            position = -1
        elif position < 0:
            position = len(labels)
            is_code = isinstance(value, int) and attribute.labels == attribute.numbers
            numbers.append(value if is_code else max(numbers, default=0) + 1)
            labels.append(value)
        new_positions.append(position)
    _refuse_too_many(column.name, len(labels))
    if len(labels) > len(attribute.labels):
        attribute = replace(attribute, labels=tuple(labels), numbers=tuple(numbers))
    return attribute, column.renumbered(new_positions, labels).codes


def code_by_codebook(attribute: Attribute, column: Column, cells: pd.Series) -> np.ndarray:
    keys = [label_key(value) for value in column.values.tolist()]
    positions = [attribute.aliases.get(key, -1 if key == "-1" else -2) for key in keys]
    codes = column.renumbered(positions, attribute.labels).codes
    if -2 in positions:
        remedy = f"Use 1 to {len(attribute.labels)} or the codebook's words, or declare it with `missing`."
        raise cell_error(cells, codes == -2, f"is not in {comoda.NAME}'s codebook", remedy)
    return codes


def _refuse_too_many(name: str, labels: int) -> None:
    if labels > MAX_LABELS:
        raise InputError(f"column {name!r} has over {MAX_LABELS:,} values. Group them, or leave it out.")


def refuse_unclear_labels(column: Column, cells: pd.Series) -> None:
    refuse_unclear_text(cells)
    words = (
        [] if column.numeric else [position for position, text in enumerate(column.values) if as_number(text) is None]
    )
    odd = [label_key(column.values[position]) for position in words]
    strays = all(word in LIKELY_MISSING or ACCOUNTANTS_NEGATIVE.fullmatch(word) for word in odd)
    if len(odd) > MAX_UNBINNED and all(map(WITH_UNIT.fullmatch, odd)):  # each amount would be a label of its own
        raise cell_error(cells, np.isin(column.codes, words), "is a number with a unit", "Write plain numbers.")
    numbers = len(column.values) - len(words)
    if words and numbers and (strays or numbers > 24 >= 8 * len(words)):
        remedy = "Write it as a plain number, or if it means a missing value, declare it with `missing`."
        raise cell_error(cells, np.isin(column.codes, words), "stands among numbers", remedy)


def code_afresh(column: Column) -> tuple[Attribute, np.ndarray]:
    cuts: tuple[float, ...] = ()
    positive_whole = column.values.dtype.kind == "i" and bool((column.values > 0).all())
    if column.numeric and len(column.values) > MAX_UNBINNED:
        quartiles = np.unique(np.quantile(column.values[column.codes[column.codes >= 0]], [0.25, 0.5, 0.75]))
        cuts = tuple(quartiles[quartiles < column.values[-1]].tolist()) or (float(column.values[-2]),)
        digits = next(d for d in range(6, 18) if len({f"{cut:.{d}g}" for cut in cuts}) == len(cuts))
        shown = [f"{cut:.{digits}g}" for cut in cuts]
        bins = [f"up to {shown[0]}", *(f"{low} to {high}" for low, high in zip(shown, shown[1:]))]
        column = column.renumbered(np.searchsorted(cuts, column.values), [*bins, f"over {shown[-1]}"])
    labels = tuple(column.values.tolist())
    _refuse_too_many(column.name, len(labels))
    numbers = labels if column.values.dtype.kind == "i" else tuple(range(1, len(labels) + 1))
    attribute = Attribute(column.name, labels, numbers, column.ordered or bool(cuts), cuts=cuts)
    return replace(attribute, minus_one_is_missing=positive_whole), column.codes
