"""Text files as tables of unconverted cells: delimited text and JSON."""

import csv
import io
import json
import re
from collections import deque
from collections.abc import Hashable
from itertools import islice, pairwise
from statistics import median_low
from typing import IO

import numpy as np
import pandas as pd

from ..data.labels import as_number
from ..errors import InputError
from .columns import cell_error, is_blank, read_column
from .headers import HEADER_WITHIN, Header, RoleNames, find_header, too_many_cells, under_header

ONE_CHUNK = 2**28  # bytes
MOST_LABELS = 100  # a column with more values is not checked for damaged labels
# Such as {"user" or [ { "user".
JSON_START = re.compile(r'[\s[]*\{\s*"')
# Such as 1::1193::5, as MovieLens writes its rows.
DOUBLE_COLON_START = re.compile(r"\w+::")
# As in pandas' message "Expected 4 fields in line 7, saw 6".
LONG_ROW = re.compile(r"fields in line (\d+), saw (\d+)")


def read_text(file: IO[str], size: int, known: RoleNames, max_columns: int) -> pd.DataFrame:
    """Read JSON or delimited text of `size` bytes, and refuse a file that shows signs of damage."""
    csv.field_size_limit(2**31 - 1)  # a review may be longer than the default allows
    lines = [line.lstrip("\ufeff") for line in islice(file, HEADER_WITHIN)]
    file.seek(0)
    if any("\0" in line for line in lines):  # as in UTF-16 that is read as UTF-8
        raise UnicodeError
    if JSON_START.match("".join(lines)):
        return _read_json(file.read().lstrip("\ufeff"))
    if _has_double_colons(lines):  # the parsers take a separator of one character only
        with_tabs = io.StringIO(file.read().replace("::", "\t"), newline="")
        return read_text(with_tabs, size, known, max_columns)

    separator, header, width = _find_separator(lines, known)
    if width > max_columns:
        return pd.DataFrame(columns=range(width))  # enough for the caller to refuse it
    cells = _read_cells(file, separator, width, size)
    table = under_header(cells, header)
    _refuse_swallowed_rows(table, separator)
    _refuse_shifted_rows(table, file, separator)
    _refuse_cut_label(table, file)
    return table


def _has_double_colons(lines: list[str]) -> bool:
    fitting = [line for line in lines if line.count("::") >= 2]
    return len(fitting) > len(lines) / 2 and bool(DOUBLE_COLON_START.match(lines[-1]))


def _find_separator(lines: list[str], known: RoleNames) -> tuple[str, Header, int]:
    """Return the separator, with the header that it gives and the width of the widest row.

    The best separator is the one whose header names the most roles, and then gives the most cells.
    """
    rows = {}
    usual_width = {}
    for mark in ",;\t| ":
        rows[mark] = list(csv.reader(lines, delimiter=mark, skipinitialspace=True))
        widths = [len(row) for row in rows[mark] if row]
        usual_width[mark] = median_low(widths) if widths else 0
    headers = {mark: find_header(rows[mark], known) for mark in ",;\t|"}
    separator = max(headers, key=lambda mark: (headers[mark].roles, usual_width[mark]))
    header = headers[separator]

    # Spaces are the last resort, since any sentence has them.
    unconvincing = header.roles < 2 and usual_width[separator] < 3
    if unconvincing and usual_width[" "] >= 3:
        separator = " "
        header = find_header(rows[" "], known)
    width = max(map(len, rows[separator]), default=0)
    return separator, header, width


def _read_json(text: str) -> pd.DataFrame:
    """Read one list of records, or a record on each line."""
    decoder = json.JSONDecoder(parse_int=str, parse_float=str)  # as typed, since they may be ids
    if text.lstrip().startswith("["):
        records = decoder.decode(text)
    else:
        records = []
        for row, line in enumerate(io.StringIO(text, newline=None), 1):
            try:
                records.append(decoder.decode(line.strip() or "{}"))
            except ValueError:
                remedy = "Write one record on each line."
                raise InputError(f"row {row} is not a whole JSON record. {remedy}") from None
    row_numbers = pd.RangeIndex(1, len(records) + 1)
    return pd.json_normalize(records).set_axis(row_numbers)


