"""A file of any format as a table of unconverted cells, indexed by its own row numbers."""

import bz2
import gzip
import io
import lzma
import zipfile
from pathlib import Path
from typing import Any

import pandas as pd
from python_calamine import CalamineWorkbook, SheetVisibleEnum

from ..data.labels import as_text, label_key, name_key
from ..errors import InputError
from .headers import EMPTY, HEADER_WITHIN, RoleNames, find_header, under_header
from .text import read_text

MAX_BYTES = 4 * 10**9
MAX_ROWS = 100_000_000
MAX_COLUMNS = 2_000
WORKBOOKS = (".xls", ".xlsx", ".xlsm", ".xlsb", ".ods")
PARQUET = (".parquet", ".pq")
UNREAD_ARCHIVES = (".tar", ".tgz", ".7z", ".rar", ".zst")
DECOMPRESSORS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def read_table(
    path: Path, known: RoleNames, options: dict[str, Any], training: dict[str, Any]
) -> pd.DataFrame:
    """Read a file's cells. The `known` names of the main columns help to find its header.

    A test file falls back on the encoding and the sheet among the options of the `training` file.
    """
    if not path.is_file():
        raise InputError(f"{no_such_file(path)} Check the path.")
    encoding = options["encoding"] or training.get("encoding") or "UTF-8"
    try:
        suffix, file = _unpacked(path)
        with file:
            size = _checked_size(file)
            if suffix in WORKBOOKS:
                refuse_unused(options, "a workbook", "encoding")
                return _read_workbook(file, known, options["sheet"], training.get("sheet"))
            if suffix in PARQUET:
                refuse_unused(options, "a Parquet file", "encoding", "sheet")
                return _read_parquet(file)
            refuse_unused(options, "a text file", "sheet")
            with io.TextIOWrapper(file, encoding, newline="") as text:
                return read_text(text, size, known, MAX_COLUMNS)
    except InputError:
        raise
    except UnicodeError:
        remedy = "Save it as UTF-8, or give its `encoding`, such as cp1252 or utf-16."
        raise InputError(f"this is not {encoding} text. {remedy}") from None
    except Exception as error:  # each parser has exception types of its own
        reason = str(error).strip()
        remedy = "Check the file and its quotation marks, or save it again as CSV."
        raise InputError(f"it cannot be read as a table ({reason}). {remedy}") from None


def no_such_file(path: Path) -> str:
    """Say in which folder a file was looked for."""
    return f"there is no such file in the folder {path.absolute().parent}."


def refuse_unused(options: dict[str, Any], kind: str, *names: str) -> None:
    """Refuse the options of these names, which would have no effect on this kind of input."""
    for name in names:
        if options[name] is not None:
            raise InputError(f"`{name}` does not apply to {kind}. Leave it out.")


def refuse_if_too_large(size: int = 0, rows: int = 0, columns: int = 0) -> None:
    """Refuse a table that has more bytes, rows or columns than the limits allow."""
    limits = [
        (size, MAX_BYTES, "bytes"),
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
    ]
    for count, limit, unit in limits:
        if count > limit:
            cause = f"it has {count:,} {unit}, and the limit is {limit:,}"
            raise InputError(f"{cause}. Use a part of it.")


def _checked_size(file: Any) -> int:
    size = file.seek(0, io.SEEK_END)
    refuse_if_too_large(size=size)
    if not size:
        raise InputError(EMPTY)
    file.seek(0)
    return size


