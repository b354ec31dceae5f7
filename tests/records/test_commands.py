"""`dds init` and `dds check`, on an export whose true values we know, and on real files."""

import re
from datetime import datetime, timedelta

import h3
import numpy as np
import pytest
from exports import run
from trip_files import at, write

import dds
from dds.errors import InputError
from dds.records.layout import Reading
from dds.records.read import read_trips
from dds.scenario.open_files import open_trips


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    """Nine nights from 19:00 to 03:00, at 28 km/h with a detour of 1.4 and a mean patience of 6 minutes."""
    rng = np.random.default_rng(1)
    lines = ["订单号,下单时间,接单时间,上车时间,下车时间,取消时间,起点纬度,起点经度,终点纬度,终点经度,里程,金额"]
    for number in range(2700):
        start = datetime(2024, 6, 10 + number % 9, 19)
        origin, destination = np.array([30.25, 120.17]) + rng.normal(0, 0.03, (2, 2))
        km = 1.4 * h3.great_circle_distance(origin, destination)
        wait_s, patience_s = rng.exponential([90, 360])
        offsets_s = rng.uniform(0, 8 * 3600) + np.array(
            [0, wait_s, wait_s + 400, wait_s + 400 + km / 28 * 3600, patience_s]
        )
        times = [str(start + timedelta(seconds=round(offset_s))) for offset_s in offsets_s]
        cancelled = [times[0], "", "", "", times[4], *origin, "", "", "", 0]
        served = [*times[:4], "", *origin, *destination, round(km, 2), round(30 + 3 * km)]
        lines.append(",".join(map(str, [f"D{number}", *(served if wait_s < patience_s else cancelled)])))
    return write(tmp_path_factory.mktemp("export"), "\n".join(lines).encode("gbk"))


def test_init_recovers_what_the_export_was_made_with(export, tmp_path):
    out = tmp_path / "my: city #1.yaml"
    assert run("init", export, "--out", out, "--encoding", "gbk", "--no-fit").exit_code == 0
    scenario = dds.load(out)
    settings = scenario.settings
    assert scenario.starts == [datetime(2024, 6, day, 19) for day in (16, 17, 18)]
    assert (scenario.duration_s, len(scenario.history().starts)) == (8 * 3600, 6)
    assert (settings.travel.detour, settings.travel.loaded_speed_kmh) == (1.4, 28)
    assert settings.orders.patience_s(np.array([60, 180])) == pytest.approx(1 - np.exp([-1 / 6, -1 / 2]), abs=0.04)
    assert settings.strategies[0] == "hotspot"
    marks = dict(re.findall(r"(\w+): .*# (\w+) \(", out.read_text().partition("uncertain:")[0]))
    assert {marks[key] for key in ("step", "empty_speed", "radius", "count")} == {"GUESSED"}
    assert {marks[key] for key in ("detour", "loaded_speed", "patience")} == {"measured"}
    assert 0.7 < dds.simulate(scenario, "hotspot").scores["response_rate"] < 1


def test_check_puts_the_record_beside_the_simulation(export, tmp_path):
    run("init", export, "--out", tmp_path / "city.yaml", "--encoding", "gbk", "--no-fit", "--drivers", 3)
    output = run("check", tmp_path / "city.yaml").output
    assert re.findall(r"^  (\d\d):00", output, re.MULTILINE) == [f"{hour % 24:02}" for hour in range(19, 27)]
    recorded, simulated = map(float, re.search(r"completed +([\d.]+)% +([\d.]+)%", output).groups())
    match_min = float(re.search(r"wait for a match +([\d.]+)", output)[1])
    assert (recorded, match_min) == (pytest.approx(80, abs=4), pytest.approx(1.2, abs=0.2))
    assert simulated < 40  # three drivers are far too few
    assert "The 900 orders" in output and "The fit is poor" in output


def test_check_describes_a_generated_scenario():
    assert re.search(r"orders +500.*\n +drivers +50", run("check", "night-city").output)


