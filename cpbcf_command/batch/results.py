"""Reading back the tables of results that notebooks and batches write."""

from io import BytesIO

import pandas as pd

from contextrec.evaluation.tables import FORMULA
from cpbcf_utils.notebook.formats import RESULT_COLUMNS


def from_csv(content: bytes) -> pd.DataFrame:
    """Read what `to_csv` wrote, as text without its apostrophes. An empty cell is empty text."""
    table = pd.read_csv(BytesIO(content), dtype=str, keep_default_na=False).fillna("")
    return table.rename(columns=_unguarded).map(_unguarded)


def _unguarded(cell: str) -> str:
    is_guarded = cell.startswith("'") and FORMULA.match(cell, 1)
    return cell[1:] if is_guarded else cell


def has_result_columns(table: pd.DataFrame) -> bool:
    return set(RESULT_COLUMNS) <= set(table)


def varied_settings(results: pd.DataFrame, key: list[str]) -> list[str]:
    """Name the settings, data and seed among them, that tell apart rows with the same `key`."""
    settings = [name for name in results if name in ("data", "seed") or name not in RESULT_COLUMNS]
    stated = results[settings].mask(results[settings] == "")
    key_columns = [results[name] for name in key]
    distinct_values = stated.groupby(key_columns, dropna=False).nunique()
    return [str(name) for name in settings if (distinct_values[name] > 1).any()]
