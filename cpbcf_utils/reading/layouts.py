"""Bring a table to one row per rating and one column per attribute, and find its three main columns."""

from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from .columns import as_text, cell_error, label_key, name_key, read_column
from .files import is_blank, refuse_if_too_large


def _with_id(nouns: str) -> set[str]:
    return {form for noun in nouns.split() for form in (noun, f"{noun}s", f"{noun}id", f"id{noun}")}


USUAL_NAMES = {
    "user": _with_id("user customer reviewer member person rater") | {"uid"},
    "item": _with_id("item movie film product book hotel song track business restaurant poi")
    | {"iid", "asin", "isbn", "placeid"},
    "rating": {"rating", "ratings", "score", "stars", "star", "overall", "rate"}
    | {"bookrating", "userrating", "starrating", "overallrating"},
}
# These often stand beside an id, so they count only where nothing else does.
SECOND_CHOICES = {
    "user": {"username"},
    "item": {"title", "itemname", "movietitle"},
    "rating": {"grade", "value"},
}


def role_names(named: dict[str, Any]) -> set[str]:
    usual = set().union(*USUAL_NAMES.values(), *SECOND_CHOICES.values())
    return usual | {name_key(name) for name in named.values() if name is not None}


def compact_table(
    table: pd.DataFrame, named: dict[str, Any], expected: list[str]
) -> tuple[dict[str, pd.Series], dict[str, pd.Series]]:
    """The user, item and rating columns, and all the others by name. A test file has `expected` attributes."""
    refuse_if_too_large(rows=len(table), columns=table.shape[1])
    if any(name is not None and name not in table for name in table.index.names):
        table = table.reset_index()
    columns = _named_columns(_without_empty_rows(table))
    main = {role: columns.pop(_find(role, named, list(columns))) for role in USUAL_NAMES}
    keys = {name_key(name): name for name in columns}
    if {"dimension", "condition"} <= keys.keys():
        dimension, condition = columns.pop(keys["dimension"]), columns.pop(keys["condition"])
        first_rows, context = _from_loose(main, dimension, condition)
        main = {role: cells.iloc[first_rows] for role, cells in main.items()}
        columns = context | {name: cells.iloc[first_rows] for name, cells in columns.items()}
    # The frame's first three columns have fixed names, which no other column may take.
    return main, {
        f"other {name}" if name in main else name: cells for name, cells in _from_binary(columns, expected).items()
    }


def _without_empty_rows(table: pd.DataFrame) -> pd.DataFrame:
    empty = np.arange(len(table))
    for at in range(table.shape[1]):
        cells = table.iloc[:, at]
        empty = empty[is_blank(cells if at == 0 else cells.iloc[empty])]
        if not len(empty):
            return table
    if len(empty) == len(table):
        raise InputError("it is empty: there is no row of ratings. Add one row for each rating.")
    return table.iloc[np.delete(np.arange(len(table)), empty)]


def _named_columns(table: pd.DataFrame) -> dict[str, pd.Series]:
    if table.empty:
        raise InputError("it is empty: there is no row of ratings. Add one row for each rating.")
    columns: dict[str, pd.Series] = {}
    seen = set()
    for at, (header, cells) in enumerate(table.items()):
        name = " ".join(as_text(header).split())
        if not name and is_blank(cells).all():
            continue
        name = name or f"Unnamed: {at}"
        if name_key(name) in seen:
            raise InputError(f"two columns are named {name!r}. Rename or remove one.")
        seen.add(name_key(name))
        columns[name] = cells if cells.name == name else cells.rename(name)
    return columns


