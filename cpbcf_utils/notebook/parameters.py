"""A notebook's parameters, as people type them and as papermill hands them over."""

import ast
import re
from collections.abc import Iterable
from difflib import get_close_matches
from itertools import pairwise
from typing import Any

from IPython.core.getipython import get_ipython
from IPython.core.inputtransformer2 import TransformerManager

from contextrec.errors import InputError

from .display import at_keyboard


def parsed(cell: str) -> ast.Module:
    """Return a cell's syntax tree, which is empty if the cell is not Python."""
    if cell.startswith("%%"):  # such as %%time, above ordinary code
        cell = cell.partition("\n")[2]
    try:
        return ast.parse(TransformerManager().transform_cell(cell))
    except (SyntaxError, ValueError):
        return ast.Module([], [])


def assigned(cell: str) -> dict[str, Any]:
    """Return the names that a cell assigns, with their values. `...` stands for a computed one."""
    values: dict[str, Any] = {}
    for statement in parsed(cell).body:
        if not isinstance(statement, ast.Assign | ast.AnnAssign) or statement.value is None:
            continue
        targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
        for target in targets:
            values |= _bound(target, statement.value)
    return values


def _bound(target: ast.expr, value: ast.expr) -> dict[str, Any]:
    if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
        values: dict[str, Any] = {}
        for inner_target, inner_value in zip(target.elts, value.elts):
            values |= _bound(inner_target, inner_value)
        return values
    if not isinstance(target, ast.Name):
        return {}
    try:
        return {target.id: ast.literal_eval(value)}
    except (ValueError, TypeError):
        return {target.id: ...}


def suggestion(name: Any, known: Iterable[str]) -> str:
    near = get_close_matches(str(name), list(known), n=1)
    return f" Did you mean {near[0]!r}?" if near else ""


def check_injected_parameters(option_names: Iterable[str]) -> None:
    """Refuse an unknown parameter, of which papermill only warns."""
    history = getattr(get_ipython(), "history_manager", None)
    if history is None or at_keyboard():
        return
    for before, cell in pairwise(history.input_hist_raw):
        if not cell.startswith("# Parameters\n"):
            continue
        declared = assigned(before)  # papermill puts its cell right after the notebook's own
        if "data" not in declared:
            continue
        for name, value in assigned(cell).items():
            if name in declared:
                continue
            if name in option_names:
                advice = f' It is an option, so write -y "options: {{{name}: {value!r}}}".'
            else:
                advice = suggestion(name, declared)
            takes = f"This notebook's parameters are {', '.join(declared)}."
            raise InputError(f"Unknown parameter {name!r}.{advice} {takes}")


def as_list(value: Any) -> Any:
    """Split a list, such as 5,10 or [5, 10], that papermill's -p handed over as one string."""
    if not isinstance(value, str):
        return value
    unbracketed = re.sub(r"^\[(.*)\]$|^\((.*,.*)\)$", r"\1\2", value)
    return [part.strip(" '\"") for part in unbracketed.split(",") if part.strip()]
