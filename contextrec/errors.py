"""The one error that users are meant to see, and the checks of arguments that raise it."""

import re
from collections.abc import Iterable
from math import inf, isfinite
from numbers import Integral, Real
from typing import Any


class InputError(ValueError):
    """A file or an argument cannot be used. The message names the cause and the remedy.

    It writes an option's name in backticks, as Python spells it, so that a program which offers
    the option under another name can replace it.
    """

    def _render_traceback_(self) -> list[str]:
        """Return the lines that an interactive shell may show in place of a traceback."""
        return [f"InputError: {self}"]


# A list of names that a message offers for pasting, such as `context`=['mood','day'].
OFFERED_LIST = re.compile(r"""`(\w+)`=(\[(?:'[^']*'|"[^"]*"|,)*\])""")


class Caveat(UserWarning):
    """A reader of the scores must know of this, for example that some rows were not scored."""


def whole_number(name: str, value: Any, least: int = 1, most: float = 2**31 - 1) -> int:
    """Return the argument called `name` as an int, if it is one from `least` to `most`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of {least} or more, not {value!r}.")
    if int(value) > most:
        raise InputError(f"{name} must be at most {most:,}, not {value!r}.")
    return int(value)


def checked_seed(value: Any) -> int:
    """Return the value as an int, if it can seed a random generator."""
    return whole_number("seed", value, least=0, most=inf)


def number(name: str, value: Any, least: float = -inf, most: float = inf) -> float:
    """Return the argument called `name` as a float, if it is a finite number in the range."""
    if isinstance(value, bool) or not isinstance(value, Real) or not isfinite(value):
        raise InputError(f"{name} must be a number, not {value!r}.")
    if not least <= float(value) <= most:
        raise InputError(f"{name} must lie between {least:g} and {most:g}, not {value!r}.")
    return float(value)


def one_of(name: str, value: Any, choices: Iterable[Any]) -> Any:
    """Return the argument called `name`, if it is among the choices."""
    for choice in choices:
        same_type = isinstance(value, type(choice))  # or else 1 would pass for True
        if value is choice or (same_type and value == choice):
            return value
    listed = ", ".join(map(repr, choices))
    raise InputError(f"{name} must be one of {listed}, not {value!r}.")


def true_or_false(**options: Any) -> None:
    """Refuse anything but True and False. The text "false" would otherwise count as true."""
    for name, value in options.items():
        if value not in (True, False):
            raise InputError(f"{name} must be True or False, not {value!r}.")


def one_or_more(name: str, values: Any) -> list[Any]:
    """Return one value or several as a list."""
    if isinstance(values, str) or not isinstance(values, Iterable):
        return [values]
    listed = list(values)
    if not listed:
        raise InputError(f"{name} is empty. Give at least one.")
    return listed


def whole_numbers(name: str, values: Any) -> list[int]:
    """Return one number or several as a list without repeats."""
    numbers = [whole_number(name, value) for value in one_or_more(name, values)]
    return list(dict.fromkeys(numbers))
