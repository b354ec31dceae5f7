"""Times, numbers and places as people write them, and the files that hold them."""

import gzip
import os
import time
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import duckdb
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from trip_files import HEADER, PLACES, at, dirt, read, write

from dds import limits
from dds.errors import InputError
from dds.records import date_spellings, time_zones
from dds.records.layout import Reading
from dds.records.read import read_trips

NEW_YORK = "America/New_York"
NOON = "2024-06-17 12:00:00"


def unix(*parts, zone=UTC):
    return datetime(*parts, tzinfo=zone).timestamp()


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.datetimes(datetime(2001, 1, 1), datetime(2060, 1, 1)).map(lambda moment: moment.replace(microsecond=0)),
    st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%Y", "%A, %B %d, %Y", "%Y%m%d"]),
    st.sampled_from(["%H:%M:%S", "%I:%M:%S %p", "%H:%M:%S.000"]),
)
def test_what_strftime_writes_is_read_back(moment, day_format, clock_format):
    day_s = date_spellings.day_s(moment.strftime(day_format), date_spellings.order_of(day_format))
    assert day_s + date_spellings.clock(moment.strftime(clock_format))[0] == moment.replace(tzinfo=UTC).timestamp()


@pytest.mark.parametrize("zone", [NEW_YORK, "Australia/Lord_Howe", "Asia/Kathmandu", "Europe/Dublin"])
def test_a_year_of_local_times_agrees_with_zoneinfo(zone):
    shown = [datetime(2024, 1, 1) + timedelta(minutes=47 * step) for step in range(11_200)]
    local_s = np.array([moment.replace(tzinfo=UTC).timestamp() for moment in shown])
    assert time_zones.absolute_s(local_s, zone).tolist() == [
        m.replace(tzinfo=ZoneInfo(zone)).timestamp() for m in shown
    ]


def test_day_and_month_are_never_guessed(tmp_path):
    text = at("01/02/2024 10:00", "03/02/2024 10:00")
    with pytest.raises(InputError, match=r"row 2, column time.*ambiguous.*orders\.date_format.*--date-format"):
        read(tmp_path, text)
    for stated in ("%d/%m/%Y", "%d/%m/%Y %H:%M", "DD/MM/YYYY hh:mm"):
        assert read(tmp_path, text, date_format=stated).rows.time_s[0] == unix(2024, 2, 1, 10)
    assert read(tmp_path, text, date_format="%m/%d/%Y").rows.time_s[0] == unix(2024, 1, 2, 10)


def test_one_late_row_settles_the_order_for_the_whole_file(tmp_path):
    trips = read(tmp_path, at(*["01/02/2024 10:00"] * 5000, "13/02/2024 10:00")).rows
    assert trips.time_s[0] == unix(2024, 2, 1, 10)


def test_a_file_that_mixes_both_orders_is_refused(tmp_path):
    with pytest.raises(InputError, match="each fit some rows"):
        read(tmp_path, at(*["13/02/2024 10:00"] * 5, *["02/14/2024 10:00"] * 3))


def test_a_whole_format_reads_what_we_would_not_make_out(tmp_path):
    trips = read(tmp_path, at("Mon Jun 17 12:00:00 2024"), date_format="%a %b %d %H:%M:%S %Y").rows
    assert trips.time_s[0] == unix(2024, 6, 17, 12)


@pytest.mark.parametrize(
    "written",
    [
        1718640000,
        1718640000000,
        "1718640000.0",
        "2024-06-17T16:00:00Z",
        "2024-06-17 12:00:00-04",
        "2024-06-18T00:00+08:00",
        "2024-06-17 16:00:00 UTC",
    ],
)
def test_absolute_times_need_the_citys_zone(tmp_path, written):
    with pytest.raises(InputError, match=r"time zone.*--timezone"):
        read(tmp_path, at(written))
    assert read(tmp_path, at(written), timezone=NEW_YORK).rows.time_s[0] == 1718640000


def test_parts_of_a_second_are_kept(tmp_path):
    text = at("2024-06-17T16:00:00.25Z", "2024-06-17 12:00:00.5", "6/17/2024 12:00:00.75 PM")
    assert (read(tmp_path, text, timezone=NEW_YORK).rows.time_s - 1718640000).tolist() == [0.25, 0.5, 0.75]


def test_a_trip_across_the_change_of_clocks_keeps_its_length(tmp_path):
    text = at("2024-11-03 01:50|2024-11-03 01:10", "2024-03-10 01:50|2024-03-10 03:10", more="dropoff_time")
    assert read(tmp_path, text, timezone=NEW_YORK).rows.trip_s.tolist() == [1200, 1200]


def test_the_repeated_hour_is_told_apart_in_a_sorted_file_and_reported_otherwise(tmp_path):
    minutes = [5, 25, 45, 55, 10, 30, 50]
    files = read(tmp_path, at(*(f"2024-11-03 01:{minute:02}" for minute in minutes)), timezone=NEW_YORK)
    assert np.diff(files.rows.time_s).tolist() == [1200, 1200, 600, 900, 1200, 1200]
    assert "clocks repeat" in str(read(tmp_path, at("2024-11-03 01:30"), timezone=NEW_YORK).dirt[0])


