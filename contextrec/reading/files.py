"""A file of any format as a table of unconverted cells, indexed by the file's own row numbers."""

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
DECOMPRESSORS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def read_table(path: Path, known: RoleNames, options: dict[str, Any], training: dict[str, Any]) -> pd.DataFrame:
    """A test file falls back on the encoding and sheet that served for the `training` file."""
    if not path.is_file():
        raise InputError(f"{no_such_file(path)} Check the path.")
    encoding = options["encoding"] or training.get("encoding") or "UTF-8"
    try:
        suffix, file = _unpacked(path)
        with file:
            refuse_if_too_large(size=(size := file.seek(0, io.SEEK_END)))
            if not size:
                raise InputError(EMPTY)
            file.seek(0)
            if suffix in WORKBOOKS:
                refuse_unused(options, "a workbook", "encoding")
                return _read_workbook(file, known, options["sheet"], training.get("sheet"))
            if suffix in (".parquet", ".pq"):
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
        remedy = "Check the file and its quotation marks, or save it again as CSV."
        raise InputError(f"it cannot be read as a table ({str(error).strip()}). {remedy}") from None


def no_such_file(path: Path) -> str:
    return f"there is no such file in the folder {path.absolute().parent}."


def refuse_unused(options: dict[str, Any], kind: str, *names: str) -> None:
    for name in names:
        if options[name] is not None:
            raise InputError(f"`{name}` does not apply to {kind}. Leave it out.")


def refuse_if_too_large(size: int = 0, rows: int = 0, columns: int = 0) -> None:
    limits = (size, MAX_BYTES, "bytes"), (rows, MAX_ROWS, "rows"), (columns, MAX_COLUMNS, "columns")
    for count, limit, unit in limits:
        if count > limit:
            raise InputError(f"it has {count:,} {unit}, and the limit is {limit:,}. Use a part of it.")


def _unpacked(path: Path) -> tuple[str, Any]:
    """The suffix of the table, and its bytes as an open file."""
    if {".tar", ".tgz", ".7z", ".rar", ".zst"} & set(path.suffixes):
        raise InputError("this kind of archive is not read. Unpack it, and name the file of ratings.")
    if (suffix := path.suffix.lower()) in DECOMPRESSORS:
        return Path(path.stem).suffix.lower(), DECOMPRESSORS[suffix](path)
    if suffix != ".zip":
        return suffix, path.open("rb")
    with zipfile.ZipFile(path) as archive:
        files = [name for name in archive.namelist() if not name.endswith("/")]
        tables = [name for name in files if not Path(name).name.lower().startswith((".", "readme", "licen"))]
        if len(tables) != 1:
            raise InputError(f"it holds {', '.join(tables[:10]) or 'no table'}. Unpack it, and name one file.")
        return Path(tables[0]).suffix.lower(), archive.open(tables[0])


def _read_parquet(file: Any) -> pd.DataFrame:
    from pyarrow.parquet import read_metadata

    shape = read_metadata(file)
    refuse_if_too_large(rows=shape.num_rows, columns=shape.num_columns)
    table = pd.read_parquet(file)
    return table if any(table.index.names) else table.set_axis(pd.RangeIndex(1, len(table) + 1))


def _read_workbook(file: Any, known: RoleNames, sheet: Any, training_sheet: Any) -> pd.DataFrame:
    if zipfile.is_zipfile(file):
        refuse_if_too_large(size=sum(entry.file_size for entry in zipfile.ZipFile(file).infolist()))
    file.seek(0)
    workbook = CalamineWorkbook.from_filelike(file)
    names = [name for name in workbook.sheet_names if sheet is not None and label_key(name) == label_key(sheet)]
    if sheet not in (None, "all") and not names:
        raise InputError(f"there is no `sheet` {sheet!r}. Choose from {', '.join(workbook.sheet_names)}, or all.")
    tables, roles = {}, {}
    for name in names or [each.name for each in workbook.sheets_metadata if each.visible == SheetVisibleEnum.Visible]:
        rows = workbook.get_sheet_by_name(name).to_python(skip_empty_area=False)
        header = find_header([list(map(as_text, row)) for row in rows[:HEADER_WITHIN]], known)
        if header.names and len(rows) > header.rows_above_data:
            tables[name] = under_header(pd.DataFrame(rows, dtype=object), header)
            roles[name] = header.roles
    fitting = [name for name in tables if roles[name] == max(roles.values())]
    if not fitting:
        raise InputError(EMPTY)
    if len(fitting) == 1 or (sheet is None and training_sheet in fitting):
        return tables[fitting[0] if len(fitting) == 1 else training_sheet]
    if "all" not in (sheet, training_sheet):
        raise InputError(
            f"the ratings could be on sheet {' or '.join(map(repr, fitting))}. Give one as `sheet`, or all."
        )
    spelling = {name_key(header): header for name in reversed(fitting) for header in tables[name]}
    for name in fitting:
        table = tables[name].rename(columns=lambda header: spelling[name_key(header)])
        tables[name] = table.loc[:, table.columns != ""].set_axis([f"{row} of sheet {name!r}" for row in table.index])
    return pd.concat([tables[name] for name in fitting])
