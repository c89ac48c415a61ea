"""Computed sentences, tables and figures as notebook outputs that nbval can compare whole."""

import inspect
import io
import warnings
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.core.getipython import get_ipython
from IPython.display import Code, Javascript, display
from matplotlib.figure import Figure

from contextrec.errors import InputError
from contextrec.evaluation.metrics import ERRORS

from .formats import escaped

NOISE = 12  # decimals beyond these are rounding error
SCROLL_HERE = "setTimeout(() => element.scrollIntoView({block: 'center'}), 700)"
_failed_step: str | None = None


def at_keyboard() -> bool:
    """Whether a person is running this cell, and not a program such as papermill."""
    kernel = getattr(get_ipython(), "kernel", None)
    return bool(kernel and kernel.get_parent()["content"].get("allow_stdin"))


@contextmanager
def setting_up(step: str) -> Iterator[None]:
    """After a failure, an earlier run's variables remain. They must not pass for new results."""
    global _failed_step
    if step == "Report" and _failed_step == "open_study":  # it would report on the old study
        require_set_up()
    _failed_step = step
    try:
        yield
    except Exception:
        if at_keyboard():  # Run All has scrolled past this cell
            display(Javascript(SCROLL_HERE))
        raise
    _failed_step = None


def require_set_up() -> None:
    if _failed_step:
        plt.close("all")  # Jupyter would show any figure that is left open
        raise InputError(f"The last call of {_failed_step} failed. Correct it and run it again.")


def say(text: str, lead: str = "") -> None:
    """A paragraph of plain text about the study, after an optional lead in bold."""
    require_set_up()
    paragraph(text, lead)


def paragraph(text: str, lead: str = "") -> None:
    text = " ".join(text.split())
    markup = f"<p>{f'<b>{escaped(lead)}</b> ' if lead else ''}{escaped(text)}</p>"
    display({"text/html": markup, "text/plain": f"{lead} {text}".strip()}, raw=True)


def show(table: pd.DataFrame, caption: str = "", digits: int = 3) -> None:
    """Every row and column, which pandas' own display would cut short."""
    require_set_up()

    def cell(value: Any) -> str:
        if pd.isna(value):
            return ""
        if isinstance(value, bool | np.bool_):
            return "yes" if value else "no"
        return f"{value:z,.{digits}f}" if isinstance(value, float) else str(value)

    labelled = any(table.index.names) or table.index.dtype.kind != "i"
    cells = table.astype(object).map(cell)
    if labelled:
        cells = cells.reset_index(names=[name or "" for name in cells.index.names], allow_duplicates=True)
    # Numbers and intervals line up on the right, and words on the left.
    sides = ["left" if column.str.match(r"[^\d+-]").any() else "right" for _, column in cells.astype(str).items()]

    def row(tag: str, texts: Any) -> str:
        parts = (f'<{tag} style="text-align:{side}">{escaped(text)}</{tag}>' for side, text in zip(sides, texts))
        return f"<tr>{''.join(parts)}</tr>\n"

    body = "".join(row("td", texts) for texts in cells.to_numpy())
    heading = f"<p><b>{escaped(caption)}</b></p>\n" if caption else ""
    markup = f"{heading}<table>\n<thead>{row('th', cells.columns)}</thead>\n<tbody>\n{body}</tbody></table>"
    plain = cells.to_string(index=False, index_names=False)
    display({"text/html": markup, "text/plain": f"{caption}\n{plain}".strip()}, raw=True)


def show_source(*functions: Any) -> None:
    display(Code("\n\n".join(map(inspect.getsource, functions)), language="python"))


def interval(row: Any, sign: str = "+", digits: int = 3) -> str:
    """A row's value with its low and high, as text. A number near zero gets the digits that show its side."""

    def written(number: float) -> str:
        if round(number, NOISE) == 0:
            return f"{0:.{digits}f}"
        places = next(places for places in count(digits) if round(number, places))
        return f"{number:{sign}.{places}f}"

    value, low, high = (written(float(row[name])) for name in ("value", "low", "high"))
    if pd.isna(row["value"]):
        return "undefined"
    return f"{value} (too few users for an interval)" if pd.isna(row["low"]) else f"{value} ({low} to {high})"


def direction(row: Any) -> str:
    """What a difference's interval allows one to say, worded to precede "than"."""
    low, high = (round(float(row[name]), NOISE) for name in ("low", "high"))
    return "higher" if low > 0 else "lower" if high < 0 else "not clearly higher or lower"


def outcome(row: Any) -> str:
    """Whether a difference in the row's metric is clearly "better", clearly "worse", or "unclear"."""
    good, bad = ("lower", "higher") if row["metric"] in ERRORS else ("higher", "lower")
    return {good: "better", bad: "worse"}.get(direction(row), "unclear")


def listing(names: Any, empty: str = "none") -> str:
    *most, last = [str(name) for name in names] or [empty]
    return f"{', '.join(most)} and {last}" if most else last


def duration(seconds: float) -> str:
    """Times are always written in this form, which is the only one that nbval is told to pass over."""
    return f"{seconds:.2f} s" if seconds >= 0.1 else f"{1000 * seconds:.1f} ms"


def png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # a user's labels may have letters that the font lacks
        figure.savefig(buffer, format="png", dpi=100, metadata={"Software": None})
    plt.close(figure)
    return buffer.getvalue()


def show_image(image: bytes, alt: str, widget: dict[str, Any] | None = None) -> None:
    """With a widget in the same output, a live notebook shows the widget and any other viewer the image."""
    require_set_up()
    bundle = {"image/png": b64encode(image).decode("ascii"), "text/plain": f"Figure: {alt}"} | (widget or {})
    display(bundle, metadata={"image/png": {"alt": alt}, "alt": alt}, raw=True)
