"""Text files as tables of unconverted cells: delimited text and JSON."""

import csv
import io
import json
import re
from collections import deque
from itertools import islice, pairwise
from statistics import median_low
from typing import IO

import numpy as np
import pandas as pd

from ..data.labels import as_number
from ..errors import InputError
from .columns import cell_error, is_blank, read_column
from .headers import HEADER_WITHIN, RoleNames, find_header, too_many_cells, under_header

ONE_CHUNK = 2**28  # bytes


def read_text(file: IO[str], size: int, known: RoleNames, max_columns: int) -> pd.DataFrame:
    csv.field_size_limit(2**31 - 1)  # a review may be longer than the default allows
    lines = [line.lstrip("\ufeff") for line in islice(file, HEADER_WITHIN)]
    file.seek(0)
    if any("\0" in line for line in lines):
        raise UnicodeError
    if re.match(r'[\s[]*\{\s*"', "".join(lines)):
        return _read_json(file.read().lstrip("\ufeff"))
    if sum(line.count("::") >= 2 for line in lines) > len(lines) / 2 and re.match(r"\w+::", lines[-1]):
        # MovieLens' separator. The parsers take one character only.
        return read_text(io.StringIO(file.read().replace("::", "\t"), newline=""), size, known, max_columns)
    tops = {mark: list(csv.reader(lines, delimiter=mark, skipinitialspace=True)) for mark in ",;\t| "}
    widths = {mark: median_low([len(row) for row in top if row] or [0]) for mark, top in tops.items()}
    headers = {mark: find_header(tops[mark], known) for mark in ",;\t|"}
    separator = max(headers, key=lambda mark: (headers[mark].roles, widths[mark]))
    if headers[separator].roles < 2 and widths[separator] < 3 <= widths[" "]:  # last, since any sentence has spaces
        separator, headers[" "] = " ", find_header(tops[" "], known)
    width = max(map(len, tops[separator]), default=0)
    if width > max_columns:
        return pd.DataFrame(columns=range(width))  # enough for the caller to refuse it
    table = under_header(_read_cells(file, separator, width, size), headers[separator])
    _refuse_swallowed_rows(table, separator)
    _refuse_shifted_rows(table, file, separator)
    _refuse_cut_label(table, file)
    return table


def _read_json(text: str) -> pd.DataFrame:
    """One list of records, or a record on each line. Numbers stay as typed, since they may be ids."""
    decode = json.JSONDecoder(parse_int=str, parse_float=str).decode
    records = decode(text) if text.lstrip().startswith("[") else []
    for row, line in enumerate([] if records else io.StringIO(text, newline=None), 1):
        try:
            records.append(decode(line.strip() or "{}"))
        except ValueError:
            raise InputError(f"row {row} is not a whole JSON record. Write one record on each line.") from None
    return pd.json_normalize(records).set_axis(pd.RangeIndex(1, len(records) + 1))


def _read_cells(file: IO[str], separator: str, width: int, size: int) -> pd.DataFrame:
    try:
        cells = pd.read_csv(
            file,
            sep=separator,
            names=range(width + 1),  # pandas silently cuts a long row that starts a chunk, so keep a spare column
            low_memory=size > ONE_CHUNK,
            dtype=object,  # "category" would turn 007 into 7 from pandas 3.1 on
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        if long_row := re.search(r"fields in line (\d+), saw (\d+)", str(error)):
            raise too_many_cells(*long_row.groups()) from None
        raise
    return pd.DataFrame({name: pd.Categorical.from_codes(*pd.factorize(column)) for name, column in cells.items()})


def _refuse_swallowed_rows(table: pd.DataFrame, separator: str) -> None:
    """Two stray quotation marks make one cell of all the rows between them. A review may span lines too."""
    for position, (_, cells) in enumerate(table.items(), 1):
        for text in (text for text in cells.cat.categories.tolist() if "\n" in text):
            for fields in (line.split(separator) for line in text.splitlines()[1:]):
                if len(fields) in (position, table.shape[1]) and len(fields) > 2 and any(map(as_number, fields[:-1])):
                    cause = "runs over several lines, which look like rows"
                    raise cell_error(cells, (cells == text).to_numpy(), cause, "Remove the stray quotation marks.")


def _refuse_shifted_rows(table: pd.DataFrame, file: IO[str], separator: str) -> None:
    """A short row may just omit empty cells at its end. A word of the next column shows a loss."""
    ends_blank = is_blank(table.iloc[:, -1])
    for (_, cells), (_, following) in pairwise(table.items()) if ends_blank.any() else []:
        if len(cells.cat.categories) > 100 or (labels := read_column("", cells)).numeric:
            continue
        here, beside = cells.value_counts(), following.value_counts()
        misplaced = {label for label, rows in beside.items() if 5 * here.get(label, rows) <= rows}
        misplaced -= set(cells[~ends_blank].unique())
        suspect = cells.isin(misplaced).to_numpy() & (labels.codes >= 0)
        if suspect.any():
            file.seek(0)  # pandas pads short rows, so only a second look can tell them
            rows = csv.reader(file, delimiter=separator, skipinitialspace=True)
            lengths = np.fromiter(map(len, rows), int)
            if (wrong := suspect & (lengths[table.index - 1] < table.shape[1])).any():
                cause = "stands in a row with too few cells, and belongs to the next column"
                raise cell_error(cells, wrong, cause, "Give the row all its cells.")


def _refuse_cut_label(table: pd.DataFrame, file: IO[str]) -> None:
    """A file that breaks off ends in the beginning of a label, and in no line break."""
    filled = [cells for _, cells in table.items() if len(cells) and cells.iloc[-1]]
    if not filled or len((cells := filled[-1]).cat.categories) > 100:
        return
    label = str(cells.iloc[-1])
    if as_number(label) is None and (last := (cells == label).to_numpy()).sum() == 1:
        file.seek(0)
        if cells.str.startswith(label).sum() > 2 and not deque(file, 1)[0].endswith(("\n", "\r")):
            remedy = "Complete it, or if it is whole, add a line break after it."
            raise cell_error(cells, last, "looks cut off", remedy)
