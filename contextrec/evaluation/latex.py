"""A table of scores or of differences, typeset for a paper."""

import re
from typing import Any

import pandas as pd

from ..errors import InputError, whole_number

ROWS_ON_A_PAGE = 40
NUMBERS = ["value", "low", "high", "detectable", "p"]
SPECIAL = re.compile(r"[\\~^β<>|[\]*&%$#_{}]")
SPELLED = {  # the other special signs only need a backslash in front
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "β": r"$\beta$",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
}


def to_latex(table: pd.DataFrame, digits: int = 3) -> str:
    """A trial's `scores()` or `differences()` as LaTeX, with `digits` decimals.

    It needs the package booktabs. A table of over 40 rows is a longtable, to run over pages.
    """
    if not isinstance(table, pd.DataFrame) or "value" not in table:
        raise InputError("to_latex takes a table from a trial's scores() or differences().")
    whole_number("digits", digits, least=0, most=12)
    labels = table.drop(columns=NUMBERS, errors="ignore").dropna(axis=1, how="all")
    columns = {_text(name): column.astype(object).map(_text) for name, column in labels.items()}

    def number(value: float) -> str:
        return "--" if pd.isna(value) else f"${value:.{digits}f}$"

    columns["difference" if "p" in table else "value"] = table["value"].map(number)
    if "low" in table:
        ends = table["low"].map(number) + ", " + table["high"].map(number)
        columns[r"95\% interval"] = "{[}" + ends + "]"
    if "p" in table:
        columns["corrected $p$"] = table["p"].map(_p_value)

    sides = "l" * labels.shape[1] + "r" * (len(columns) - labels.shape[1])
    is_long = len(table) > ROWS_ON_A_PAGE
    kind = "longtable" if is_long else "tabular"
    lines = [rf"\begin{{{kind}}}{{{sides}}}", r"\toprule", _row(columns)]
    lines.append(r"\midrule\endhead" if is_long else r"\midrule")
    lines += map(_row, zip(*columns.values()))
    lines += [r"\bottomrule", rf"\end{{{kind}}}"]
    return "\n".join(lines) + "\n"


def _row(cells: Any) -> str:
    return " & ".join(cells) + r" \\"


def _p_value(p: float) -> str:
    if pd.isna(p):
        return "--"
    return "$<0.001$" if p < 0.001 else f"${p:.3f}$"


def _text(cell: Any) -> str:
    if pd.isna(cell):
        return ""
    one_line = " ".join(str(cell).split())
    return SPECIAL.sub(lambda sign: SPELLED.get(sign[0], f"\\{sign[0]}"), one_line)
