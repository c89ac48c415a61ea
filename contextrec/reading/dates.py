"""Dates and times. Each is read as a day, a time on the clock and an offset from UTC, any of which may be unknown."""

import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..data.columns import Column
from ..data.labels import name_key
from .columns import cell_error, distinct

MONTH = r"[^\W\d]{3,9}\.?"
DAY_IN_DIGITS = r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.] ?\d\d?[-/.] ?\d{2,4}"
DAY_IN_WORDS = rf"(?:[a-z]+,? )?(?:\d\d?[ /-]{MONTH},?[ /-]\d{{2,4}}|{MONTH} +\d\d?(?:st|nd|rd|th)?,? \d{{2,4}})"
CLOCK = r"\d\d?(?::\d\d){1,2}(?:\.\d+)?(?:\s*[ap]m)?|\d\d?\s*[ap]m"
ZONE = r"(?:z|utc|gmt)?(?P<offset>[+-]\d\d(?::?\d\d)?)?"
PIECES = rf"(?is)^(?P<day>.*?)(?:(?:^|t|,?\s+(?:at )?)(?P<clock>{CLOCK})\s*(?P<zone>{ZONE})(?P<year> \d{{4}})?)?$"
VERSION = r"(\d\.\d\d?|\d\d\.\d)\.\d\d\b"
DATE_NAME = r"time|date|created|epoch|^ts$|edat$|^when$"
DAY_FORMATS = "%Y-%m-%d", "%d-%m-%Y", "%m-%d-%Y", "%d-%m-%y", "%m-%d-%y", "mixed"
DIGIT_FORMATS = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
MIDNIGHT = pd.Timestamp("2000-01-01")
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


