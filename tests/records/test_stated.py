"""A layout that a scenario states, whole or in part, and the defaults for what it leaves open."""

import json
from datetime import UTC, datetime

import duckdb
import numpy as np
import pandas as pd
import pytest
import shapely
from exports import init, question, run
from trip_files import HEADER, PLACES, at, dirt, read, replay, write

import dds
from dds.errors import InputError
from dds.records.detect.orders import propose
from dds.records.file_formats import Source
from dds.records.layout import Column, Layout, Reading
from dds.records.places import to_wgs84
from dds.records.table import Table

EIGHT = "2024-06-17 20:00:00"
EIGHT_S = datetime(2024, 6, 17, 20, tzinfo=UTC).timestamp()
LONDON = f'time,origin,destination\n{EIGHT},"-0.13,51.46","-0.11,51.51"'


def test_plain_numbers_are_seconds_in_a_scenario_and_a_question_in_init(tmp_path):
    text = at(7, 180, 1433)
    assert replay(tmp_path, text).night().orders.due_s.tolist() == [7, 180, 1433]
    assert replay(tmp_path, text, orders="columns: {time: {unit: min}}").night().orders.due_s[1] == 10_800
    path = write(tmp_path, text)
    assert init(path, *question(path)[1][1]).night().orders.due_s.tolist() == [420, 10_800, 85_980]


@pytest.mark.parametrize("times", [("2350", "0010"), ("0.99305556", "0.00694444"), ("23:50", "00:10")])
def test_numbers_that_can_only_be_times_of_day_are_one_night(tmp_path, times):
    scenario = init(write(tmp_path, at(*times)))
    assert (scenario.starts[0].strftime("%H:%M"), scenario.night().orders.due_s.tolist()) == ("23:45", [300, 1500])


def test_a_bare_pair_is_latitude_first_in_a_scenario_and_a_question_in_init(tmp_path):
    assert read(tmp_path, LONDON).rows.origin.tolist() == [[-0.13, 51.46]]
    assert read(tmp_path, LONDON, timezone="Europe/London").rows.origin.tolist() == [[51.46, -0.13]]
    path = write(tmp_path, LONDON)
    assert init(path, *question(path)[1][1]).night().orders.destination.tolist() == [[51.51, -0.11]]


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("from,to", '"{""lng"": 13.4, ""lat"": 52.5}","{""lat"": 52.4, ""lng"": 13.3}"'),
        ("route", '"LINESTRING Z (13.4 52.5 34, 13.35 52.45 35, 13.3 52.4 36)"'),
        ("route", '"[[13.4, 52.5, 34], [13.3, 52.4, 36]]"'),
        ("from_lng_lat,to_lng_lat", '"13,4000;52,5000","13,3000;52,4000"'),
    ],
)
def test_points_that_say_their_own_order(tmp_path, header, cells):
    trips = read(tmp_path, f"time,{header}\n{EIGHT},{cells}", asks=True).rows
    assert (trips.origin.tolist(), trips.destination.tolist()) == ([[52.5, 13.4]], [[52.4, 13.3]])


@pytest.mark.parametrize(("system", "lat", "lng"), [("gcj02", 39.905603, 116.413642), ("bd09", 39.911865, 116.420046)])
def test_chinas_coordinates_are_converted(tmp_path, system, lat, lng):
    """The shifted points are what the package eviltransform gives for 39.9042, 116.4074."""
    row = f"\n{EIGHT},{lat},{lng},{lat},{lng}"
    named = HEADER.replace("_lat", f"_lat_{system}").replace("_lng", f"_lng_{system}")
    for files in (read(tmp_path, named + row), read(tmp_path, HEADER + row, coordinates=system.upper())):
        assert files.rows.origin[0] == pytest.approx([39.9042, 116.4074], abs=2e-6)
    assert to_wgs84(np.array([[52.5, 13.4]]), system == "bd09").tolist() == [[52.5, 13.4]]


@pytest.mark.parametrize(
    ("written", "date_format"),
    [("2024-06-18T00:00:00Z", "%Y-%m-%dT%H:%M:%SZ"), ("17/06/2024 20:00:00 EST", "%d/%m/%Y %H:%M:%S %Z")],
)
def test_a_format_that_includes_the_zone_changes_nothing(tmp_path, written, date_format):
    for stated in (None, date_format):
        assert (
            read(tmp_path, at(written), timezone="America/New_York", date_format=stated).rows.time_s[0]
            == EIGHT_S + 14_400
        )


