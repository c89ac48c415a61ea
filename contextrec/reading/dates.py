"""Dates and times.

Each is read as a day, a time on the clock and an offset from UTC, any of which may be unknown.
"""

import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..data.columns import Column
from ..data.labels import name_key
from .columns import cell_error, distinct, per_row

# Such as March or Mar.
MONTH = r"[^\W\d]{3,9}\.?"
# Such as 2024-03-31, 3/31/24 or 31. 3. 2024.
DAY_IN_DIGITS = r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.] ?\d\d?[-/.] ?\d{2,4}"
# Such as "Sun, " before the day.
WEEKDAY = r"[a-z]+,? "
# Such as 31 Mar 2024 or 31-Mar-24.
DAY_THEN_MONTH = rf"\d\d?[ /-]{MONTH},?[ /-]\d{{2,4}}"
# Such as March 31st, 2024.
MONTH_THEN_DAY = rf"{MONTH} +\d\d?(?:st|nd|rd|th)?,? \d{{2,4}}"
DAY_IN_WORDS = rf"(?:{WEEKDAY})?(?:{DAY_THEN_MONTH}|{MONTH_THEN_DAY})"
# Such as 20:15, 8:15:30.5 pm or 8pm.
CLOCK = r"\d\d?(?::\d\d){1,2}(?:\.\d+)?(?:\s*[ap]m)?|\d\d?\s*[ap]m"
# Such as Z, GMT+01 or -05:00, or nothing at all.
ZONE = r"(?:z|utc|gmt)?(?P<offset>[+-]\d\d(?::?\d\d)?)?"
# Such as 20:15 UTC, but not 45:10, which must be minutes and seconds.
CLOCK_ALONE = rf"(?![3-9]\d|2[4-9])({CLOCK})\s*{ZONE}$"
# Such as the T of 2024-03-31T20:15, or ", at ".
BEFORE_CLOCK = r"(?:^|t|,?\s+(?:at )?)"
# Such as "Sun Mar 31 20:15:00 +0100 2024", which has all four pieces: day, clock, zone and year.
PIECES = (
    r"(?is)^(?P<day>.*?)"
    rf"(?:{BEFORE_CLOCK}(?P<clock>{CLOCK})\s*(?P<zone>{ZONE})(?P<year> \d{{4}})?)?$"
)
# Such as 3.11.12, which could pass for a day.
VERSION = r"(\d\.\d\d?|\d\d\.\d)\.\d\d\b"
# The key of a header such as "Timestamp" or "rated_at".
DATE_NAME = r"time|date|created|epoch|^ts$|edat$|^when$"
# The key of a header such as "Time spent".
DURATION_NAME = r"duration|length|runtime|elapsed|spent|wait"
# The no-break spaces that some programs write before "PM".
ODD_SPACE = "[\u00a0\u202f]"

DAY_FORMATS = "%Y-%m-%d", "%d-%m-%Y", "%m-%d-%Y", "%d-%m-%y", "%m-%d-%y", "mixed"
DIGIT_FORMATS = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
MIDNIGHT = pd.Timestamp("2000-01-01")  # any day serves for parsing a clock
SPREADSHEET_DAY_OF_1970 = 25569
SECONDS_PER_DAY = 86400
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
    """Say whether most of a column's texts start with the pattern, judged by up to 200 of them."""
    if column.values.dtype != object:
        return False
    step = len(column.values) // 200 + 1
    sample = column.values[::step]
    expression = re.compile(pattern, re.IGNORECASE)
    matches = sum(1 for text in sample if expression.match(text))
    return matches > len(sample) / 2


def is_clock(column: Column) -> bool:
    """Say whether a column holds times of day with no date."""
    is_duration = re.search(DURATION_NAME, name_key(column.name))
    return not is_duration and mostly(CLOCK_ALONE, column)


def is_date(column: Column) -> bool:
    """Say whether a column holds dates. Less evidence is needed under a name such as "date"."""
    named = bool(re.search(DATE_NAME, name_key(column.name)))
    if column.numeric:
        least_values = 1 if named else 25
        return len(column.values) >= least_values and _from_numbers(column, named) is not None
    if column.values.dtype.kind == "M":
        return True
    is_version = not named and mostly(VERSION, column)
    return not is_version and mostly(f"{DAY_IN_DIGITS}|{DAY_IN_WORDS}", column)


