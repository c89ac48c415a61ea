"""The items' titles, from a column or from the file that comes with LDOS-CoMoDa."""

import csv
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..data.columns import USER_FEATURE, Column
from ..data.labels import name_key
from ..errors import InputError

TITLES = "itemsTitles.csv"
TITLE_HEADERS = ("title", "movietitle", "itemtitle", "itemname")


def titles_among(
    columns: dict[str, Column], roles: dict[str, str], item: np.ndarray, ids: pd.Index
) -> dict[Any, str]:
    """Return the title of each item id, from the first column that holds titles."""
    for name, column in columns.items():
        # A title that describes the user is one such as "Dr".
        if name_key(name) in TITLE_HEADERS and roles[name] != USER_FEATURE:
            known = column.codes >= 0
            item_ids = ids[item[known]]
            titles = column.values[column.codes[known]]
            return dict(zip(item_ids, map(str, titles)))
    return {}


def read_titles(path: Path) -> dict[Any, str]:
    """Read a file that has an id and a title on each row, and no header."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeError:
        remedy = "Save it as UTF-8, or move it."
        raise InputError(f"{path.name} beside it is not UTF-8 text. {remedy}") from None
    separator = max(",;\t", key=lambda mark: _count_ids(lines, mark))
    titles = {}
    for row in csv.reader(lines, delimiter=separator):
        if row and row[0].strip().isdecimal():
            title = ",".join(row[1:])  # a title with commas spills into the next cells
            titles[int(row[0])] = title.strip(", ").replace("\\'", "'")
    return titles


def _count_ids(lines: list[str], separator: str) -> int:
    """Count the lines whose first cell would be an id with this separator."""
    ids = 0
    for line in lines:
        first_cell, _, _ = line.partition(separator)
        if first_cell.strip('" ').isdecimal():
            ids += 1
    return ids
