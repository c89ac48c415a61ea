"""Compiled loops: arrays in, arrays out. The models' docstrings say what they compute.

numba's cache does not notice a change to a compiled function in another file, so no compiled
function calls across files. Some functions are long, because numba optimises a helper once more
for each of its callers, and the first run has to wait for that.
"""

from collections.abc import Callable
from typing import Any

import numba


def compiled(function: Callable[..., Any], **options: Any) -> Any:
    """Compile a function on its first call, and keep the result on disk where that is possible."""
    # numba names its cache files after the function, and two versions must not share them.
    function.__qualname__ += "_numba_" + numba.__version__.replace(".", "_")
    options |= {"nogil": True, "error_model": "numpy"}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # no folder can be written to, so each process compiles for itself
        return numba.njit(**options)(function)
