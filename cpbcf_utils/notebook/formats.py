"""The forms that results are written in. Users' text stays text in HTML, beside MathJax, and in a spreadsheet."""

import html
import re
from io import BytesIO
from typing import Any

import pandas as pd

RESULT_KEY = ["data", "seed", "notebook", "protocol", "model", "k", "metric"]
RESULT_COLUMNS = [*RESULT_KEY, "value", "low", "high"]
# A negative number is no formula. One behind apostrophes counts, so that the guard can be undone.
FORMULA = re.compile(r"'* *(?!-(0|[1-9]\d*)(\.\d+)?\Z)[=+\-@\t\r]")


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


def from_csv(content: bytes) -> pd.DataFrame:
    """What `to_csv` wrote, as text and without its apostrophes. An empty cell is empty text."""

    def unguarded(cell: str) -> str:
        return cell[1:] if cell.startswith("'") and FORMULA.match(cell, 1) else cell

    table = pd.read_csv(BytesIO(content), dtype=str, keep_default_na=False).fillna("")
    return table.rename(columns=unguarded).map(unguarded)


def setting_text(value: Any) -> str:
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def varied_settings(results: pd.DataFrame, key: list[str]) -> list[str]:
    """The settings, data and seed among them, that tell apart rows with the same `key`."""
    settings = [name for name in results if name in ("data", "seed") or name not in RESULT_COLUMNS]
    stated = results[settings].mask(results[settings] == "")
    counts = stated.groupby([results[name] for name in key], dropna=False).nunique()
    return [str(name) for name in settings if (counts[name] > 1).any()]


def wide(table: pd.DataFrame, index: Any, columns: str, values: str = "value") -> pd.DataFrame:
    """A pivot that keeps the order in which rows and columns first appear, and rows with no k."""
    keys = [index] if isinstance(index, str) else index
    rows: dict[tuple[Any, ...], dict[Any, Any]] = {}
    for *key, column, value in table[[*keys, columns, values]].astype(object).to_numpy():
        rows.setdefault(tuple("" if pd.isna(part) else part for part in key), {})[column] = value
    return pd.DataFrame(
        [dict(zip(keys, key)) | cells for key, cells in rows.items()], columns=[*keys, *table[columns].unique()]
    )
