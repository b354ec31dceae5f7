import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dds
from dds.kernel.play_night import play
from dds.plugins.find import resolve
from dds.results import replay
from dds.results.digest import digest, facts, period_edges_s
from dds.results.hex_map import MOST_HEXES, SIDE, hex_map_of
from dds.results.replay import Replay

SMALL = {"orders.count": 150, "drivers.count": 15}
BREAK = [("18:00", "18:20"), ("18:30", "18:50")]


def recorded(scenario, strategy="random-walk", seed=0, also=lambda simulation: None):
    recorder = Replay()

    def watch(simulation):
        recorder.watch(simulation)
        also(simulation)

    result = play(dds.Simulation(scenario, seed), resolve(strategy), watch=watch)
    return result, recorder.arrays(result)


def test_a_digest_agrees_with_the_order_table(night_city):
    result = dds.simulate(night_city, "hotspot")
    found, orders = digest(result), result.orders
    lost = orders["outcome"] != "served"
    by_hour = lost.groupby(orders["arrived_s"] // 3600)
    assert found["orders"].tolist() == by_hour.size().tolist()
    assert found["lost"].tolist() == by_hour.sum().tolist()
    assert found["area_counts"].sum() == found["length_counts"].sum() == len(orders)
    hourly = result.drivers.eval("income / on_shift_s * 3600")
    assert hourly.min() < found["earnings"][0] < hourly.median() < found["earnings"][-1] < hourly.max()
    assert found["earnings"].mean() == pytest.approx(result.income.sum() / result.on_shift_s.sum() * 3600)
    assert found["waits"][:20].sum() == (orders["picked_up_s"] - orders["arrived_s"] < 600).sum()
    assert found["empty_km"][0] == pytest.approx(result.drivers.eval("pickup_km + reposition_km").mean())


@settings(max_examples=10)
@given(minutes=st.integers(1, 900), seed=st.integers(0, 99))
def test_supply_is_the_mean_of_a_count_taken_every_few_seconds(night_city, minutes, seed):
    result = dds.simulate(night_city.changed(SMALL | {"duration": f"{minutes} min"}), seed=seed)
    found, edges_s, shifts = digest(result), period_edges_s(60 * minutes), result.night.shifts
    times_s = np.linspace(edges_s[:-1], edges_s[1:], 2000)[..., None]
    spans = {"on_shift": (shifts.start_s, shifts.end_s), "on_job": (result.matched_s, result.dropped_off_s)}
    for name, (start_s, end_s) in spans.items():
        counted = ((start_s <= times_s) & (times_s < end_s)).sum(axis=2).mean(axis=0)
        assert found[name] == pytest.approx(counted, abs=0.02)


@pytest.mark.parametrize(("hours", "period_s"), [(0.5, 300), (3, 900), (10, 3600), (336, 3600), (24_000, 604_800)])
def test_periods_suit_the_length_of_the_run(hours, period_s):
    edges_s = period_edges_s(hours * 3600)
    assert (edges_s[1], edges_s[-1]) == (period_s, hours * 3600)


def test_a_fine_city_is_drawn_coarser_and_loses_no_order(night_city):
    scenario = night_city.changed(SMALL | {"city.resolution": 9})
    result = dds.simulate(scenario)
    found, outlines = digest(result), facts(scenario)["map"]["outlines"]
    assert found["area_keys"].max() // 24 < len(outlines) <= MOST_HEXES < len(scenario.city.cells)
    assert found["area_counts"][2:].sum() == 150 - result.scores["served"]


def test_hexagons_across_longitude_180_keep_their_size(night_city):
    anywhere = {"orders.origins": None, "orders.destinations": None, "drivers.places": None}
    drawing = facts(night_city.changed(anywhere | {"city.center": [-16.8, 180]}))["map"]
    widths_km = [np.ptp(outline[::2]) * drawing["step_km"] for outline in drawing["outlines"]]
    assert 2 < min(widths_km) <= max(widths_km) < 3.2


def test_facts_are_json_and_name_the_dropped_rows(tmp_path):
    good = "2024-06-07 18:0{},30.25,120.17,30.26,120.18\n"
    trips = "time,origin_lat,origin_lng,destination_lat,destination_lng\n" + "".join(map(good.format, range(9)))
    (tmp_path / "trips.csv").write_text(trips + "2024-06-07 18:30,,,30.26,120.18\n")
    (tmp_path / "city.yaml").write_text("orders: {file: trips.csv}\ndrivers: {count: 2, compliance: 0.7}\n")
    found = json.loads(json.dumps(facts(dds.load(tmp_path / "city.yaml")), allow_nan=False))
    assert [(each["file"], each["rows"]) for each in found["dirt"] if each["dropped"]] == [("trips.csv", [11])]
    assert "trips.csv" in found["assumptions"]["Orders"]
    assert "70%" in found["assumptions"]["Drivers"]


@pytest.mark.parametrize("strategy", ["stay", "random-walk", "batch+hotspot"])
def test_watching_does_not_change_the_run(night_city, strategy):
    scenario = night_city.changed(SMALL | {"drivers.compliance": 0.7})
    watched, plain = recorded(scenario, strategy)[0], dds.simulate(scenario, strategy)
    pd.testing.assert_frame_equal(watched.orders, plain.orders, check_exact=True)
    pd.testing.assert_frame_equal(watched.drivers, plain.drivers, check_exact=True)


@pytest.mark.parametrize("strategy", ["hotspot", "random-walk"])
def test_tracks_pass_through_what_the_kernel_showed(night_city, strategy):
    views = []
    result, arrays = recorded(night_city, strategy, also=lambda simulation: views.append(simulation.view()))
    hex_map, span_s = hex_map_of(night_city.city), arrays["about"][0]
    tracks = np.split(arrays["tracks"].astype(float), arrays["track_ends"][:-1])
    gaps_km, wrong = [], 0
    for view in views[1::7]:
        step = view.now_s / span_s * SIDE - 1  # just before the decision
        rows = [tracks[rank] for rank in replay._ranks(50)]
        states = np.array([([replay.OFF, *track[:, 3]])[track[:, 0].searchsorted(step, "right")] for track in rows])
        wrong += len(set(np.flatnonzero(states == replay.IDLE)) ^ set(view.drivers.id))
        wrong += len(set(np.flatnonzero(states >= replay.FETCHING)) ^ set(view.busy.id))
        for driver, place in zip(view.drivers.id, hex_map.place(view.drivers.position), strict=True):
            shown = [np.interp(step, rows[driver][:, 0], rows[driver][:, axis]) for axis in (1, 2)]
            gaps_km.append(np.hypot(*(shown - place)) * hex_map.side_km / SIDE)
    assert wrong <= 4  # times are rounded to half a second
    assert max(gaps_km) < 0.35  # a minute's ride
    assert arrays["tally"][:, -1].tolist() == [500, result.scores["served"], 500 - result.scores["served"]]


def test_a_job_runs_on_across_a_break_between_shifts(tmp_path):
    header = "time,origin_lat,origin_lng,destination_lat,destination_lng,trip_s\n"
    (tmp_path / "trips.csv").write_text(header + "2024-06-07 18:10,30.25,120.17,30.30,120.17,1800\n")
    shifts = [f"a,30.25,120.17,2024-06-07 {start},2024-06-07 {end}" for start, end in BREAK]
    (tmp_path / "shifts.csv").write_text("\n".join(["id,lat,lng,start,end", *shifts]))
    scenario = "start: 2024-06-07 18:00\nduration: 1 h\norders: {file: trips.csv}\ndrivers: {file: shifts.csv}\n"
    (tmp_path / "city.yaml").write_text(scenario)
    step, _, south, state = recorded(dds.load(tmp_path / "city.yaml"), "stay")[1]["tracks"].T.astype(int)
    changes = np.flatnonzero(np.diff(state, prepend=-1))
    assert state[changes].tolist() == [replay.IDLE, replay.FETCHING, replay.CARRYING, replay.IDLE, replay.OFF]
    assert np.rint(step[changes] / SIDE * 60).tolist() == [0, 10, 10, 40, 50]
    assert set(south[changes[3] :]) == {south.min()}


def test_a_large_night_is_sampled_alike_under_every_strategy(night_city, monkeypatch):
    monkeypatch.setattr(replay, "MOST_DRIVERS", 5)
    monkeypatch.setattr(replay, "MOST_ORDERS", 40)
    (_, one), (_, other) = (recorded(night_city.changed(SMALL), strategy) for strategy in ("stay", "hotspot"))
    assert (len(one["track_ends"]), len(one["orders"])) == (5, 40)
    assert (one["orders"][:, 2:4] == other["orders"][:, 2:4]).all()
    assert (one["tracks"][0, 1:] == other["tracks"][0, 1:]).all()
    assert one["tally"][0, -1] == 150


def test_a_long_run_is_recorded_for_its_first_day(night_city):
    scenario = night_city.changed(SMALL | {"duration": "96 h", "step": "5 min", "drivers.shift_length": None})
    result, arrays = recorded(scenario)
    span_s = arrays["about"][0]
    assert 86_400 <= span_s < 90_000
    assert len(arrays["orders"]) == (result.orders["arrived_s"] <= span_s).sum()
    for track in np.split(arrays["tracks"].astype(int), arrays["track_ends"][:-1]):
        assert (np.diff(track[:, 0]) >= 0).all()