def mostly(pattern: str, column: Column) -> bool:
    sample: Any = column.values[:: len(column.values) // 200 + 1] if column.values.dtype == object else []
    return sum(map(bool, map(re.compile(pattern, re.IGNORECASE).match, sample))) > len(sample) / 2


def is_clock(column: Column) -> bool:
    is_duration = re.search("duration|length|runtime|elapsed|spent|wait", name_key(column.name))
    return not is_duration and mostly(rf"(?![3-9]\d|2[4-9])({CLOCK})\s*{ZONE}$", column)


def is_date(column: Column) -> bool:
    named = bool(re.search(DATE_NAME, name_key(column.name)))
    if column.numeric:
        return len(column.values) >= (1 if named else 25) and _from_numbers(column, named) is not None
    if column.values.dtype.kind == "M":
        return True
    is_version = not named and mostly(VERSION, column)
    return not is_version and mostly(f"{DAY_IN_DIGITS}|{DAY_IN_WORDS}", column)


def is_timestamp(column: Column) -> bool:
    """Other days than a plain `date` could be birthdays, unless they come with times of day."""
    if not is_date(column):
        return False
    moments = _from_numbers(column) if column.numeric else column.values
    clocks = pd.Series(moments).astype(str).str.extract(f"(?i)({CLOCK})")[0]
    return clocks.nunique() > 1 or name_key(column.name) in ("date", "timestamp")


def _from_numbers(column: Column, named: bool = True) -> pd.DatetimeIndex | None:
    """Digits such as 20240331, a spreadsheet's count of days, or Unix time in any unit."""
    low, high = column.values[[0, -1]]
    for digits, form in DIGIT_FORMATS.items():
        if (named or digits > 8) and low / 10 ** (digits - 4) >= 1900 and high / 10 ** (digits - 4) < 2101:
            return pd.to_datetime(column.values.astype(str), format=form, errors="coerce")
    # 1982 to 2064. Seconds could look the same, so "time" is not name enough.
    if re.search("date|timestamp", name_key(column.name)) and low >= 30_000 and high <= 60_000:
        return pd.to_datetime(np.rint((column.values - 25569) * 86400), unit="s")  # day 25569 is 1970-01-01
    first, last = (10**8, 41 * 10**8) if named else (8 * 10**8, 22 * 10**8)  # 1973 to 2099, or 1995 to 2039
    for per_second in (1, 10**3, 10**6, 10**9) if named else (1, 10**3, 10**6):  # long ids look like nanoseconds
        if first <= low / per_second and high / per_second <= last:
            return pd.to_datetime(np.rint(column.values * (10**6 / per_second)).astype(np.int64), unit="us", utc=True)
    return None


def read_dates(column: Column, cells: pd.Series, formats: dict[str, str]) -> pd.DataFrame:
    """Each row's day, clock and offset. `formats` keeps the order of day and month, for a test file to reuse."""
    if column.values.dtype == object:
        dates, unreadable = _from_text(column, cells, formats)
    else:
        times = _from_numbers(column) if column.numeric else pd.DatetimeIndex(column.values)
        times = pd.DatetimeIndex([pd.NaT] * len(column.values)) if times is None else times
        first_cell = cells.iloc[np.argmax(column.codes >= 0)]
        if zone := getattr(first_cell, "tzinfo", None):  # a cell has it, however it is stored
            times = times.tz_localize("UTC").tz_convert(zone)
        local, unreadable = pd.Series(times.tz_localize(None)), times.isna()
        dates = pd.DataFrame({"day": local.dt.normalize(), "clock": local - local.dt.normalize()})
        dates["offset"] = (
            local - pd.Series(times.tz_convert(None)) if times.tz else pd.to_timedelta([None] * len(local))
        )
        if not times.tz and not dates["clock"].any():  # days alone are stored as midnights
            dates["clock"] = dates["offset"]
    if (wrong := np.append(unreadable, False)[column.codes]).any():
        cause = "is not a date in a known form" if unreadable.all() else "is not a date like the others"
        raise cell_error(cells, wrong, cause, "Write them all as 2024-03-31 20:15.")
    return dates.reindex(column.codes).reset_index(drop=True)


def _parsed(texts: pd.Series, form: str = "mixed") -> pd.Series:
    """In UTC. Each distinct text is parsed once, and a file has few distinct days, clocks and offsets."""
    codes, values = pd.factorize(texts)
    times = pd.to_datetime(values, format=form, errors="coerce", utc=True).tz_localize(None)
    return pd.Series(times.as_unit("us")).reindex(codes).reset_index(drop=True)


def _from_text(column: Column, cells: pd.Series, formats: dict[str, str]) -> tuple[pd.DataFrame, Any]:
    texts = pd.Series(column.values, dtype=pd.ArrowDtype(pa.string()))  # Arrow matches patterns several times faster
    pieces = texts.str.replace("[\u00a0\u202f]", " ", regex=True).str.extract(PIECES).astype(object)
    clock = _parsed("2000-01-01 " + pieces["clock"].where(pieces["clock"] != "")) - MIDNIGHT
    offset = MIDNIGHT - _parsed("2000-01-01 00:00" + pieces["offset"].where(pieces["zone"] != ""))
    codes, distinct_days = pd.factorize(pieces["day"] + pieces["year"])
    days = pd.Series(distinct_days, dtype=object)
    in_digits = days.str.replace(r"[-/.] ?", "-", regex=True)
    in_words = days.where(days.str.fullmatch(DAY_IN_WORDS, case=False))
    readings = {form: _parsed(in_words if form == "mixed" else in_digits, form) for form in DAY_FORMATS}
    rows, usual = np.bincount(codes[column.codes[column.codes >= 0]], minlength=len(days)), formats.get(column.name)
    best = min(readings, key=lambda form: (rows[readings[form].isna()].sum(), form != usual))
    for other in readings.values():
        if best != usual and not other.hasnans and (differs := (other != readings[best]).to_numpy()).any():
            wrong = np.append(differs[codes], False)[column.codes]
            raise cell_error(cells, wrong, "could have the day or the month first", "Write dates as 2024-03-31.")
    formats[column.name] = best
    dates = pd.DataFrame({"day": readings[best].to_numpy()[codes], "clock": clock, "offset": offset})
    unreadable = (dates["day"].isna() & any(days)) | (clock.isna() & (pieces["clock"] != ""))
    return dates, unreadable.to_numpy()


def _moments(dates: pd.DataFrame) -> pd.Series:
    """In UTC where the offset is known, so that they sort in the order in which they happened."""
    return dates["day"] + dates["clock"].fillna(pd.Timedelta(0)) - dates["offset"].fillna(pd.Timedelta(0))


def date_column(name: str, dates: pd.DataFrame) -> Column:
    return Column(name, *distinct(_moments(dates)), ordered=True)


def date_parts(dates: pd.DataFrame, timezone: str | None) -> list[Column]:
    """The clock on the user's wall is the context, so an offset matters only if another zone is asked for."""
    day, hour = dates["day"], dates["clock"].dt.total_seconds() // 3600
    if timezone is not None:
        local = _moments(dates).dt.tz_localize("UTC").dt.tz_convert(timezone).dt.tz_localize(None)
        converted = dates["offset"].notna() & local.notna()
        day, hour = day.mask(converted, local), hour.mask(converted, local.dt.hour)
    codes = {
        "time of day": (pd.cut(hour, [0, 6, 12, 18, 22, 24], right=False, labels=False) - 1) % 4,
        "day type": day.dt.day_of_week // 5,
        "season": (day.dt.month - 3) % 12 // 3,
    }
    return [
        Column(part, codes[part].fillna(-1).to_numpy(np.int32), np.array(labels, object), ordered=True)
        for part, labels in PARTS.items()
    ]