def test_a_timestamp_that_names_no_clock_is_asked_about():
    def proposed(times_in=None):
        db = duckdb.connect()
        source = Source(
            lambda: db.sql(f"SELECT '{EIGHT}', {PLACES}"),
            [f"#{at}::VARCHAR" for at in range(1, 6)],
            HEADER.split(","),
            frozenset({"time"}),
        )
        return propose(
            Table("spark.parquet", Reading(stated=Layout(times_in=times_in), timezone="Asia/Shanghai"), db, source),
            zone_path=None,
        )[0]

    with pytest.raises(InputError, match="Spark writes UTC, and Impala local time"):
        proposed()
    assert proposed("UTC").columns["time"] == Column("time", timezone="UTC")


def test_lengths_of_time_as_pandas_writes_them(tmp_path):
    text = at(f"{EIGHT}|{pd.Timedelta(minutes=19)}", more="duration")
    assert read(tmp_path, text).rows.trip_s.tolist() == [1140]
    about = json.dumps({"columns": [{"name": "patience", "numpy_type": "timedelta64[us]"}]})
    values = f"TIMESTAMP '{EIGHT}' AS time, {{lat: 30.25, lng: 120.17}} AS origin, 30.3 AS dlat, 120.2 AS dlng"
    values += ", 5000000::BIGINT AS patience"
    duckdb.sql(f"COPY (SELECT {values}) TO '{tmp_path / 't.parquet'}' (KV_METADATA {{pandas: '{about}'}})")
    assert read(tmp_path, (tmp_path / "t.parquet").read_bytes()).rows.patience_s.tolist() == [5]


def test_no_trip_is_longer_than_its_own_start_to_end(tmp_path):
    text = at(*(f"{EIGHT}|2024-06-17 20:40:00,{stated}" for stated in (94, 133, 112, 93, 162)), more="end_at,duration")
    files = read(tmp_path, text)
    assert (files.rows.trip_s.tolist(), files.unread) == ([2400] * 5, ["duration"])
    assert (
        read(tmp_path, text, columns={"trip_s": {"name": "duration", "unit": "min"}}).rows.trip_s.tolist() == [2400] * 5
    )


@pytest.mark.parametrize(
    ("header", "holds"),
    [("time,end", True), ("time,arrived,end", True), ("time,started,end", False), ("pickup_datetime,end", False)],
)
def test_a_duration_holds_the_handover_unless_it_begins_at_the_pickup(tmp_path, header, holds):
    times = [EIGHT, *["2024-06-17 20:05:00"] * (header.count(",") - 1), "2024-06-17 20:25:00"]
    assert read(tmp_path, f"{header},olat,olng,dlat,dlng\n{','.join(times)},{PLACES}").rows.holds_handover.tolist() == [
        holds
    ]


def test_every_status_is_listed_and_what_is_stated_wins(tmp_path):
    values = [
        "completed_payment_failed",
        "not-cancelled",
        "No Show",
        "no_show",
        "Cancelled: no driver",
        "TEST",
        "8.0",
        "true",
    ]
    text = at(*(f"{EIGHT}|{value}" for value in values), more="state")
    with pytest.raises(InputError, match=r"meant by 8\.0 and true"):
        read(tmp_path, text)
    files = read(tmp_path, text, statuses={"served": [8, "no show"], "cancelled": True})
    assert (files.rows.outcome.tolist(), list(dirt(files).values())) == ([0, 0, 0, 0, 2, 0, 1], [(7,)])
    assert files.layouts[0].statuses["served"] == ("8", "no show", "completed_payment_failed", "not-cancelled")


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("columns: {time: {units: s}}", "yaml:1: orders.columns.time: units is not a setting.*did you mean unit"),
        ("columns: {time: {unit: km}}", "time in orders.columns cannot be in km"),
        ("columns: {time: {timezone: Mars}}", "Mars is not local"),
        ("columns: {time: {format: excel}}", "format cannot be excel"),
        ("columns: {status: state}, statuses: {done: [a]}", "done in orders.statuses is not one of"),
        ("statuses: {served: [8], cancelled: [8]}", "lists 8 as both"),
        ("coordinates: utm", "orders.coordinates"),
    ],
)
def test_a_faulty_layout_is_refused_with_its_place(tmp_path, keys, cause):
    with pytest.raises(InputError, match=cause):
        replay(tmp_path, at(f"{EIGHT}|a", more="state"), orders=keys)