def _unpacked(path: Path) -> tuple[str, Any]:
    """Return the suffix of the table itself, and its bytes as an open file."""
    if any(suffix in UNREAD_ARCHIVES for suffix in path.suffixes):
        remedy = "Unpack it, and name the file of ratings."
        raise InputError(f"this kind of archive is not read. {remedy}")
    suffix = path.suffix.lower()
    if suffix in DECOMPRESSORS:
        inner_suffix = Path(path.stem).suffix.lower()
        open_compressed = DECOMPRESSORS[suffix]
        return inner_suffix, open_compressed(path)
    if suffix != ".zip":
        return suffix, path.open("rb")
    with zipfile.ZipFile(path) as archive:
        tables = [name for name in archive.namelist() if _could_be_table(name)]
        if len(tables) != 1:
            contents = ", ".join(tables[:10]) or "no table"
            raise InputError(f"it holds {contents}. Unpack it, and name one file.")
        (table,) = tables
        return Path(table).suffix.lower(), archive.open(table)


def _could_be_table(entry: str) -> bool:
    is_folder = entry.endswith("/")
    name = Path(entry).name.lower()
    return not is_folder and not name.startswith((".", "readme", "licen"))


def _read_parquet(file: Any) -> pd.DataFrame:
    from pyarrow.parquet import read_metadata  # slow to import, and seldom needed

    shape = read_metadata(file)
    refuse_if_too_large(rows=shape.num_rows, columns=shape.num_columns)
    table = pd.read_parquet(file)
    if any(table.index.names):  # a named index holds data, such as the user
        return table
    return table.set_axis(pd.RangeIndex(1, len(table) + 1))


def _read_workbook(file: Any, known: RoleNames, sheet: Any, training_sheet: Any) -> pd.DataFrame:
    if zipfile.is_zipfile(file):
        unpacked_size = sum(entry.file_size for entry in zipfile.ZipFile(file).infolist())
        refuse_if_too_large(size=unpacked_size)
    file.seek(0)
    workbook = CalamineWorkbook.from_filelike(file)
    tables = _best_tables(workbook, _sheets_to_try(workbook, sheet), known)
    if not tables:
        raise InputError(EMPTY)
    if len(tables) == 1:
        (table,) = tables.values()
        return table
    if sheet is None and training_sheet in list(tables):
        return tables[training_sheet]
    if "all" not in (sheet, training_sheet):
        choices = " or ".join(map(repr, tables))
        raise InputError(f"the ratings could be on sheet {choices}. Give one as `sheet`, or all.")
    return _joined(tables)


def _sheets_to_try(workbook: CalamineWorkbook, sheet: Any) -> list[str]:
    """Name the sheet that was asked for, or else all the visible ones."""
    if sheet is not None:
        matches = [name for name in workbook.sheet_names if label_key(name) == label_key(sheet)]
        if matches:
            return matches
        if sheet != "all":
            choices = ", ".join(workbook.sheet_names)
            raise InputError(f"there is no `sheet` {sheet!r}. Choose from {choices}, or all.")
    sheets = workbook.sheets_metadata
    return [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]


def _best_tables(
    workbook: CalamineWorkbook, names: list[str], known: RoleNames
) -> dict[str, pd.DataFrame]:
    """Read those of the sheets whose headers name the most of user, item and rating."""
    tables = {}
    roles = {}
    for name in names:
        rows = workbook.get_sheet_by_name(name).to_python(skip_empty_area=False)
        top = [list(map(as_text, row)) for row in rows[:HEADER_WITHIN]]
        header = find_header(top, known)
        if header.names and len(rows) > header.rows_above_data:
            tables[name] = under_header(pd.DataFrame(rows, dtype=object), header)
            roles[name] = header.roles
    most_roles = max(roles.values(), default=0)
    return {name: table for name, table in tables.items() if roles[name] == most_roles}


def _joined(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """Put the sheets below one another. Each header is spelled as on the first that has it."""
    spelling = {}
    for table in reversed(tables.values()):
        for header in table.columns:
            spelling[name_key(header)] = header
    parts = []
    for name, table in tables.items():
        table = table.rename(columns=lambda header: spelling[name_key(header)])
        has_header = table.columns != ""
        row_names = [f"{row} of sheet {name!r}" for row in table.index]
        parts.append(table.loc[:, has_header].set_axis(row_names))
    return pd.concat(parts)
