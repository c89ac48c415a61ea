"""Dates and timestamps, which give time of day, day type and season."""

import re
import warnings
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from ..errors import InputError
from .columns import Column, cell_error, name_key

DATE = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.] ?\d\d?[-/.] ?\d{2,4}|\d\d?[ -][a-z]{3,9}\.?[ -]\d{2,4}"
    r"|(\w+,? )?[a-z]{3,9}\.? \d\d?,? \d{4}",
    re.IGNORECASE,
)
DATE_NAME = re.compile(r"time|date|created|epoch|^ts$|edat$|^when$")
OFFSET = r"(?<=\d)\s*(?:Z|UTC|[+-]\d\d:?\d\d)$"
UNIX_SECONDS = 10**8, 41 * 10**8  # 1973 to 2099
PARTS = {
    "time of day": ("morning", "afternoon", "evening", "night"),
    "day type": ("working day", "weekend"),
    "season": ("spring", "summer", "autumn", "winter"),
}
CUT_POINTS = {
    "time of day": "morning from 06:00, afternoon from 12:00, evening from 18:00, night from 22:00",
    "day type": "the weekend is Saturday and Sunday",
    "season": "spring from March, summer from June, autumn from September, winter from December",
}


def check_timezone(timezone: str | None) -> None:
    try:
        ZoneInfo(timezone or "UTC")
    except (ZoneInfoNotFoundError, ValueError, OSError, TypeError):
        raise InputError(f"the timezone {timezone!r} is unknown. Use a name like Europe/Paris.") from None


def is_date(column: Column) -> bool:
    if not column.numeric:
        sample = column.values[:: len(column.values) // 200 + 1]
        return sum(bool(DATE.match(text)) for text in sample) > len(sample) / 2
    named = bool(DATE_NAME.search(name_key(column.name)))
    if len(column.values) < (1 if named else 25):
        return False
    low, high = UNIX_SECONDS if named else (8 * 10**8, 22 * 10**8)  # with no telling name: 1995 to 2039
    in_range = any(low <= column.values[0] / unit and column.values[-1] / unit <= high for unit in (1, 1000))
    return in_range or (named and _is_compact_date(column)) or _is_serial_date(column)


def _is_compact_date(column: Column) -> bool:
    return bool(column.values[0] >= 19000101 and column.values[-1] <= 21001231)


def _is_serial_date(column: Column) -> bool:
    """A spreadsheet's count of days, 1982 to 2064. Seconds could look the same, so "time" is not name enough."""
    named = re.search("date|timestamp", name_key(column.name))
    return bool(named and column.values[0] >= 30_000 and column.values[-1] <= 60_000)


def date_parts(
    column: Column, cells: pd.Series, timezone: str | None, date_format: str | None = None
) -> tuple[dict[str, Column], str | None]:
    """The three derived columns, and the format that served, for a test file to reuse."""
    if column.numeric and _is_compact_date(column):
        times = pd.to_datetime(column.values.astype(str), format="%Y%m%d", errors="coerce")
    elif column.numeric and _is_serial_date(column):
        times = pd.to_datetime(np.rint((column.values - 25569) * 86400), unit="s")  # day 25569 is 1970-01-01
    elif column.numeric:
        seconds = np.where(column.values > UNIX_SECONDS[1], column.values / 1000, column.values)
        times = pd.to_datetime(seconds, unit="s", utc=True, errors="coerce").tz_convert(timezone or "UTC")
    else:
        times, date_format = _from_text(column, cells, timezone, date_format)
    if times.hasnans:
        wrong = np.append(times.isna(), False)[column.codes]
        raise cell_error(cells, wrong, "is not a date like the others", "Write them all as 2024-03-31 20:15.")
    codes = {
        "time of day": (np.searchsorted([6, 12, 18, 22], times.hour, side="right") - 1) % 4,
        "day type": times.dayofweek >= 5,
        "season": (times.month.to_numpy() - 3) % 12 // 3,
    }
    parts = {part: column.renumbered(codes[part], np.array(PARTS[part], object)) for part in PARTS}
    return {part: coded._replace(name=part, ordered=True) for part, coded in parts.items()}, date_format


def _from_text(
    column: Column, cells: pd.Series, timezone: str | None, date_format: str | None
) -> tuple[pd.DatetimeIndex, str]:
    texts = pd.Index(column.values)
    # The clock on the user's wall is the context, so an offset matters only if another zone is asked for.
    convert = timezone is not None and bool(texts.str.contains(r":\d\d(?:\.\d+)?" + OFFSET).any())
    if not convert:
        texts = texts.str.replace(r"(:\d\d(?:\.\d+)?)" + OFFSET, r"\1", regex=True)
    formats = {"ISO8601", date_format}
    with warnings.catch_warnings(action="ignore"):  # pandas remarks on each day order that it tries
        for text in texts[:: len(texts) // 5 + 1]:
            formats |= {guess_datetime_format(text, dayfirst=first) for first in (True, False)}
    formats |= {f"{day}{time}" for day in ("%d/%m/%y", "%m/%d/%y", "%d.%m.%y") for time in ("", " %H:%M")}
    readings = {
        form: pd.to_datetime(texts, format=form, errors="coerce", utc=convert)
        for form in sorted(filter(None, formats))
        if not re.match(r"%Y.%d", form)  # nobody writes year, day, month
        and (form == "ISO8601" or not re.match(r"\d{4}-\d\d-\d\d(?!.*[ap]m)", texts[0], re.IGNORECASE))
    }
    rows = np.bincount(column.codes + 1, minlength=len(texts) + 1)[1:]
    best = min(readings, key=lambda form: (rows[readings[form].isna()].sum(), form != date_format))
    times = readings[best]
    for other in readings.values():
        if best != date_format and not other.hasnans and (differs := other != times).any():
            cause = "could have the day or the month first"
            raise cell_error(cells, np.append(differs, False)[column.codes], cause, "Write dates as 2024-03-31.")
    return times.tz_convert(timezone) if convert else times, best
