"""The one error that users are meant to see, and the checks of arguments that raise it."""

from collections.abc import Iterable
from math import inf, isfinite
from numbers import Integral, Real
from typing import Any


class InputError(ValueError):
    """A file or an argument cannot be used. The message names the cause and the remedy.

    It writes an option's name in backticks, as Python spells it. The command shows that as its flag.
    """

    def _render_traceback_(self) -> list[str]:
        """What Jupyter shows in place of a traceback."""
        return [f"InputError: {self}"]


class Caveat(UserWarning):
    """Something that a reader of the scores must know, such as that some rows were not scored."""


def whole_number(name: str, value: Any, least: int = 1, most: float = 2**31 - 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of {least} or more, not {value!r}.")
    if int(value) > most:
        raise InputError(f"{name} must be at most {most:,}, not {value!r}.")
    return int(value)


def checked_seed(value: Any) -> int:
    return whole_number("seed", value, least=0, most=inf)


def number(name: str, value: Any, least: float = -inf, most: float = inf) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not isfinite(value):
        raise InputError(f"{name} must be a number, not {value!r}.")
    if not least <= float(value) <= most:
        raise InputError(f"{name} must lie between {least:g} and {most:g}, not {value!r}.")
    return float(value)


def one_of(name: str, value: Any, choices: Iterable[Any]) -> Any:
    if not any(value is choice or (isinstance(value, type(choice)) and value == choice) for choice in choices):
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
    return value


def true_or_false(**options: Any) -> None:
    """The text "false" would otherwise count as true."""
    for name, value in options.items():
        if value not in (True, False):
            raise InputError(f"{name} must be True or False, not {value!r}.")


def one_or_more(name: str, values: Any) -> list[Any]:
    """One value or several, as a list."""
    listed = list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    if not listed:
        raise InputError(f"{name} is empty. Give at least one.")
    return listed


def whole_numbers(name: str, values: Any) -> list[int]:
    """One number or several, as a list without repeats."""
    return list(dict.fromkeys(whole_number(name, value) for value in one_or_more(name, values)))