def test_init_never_overwrites_and_leaves_nothing_when_it_fails(tmp_path):
    trips, out = write(tmp_path, at("2024-06-17 20:00")), tmp_path / "city.yaml"
    nowhere = write(tmp_path, "colour,size\nred,big")
    for flags in (
        ["--timezone", "Mars"],
        ["--column", "time"],
        ["--drivers", "many"],
        ["--drivers", nowhere],
    ):
        assert (run("init", trips, "--out", out, *flags).exit_code, out.exists()) == (2, False)
    out.write_text("mine")
    assert (run("init", trips, "--out", out).exit_code, out.read_text()) == (2, "mine")


def test_init_writes_its_flags_into_a_scenario_that_moves_with_its_files(tmp_path):
    folder = tmp_path / "here"
    folder.mkdir()
    trips = write(folder, at("01/02/2024 20:00").replace("time", '"when, {x}: #"'))
    drivers = write(folder, "lat,lng,zzz\n30.25,120.17,01/02/2024 20:05")
    flags = ["--column", "time=when, {x}: #", "--column", "drivers.start=zzz", "--date-format", "%d/%m/%Y"]
    assert run("init", trips, "--out", folder / "city.yaml", "--drivers", drivers, *flags).exit_code == 0
    scenario = dds.load(folder.rename(tmp_path / "there") / "city.yaml")
    assert (scenario.starts, scenario.night().shifts.start_s.tolist()) == ([datetime(2024, 2, 1, 20)], [300])


def test_init_evaluates_days_that_the_driver_file_covers(export, tmp_path):
    drivers = write(tmp_path, "lat,lng,start,end\n30.25,120.17,2024-06-14 18:30,2024-06-15 02:00")
    run("init", export, "--out", tmp_path / "city.yaml", "--encoding", "gbk", "--no-fit", "--drivers", drivers)
    assert dds.load(tmp_path / "city.yaml").starts == [datetime(2024, 6, 14, 19)]


REAL = {
    "nyc_green_2013-09.csv.gz": [],
    "layouts/chicago_api.csv": [],
    "layouts/chicago_portal.csv": [],
    "layouts/chicago_taxi_tfx_unix.csv.gz": [
        "--timezone",
        "America/Chicago",
        "--set",
        "orders.columns.time={timezone: local}",
    ],
    "layouts/nyc_green_2015-01_head.csv": [],
    **{f"layouts/nyc_yellow_{year}-01_head.csv": [] for year in (2009, 2010, 2014, 2015)},
    "layouts/nyc_yellow_2016-07_head.csv": ["--zones", "geo/nyc_taxi_zone_centroids.csv"],
    "layouts/nyc_hvfhv_2021-06_short.csv": ["--zones", "geo/nyc_taxi_zone_centroids.csv"],
    "layouts/nyc_green_2022-03_zones.parquet": ["--zones", "geo/nyc_taxi_zones.geojson"],
}


@pytest.mark.parametrize("name", REAL)
def test_init_on_a_real_file_runs_unedited(data, tmp_path, monkeypatch, name):
    monkeypatch.chdir(data)
    assert run("init", name, "--out", tmp_path / "city.yaml", *REAL[name]).exit_code == 0
    scenario = dds.load(tmp_path / "city.yaml")
    assert scenario.duration_s <= 86_400
    assert sum(dds.simulate(scenario, start=start).scores["served"] for start in scenario.starts) > 0


def test_the_dirt_of_a_real_file_is_what_is_published(data):
    files = read_trips([data / "nyc_green_2013-09.csv.gz"], Reading())
    assert (files.count, sum(dirt.count for dirt in files.dirt if dirt.dropped)) == (49_647, 638)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("nyc_green_shifted_columns.parquet", "shifted"), ("nyc_green_2013-08_head.csv", "not recorded")],
)
def test_real_files_that_are_refused(data, name, cause):
    with pytest.raises(InputError, match=f"can be used.*{cause}"):
        read_trips([data / "layouts" / name], Reading())


def test_real_bookings_load_unedited(data, tmp_path):
    bookings = data / "layouts/yourcabs_bookings.csv.gz"
    assert run("init", bookings, "--out", tmp_path / "city.yaml", "--no-fit").exit_code == 0
    trips = open_trips(dds.load(tmp_path / "city.yaml").settings.orders, "orders", None).rows
    assert (trips.outcome > 0).sum() == pytest.approx(743, abs=1)
    assert np.median(trips.lead_s) / 3600 == pytest.approx(8.8, abs=1)