def is_timestamp(column: Column) -> bool:
    """Say whether a column's dates can be those of the ratings.

    Days could be birthdays, unless they come with times of day or under a name as plain as "date".
    """
    if not is_date(column):
        return False
    moments = _from_numbers(column) if column.numeric else column.values
    texts = pd.Series(moments).astype(str)
    clocks = texts.str.extract(f"(?i)({CLOCK})", expand=False)
    return clocks.nunique() > 1 or name_key(column.name) in ("date", "timestamp")


def _from_numbers(column: Column, named: bool = True) -> pd.DatetimeIndex | None:
    """Read digits such as 20240331, a spreadsheet's count of days, or Unix time in any unit.

    Return None if the numbers fit none of these. `named` says if the header suggests a date.
    """
    low = column.values[0]
    high = column.values[-1]
    for digits, form in DIGIT_FORMATS.items():
        one_year = 10 ** (digits - 4)
        starts_with_year = low / one_year >= 1900 and high / one_year < 2101
        if starts_with_year and (named or digits > 8):
            return pd.to_datetime(column.values.astype(str), format=form, errors="coerce")

    # Seconds could look the same as a count of days, so "time" is not name enough.
    key = name_key(column.name)
    named_as_date = "date" in key or "timestamp" in key
    if named_as_date and low >= 30_000 and high <= 60_000:  # 1982 to 2064
        seconds = (column.values - SPREADSHEET_DAY_OF_1970) * SECONDS_PER_DAY
        return pd.to_datetime(np.rint(seconds), unit="s")

    if named:
        first_second, last_second = 10**8, 41 * 10**8  # 1973 to 2099
        ticks_per_second = [1, 10**3, 10**6, 10**9]
    else:
        first_second, last_second = 8 * 10**8, 22 * 10**8  # 1995 to 2039
        ticks_per_second = [1, 10**3, 10**6]  # long ids look like nanoseconds
    for ticks in ticks_per_second:
        if first_second <= low / ticks and high / ticks <= last_second:
            microseconds = np.rint(column.values * (10**6 / ticks)).astype(np.int64)
            return pd.to_datetime(microseconds, unit="us", utc=True)
    return None


def read_dates(column: Column, cells: pd.Series, formats: dict[str, str]) -> pd.DataFrame:
    """Return each row's day, clock and offset.

    The order of day and month is noted in `formats`, for a test file to reuse.
    """
    if column.values.dtype == object:
        dates, unreadable = _from_text(column, cells, formats)
    else:
        dates, unreadable = _from_times(column, cells)
    wrong = per_row(unreadable, column.codes)
    if wrong.any():
        if unreadable.all():
            cause = "is not a date in a known form"
        else:
            cause = "is not a date like the others"
        raise cell_error(cells, wrong, cause, "Write them all as 2024-03-31 20:15.")
    return dates.reindex(column.codes).reset_index(drop=True)


def _from_times(column: Column, cells: pd.Series) -> tuple[pd.DataFrame, Any]:
    """Return the day, clock and offset of each number or datetime, and which are unreadable."""
    times = _from_numbers(column) if column.numeric else pd.DatetimeIndex(column.values)
    if times is None:
        times = pd.DatetimeIndex([pd.NaT] * len(column.values))
    first_cell = cells.iloc[np.argmax(column.codes >= 0)]
    zone = getattr(first_cell, "tzinfo", None)  # a cell has it, however the column is stored
    if zone:
        times = times.tz_localize("UTC").tz_convert(zone)

    local = pd.Series(times.tz_localize(None))
    day = local.dt.normalize()
    dates = pd.DataFrame({"day": day, "clock": local - day})
    if times.tz:
        in_utc = pd.Series(times.tz_convert(None))
        dates["offset"] = local - in_utc
    else:
        unknown = pd.to_timedelta([None] * len(local))
        dates["offset"] = unknown
        if not dates["clock"].any():  # days alone are stored as midnights
            dates["clock"] = unknown
    return dates, times.isna()


def _parsed(texts: pd.Series, form: str = "mixed") -> pd.Series:
    """Parse texts as times in UTC, and each only once, since few days, clocks or offsets differ."""
    codes, values = pd.factorize(texts)
    times = pd.to_datetime(values, format=form, errors="coerce", utc=True)
    times = times.tz_localize(None).as_unit("us")
    return pd.Series(times).reindex(codes).reset_index(drop=True)


