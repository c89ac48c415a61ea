"""The columns of a table of results, and users' text as it is written there and in HTML."""

import html
from typing import Any

RESULT_KEY = ["data", "seed", "notebook", "protocol", "model", "k", "metric"]
RESULT_COLUMNS = [*RESULT_KEY, "value", "low", "high"]


def escaped(text: Any) -> str:
    """Make text safe for HTML, and for MathJax, which does not look for delimiters across tags."""
    markup = html.escape(str(text), quote=False)
    markup = markup.replace("$", "<span>$</span>")
    return markup.replace("\\", "<span>\\</span>")


def setting_text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ",".join(map(str, value))
    return str(value)
