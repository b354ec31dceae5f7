"""From recorded trips to nights: the window, history, what a file leaves open, and what-ifs."""

import json
import pickle
from datetime import datetime, timedelta

import numpy as np
import pytest
import shapely
from trip_files import HEADER, PLACES, at, dirt, replay, write

import dds
from dds.errors import InputError

EVENING = datetime(2024, 6, 17, 20)


def minutes(*offsets):
    return [str(EVENING + timedelta(minutes=float(offset))) for offset in offsets]


def scattered(count, hours=4, center=(30.25, 120.17), seed=0):
    rng = np.random.default_rng(seed)
    places = np.tile(center, 2) + rng.normal(0, 0.03, (count, 4))
    places[:, 1::2] = (places[:, 1::2] + 180) % 360 - 180
    times = minutes(*np.round(rng.uniform(0, hours * 60, count), 1))
    return "\n".join([HEADER, *(",".join([time, *map(str, row)]) for time, row in zip(times, places, strict=True))])


def test_the_shortest_replay_holds_every_order_in_order_of_time_then_row(tmp_path):
    scenario = replay(tmp_path, at(*minutes(30, 0, 30, 10)))
    orders = scenario.night().orders
    assert scenario.starts == [EVENING]
    assert (orders.id.tolist(), orders.arrived_s.tolist()) == ([1, 3, 0, 2], [0, 600, 1800, 1800])
    assert "assumed tariff" in scenario.notes[0]


def test_a_window_includes_its_start_and_not_its_end(tmp_path):
    scenario = replay(tmp_path, at(*minutes(-1, 0, 59, 60)), "start: 2024-06-17 20:00\nduration: 1 h")
    assert scenario.night().orders.id.tolist() == [1, 2]


def test_a_stray_date_does_not_stretch_the_run(tmp_path):
    scenario = replay(tmp_path, at("2009-01-01 00:03:00", *minutes(0, 5, 50), "2088-01-01 00:00:00"))
    assert (scenario.starts, scenario.duration_s) == ([EVENING], 3030)
    assert list(dirt(scenario).values()) == [(2, 6)]


def test_a_start_far_from_the_file_is_refused_and_a_quiet_hour_is_not(tmp_path):
    with pytest.raises(InputError, match=r"no order falls.*2024-06-17 20:00"):
        replay(tmp_path, at(*minutes(0, 200)), "start: 2023-06-17 20:00\nduration: 1 h")
    quiet = replay(tmp_path, at(*minutes(0, 200)), "start: 2024-06-17 21:00\nduration: 1 h")
    assert np.isnan(dds.simulate(quiet).scores["response_rate"])


def test_files_without_dates(tmp_path):
    assert replay(tmp_path, at(30, 95.5)).night().orders.arrived_s.tolist() == [30, 95.5]
    assert replay(tmp_path, at("00:30", "22:00", "23:00")).night().orders.arrived_s.tolist() == [
        0,
        3600,
        9000,
    ]
    assert replay(tmp_path, at("00:30", "22:00"), "start: 2024-06-17 21:00").night().orders.arrived_s[1] == 12_600


def test_several_files_are_one(tmp_path):
    for name, offset in (("b", 5), ("a", 9)):
        (tmp_path / f"day-{name}.csv").write_text(at(*minutes(offset)))
    orders = dds.load(write(tmp_path, "orders: {file: day-*.csv}\ndrivers: {count: 1}", ".yaml")).night().orders
    assert orders.id.tolist() == [1, 0]
    with pytest.raises(InputError, match=r"yaml:1: orders\.file: there is no file.*day-[ab]"):
        dds.load(write(tmp_path, "orders: {file: day-c.csv}\ndrivers: {count: 1}", ".yaml"))


def test_history_is_the_same_hours_before_the_first_evaluated_day(tmp_path):
    text = at(*minutes(*(day * 1440 + offset for day in range(5) for offset in (10, 300))))
    scenario = replay(tmp_path, text, "start: [2024-06-19 20:00, 2024-06-21 20:00]\nduration: 2 h")
    for start in scenario.starts:
        assert [night.orders.id.tolist() for night in scenario.history(start).nights()] == [[0], [2]]


def test_last_years_night_is_history_but_a_stray_row_is_not(tmp_path):
    text = at("2009-01-01 20:10:00", *["2023-06-17 20:10:01"] * 20, *minutes(*range(30)))
    scenario = replay(tmp_path, text)
    assert (scenario.history().starts, list(dirt(scenario).values())) == ([datetime(2023, 6, 17, 20)], [(2,)])


