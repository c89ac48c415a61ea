"""Tables of scores, pivoted for reading or written for a spreadsheet."""

import re
from typing import Any

import pandas as pd

# A negative number is no formula. One behind apostrophes counts, so that the guard can be undone.
FORMULA = re.compile(r"'* *(?!-(0|[1-9]\d*)(\.\d+)?\Z)[=+\-@\t\r]")


def _guarded(cell: Any) -> Any:
    is_formula = isinstance(cell, str) and FORMULA.match(cell)
    return f"'{cell}" if is_formula else cell


def to_csv(table: pd.DataFrame) -> bytes:
    """Write CSV. Text that a spreadsheet would take for a formula gets a leading apostrophe."""
    safe = table.rename(columns=_guarded)
    for name in safe:
        column = safe[name]
        if column.dtype.kind == "f":
            safe[name] = column.round(12) + 0.0  # no noise around zero, and no negative zero
        elif column.dtype.kind not in "iub":  # neither integers nor Booleans
            safe[name] = pd.Series([_guarded(cell) for cell in column], safe.index, object)
    text = safe.to_csv(index=False, float_format="%.10g", lineterminator="\n")
    encoding = "utf-8" if text.isascii() else "utf-8-sig"  # Excel needs the mark to read UTF-8
    return text.encode(encoding)


def wide(
    table: pd.DataFrame, index: str | list[str], columns: str, values: str = "value"
) -> pd.DataFrame:
    """Pivot `table` to a row for each `index` and a column for each entry of `columns`.

    The cells come from the column `values`. Unlike pandas' pivot, this keeps the order in which
    rows and columns first appear, and the rows that have no k.
    """
    keys = [index] if isinstance(index, str) else index
    entries = table[[*keys, columns, values]].astype(object).to_numpy()
    rows: dict[tuple[Any, ...], dict[Any, Any]] = {}
    for *key, column, value in entries:
        labels = tuple("" if pd.isna(part) else part for part in key)
        if labels not in rows:
            rows[labels] = dict(zip(keys, labels))
        rows[labels][column] = value
    return pd.DataFrame(list(rows.values()), columns=[*keys, *table[columns].unique()])
