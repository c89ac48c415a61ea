"""Which row of a file is its header, and which columns hold the user, the item and the rating."""

from typing import Any, NamedTuple

import pandas as pd

from ..data import comoda
from ..data.labels import as_number, as_text, name_key
from ..errors import InputError
from .columns import is_blank

HEADER_WITHIN = 100  # rows
EMPTY = "it is empty: there is no row of ratings. It needs a header and one row for each rating."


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
SECOND_CHOICES = {"user": {"username"}, "item": {"title", "itemname", "movietitle"}}
RoleNames = dict[str, set[str]]


class Header(NamedTuple):
    roles: int  # how many of user, item and rating it names
    rows_above_data: int
    names: list[str]


def role_names(*named: dict[str, Any]) -> RoleNames:
    """The headers that the user, item and rating column could each have. A position is not a header."""
    known = {role: usual.union(SECOND_CHOICES.get(role, ())) for role, usual in USUAL_NAMES.items()}
    for role, name in (pair for each in named for pair in each.items()):
        if name is not None and not as_text(name).isdecimal():
            known[role].add(name_key(name))
    return known


def find_header(top: list[list[str]], known: RoleNames) -> Header:
    """The row that names all three roles, else the table's first row, unless that holds numbers."""
    filled = [[cell.strip() for cell in row if cell.strip()] for row in top]
    if not any(filled):
        return Header(0, 0, [])
    first = max(range(len(top)), key=lambda number: min(len(filled[number]), 3))  # below any title
    for number, cells in enumerate(filled):
        if _roles_among(cells, known) == 3 and (number <= first or _is_header(cells)):
            return Header(3, number + 1, top[number])
    row, width = top[first], len(comoda.COLUMNS)
    if _is_header(filled[first]):
        return Header(_roles_among(filled[first], known), first + 1, row)
    as_wide = len(row) >= width and not "".join(row[width:]).strip()
    if as_wide and None not in map(as_number, filled[first][:3]):
        return Header(3, first, list(comoda.COLUMNS))
    return Header(0, first, [f"column {number + 1}" for number in range(max(map(len, top)))])


def _is_header(cells: list[str]) -> bool:
    numbered_by_pandas = cells == list(map(str, range(len(cells))))
    return numbered_by_pandas or all(as_number(cell) is None for cell in cells)


def _roles_among(cells: list[str], known: RoleNames) -> int:
    keys = set(map(name_key, cells))
    return sum(bool(names & keys) for names in known.values())


def under_header(cells: pd.DataFrame, header: Header) -> pd.DataFrame:
    """The rows below the header, indexed by the row numbers that the file's owner sees."""
    if not header.names:
        raise InputError(EMPTY)
    cells = cells.set_axis(pd.RangeIndex(1, len(cells) + 1)).iloc[header.rows_above_data :]
    for position in range(len(header.names), cells.shape[1]):
        if not (blank := is_blank(cells.iloc[:, position])).all():
            raise too_many_cells(cells.index[~blank][0], position + 1)
    return cells.iloc[:, : len(header.names)].set_axis(header.names, axis="columns")


def too_many_cells(row: Any, cells: Any) -> InputError:
    remedy = "Add a header for it, or put quotation marks around a value that holds the separator."
    return InputError(f"row {row} has {cells} cells or more, and one lies beyond the header. {remedy}")


def column_named(wanted: Any, headers: list[str]) -> str | None:
    """The header that a name or a position from 1 stands for. A header that is itself a number comes first."""
    by_position = {str(position): header for position, header in enumerate(headers, 1)}
    return (by_position | {name_key(header): header for header in headers}).get(name_key(wanted))


def main_columns(headers: list[str], named: dict[str, Any]) -> dict[str, str]:
    """The header of the user, the item and the rating column."""
    given = {role: column_named(name, headers) for role, name in named.items() if name is not None}
    main: dict[str, str] = {}
    for role in USUAL_NAMES:
        free = [header for header in headers if header not in given.values()]
        usual = [header for header in free if name_key(header) in USUAL_NAMES[role]]
        matches = usual or [name for name in free if name_key(name) in SECOND_CHOICES.get(role, ())]
        if role in given:
            matches = [header for header in headers if header == given[role]]
        remedy = f"Give its name, or its position from 1, as `{role}_column`."
        if len(matches) > 1:
            raise InputError(f"the {role} column could be {' or '.join(map(repr, matches))}. {remedy}")
        if not matches and role not in given and headers[0] == "column 1":
            remedy = "Add one, or give positions from 1 as `user_column`, `item_column` and `rating_column`."
            raise InputError(f"there is no header that names the columns. {remedy}")
        if not matches:
            wanted = f" {named[role]!r}" if role in given else ""
            listed = ", ".join(repr(header[:40]) for header in headers[:30])
            raise InputError(f"there is no {role} column{wanted} among {listed}. {remedy}")
        if matches[0] in main.values():
            raise InputError(f"column {matches[0]!r} is named twice, and cannot also be the {role} column. {remedy}")
        main[role] = matches[0]
    return main
