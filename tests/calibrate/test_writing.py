"""What `dds example`, `dds init` and `dds calibrate` do to files. The fits here are too short to be any good."""

from pathlib import Path

import pandas as pd
import pytest
from company import Company, export
from exports import run

import dds
from dds.calibrate import fit, moment_search

TINY = Company(hours=1, nights=3, orders=270, drivers=170, step_s=120, weekend=(1, 1))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(moment_search, "ROUNDS", 1)
    for name in ("_MOST_POINTS", "_ENOUGH_ORDERS"):
        monkeypatch.setattr(fit, name, 1)
    monkeypatch.setattr(fit, "_ALTERNATIVES", {"matching.radius": 0})
    export(TINY, tmp_path)


@pytest.fixture
def city():
    assert run("init", "orders.csv", "--drivers", "shifts.csv", "--no-fit").exit_code == 0
    return Path("city.yaml")


def calibrated(*arguments):
    result = run("calibrate", *arguments, "--jobs", 1)
    assert result.exit_code == 0, result.output


def test_what_the_user_wrote_stays_and_the_old_file_is_kept(city):
    mine = city.read_text().replace("seeds: 5", "seeds: 2  # mine") + "  - {drivers.compliance: 0.5}\n"
    city.write_text(mine)
    calibrated(city)
    assert Path("city.yaml.1.bak").read_text() == mine
    assert "seeds: 2  # mine" in city.read_text()
    versions = dds.load(city).settings.uncertain
    assert versions[-1] == {"drivers.compliance": 0.5}
    calibrated(city)
    assert dds.load(city).settings.uncertain == versions


@pytest.mark.parametrize("stated", ["matching: {radius: 2.25 km}", "extends: base.yaml"])
def test_a_kept_value_stays_in_later_fits_and_in_files_that_extend_it(city, stated):
    Path("base.yaml").write_text("extends: city.yaml\nmatching: {radius: 2.25 km}")
    Path("own.yaml").write_text(stated if "extends" in stated else f"extends: city.yaml\n{stated}")
    calibrated("own.yaml", "--keep", "matching.radius")
    Path("child.yaml").write_text("extends: own.yaml")
    Path("far").mkdir()
    calibrated("child.yaml", "--out", "far/fitted.yaml")
    settings = dds.load("far/fitted.yaml").settings
    assert settings.matching.radius_km == 2.25
    assert not [version for version in settings.uncertain if "matching.radius" in version]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["city.yaml", "--keep", "matching.radios"], "did you mean matching.radius"),
        (["city.yaml", "--out", "orders.csv"], "orders.csv is not a scenario"),
        (["city.yaml", "--out", "nowhere/city.yaml"], "cannot be written"),
        (["night-city", "--out", "new.yaml"], "generates its orders"),
    ],
)
def test_a_refusal_changes_no_file(city, arguments, cause):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert cause in run("calibrate", *arguments).output
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize(("listed", "played"), [("{name: ours, use: batch}", "ours"), ("mdp", "hotspot")])
def test_with_no_today_the_check_plays_the_first_strategy_unless_it_needs_training(city, listed, played):
    city.write_text(city.read_text().replace("[hotspot, stay]", f"[{listed}, stay]"))
    assert f"evaluated nights ({played}, " in run("check", city).output


def test_with_no_file_of_shifts_the_fleet_is_fitted():
    assert "The fleet is generated" in run("init", "orders.csv", "--jobs", 1).output
    assert dds.load("city.yaml").settings.drivers.count == pytest.approx(TINY.drivers, rel=0.25)


@pytest.mark.parametrize(("rows", "lack"), [(1, "fit needs"), (40, "500 orders"), (450, "500 orders")])
def test_too_little_data_gives_guesses(rows, lack):
    pd.read_csv("orders.csv").sample(rows, random_state=1).to_csv("few.csv", index=False)
    assert lack in run("init", "few.csv").output
    text = Path("city.yaml").read_text()
    assert "today" not in text and "by simulation" not in text
    assert "GUESSED (half)" in text and "GUESSED (double)" in text


def test_the_example_is_read_with_no_questions_and_overwrites_nothing():
    Path("sessions.csv.gz").write_text("mine")
    assert (run("example").exit_code, Path("sessions.csv.gz").read_text()) == (2, "mine")
    Path("sessions.csv.gz").unlink()
    run("example")
    assert run("init", "orders.csv.gz", "--drivers", "sessions.csv.gz", "--no-fit").exit_code == 0
    settings = dds.load("city.yaml").settings
    assert (settings.step_s, settings.matching.release_s) == (30, 1200)