def test_a_person_can_correct_the_layout_that_init_writes(tmp_path):
    path = write(tmp_path, at(f"{EIGHT}|10,12,done", f"{EIGHT}|5,6,cancelled", more="fare,odd: name,status"))
    assert init(path).settings.orders.ignore == ["odd: name"]
    written = next(tmp_path.glob("*.yaml"))
    assert "cancelled: [cancelled]" in written.read_text()
    written.write_text(written.read_text().replace("fare: fare", 'fare: "odd: name"'))
    assert dds.load(written).night().orders.fare[0] == 12
    assert "not read             fare" in run("check", written).output


def test_bookings_count_from_their_due_time(tmp_path):
    rows = [
        "2024-06-17 12:00|2024-06-17 21:00,2024-06-17 15:00",  # cancelled long before
        "2024-06-17 12:00|2024-06-17 21:00,2024-06-17 20:50",  # after its release
        "2024-06-17 12:00|2024-06-17 21:00,2024-06-17 21:03",
        "2024-06-17 12:00|2024-06-17 20:05,2024-06-17 19:55",  # after its release, and before the night
        "2024-06-17 21:30|2024-06-17 21:00,",  # due before it was placed
        "2024-06-17 21:40|2024-06-18 21:00,",  # for another night
    ]
    text, night = at(*rows, more="due_time,cancel_time"), "start: 2024-06-17 20:00\nduration: 4 h"
    scenario = replay(tmp_path, text, night)
    orders = scenario.night().orders
    assert (orders.id.tolist(), orders.due_s.tolist(), orders.arrived_s.tolist()) == (
        [1, 2, 4],
        [3600, 3600, 5400],
        [2400, 2400, 5400],
    )
    assert orders.patience_s[:2].tolist() == [0, 180]
    assert dirt(scenario) == {"a booking that was cancelled before it could be matched": (2, 5)}
    assert scenario.changed({"matching.release": "5 min"}).night().orders.id.tolist() == [2, 4]


def test_a_night_that_the_files_edge_cuts_short_is_left_out(tmp_path):
    nights = [
        pd.date_range(f"2024-06-0{day} 21:00:07", periods=40, freq="4min" if day == 6 else "12min")
        for day in range(1, 7)
    ]
    scenario = init(write(tmp_path, at(*(moment for night in nights for moment in night))))
    assert (scenario.starts, scenario.duration_s) == ([datetime(2024, 6, 5, 21)], 8 * 3600)


def test_dead_ends_say_what_can_be_done(tmp_path):
    asked, answers = question(write(tmp_path, f"time,origin_lat,origin_lng\n{EIGHT},30.25,120.17"))
    assert ("the file has no destination" in asked, answers) == (True, [])
    towns = write(tmp_path, "\n".join([HEADER, *(f"{EIGHT},{lat},77,{lat}.02,77" for lat in range(10, 46, 3))]))
    assert "many towns" in question(towns)[0]
    assert len(init(towns, "--set", "city={center: [13, 77], radius: 30 km}").night().orders) == 1


def test_a_zone_may_be_known_by_the_features_own_id(tmp_path):
    def zones(**properties):
        boxes = [shapely.box(120 + at / 10, 30, 120.05 + at / 10, 30.05).__geo_interface__ for at in range(2)]
        features = [
            {
                "type": "Feature",
                "id": at + 1,
                "properties": {key: one[at] for key, one in properties.items()},
                "geometry": box,
            }
            for at, box in enumerate(boxes)
        ]
        return write(tmp_path, json.dumps({"type": "FeatureCollection", "features": features}), ".geojson")

    text = f"time,from_zone,to_zone\n{EIGHT},1,2"
    assert read(tmp_path, text, zones=zones(name=["a", "b"])).rows.origin[0, 1] == pytest.approx(120.025)
    with pytest.raises(InputError, match=r"could be feature\.id or rank"):
        read(tmp_path, text, zones=zones(rank=[2, 1]))
    assert read(tmp_path, text, zones=zones(rank=[2, 1]), columns={"zone_id": "id"}).rows.origin[0, 1] < 120.1
