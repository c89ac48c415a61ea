"""The forms that results are written in. Users' text stays text in HTML, beside MathJax, and in a spreadsheet."""

import html
import re
from typing import Any

import pandas as pd

RESULT_KEY = ["data", "seed", "notebook", "protocol", "model", "k", "metric"]
RESULT_COLUMNS = [*RESULT_KEY, "value", "low", "high"]
FORMULA = re.compile(r" *(?!-(0|[1-9]\d*)(\.\d+)?\Z)[=+\-@\t\r]")  # a negative number is no formula


def escaped(text: Any) -> str:
    """For HTML. MathJax does not look for its delimiters across tags."""
    return html.escape(str(text), quote=False).replace("$", "<span>$</span>").replace("\\", "<span>\\</span>")


def to_csv(table: pd.DataFrame) -> bytes:
    """Text that a spreadsheet would take for a formula gets a leading apostrophe."""

    def guarded(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell

    safe = table.rename(columns=guarded)
    for name in safe:
        if safe[name].dtype.kind == "f":
            safe[name] = safe[name].round(12) + 0.0  # no rounding noise around zero, and no negative zero
        elif safe[name].dtype.kind not in "iub":
            safe[name] = pd.Series([guarded(cell) for cell in safe[name]], safe.index, object)
    text = safe.to_csv(index=False, float_format="%.10g", lineterminator="\n")
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")  # Excel needs the mark to read UTF-8


def wide(table: pd.DataFrame, index: Any, columns: str, values: str = "value") -> pd.DataFrame:
    """A pivot that keeps the order in which rows and columns first appear, and rows with no k."""
    keys = [index] if isinstance(index, str) else index
    rows: dict[tuple[Any, ...], dict[Any, Any]] = {}
    for *key, column, value in table[[*keys, columns, values]].astype(object).to_numpy():
        rows.setdefault(tuple("" if pd.isna(part) else part for part in key), {})[column] = value
    return pd.DataFrame(
        [dict(zip(keys, key)) | cells for key, cells in rows.items()], columns=[*keys, *table[columns].unique()]
    )