def _read_cells(file: IO[str], separator: str, width: int, size: int) -> pd.DataFrame:
    # pandas silently cuts a long row that starts a chunk, so keep a spare column.
    names = range(width + 1)
    try:
        cells = pd.read_csv(
            file,
            sep=separator,
            names=names,
            low_memory=size > ONE_CHUNK,
            dtype=object,  # "category" would turn 007 into 7 from pandas 3.1 on
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        long_row = LONG_ROW.search(str(error))
        if long_row:
            row, cells_in_row = long_row.groups()
            raise too_many_cells(row, cells_in_row) from None
        raise
    return pd.DataFrame({name: _as_categories(column) for name, column in cells.items()})


def _as_categories(cells: pd.Series) -> pd.Categorical:
    codes, values = pd.factorize(cells)
    return pd.Categorical.from_codes(codes, values)


def _refuse_swallowed_rows(table: pd.DataFrame, separator: str) -> None:
    """Refuse the one cell that two stray quotation marks make of all the rows between them."""
    for position, (_, cells) in enumerate(table.items(), 1):
        # A swallowed row is whole, or ends at the closing mark in this same column.
        row_widths = (table.shape[1], position)
        with_breaks = [text for text in cells.cat.categories.tolist() if "\n" in text]
        for text in with_breaks:
            if _holds_rows(text, separator, row_widths):
                wrong = (cells == text).to_numpy()
                cause = "runs over several lines, which look like rows"
                raise cell_error(cells, wrong, cause, "Remove the stray quotation marks.")


def _holds_rows(text: str, separator: str, row_widths: tuple[int, int]) -> bool:
    """Tell rows from a review that spans lines, by their widths and by a number among them."""
    for line in text.splitlines()[1:]:
        fields = line.split(separator)
        as_wide_as_a_row = len(fields) in row_widths and len(fields) > 2
        if as_wide_as_a_row and any(map(as_number, fields[:-1])):
            return True
    return False


def _refuse_shifted_rows(table: pd.DataFrame, file: IO[str], separator: str) -> None:
    """Refuse a row that has lost a cell, as a label in the column before its own shows.

    Being short is not enough, since a row may just omit the empty cells at its end.
    """
    ends_blank = is_blank(table.iloc[:, -1])
    if not ends_blank.any():
        return
    columns = [cells for _, cells in table.items()]
    for cells, following in pairwise(columns):
        if len(cells.cat.categories) > MOST_LABELS:
            continue
        labels = read_column("", cells)
        if labels.numeric:
            continue
        in_full_rows = set(cells[~ends_blank].unique())
        misplaced = _commoner_in(following, than=cells) - in_full_rows
        suspect = cells.isin(misplaced).to_numpy() & (labels.codes >= 0)
        if not suspect.any():
            continue
        cells_in_row = _row_lengths(file, separator)[table.index - 1]
        wrong = suspect & (cells_in_row < table.shape[1])
        if wrong.any():
            cause = "stands in a row with too few cells, and belongs to the next column"
            raise cell_error(cells, wrong, cause, "Give the row all its cells.")


def _commoner_in(cells: pd.Series, than: pd.Series) -> set[Hashable]:
    """Return the labels of both columns that are at least five times as common in the first."""
    other_rows = than.value_counts()
    labels = set()
    for label, rows in cells.value_counts().items():
        if 5 * other_rows.get(label, rows) <= rows:
            labels.add(label)
    return labels


def _row_lengths(file: IO[str], separator: str) -> np.ndarray:
    """Count each row's cells in a second look at the file, because pandas pads short rows."""
    file.seek(0)
    rows = csv.reader(file, delimiter=separator, skipinitialspace=True)
    return np.fromiter(map(len, rows), int)


def _refuse_cut_label(table: pd.DataFrame, file: IO[str]) -> None:
    """Refuse a file that breaks off: it ends in the beginning of a label, and in no line break."""
    filled_in_last_row = [cells for _, cells in table.items() if len(cells) and cells.iloc[-1]]
    if not filled_in_last_row:
        return
    cells = filled_in_last_row[-1]
    label = str(cells.iloc[-1])
    if len(cells.cat.categories) > MOST_LABELS or as_number(label) is not None:
        return
    has_label = (cells == label).to_numpy()
    if has_label.sum() != 1:
        return
    begins_other_labels = cells.str.startswith(label).sum() > 2
    if begins_other_labels and not _ends_in_line_break(file):
        remedy = "Complete it, or if it is whole, add a line break after it."
        raise cell_error(cells, has_label, "looks cut off", remedy)


def _ends_in_line_break(file: IO[str]) -> bool:
    file.seek(0)
    (last_line,) = deque(file, maxlen=1)
    return last_line.endswith(("\n", "\r"))
