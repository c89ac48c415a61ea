"""Helpers for a reproduction study of contextual pre-filtering (CPBCF).

The paper's method is in `method/`. The other public names are handed on from `contextrec`. Each is
listed in `__init__.pyi`, and loads on first use.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
