"""Dates in any usual form give the right time of day, day type and season, and sort in time."""

from datetime import date, datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from tables import rows_of, with_columns

from cpbcf_utils import InputError, load_ratings, split

MOMENTS = pd.to_datetime(
    ["2024-01-13 05:59", "2024-04-15 06:00", "2024-07-16 17:59", "2024-10-20 18:00"]
)
SECONDS = [int(moment.timestamp()) for moment in MOMENTS]


@pytest.mark.parametrize(
    "written",
    [
        MOMENTS,
        MOMENTS.tz_localize("Asia/Tokyo"),
        SECONDS,
        [25569 + second / 86400 for second in SECONDS],
        *([10**digits * second for second in SECONDS] for digits in (3, 6, 9)),
        *(
            MOMENTS.strftime(form)
            for form in ("%a, %d %b %Y %H:%M:%S GMT", "%d-%b-%y %H:%M", "%Y%m%d%H%M%S")
        ),
        *(
            MOMENTS.strftime(form)
            for form in ("%a %b %d %H:%M:%S +0000 %Y", "%B %d, %Y at %I:%M\u202f%p", "%Y%m%d%H%M")
        ),
        *(
            MOMENTS.strftime(form)
            for form in ("%Y-%m-%dT%H:%M:%S+02:00", "%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M %p")
        ),
        *(
            MOMENTS.strftime(form)
            for form in ("%d.%m.%Y %H:%M:%S", "%d %b %Y %H:%M", "%m/%d/%y %H:%M")
        ),
    ],
)
def test_dates_give_three_attributes(written):
    train = load_ratings(with_columns(4, timestamp=written))
    assert train.frame["timestamp"].is_monotonic_increasing
    expected = [
        ["night", "weekend", "winter"],
        ["morning", "working day", "spring"],
        ["afternoon", "working day", "summer"],
        ["evening", "weekend", "autumn"],
    ]
    assert [row[3:] for row in rows_of(train)] == expected
    assert (
        rows_of(load_ratings(with_columns(4, timestamp=written)[2:], like=train))
        == rows_of(train)[2:]
    )


def test_time_zones_and_the_training_files_day_order():
    ratings = load_ratings(with_columns(4, timestamp=SECONDS), timezone="Asia/Tokyo")
    assert ratings.frame["time of day"].tolist() == ["afternoon", "afternoon", "night", "night"]
    train = load_ratings(with_columns(4, date=MOMENTS.strftime("%d/%m/%Y")))
    assert train.context == ["day type", "season"]
    assert (
        load_ratings(with_columns(1, date="01/07/2024"), like=train).frame["season"][0] == "summer"
    )


@pytest.mark.parametrize("offset", ["+00", "+0000", "+00:00", ".250+00", "Z", " UTC", " GMT"])
def test_offsets_are_converted_to_the_named_zone(offset):
    table = with_columns(
        2, timestamp=[f"2024-03-01 23:30:00{offset}", f"2024-03-04 10:00:00{offset}"]
    )
    assert [row[3:] for row in rows_of(load_ratings(table, timezone="Asia/Tokyo"))] == [
        ["morning", "weekend"],
        ["evening", "working day"],
    ]


def test_mixed_offsets_keep_each_clock_and_sort_by_the_moment():
    table = with_columns(
        3, timestamp=["2024-10-27 02:10:00+01", "2024-10-27 02:50:00+02", "2024-10-27 12:30:00+01"]
    )
    ratings = load_ratings(table)
    assert ratings.frame["time of day"].tolist() == ["night", "night", "afternoon"]
    assert ratings.column("timestamp").codes.tolist() == [1, 0, 2]
    assert load_ratings(table, timezone="UTC").frame["time of day"].tolist() == [
        "night",
        "night",
        "morning",
    ]


@pytest.mark.parametrize(
    "days", [MOMENTS.strftime("%d/%m/%Y"), MOMENTS.strftime("%Y%m%d"), MOMENTS.normalize()]
)
def test_a_date_and_a_time_column_are_read_together(days):
    table = with_columns(4, date=days, time=MOMENTS.strftime("%H:%M"))
    ratings = load_ratings(table)
    assert rows_of(ratings) == rows_of(load_ratings(with_columns(4, date=MOMENTS)))
    assert ratings.frame["date"].tolist() == MOMENTS.tolist()
    assert rows_of(load_ratings(table[1:], like=ratings)) == rows_of(ratings)[1:]
    assert rows_of(load_ratings(table, context=["date", "time"])) == rows_of(ratings)
    assert load_ratings(table, context="time").context == ["time of day"]


