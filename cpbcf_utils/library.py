"""The public names of `contextrec`, so that a notebook needs only one import line."""

from typing import TYPE_CHECKING

import contextrec

if TYPE_CHECKING:
    from contextrec import *  # noqa: F403
else:
    __getattr__ = contextrec.__getattr__  # each name loads on first use
