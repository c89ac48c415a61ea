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


def titles_among(columns: dict[str, Column], roles: dict[str, str], item: np.ndarray, ids: pd.Index) -> dict[Any, str]:
    for name, column in columns.items():
        if name_key(name) in ("title", "movietitle", "itemtitle", "itemname") and roles[name] != USER_FEATURE:
            known = column.codes >= 0
            return dict(zip(ids[item[known]], map(str, column.values[column.codes[known]])))
    return {}


def read_titles(path: Path) -> dict[Any, str]:
    """An id and a title on each row, with no header. A title with commas spills into the next cells."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeError:
        raise InputError(f"{path.name} beside it is not UTF-8 text. Save it as UTF-8, or move it.") from None
    separator = max(",;\t", key=lambda mark: sum(line.split(mark)[0].strip('" ').isdecimal() for line in lines))
    rows = (row for row in csv.reader(lines, delimiter=separator) if row and row[0].strip().isdecimal())
    return {int(row[0]): ",".join(row[1:]).strip(", ").replace("\\'", "'") for row in rows}
