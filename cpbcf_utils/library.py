"""The public names of `contextrec`, so that a notebook needs only one import line."""

from contextrec import *  # noqa: F403
