"""Compiled loops: arrays in, arrays out. You never need to read them; `models/slow.py` computes the same.

numba's cache does not notice a change to a compiled function in another file, so none calls across files.
"""

from collections.abc import Callable
from typing import Any

import numba


def compiled(function: Callable[..., Any], **options: Any) -> Any:
    # numba names its cache files after the function, and two versions must not share them.
    function.__qualname__ += "_numba_" + numba.__version__.replace(".", "_")
    options |= {"nogil": True, "error_model": "numpy"}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # no folder can be written to, so each process compiles for itself
        return numba.njit(**options)(function)
