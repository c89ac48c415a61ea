"""Compiled loops: arrays in, arrays out. You never need to read them; `models/slow.py` computes the same.

numba's cache does not notice a change to a compiled function in another file, so none calls across files.
"""

from typing import Any

from numba import njit

compiled: Any = njit(cache=True, nogil=True, error_model="numpy")
