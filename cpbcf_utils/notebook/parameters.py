"""A notebook's parameters, as people type them in JupyterLab and as papermill hands them over."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Real
from os import PathLike
from typing import Any

from IPython.core.getipython import get_ipython

from ..errors import InputError
from ..reading.inputs import READING_OPTIONS
from .choices import DEFAULTS

OPTIONAL = (*READING_OPTIONS, "test")  # every notebook takes these, without listing them
PLAIN = str | Real | list | tuple | PathLike
_names_before_set_up: set[str] = set()
_declared: set[str] = set()


def _variables() -> dict[str, Any]:
    shell = get_ipython()
    variables, built_in = (shell.user_ns, shell.user_ns_hidden) if shell else ({}, {})
    return {name: value for name, value in variables.items() if name[0] != "_" and name not in built_in}


def optional_parameters() -> dict[str, Any]:
    """Those that the notebook has set. A variable such as the `test` of `train, test = split(...)` is not one."""
    names = {*OPTIONAL, *({*DEFAULTS, "models_file"} & (_declared or _names_before_set_up))}
    return {name: value for name, value in _variables().items() if name in names and isinstance(value, PLAIN)}


def refuse_other_parameters(*own: str) -> None:
    """papermill only warns of a misspelled parameter. With nobody at the keyboard, any variable so far is one."""
    _declared.update(own)
    kernel = getattr(get_ipython(), "kernel", None)
    if kernel and not kernel.get_parent()["content"].get("allow_stdin") and not _names_before_set_up:
        for name, value in _variables().items():
            if isinstance(value, PLAIN) and name not in (*own, *OPTIONAL):
                raise InputError(f"Unknown parameter {name!r}. This notebook takes {', '.join([*own, *OPTIONAL])}.")


@contextmanager
def setting_up() -> Iterator[None]:
    """If the set-up fails, forget what an earlier run left, so that later cells cannot pass it off as new."""
    if not _names_before_set_up:
        _names_before_set_up.update(_variables())
    try:
        yield
    except BaseException:
        for name in set(_variables()) - _names_before_set_up - set(optional_parameters()):
            del get_ipython().user_ns[name]  # type: ignore[union-attr]
        raise


def as_list(value: Any) -> Any:
    """papermill's -p hands over a list, such as 5,10 or [5, 10], as one string."""
    if not isinstance(value, str):
        return value
    return [
        part.strip(" '\"") for part in re.sub(r"^\[(.*)\]$|^\((.*,.*)\)$", r"\1\2", value).split(",") if part.strip()
    ]
