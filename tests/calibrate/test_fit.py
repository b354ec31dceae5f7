"""One whole fit, of a company that is small enough to be quick. tests/benchmarks/companies.py tries many."""

import json
from dataclasses import replace

import pandas as pd
import pytest
from company import Company, completed_share, export
from exports import run

import dds
from dds.calibrate.compare import compare

SMALL = Company(hours=3, nights=3, orders=400, drivers=125, step_s=60, weekend=(1, 1))
RADII_KM = [2, 3.5, 8]


@pytest.fixture(scope="module")
def city(tmp_path_factory):
    orders, shifts = export(SMALL, tmp_path_factory.mktemp("company"))
    out = orders.with_name("city.yaml")
    assert run("init", orders, "--drivers", shifts, "--out", out, "--jobs", 1).exit_code == 0
    return out


def test_the_fit_predicts_radii_that_the_company_never_tried(city, tmp_path):
    sweep = "matching.radius=" + ",".join(f"{km}km" for km in RADII_KM)
    assert run("run", city, "-s", "today", "--set", sweep, "--out", tmp_path, "--jobs", 1).exit_code == 0
    totals = pd.read_csv(tmp_path / "runs.csv").groupby("matching.radius")[["served", "orders"]].sum()
    truths = [completed_share(replace(SMALL, radius_km=km), [2], repeats=5) for km in RADII_KM]
    assert (totals.served / totals.orders).tolist() == pytest.approx(truths, abs=0.035)


def test_the_radius_is_found_and_is_not_passed_off_as_known(city):
    assert dds.load(city).settings.matching.radius_km == pytest.approx(SMALL.radius_km, rel=0.12)
    assert "km                  # fitted (to the record, by simulation; your dispatcher knows" in city.read_text()


def test_today_comes_first_and_every_version_loads(city):
    assert "-0%" not in city.read_text()
    scenario = dds.load(city)
    assert scenario.settings.strategies[0]["name"] == "today"
    versions = scenario.document.values["uncertain"]
    assert len(versions) >= 6
    for version in versions:
        scenario.changed({key: value for key, value in version.items() if not key.startswith("today:")})


def test_the_comparison_is_plain_data_whose_recorded_side_is_the_file(city):
    comparison = compare(dds.load(city))
    assert json.loads(json.dumps(comparison)) == comparison
    orders = pd.read_csv(city.with_name("orders.csv"), parse_dates=["time", "due_time", "driver_arrival_time"])
    orders = orders[orders.id.str.match("N2-")]
    served, matched = orders.status == "completed", orders.match_time.notna()
    wait_s = (orders.driver_arrival_time - orders.due_time.fillna(orders.time)).dt.total_seconds().clip(0)
    expected = {
        "completed": served.mean(),
        "matched": matched.mean(),
        "cancelled_before_match": (~matched).mean(),
        "cancelled_after_match": (matched & ~served).mean(),
        "on_time": (wait_s <= 900).mean(),
        "wait_s": wait_s.mean(),
        "income": orders.fare.sum(),
    }
    assert {name: comparison["overall"]["recorded"][name] for name in expected} == pytest.approx(expected, rel=0.01)
    for slices in (comparison["by_hour"], comparison["by_remoteness"]):
        assert sum(part["orders"] for part in slices) == comparison["overall"]["orders"]
    assert comparison["good"]


def test_check_calls_a_wrong_model_poor(city):
    assert "The fit is poor" in run("check", city, "--set", "matching.radius=1km").output