def _from_text(
    column: Column, cells: pd.Series, formats: dict[str, str]
) -> tuple[pd.DataFrame, Any]:
    """Return the day, clock and offset of each text, and which are unreadable."""
    # Arrow matches patterns several times faster than Python does.
    texts = pd.Series(column.values, dtype=pd.ArrowDtype(pa.string()))
    texts = texts.str.replace(ODD_SPACE, " ", regex=True)
    pieces = texts.str.extract(PIECES).astype(object)
    has_clock = pieces["clock"] != ""
    has_zone = pieces["zone"] != ""
    clock = _parsed("2000-01-01 " + pieces["clock"].where(has_clock)) - MIDNIGHT
    offset = MIDNIGHT - _parsed("2000-01-01 00:00" + pieces["offset"].where(has_zone))
    day_texts = pieces["day"] + pieces["year"]
    day_codes, distinct_days = pd.factorize(day_texts)
    days = pd.Series(distinct_days, dtype=object)
    day = _read_days(days, day_codes, column, cells, formats)

    dates = pd.DataFrame({"day": day, "clock": clock, "offset": offset})
    has_days = any(days)  # a column of clocks alone has none
    unreadable_day = dates["day"].isna() & has_days
    unreadable_clock = clock.isna() & has_clock
    return dates, (unreadable_day | unreadable_clock).to_numpy()


def _read_days(
    days: pd.Series,
    day_codes: np.ndarray,
    column: Column,
    cells: pd.Series,
    formats: dict[str, str],
) -> np.ndarray:
    """Return the day of each of the column's values, in the format that fits the most rows.

    `days` holds the distinct texts of days, and `day_codes` each value's position among them.
    """
    in_digits = days.str.replace(r"[-/.] ?", "-", regex=True)  # "31. 3. 24" becomes "31-3-24"
    in_words = days.where(days.str.fullmatch(DAY_IN_WORDS, case=False))
    known_codes = column.codes[column.codes >= 0]
    rows_of_day = np.bincount(day_codes[known_codes], minlength=len(days))
    readings = {}
    failed_rows = {}
    for form in DAY_FORMATS:
        readings[form] = _parsed(in_words if form == "mixed" else in_digits, form)
        failed_rows[form] = rows_of_day[readings[form].isna()].sum()

    training_form = formats.get(column.name)  # wins a tie
    best = min(DAY_FORMATS, key=lambda form: (failed_rows[form], form != training_form))
    if best != training_form:
        for other in readings.values():
            differs = (other != readings[best]).to_numpy()
            if not other.hasnans and differs.any():
                wrong = per_row(differs[day_codes], column.codes)
                cause = "could have the day or the month first"
                raise cell_error(cells, wrong, cause, "Write dates as 2024-03-31.")
    formats[column.name] = best
    return readings[best].to_numpy()[day_codes]


def _moments(dates: pd.DataFrame) -> pd.Series:
    """Join day and clock, in UTC where the offset is known, so that they sort as they happened."""
    clock = dates["clock"].fillna(pd.Timedelta(0))
    offset = dates["offset"].fillna(pd.Timedelta(0))
    return dates["day"] + clock - offset


def date_column(name: str, dates: pd.DataFrame) -> Column:
    """Make a column whose codes put the rows in order of time."""
    codes, moments = distinct(_moments(dates))
    return Column(name, codes, moments, ordered=True)


def date_parts(dates: pd.DataFrame, timezone: str | None) -> list[Column]:
    """Derive the time of day, the day type and the season.

    The clock on the user's wall is the context, so an offset matters only with a `timezone`.
    """
    day = dates["day"]
    hour = dates["clock"].dt.total_seconds() // 3600
    if timezone is not None:
        in_utc = _moments(dates).dt.tz_localize("UTC")
        local = in_utc.dt.tz_convert(timezone).dt.tz_localize(None)
        converted = dates["offset"].notna() & local.notna()
        day = day.mask(converted, local)
        hour = hour.mask(converted, local.dt.hour)
    period = pd.cut(hour, [0, 6, 12, 18, 22, 24], right=False, labels=False)
    months_since_march = (day.dt.month - 3) % 12
    codes = {
        "time of day": (period - 1) % 4,  # the first period and the last are both night
        "day type": day.dt.day_of_week // 5,  # Saturday is 5, and Sunday 6
        "season": months_since_march // 3,
    }
    parts = []
    for name, labels in PARTS.items():
        part_codes = codes[name].fillna(-1).to_numpy(np.int32)
        parts.append(Column(name, part_codes, np.array(labels, object), ordered=True))
    return parts
