"""Context-aware recommendation: ratings, reading, models and evaluation.

Editors read the public names in `__init__.pyi`. Python loads each one from there on first use, so
that importing the package is quick.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
