"""A file as a table of unconverted cells under its header, indexed by the file's own row numbers."""

import csv
import re
import zipfile
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..data import comoda
from ..errors import InputError
from .columns import as_number, as_text, cell_error, distinct, name_key

MAX_BYTES = 4 * 10**9
MAX_ROWS = 100_000_000
MAX_COLUMNS = 2_000
HEADER_WITHIN = 100  # rows
WORKBOOKS = (".xls", ".xlsx", ".xlsm", ".xlsb", ".ods")
NOT_TEXT = "this is not {} text. Save it as UTF-8, or name its encoding, as in --encoding cp1252 or utf-16."


def read_table(path: Path, role_names: set[str], encoding: str | None) -> pd.DataFrame:
    """`role_names` are the headers that a user, item or rating column could have."""
    if not path.is_file():
        raise InputError("there is no such file. Check the path.")
    refuse_if_too_large(size=path.stat().st_size)
    if not path.stat().st_size:
        raise InputError("the file is empty. It needs a header and one row for each rating.")
    suffix = path.suffix.lower()
    try:
        if suffix in (".parquet", ".pq"):
            return _read_parquet(path)
        if suffix in WORKBOOKS:
            return _read_workbook(path, role_names)
        return _read_text(path, role_names, encoding or "utf-8")
    except InputError:
        raise
    except UnicodeError:
        raise InputError(NOT_TEXT.format(encoding or "UTF-8")) from None
    except Exception as error:  # each parser has exception types of its own
        if long_row := re.search(r"Expected (\d+) fields in line (\d+), saw (\d+)", str(error)):
            cause = "row {1} has {2} cells, not {0}".format(*long_row.groups())
            raise InputError(f"{cause}. Put quotation marks around a value that holds the separator.") from None
        remedy = "Check the file and its quotation marks, or save it again as CSV."
        raise InputError(f"it cannot be read as a table ({str(error).strip()}). {remedy}") from None


def refuse_if_too_large(size: int = 0, rows: int = 0, columns: int = 0) -> None:
    limits = (size, MAX_BYTES, "bytes"), (rows, MAX_ROWS, "rows"), (columns, MAX_COLUMNS, "columns")
    for count, limit, unit in limits:
        if count > limit:
            raise InputError(f"it has {count:,} {unit}, and the limit is {limit:,}. Use a part of it.")


def _read_parquet(path: Path) -> pd.DataFrame:
    from pyarrow.parquet import read_metadata

    shape = read_metadata(path)
    refuse_if_too_large(rows=shape.num_rows, columns=shape.num_columns)
    table = pd.read_parquet(path)
    return table if any(table.index.names) else table.set_axis(pd.RangeIndex(1, len(table) + 1))


def _read_workbook(path: Path, role_names: set[str]) -> pd.DataFrame:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            refuse_if_too_large(size=sum(entry.file_size for entry in archive.infolist()))
    sheets = []
    with pd.ExcelFile(path, engine="calamine") as workbook:
        for name in workbook.sheet_names:
            cells = pd.read_excel(workbook, name, header=None, dtype=object, na_filter=False)
            top = [list(map(as_text, row)) for row in cells.head(HEADER_WITHIN).to_numpy()]
            sheets.append((*_find_header(top, role_names), cells))
            if sheets[-1][0][0] == 3:
                break
    _, start, header, cells = max(sheets, key=lambda sheet: sheet[0])
    return _under_header(cells.iloc[start:], header, start)


def _read_text(path: Path, role_names: set[str], encoding: str) -> pd.DataFrame:
    with path.open(encoding=encoding, newline="") as file:
        lines = [line.lstrip("\ufeff") for line in islice(iter(lambda: file.readline(10**6), ""), HEADER_WITHIN)]
    if any("\0" in line for line in lines):
        raise UnicodeError
    tops = {mark: list(csv.reader(lines, delimiter=mark, skipinitialspace=True)) for mark in ",;\t|"}
    separator = max(tops, key=lambda mark: _find_header(tops[mark], role_names)[0])
    _, start, header = _find_header(tops[separator], role_names)
    width = max(1, *map(len, tops[separator]))
    refuse_if_too_large(columns=width)
    cells = pd.read_csv(
        path,
        sep=separator,
        encoding=encoding,
        names=range(width),
        dtype="category",
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
        nrows=MAX_ROWS + HEADER_WITHIN + 1,
    )
    table = _under_header(cells.iloc[start:], header, start)
    _refuse_swallowed_rows(table, separator)
    return table


def _refuse_swallowed_rows(table: pd.DataFrame, separator: str) -> None:
    """Two stray quotation marks make one cell of all the rows between them. A review may span lines too."""
    for at, (_, cells) in enumerate(table.items()):
        texts = cells.cat.categories
        for text in texts[texts.str.contains("\n", regex=False)]:
            for fields in (line.split(separator) for line in text.splitlines()[1:]):
                if len(fields) in (at + 1, table.shape[1]) and len(fields) > 2 and any(map(as_number, fields[:-1])):
                    cause = "runs over several lines, which look like rows"
                    raise cell_error(cells, (cells == text).to_numpy(), cause, "Remove the stray quotation marks.")


def _find_header(top: list[list[str]], role_names: set[str]) -> tuple[tuple[int, int], int, list[str]]:
    """How convincing the best header is, the row on which the data starts, and the header."""
    best: tuple[tuple[int, int], int, list[str]] = ((0, 0), 0, [])
    for at, row in enumerate(top):
        filled = sum(bool(cell.strip()) for cell in row)
        fits_comoda = len(row) >= len(comoda.COLUMNS) and not "".join(row[len(comoda.COLUMNS) :]).strip()
        if fits_comoda and not best[0][0] and all(as_number(cell.strip()) is not None for cell in row[:3]):
            return (3, filled), at, list(comoda.COLUMNS)
        merit = min(3, sum(name_key(cell) in role_names for cell in row)), filled
        if merit[0] == 3:
            return merit, at + 1, row
        if merit > best[0]:
            best = merit, at + 1, row
    return best


def _under_header(cells: pd.DataFrame, header: list[str], start: int) -> pd.DataFrame:
    if not header:
        raise InputError("the file is empty. It needs a header and one row for each rating.")
    if sum(as_number(name.strip()) is not None for name in header[:3]) > 1 and header[:3] != ["0", "1", "2"]:
        raise InputError("there is no header. Add a first row that names the columns: user, item, rating and the rest.")
    cells = cells.set_axis(pd.RangeIndex(start + 1, start + 1 + len(cells)))
    for at in range(len(header), cells.shape[1]):
        extra = cells.iloc[:, at].rename(at + 1)
        if not (blank := is_blank(extra)).all():
            remedy = "Add a header for it, or put quotation marks around a value that holds the separator."
            raise cell_error(extra, ~blank, "lies beyond the header", remedy)
    return cells.iloc[:, : len(header)].set_axis(header, axis="columns")


def is_blank(cells: "pd.Series[Any]") -> np.ndarray:
    if cells.dtype.kind in "iufbM":
        return cells.isna().to_numpy()
    codes, values = distinct(cells)
    return np.array([not as_text(value) for value in values] + [True])[codes]
