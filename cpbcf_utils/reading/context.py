"""Turn the columns beside user, item and rating into coded context attributes."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..data import comoda
from ..data.columns import Attribute
from ..errors import InputError
from . import dates, roles
from .columns import (
    LIKELY_MISSING,
    Column,
    as_number,
    cell_error,
    label_key,
    name_key,
    read_column,
    refuse_unclear_text,
    without_minus_one,
)

Coded = list[tuple[Attribute, np.ndarray]]
MAX_LABELS = 10_000
ACCOUNTANTS_NEGATIVE = re.compile(r"\([\d.,]+\)|[\d.,]+-")
COMODA_ROLES = dict.fromkeys(comoda.USER_COLUMNS, roles.USER) | dict.fromkeys(comoda.ITEM_COLUMNS, roles.ITEM)
COMODA_NAMES = {name_key(name): name for name in comoda.COLUMNS[3:]}


def has_comoda_columns(names: Any) -> bool:
    return {name_key(attribute.name) for attribute in comoda.CODEBOOK} <= set(map(name_key, names))


def find_context(
    columns: dict[str, pd.Series], user: np.ndarray, item: np.ndarray, options: dict[str, Any]
) -> tuple[Coded, dict[str, str]]:
    """The coded attributes of a training file in column order, and the role of every column."""
    codebook = {entry.name: entry for entry in comoda.CODEBOOK} if has_comoda_columns(columns) else {}
    known = COMODA_ROLES | dict.fromkeys(codebook, roles.CONTEXT) if codebook else {}
    read = {
        name: without_minus_one(read_column(name, cells, options["missing"]))
        for name, cells in columns.items()
        if name not in known or known[name] == roles.CONTEXT or options["context"]
    }
    role = {name: known.get(name) or roles.role_of(read[name], user, item) for name in columns}
    if options["context"] is not None:
        chosen = [_named(name, columns) for name in options["context"]]
    else:
        chosen = list(codebook) or [name for name in role if role[name] == roles.CONTEXT]
        chosen = chosen or [name for name in role if role[name] == roles.DATE][:1]
    coded: Coded = []
    for name, cells in columns.items():
        if name not in chosen:
            role[name] = "left out: not named as context" if role[name] == roles.CONTEXT else role[name]
        elif name in codebook:
            role[name] = roles.CONTEXT
            coded.append((codebook[name], _by_codebook(codebook[name], read[name], cells)))
        elif dates.is_date(read[name]):
            role[name] = roles.DATE
            parts, date_format = dates.date_parts(read[name], cells, options["timezone"])
            options["date_formats"][name] = date_format
            for part in parts.values():
                if len(np.unique(part.codes[part.codes >= 0])) > 1:
                    taken = name_key(part.name) in map(name_key, [*columns, *(entry.name for entry, _ in coded)])
                    attribute, codes = _code(part._replace(name=f"{name} {part.name}") if taken else part)
                    coded.append((replace(attribute, date_column=name), codes))
        else:
            role[name] = roles.CONTEXT
            _refuse_unclear(read[name], cells)
            coded.append(_code(read[name]))
    return coded, role


def context_like(attributes: tuple[Attribute, ...], columns: dict[str, pd.Series], options: dict[str, Any]) -> Coded:
    """A test file's context in the training file's codes. A label that is new there gets the next code."""
    coded = []
    for attribute in attributes:
        # A frame of rows that were already loaded has the derived column itself.
        name = attribute.name if attribute.name in columns else attribute.date_column or attribute.name
        if name not in columns:
            coded.append((attribute, np.array(-1)))
            continue
        column = read_column(name, columns[name], options["missing"])
        if name == attribute.date_column and len(column.values):
            form = options["date_formats"][name]
            parts, _ = dates.date_parts(without_minus_one(column), columns[name], options["timezone"], form)
            column = next(parts[part] for part in parts if attribute.name.endswith(part))
        elif attribute in comoda.CODEBOOK:
            coded.append((attribute, _by_codebook(attribute, column, columns[name])))
            continue
        else:
            _refuse_unclear(column, columns[name])
        coded.append(_by_label(attribute, column))
    return coded


def _by_label(attribute: Attribute, column: Column) -> tuple[Attribute, np.ndarray]:
    labels, numbers, new_positions = list(attribute.labels), list(attribute.numbers), []
    for value in column.values.tolist():
        number = as_number(value) if attribute.cuts and isinstance(value, str) else None
        at = attribute.position(value if number is None else number)
        if attribute.minus_one_is_missing and label_key(value) == "-1":
            at = -1
        elif at < 0:
            at = len(labels)
            is_code = isinstance(value, int) and attribute.labels == attribute.numbers
            numbers.append(value if is_code else max(numbers, default=0) + 1)
            labels.append(value)
        new_positions.append(at)
    _refuse_too_many(column.name, len(labels))
    if len(labels) > len(attribute.labels):
        attribute = replace(attribute, labels=tuple(labels), numbers=tuple(numbers))
    return attribute, column.renumbered(new_positions, labels).codes


def _named(wanted: str, columns: dict[str, pd.Series]) -> str:
    for name in columns:
        if name_key(name) == name_key(wanted):
            return name
    raise InputError(f"there is no context column {wanted!r}. Choose from {', '.join(map(repr, columns))}.")


def _by_codebook(attribute: Attribute, column: Column, cells: pd.Series) -> np.ndarray:
    keys = [label_key(value) for value in column.values.tolist()]
    at = [attribute.aliases.get(key, -1 if key == "-1" else -2) for key in keys]
    codes = column.renumbered(at, attribute.labels).codes
    if -2 in at:
        remedy = f"Use 1 to {len(attribute.labels)} or the codebook's words, or declare it with --missing."
        raise cell_error(cells, codes == -2, f"is not in {comoda.NAME}'s codebook", remedy)
    return codes


def _refuse_too_many(name: str, labels: int) -> None:
    if labels > MAX_LABELS:
        raise InputError(f"column {name!r} has over {MAX_LABELS:,} values. Group them, or leave it out.")


def _refuse_unclear(column: Column, cells: pd.Series) -> None:
    refuse_unclear_text(cells)
    words = [] if column.numeric else [at for at, text in enumerate(column.values) if as_number(text) is None]
    odd = [label_key(column.values[at]) for at in words]
    strays = all(word in LIKELY_MISSING or ACCOUNTANTS_NEGATIVE.fullmatch(word) for word in odd)
    numbers = len(column.values) - len(words)
    if words and numbers and (strays or numbers > 24 >= 8 * len(words)):
        remedy = "Write it as a plain number, or if it means a missing value, declare it with --missing."
        raise cell_error(cells, np.isin(column.codes, words), "stands among numbers", remedy)


def _code(column: Column) -> tuple[Attribute, np.ndarray]:
    cuts: tuple[float, ...] = ()
    positive_whole = column.values.dtype.kind == "i" and bool((column.values > 0).all())
    if column.numeric and len(column.values) > 24:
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