def test_the_hosts_zone_changes_nothing(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "Asia/Tokyo")
        time.tzset()
        times_s = [read(tmp_path, at(NOON), timezone=zone).rows.time_s[0] for zone in (None, NEW_YORK)]
    time.tzset()
    assert times_s == [unix(2024, 6, 17, 12), unix(2024, 6, 17, 16)]


def test_days_are_not_piled_into_one_night(tmp_path):
    text = at("20:00|2024-06-17", "20:00|2024-06-18", more="zzz")
    with pytest.raises(InputError, match="column zzz may hold it"):
        read(tmp_path, text)
    with pytest.raises(InputError, match="column day may hold it"):
        read(tmp_path, at("20:00|Mon", "20:00|Tue", more="day"))
    for files in (
        read(tmp_path, text, columns={"date": "zzz"}),
        read(tmp_path, text.replace("zzz", "Day")),
        read(tmp_path, at("20:00|17", "20:00|18", more="day of month")),
        read(tmp_path, at(*(f"20:00|{day}" for day in (30, 1)), more="day")),
        read(tmp_path, at("20:00|2023,12,31", "20:00|2024,1,1", more="year,month,day")),
    ):
        assert np.diff(files.rows.time_s).tolist() == [86_400]


def test_an_impossible_duration_gives_way_to_the_times(tmp_path):
    text = at(*(f"{NOON}|{stated},2024-06-17 12:10:00" for stated in (500, 0, "")), more="trip_s,dropoff_time")
    assert read(tmp_path, text).rows.trip_s.tolist() == [500, 600, 600]


def test_dates_with_no_time_of_day_are_refused(tmp_path):
    with pytest.raises(InputError, match="no time of day"):
        read(tmp_path, at("2024-06-17", "2024-06-18"), columns={"time": "time"})


@pytest.mark.parametrize(
    ("written", "fares"),
    [
        (["$8.75", '"$1,250.00"', "US$ 3"], [8.75, 1250, 3]),
        (['"12,5 €"', '"1.250,00 €"', "1.250"], [12.5, 1250, 1250]),
        (['"1,250"', "12.5", "1e2"], [1250, 12.5, 100]),
        (["¥35", "４８元", "12 CNY"], [35, 48, 12]),
        (['"1 250,5"', "1'250", '"0,125"'], [1250.5, 1250, 0.125]),
        (["1.250.000", "25.000", "Rp 500"], [1_250_000, 25_000, 500]),
        (["($5.00)", "about 7", "4", "", "5"], [np.nan, np.nan, 4, np.nan, 5]),
    ],
)
def test_fares(tmp_path, written, fares):
    np.testing.assert_equal(read(tmp_path, at(*(f"{NOON}|{one}" for one in written), more="fare")).rows.fare, fares)


def test_durations_may_bring_their_own_units(tmp_path):
    text = at(*(f"{NOON}|{one}" for one in ("12 min", "0:12:00", "720", "0.2 h", "12分钟")), more="trip_s")
    assert read(tmp_path, text).rows.trip_s.tolist() == [720] * 5


def test_patience_may_be_unlimited(tmp_path):
    text = at(*(f"{NOON}|{one}" for one in ("inf", "Unlimited", "0", "")), more="patience_s")
    np.testing.assert_equal(read(tmp_path, text).rows.patience_s, [np.inf, np.inf, 0, np.nan])


def test_each_fault_is_counted_with_its_rows_as_a_spreadsheet_shows_them(tmp_path):
    good = f"{NOON},{PLACES},600,10"
    bad = [f"soon,{PLACES},600,10", f"{NOON},0,0,30.3,120.2,600,10", f"{NOON},30.25,120.17,30.3,0,600,10"]
    bad += [f"{NOON},{PLACES},{rest}" for rest in ("0,10", "10801,10", "600,-1", "10800,0")]
    files = read(tmp_path, "\n".join(["", f"{HEADER},trip_s,fare", good, *bad]))
    assert [(each.rows, each.dropped) for each in files.dirt] == [((row,), row < 7) for row in range(4, 10)]
    assert files.rows.id.tolist() == [0, 4, 5, 6, 7]
    np.testing.assert_equal(files.rows.trip_s, [600, np.nan, np.nan, 600, 10800])
    np.testing.assert_equal(files.rows.fare, [10, 10, 10, np.nan, 0])


@pytest.mark.parametrize(
    ("places", "cause"),
    [
        ("116.4,39.9,116.5,39.95", "swapped"),
        ("-73.98,40.75,-73.9,40.7", "swapped"),
        ("4512000,583000,4513000,584000", "not in degrees"),
        ("0,0,0,0", "no usable origin.*row 2"),
        ("52.5,13.4,13.5,52.6", "swapped at one end"),
    ],
)
def test_when_most_rows_go_the_likely_cause_is_given(tmp_path, places, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, f"{HEADER}\n{NOON},{places}")