def test_times_alone_are_parts_of_the_day_unless_they_are_a_few_slots():
    ratings = load_ratings(with_columns(time=[f"{7 + row // 4}:{row + 10}" for row in range(40)]))
    assert ratings.frame["time of day"].tolist() == ["morning"] * 20 + ["afternoon"] * 20
    assert load_ratings(with_columns(show=["18:00", "20:30"] * 20)).attributes[0].labels == (
        "18:00",
        "20:30",
    )


def test_a_day_among_timestamps_has_no_time_of_day(tmp_path):
    table = with_columns(
        3, date=[datetime(2024, 8, 17, 9), date(2024, 8, 18), datetime(2024, 8, 19, 23)]
    )
    table.to_csv(tmp_path / "a.csv", index=False)
    table.to_excel(tmp_path / "a.xlsx", index=False)
    for data in table, tmp_path / "a.csv", tmp_path / "a.xlsx":
        expected = [["morning", "weekend"], [None, "weekend"], ["night", "working day"]]
        assert [row[3:] for row in rows_of(load_ratings(data))] == expected


@pytest.mark.parametrize("name", ["app", "app_version"])
def test_a_version_is_no_date(name):
    assert load_ratings(with_columns(**{name: ["1.2.10", "1.3.11"] * 20})).context == [name]


def test_a_date_that_is_not_context_is_still_ranked_or_else_left_out():
    table = with_columns(4, mood=[1, 2, 1, 2], date=["13/02/2024", "01/03/2023", "", "20/01/2024"])
    column = load_ratings(table).column("date")
    assert (column.values.dtype.kind, column.codes.tolist()) == ("M", [2, 0, -1, 1])
    table["date"] = ["01/02/2024", "03/04/2024"] * 2
    role = load_ratings(table).source.roles["date"]
    assert role.startswith("left out: ") and "day or the month first" in role
    with pytest.raises(InputError, match="day or the month first"):
        load_ratings(table, context="date")


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "America/New_York", "+05:30"])
def test_a_timestamp_keeps_its_zone_however_it_is_stored(tmp_path, zone):
    seconds = np.random.default_rng(0).integers(16 * 10**8, 17 * 10**8, 60)
    arrow = pa.array([None, *seconds.tolist()], pa.timestamp("s", zone))
    table = with_columns(61, timestamp=pd.arrays.ArrowExtensionArray(arrow))
    table.to_parquet(tmp_path / "a.parquet")
    by_hour = ["night"] * 6 + ["morning"] * 6 + ["afternoon"] * 6 + ["evening"] * 4 + ["night"] * 2
    expected = [by_hour[moment.hour] for moment in arrow.to_pylist()[1:]]
    for data in table, tmp_path / "a.parquet", table.assign(timestamp=arrow.to_pandas()):
        assert load_ratings(data).frame["time of day"].tolist()[1:] == expected


def sittings():
    """Each of five users rates at one moment, and the last user is the latest."""
    table = with_columns(35, mood=np.arange(35) % 3)
    moments = pd.Timestamp("2024-03-13") + table["user"] * pd.Timedelta(hours=29)
    return table.assign(birthday=(moments - pd.Timedelta(days=9000)).dt.date), moments


@pytest.mark.parametrize(
    "written",
    [
        lambda moments: {"submitted": moments},
        lambda moments: {"submitted": moments.dt.strftime("%d/%m/%Y %H:%M")},
        lambda moments: {"created": moments.dt.as_unit("s").astype("int64")},
        lambda moments: {"date": moments.dt.date, "time": moments.dt.time},
    ],
)
def test_one_sitting_for_each_user_is_still_a_date(written):
    table, moments = sittings()
    ratings = load_ratings(table.assign(**written(moments)))
    assert ratings.source.roles["birthday"] == "describes the user"
    assert ratings.frame[next(iter(written(moments)))].tolist() == moments.tolist()
    assert split(ratings, by="time")[1].users.tolist() == [4]


def test_a_split_by_time_asks_about_a_day_that_could_be_a_birthday():
    table, _ = sittings()
    with pytest.raises(InputError, match=r"add it to `context`.*'birthday' \(describes the user"):
        split(load_ratings(table), by="time")
    ratings = load_ratings(table, context=["mood", "birthday"])
    assert split(ratings, by="time")[1].users.tolist() == [4]


def test_a_time_of_signing_up_does_not_displace_the_date():
    table, moments = sittings()
    ratings = load_ratings(table.assign(joined=moments, day=pd.date_range("2025", periods=35)))
    assert ratings.columns_with_role("date") == ["day"]


def test_a_duration_is_no_time_of_day():
    ratings = load_ratings(with_columns(4, date=MOMENTS.normalize(), duration=["1:30", "2:15"] * 2))
    assert ratings.context == ["duration"]
