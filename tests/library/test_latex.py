"""Typeset tables: their text, and what pdflatex makes of it."""

import os
import re
import shutil
import subprocess

import pandas as pd
import pytest

from contextrec import to_latex

# Where CI is set, a missing pdflatex is a failure.
needs_pdflatex = pytest.mark.skipif(
    not shutil.which("pdflatex") and not os.environ.get("CI"), reason="needs pdflatex"
)
DOCUMENT = r"""
\documentclass{article}
\usepackage{booktabs,longtable}
\begin{document}
\noindent\input{table}
\end{document}
"""


def test_a_typeset_table_keeps_names_as_text():
    table = pd.DataFrame(
        {
            "model": [r"[a]_b & \input{x} 5% ~RP3β", "*c"],
            "k": pd.array([5, None], "Int64"),
            "metric": "F1",
            "value": [-0.01234, None],
            "low": [-0.1, None],
            "high": [-0.0001, None],
            "p": [0.0004, None],
        }
    )
    assert to_latex(table).splitlines()[4:6] == [
        r"{[}a{]}\_b \& \textbackslash{}input\{x\} 5\% \textasciitilde{}RP3$\beta$ & 5 & F1"
        r" & $-0.012$ & {[}$-0.100$, $-0.000$] & $<0.001$ \\",
        r"{*}c &  & F1 & -- & {[}--, --] & -- \\",
    ]


@needs_pdflatex
@pytest.mark.parametrize(("rows", "pages"), [(40, 1), (120, 3)])
def test_a_typeset_table_compiles_and_fits_its_pages(tmp_path, rows, pages):
    names = [r"[a]_b & \x 5% ~β", "*{#^<|>"] * (rows // 2)
    table = pd.DataFrame({"model": names, "value": 0.5, "low": 0, "high": 1, "p": 0})
    (tmp_path / "table.tex").write_text(to_latex(table), "utf-8")
    (tmp_path / "paper.tex").write_text(DOCUMENT, "utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout

    log = (tmp_path / "paper.log").read_text("utf-8", "replace")
    assert not re.search("Overfull|Missing character", log), log
    assert f"Output written on paper.pdf ({pages} page" in log