def test_ids_stay_as_written_and_repeats_are_reported(tmp_path):
    files = read(tmp_path, at(*(f"{NOON}|{one}" for one in ("007", "7", "7")), more="id"))
    assert (files.rows.id.tolist(), list(dirt(files).values())) == (["007", "7", "7"], [(4,)])
    assert read(tmp_path, at(f"{NOON}|{2**62 + 1}", more="id")).rows.id.tolist() == [2**62 + 1]


def test_other_encodings_are_asked_for_and_then_read(tmp_path):
    text = f"下单时间,起点纬度,起点经度,终点纬度,终点经度\n{NOON},{PLACES}"
    with pytest.raises(InputError, match=r"not UTF-8.*--encoding"):
        read(tmp_path, text.encode("gbk"))
    assert len(read(tmp_path, gzip.compress(text.encode("gbk")), encoding="gbk").rows) == 1
    for marked in ("utf-8-sig", "utf-16"):
        assert len(read(tmp_path, text.encode(marked)).rows) == 1


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (HEADER, "no rows"),
        (f"{NOON},{PLACES}\n{NOON},{PLACES}", "no header"),
        (b"PK\x03\x04", "Excel"),
        (b"PAR1 and no more", "cannot be read"),
        (gzip.compress(at(*range(3000)).encode())[:-500], "cannot be read"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_file_that_cannot_be_read_says_why(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, content)


def test_quoted_decimal_commas_are_no_separators(tmp_path):
    rows = [HEADER.split(","), *[["2024-06-17 20:00", "30,2512", "120,1712", "30,3012", "120,2012"]] * 3]
    text = "\n".join(";".join(f'"{cell}"' for cell in row) for row in rows)
    assert read(tmp_path, text).rows.origin.tolist() == [[30.2512, 120.1712]] * 3


def test_quotes_that_first_appear_far_down_are_still_quotes(tmp_path):
    rows = [f"{NOON}|x,5"] * 30_000 + [f'{NOON}|"12, Main St",7']
    assert read(tmp_path, at(*rows, more="note,fare")).rows.fare[-1] == 7


@pytest.mark.parametrize("before", [3, 30_000])
def test_a_row_with_too_many_values_is_not_read_askew(tmp_path, before):
    files = read(tmp_path, at(*[f"{NOON}|x,5"] * before, f"{NOON}|Main St,12,7", more="note,fare"))
    assert dirt(files) == {"more values than the header has names": (before + 2,)}


@pytest.mark.parametrize("before", [3, 30_000])
@pytest.mark.parametrize("note", ['"open', 'a 5" nail'])
def test_a_stray_quote_swallows_no_rows_in_silence(tmp_path, before, note):
    text = at(*[f"{NOON}|x,5"] * before, f"{NOON}|{note},5", *[f"{NOON}|x,5"] * 9, more="note,fare")
    try:
        assert read(tmp_path, text).count == before + 10
    except InputError as error:
        assert "quote" in str(error).replace(str(tmp_path), "")


def test_parquet_types_and_odd_folder_names(tmp_path):
    folder = tmp_path / "it's [time=1] *"
    folder.mkdir()
    values = "'2024-06-17 16:00:00+00'::TIMESTAMPTZ AS time, INTERVAL 20 MINUTE AS duration, 8.5::DECIMAL AS fare"
    places = '30.25::FLOAT AS olat, 120.5 AS olng, 30.5 AS dlat, 120.5 AS dlng, [1] AS "a""b"'
    duckdb.sql(f"SELECT {values}, {places}").write_parquet(str(tmp_path / "t.parquet"))
    trips = read_trips([(tmp_path / "t.parquet").rename(folder / "t.PARQ")], Reading(timezone=NEW_YORK)).rows
    assert (trips.time_s[0], trips.trip_s[0], trips.fare[0], trips.origin[0, 0]) == (
        1718640000,
        1200,
        8.5,
        30.25,
    )


def test_a_file_is_read_once_until_it_changes(tmp_path):
    path = write(tmp_path, at(NOON))
    first = read_trips([path], Reading())
    assert read_trips([path], Reading()) is first
    path.write_text(at(NOON.replace("12:", "13:")))
    os.utime(path, ns=(1, 1))
    assert read_trips([path], Reading()).rows.time_s[0] == first.rows.time_s[0] + 3600


def test_the_limit_on_rows_holds_for_all_files_together(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ROWS", 4)
    assert len(read(tmp_path, at(*[NOON] * 4)).rows) == 4
    with pytest.raises(InputError, match="past the limit of 4"):
        read(tmp_path, at(*[NOON] * 5))
    with pytest.raises(InputError, match="past the limit of 4"):
        read_trips([write(tmp_path, at(*[NOON] * 3)) for _ in range(2)], Reading())


def test_a_huge_file_is_refused_from_its_size(tmp_path):
    path = write(tmp_path, at(*[NOON] * 100_000))
    os.truncate(path, 10**10)
    packed = write(tmp_path, gzip.compress(at(*[NOON] * 100_000).encode()) * 350)
    for huge in (path, packed):
        with pytest.raises(InputError, match="rows or so"):
            read_trips([huge], Reading())
