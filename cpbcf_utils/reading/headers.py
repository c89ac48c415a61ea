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
SECOND_CHOICES = {"user": {"username"}, "item": {"title", "itemname", "movietitle"}, "rating": {"grade", "value"}}
RoleNames = dict[str, set[str]]


class Header(NamedTuple):
    roles: int  # how many of user, item and rating it names
    rows_above_data: int
    names: list[str]


def role_names(*named: dict[str, Any]) -> RoleNames:
    """The headers that the user, item and rating column could each have. A position is not a header."""
    return {
        role: usual | SECOND_CHOICES[role] | {name_key(each[role]) for each in named if _is_name(each.get(role))}
        for role, usual in USUAL_NAMES.items()
    }


def _is_name(name: Any) -> bool:
    return name is not None and not as_text(name).isdecimal()


def find_header(top: list[list[str]], known: RoleNames) -> Header:
    """The row that names all three roles, else the best row above the data. Without one, columns are numbered."""
    best, most_filled, first_data = Header(0, 0, []), 0, None
    for number, row in enumerate(top):
        filled = [cell.strip() for cell in row if cell.strip()]
        keys = set(map(name_key, filled))
        roles = sum(bool(names & keys) for names in known.values())
        numbered_by_pandas = filled == list(map(str, range(len(filled))))
        is_data = len(filled) >= 3 and not numbered_by_pandas and any(as_number(cell) is not None for cell in filled)
        if roles == 3 and (first_data is None or not is_data):
            return Header(roles, number + 1, row)
        if first_data is None and is_data:
            first_data = number
        elif first_data is None and (len(filled) >= 3, roles, len(filled)) > (
            most_filled >= 3,
            best.roles,
            most_filled,
        ):
            best, most_filled = Header(roles, number + 1, row), len(filled)
    if first_data is None or most_filled >= 3:
        return best
    row, width = top[first_data], len(comoda.COLUMNS)
    if len(row) >= width and not "".join(row[width:]).strip() and None not in map(as_number, map(str.strip, row[:3])):
        return Header(3, first_data, list(comoda.COLUMNS))
    return Header(0, first_data, [f"column {number + 1}" for number in range(max(map(len, top[first_data:])))])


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
        matches = usual or [header for header in free if name_key(header) in SECOND_CHOICES[role]]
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
