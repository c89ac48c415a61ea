"""A table of scores or of differences, typeset for a paper."""

import re
from typing import Any

import pandas as pd

from ..errors import InputError, whole_number

ROWS_ON_A_PAGE = 40
SPELLED = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "β": r"$\beta$"}
SPELLED |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}"}


def to_latex(table: pd.DataFrame, digits: int = 3) -> str:
    """The interval and any p-value follow each value. A long table is a `longtable`, which can run over pages."""
    if not isinstance(table, pd.DataFrame) or "value" not in table:
        raise InputError("to_latex takes a table from a trial's scores() or differences().")
    whole_number("digits", digits, least=0, most=12)
    labels = table.drop(columns=["value", "low", "high", "detectable", "p"], errors="ignore").dropna(axis=1, how="all")
    columns = {_text(name): column.astype(object).map(_text) for name, column in labels.items()}

    def number(value: float) -> str:
        return "--" if pd.isna(value) else f"${value:.{digits}f}$"

    columns["difference" if "p" in table else "value"] = table["value"].map(number)
    if "low" in table:
        columns[r"95\% interval"] = "{[}" + table["low"].map(number) + ", " + table["high"].map(number) + "]"
    if "p" in table:
        columns["corrected $p$"] = table["p"].map(
            lambda p: "$<0.001$" if p < 0.001 else "--" if pd.isna(p) else f"${p:.3f}$"
        )
    header, *rows = (" & ".join(cells) + r" \\" for cells in [columns, *zip(*columns.values())])
    sides = "l" * labels.shape[1] + "r" * (len(columns) - labels.shape[1])
    kind, head_ends = ("longtable", r"\midrule\endhead") if len(rows) > ROWS_ON_A_PAGE else ("tabular", r"\midrule")
    lines = [rf"\begin{{{kind}}}{{{sides}}}", r"\toprule", header, head_ends, *rows, r"\bottomrule"]
    return "\n".join([*lines, f"\\end{{{kind}}}\n"])


def _text(cell: Any) -> str:
    text = "" if pd.isna(cell) else " ".join(str(cell).split())
    return re.sub(r"[\\~^β<>|[\]*&%$#_{}]", lambda sign: SPELLED.get(sign[0], f"\\{sign[0]}"), text)
