"""Bring a table to one row per rating and one named column per attribute."""

import numpy as np
import pandas as pd

from ..data.labels import as_text, label_key, name_key
from ..errors import InputError
from .columns import cell_error, is_blank, read_column
from .files import refuse_if_too_large
from .headers import EMPTY

Cells = dict[str, pd.Series]


def named_columns(table: pd.DataFrame) -> Cells:
    """Every column under a name of its own, without the rows that are wholly empty."""
    refuse_if_too_large(rows=len(table), columns=table.shape[1])
    if any(name is not None and name not in table for name in table.index.names):
        table = table.reset_index()
    empty = np.ones(len(table), bool)
    for _, cells in table.items():
        if not (empty := empty & is_blank(cells)).any():
            break
    if empty.all():
        raise InputError(EMPTY)
    columns: Cells = {}
    for position, (header, cells) in enumerate((table[~empty] if empty.any() else table).items()):
        name = " ".join(as_text(header).split()) or f"Unnamed: {position}"
        if (key := name_key(name)) in columns:
            raise InputError(f"two columns are named {name!r}. Rename or remove one.")
        columns[key] = cells if cells.name == name else cells.rename(name)
    return {str(cells.name): cells for cells in columns.values()}


def compact(columns: Cells, headers: dict[str, str], expected: list[str]) -> tuple[Cells, Cells]:
    """The user, item and rating columns, and all the others by name. A test file has `expected` attributes."""
    main = {role: columns[header] for role, header in headers.items()}
    columns = {
        name: cells
        for name, cells in columns.items()
        if name not in headers.values() and not (name.startswith("Unnamed: ") and is_blank(cells).all())
    }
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


def _from_loose(main: Cells, dimension: pd.Series, condition: pd.Series) -> tuple[np.ndarray, Cells]:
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


def _from_binary(columns: Cells, expected: list[str]) -> Cells:
    """CARSKit's binary layout: a column `dimension:condition` of 0 and 1 for each condition."""
    prefixes = [
        name_key(header.partition(":")[0]) for header in columns if header.partition(":")[0] not in (header, "Unnamed")
    ]
    if len(set(prefixes)) == len(prefixes) and not set(prefixes) & set(map(name_key, expected)):
        return columns  # such as a survey's "Q2: alone", whose 0 is an answer too
    compact: Cells = {}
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