def _find(role: str, named: dict[str, Any], headers: list[str]) -> str:
    reserved = {name_key(name) for other, name in named.items() if name is not None and other != role}
    choices = [USUAL_NAMES[role], SECOND_CHOICES[role]] if named[role] is None else [{name_key(named[role])}]
    remedy = f"Name it with --{role}-column (in Python, {role}_column=)."
    for names in choices:
        found = [header for header in headers if name_key(header) in names and name_key(header) not in reserved]
        if len(found) > 1:
            raise InputError(f"the {role} column could be {' or '.join(map(repr, found))}. {remedy}")
        if found:
            return found[0]
    wanted = "" if named[role] is None else f" {named[role]!r}"
    listed = ", ".join(repr(header[:40]) for header in headers[:30]) or "the columns left"
    raise InputError(f"there is no {role} column{wanted} among {listed}. {remedy}")


def _from_loose(
    main: dict[str, pd.Series], dimension: pd.Series, condition: pd.Series
) -> tuple[np.ndarray, dict[str, pd.Series]]:
    """CARSKit's loose layout: a rating goes on until user, item or rating changes or a dimension repeats."""
    dimensions = read_column("dimension", dimension)
    refuse_if_too_large(columns=len(dimensions.values))
    if (orphans := (dimensions.codes < 0) & (read_column("condition", condition).codes >= 0)).any():
        raise cell_error(dimension, orphans, "names no dimension for its condition", "Fill it in.")
    starts = np.zeros(len(dimension), bool)
    for role, cells in main.items():
        codes, values = pd.factorize(cells)
        same_as = pd.factorize(pd.Index(list(map(label_key if role == "rating" else as_text, values))))[0]
        starts |= np.diff(np.append(same_as, -1)[codes], prepend=-2) != 0
    seen: set[int] = set()
    for row, (start, code) in enumerate(zip(starts.tolist(), dimensions.codes.tolist())):
        if start or code in seen:
            starts[row], seen = True, set()
        seen.add(code)
    first_rows, rating_of_row, context = np.flatnonzero(starts), starts.cumsum() - 1, {}
    for code in pd.unique(dimensions.codes[dimensions.codes >= 0]):
        rows, name = np.flatnonzero(dimensions.codes == code), as_text(dimensions.values[code])
        cells = condition.iloc[rows].set_axis(rating_of_row[rows]).reindex(range(len(first_rows)))
        context[name] = cells.set_axis(condition.index[first_rows]).rename(name)
    return first_rows, context


def _from_binary(columns: dict[str, pd.Series], expected: list[str]) -> dict[str, pd.Series]:
    """CARSKit's binary layout: a column `dimension:condition` of 0 and 1 for each condition."""
    prefixes = [
        name_key(header.partition(":")[0]) for header in columns if header.partition(":")[0] not in (header, "Unnamed")
    ]
    if len(set(prefixes)) == len(prefixes) and not set(prefixes) & set(map(name_key, expected)):
        return columns  # such as a survey's "Q2: alone", whose 0 is an answer too
    compact: dict[str, pd.Series] = {}
    dimensions: dict[str, str] = {}
    for header, cells in columns.items():
        dimension, _, condition = (part.strip() for part in header.partition(":"))
        flags = read_column(header, cells) if condition and dimension != "Unnamed" else None
        keys = [] if flags is None else [label_key(value) for value in flags.values]
        if flags is None or not set(keys) <= {"0", "1", "false", "true"}:
            if flags is not None and any(other.startswith(f"{dimension}:") for other in columns.keys() - {header}):
                wrong = np.array([key not in ("0", "1") for key in keys] + [False])[flags.codes]
                if {"0", "1"} <= set(keys):
                    raise cell_error(cells, wrong, "is neither 0 nor 1", "Correct it.")
            compact[header] = cells
            continue
        name = dimensions.setdefault(name_key(dimension), dimension)
        labels = compact.setdefault(name, pd.Series(None, cells.index, object, name))
        chosen = np.array([key in ("1", "true") for key in keys] + [False])[flags.codes]
        if (twice := chosen & labels.notna().to_numpy()).any():
            raise cell_error(cells, twice, f"is a second condition of {name!r}", "Leave one 1 for each dimension.")
        compact[name] = labels.mask(chosen, condition)
    return compact
