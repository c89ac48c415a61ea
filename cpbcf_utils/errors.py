"""The one error that users are meant to see, and the checks of numeric arguments that raise it."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

LARGEST = 2**31 - 1


class InputError(ValueError):
    """A file or an argument cannot be used. The message names the cause and the remedy."""

    def _render_traceback_(self) -> list[str]:
        """What Jupyter shows in place of a traceback."""
        return [f"InputError: {self}"]


def whole_number(name: str, value: Any, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of {least} or more, not {value!r}.")
    if name != "seed" and int(value) > LARGEST:
        raise InputError(f"{name} must be at most {LARGEST:,}, not {value!r}.")
    return int(value)


def whole_numbers(name: str, values: Any, least: int = 1) -> list[int]:
    """One number or several, as a list without repeats."""
    several = isinstance(values, Iterable) and not isinstance(values, str)
    numbers = [whole_number(name, value, least) for value in (values if several else [values])]
    if not numbers:
        raise InputError(f"{name} is empty. Give at least one whole number.")
    return list(dict.fromkeys(numbers))


def one_of(name: str, value: Any, choices: Iterable[Any]) -> Any:
    if value not in list(choices):
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
    return value