def test_history_from_another_file_is_read_like_the_orders(tmp_path):
    past = write(tmp_path, at("2023-01-05 20:30", "2023-01-06 20:40").replace("time", "zzz"))
    scenario = replay(tmp_path, at(*minutes(0, 60)).replace("time", "zzz"), f"history: {past}", "columns: {time: zzz}")
    assert [night.orders.arrived_s.tolist() for night in scenario.history().nights()] == [[1800], [2400]]


def test_naming_the_orders_own_file_as_history_leaks_nothing(tmp_path):
    path = write(tmp_path, at(*minutes(0, 1440, 2880)))
    text = f"orders: {{file: {path}}}\nhistory: {path}\ndrivers: {{count: 1}}\n"
    text += "start: 2024-06-18 20:00\nduration: 1 h"
    assert dds.load(write(tmp_path, text, ".yaml")).history().starts == [EVENING]


def test_rounded_times_become_no_bursts_and_typed_ones_stay(tmp_path):
    scenario = replay(tmp_path, at(*minutes(*np.repeat(np.arange(8) * 15, 100))))
    arrived_s = scenario.night().orders.arrived_s
    assert np.bincount((arrived_s // 900).astype(int)).tolist() == [100] * 8
    assert np.bincount((arrived_s // 30).astype(int)).max() < 15
    assert replay(tmp_path, at(*minutes(0, 15, 15, 30))).night().orders.arrived_s.tolist() == [
        0,
        900,
        900,
        1800,
    ]


def test_cancelled_rows_are_demand(tmp_path):
    rows = [
        f"20:00,{PLACES},,20:02,20:20,50",  # gave up after two minutes
        f"20:00,{PLACES},20:03,20:04,,5",  # cancelled after a match
        f"20:00,{PLACES},20:01,,20:30,40",
        "20:00,30.25,120.17,,,,20:05,,",  # no destination
    ]
    text = "\n".join([f"{HEADER},match_time,cancel_time,dropoff_time,fare", *rows])
    scenario = replay(tmp_path, text)
    orders = scenario.night().orders
    assert orders.patience_s[[0, 3]].tolist() == [120, 300]
    assert orders.fare.tolist() == [40] * 4
    assert orders.trip_s[2] == 1800 != orders.trip_s[0] != 1200
    assert orders.destination[3].tolist() == [30.3, 120.2]
    assert sorted(dirt(scenario).values()) == [(5,)]
    extra_s = np.array([scenario.night(seed).orders.patience_s[1:3] - [180, 60] for seed in range(300)])
    assert extra_s.min() > 0
    assert extra_s.mean() == pytest.approx(480, rel=0.12)


@pytest.mark.parametrize(
    ("column", "no", "yes"),
    [("status", "Done", "No Cars Available"), ("订单状态", "已完成", "已取消"), ("is_cancelled", "0", "1")],
)
def test_a_status_marks_a_cancelled_row(tmp_path, column, no, yes):
    orders = replay(tmp_path, at(f"0|{no},40", f"9|{yes},5", more=f"{column},fare")).night().orders
    assert orders.fare.tolist() == [40, 40]


def test_missing_fares_follow_the_line_of_the_others_unless_a_tariff_is_stated(tmp_path):
    rows = [f"0,30.25,120.17,{30.25 + step / 100},120.17,{fare}" for step, fare in enumerate([900, 1000, "", 1200], 1)]
    text = "\n".join([f"{HEADER},fare", *rows])
    assert replay(tmp_path, text).night().orders.fare[2] == pytest.approx(1100)
    assert replay(tmp_path, text, "fare: {base: 7}").night().orders.fare.tolist() == [900, 1000, 7, 1200]


@pytest.mark.parametrize("center", [(30.25, 120.17), (39.1, 122.3), (-16.8, 180), (69.65, 18.95)])
def test_the_city_covers_the_orders_in_one_piece_without_strays(tmp_path, center):
    import networkx

    stray = f"\n{EVENING},{center[0] + 2},{center[1] - 2},{center[0] + 2},{center[1] - 2}"
    scenario = replay(tmp_path, scattered(200, center=center) + stray)
    orders = scenario.night().orders
    assert (len(orders), dirt(scenario)) == (200, {"starts outside the city": (202,)})
    assert scenario.city.contains(orders.destination).all()
    assert networkx.is_connected(scenario.city.graph)
    assert len(scenario.city.cells) < 200


def test_two_towns_are_both_kept_without_the_land_between(tmp_path):
    scenario = replay(tmp_path, scattered(100) + scattered(100, center=(31.2, 121.5)).removeprefix(HEADER))
    assert (len(scenario.night().orders), scenario.city.contains([30.7, 120.8])) == (200, False)


def test_a_swap_that_lands_on_the_map_is_found_against_the_city(tmp_path):
    with pytest.raises(InputError, match="swapped"):
        replay(tmp_path, scattered(9, center=(13.4, 52.5)), "city: {center: [52.5, 13.4], radius: 15 km}")


def test_sample_draws_by_seed(tmp_path):
    scenario = replay(tmp_path, scattered(200), orders="sample: 50")
    first, again, other = (scenario.night(seed).orders.id.tolist() for seed in (0, 0, 1))
    assert (len(set(first)), first == again, first == other) == (50, True, False)


@pytest.mark.parametrize("scale", [0, 0.3, 2.5])
def test_scale_multiplies_demand_and_history(tmp_path, scale):
    top = "start: 2024-06-18 20:00\nduration: 24 h"
    plain = replay(tmp_path, scattered(800, hours=48), top)
    scenario = plain.changed({"orders.scale": scale})
    for night, before in (
        (scenario.night(), plain.night()),
        (scenario.history().night(0), plain.history().night(0)),
    ):
        orders = night.orders
        assert (
            len(orders)
            == len(set(orders.id))
            == len(np.unique(orders.origin, axis=0))
            == round(scale * len(before.orders))
        )
        assert ((orders.arrived_s >= 0) & (orders.arrived_s < 86_400) & scenario.city.contains(orders.origin)).all()
        assert scale < 1 or set(before.orders.arrived_s) <= set(orders.arrived_s)


def test_zone_points_fall_evenly_inside_the_zone_and_a_scenario_needs_no_file_once_loaded(tmp_path):
    bent = shapely.box(120, 30, 120.04, 30.04) - shapely.box(120.02, 30.02, 121, 31)
    island, other = shapely.box(120.05, 30, 120.07, 30.02), shapely.box(120.1, 30, 120.12, 30.02)
    features = [
        {
            "type": "Feature",
            "properties": {"OBJECTID": row, "LocationID": zone},
            "geometry": shape.__geo_interface__,
        }
        for row, (zone, shape) in enumerate([(2, bent), (2, island), (1, other)], 1)
    ]
    zones = write(tmp_path, json.dumps({"type": "FeatureCollection", "features": features}), ".geojson")
    text = "time,PULocationID,DOLocationID\n" + "7,2.0,1\n" * 2000 + "7,264,1"
    with pytest.raises(InputError, match=r"PULocationID.*orders\.zones.*--zones"):
        replay(tmp_path, text)
    stored = pickle.dumps(replay(tmp_path, text, orders=f"zones: {zones}"))
    for path in tmp_path.iterdir():
        path.unlink()
    scenario = pickle.loads(stored)
    lat, lng = scenario.night().orders.origin.T
    assert shapely.contains_xy(bent | island, lng, lat).all()
    assert shapely.contains_xy(island, lng, lat).mean() == pytest.approx(0.25, abs=0.03)
    assert list(dirt(scenario).values()) == [(2002,)]
    assert (scenario.night(1).orders.origin[:, 0] != lat).all()


def test_the_zone_files_id_is_asked_for_when_two_fields_fit(tmp_path):
    zones, text = write(tmp_path, "a,b,lat,lon\n1,2,30.2,120.1\n2,1,30.3,120.1"), "time,from,to\n7,1,2"
    with pytest.raises(InputError, match=r"could be a or b.*zone_id"):
        replay(tmp_path, text, orders=f"zones: {zones}")
    orders = replay(tmp_path, text, orders=f"zones: {zones}, columns: {{zone_id: b}}").night().orders
    assert orders.origin[0, 0] == pytest.approx(30.3, abs=0.021)


def test_zones_known_by_their_centres_do_not_overlap(tmp_path):
    zones = write(tmp_path, "name,lat,lon\nOld Town,30.25,120.17\nAirport,30.27,120.17")
    scenario = replay(tmp_path, "time,from,to\n" + "7,old town,Airport\n" * 200, orders=f"zones: {zones}")
    orders = scenario.night().orders
    assert 30.24 <= orders.origin[:, 0].min() < 30.245 < 30.255 < orders.origin[:, 0].max() <= 30.26
    assert orders.destination[:, 0].min() >= 30.26
