import pickle
from datetime import datetime

import pytest

import dds
from dds.scenario.load import bundled, load_document
from dds.scenario.to_settings import validate


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(text):
        (tmp_path / "night.yaml").write_text(f"extends: night-city\n{text}\n", "utf-8")
        return dds.load("night.yaml")

    return load


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("orders:\n  patiense: 5 min", r"night.yaml:3: orders.patiense is not a setting; did you mean patience\?"),
        ("drivers:\n  groups:\n  - {sped: 3 km/h}", r"night.yaml:4: drivers.groups.0.sped .* did you mean speed"),
        ("step: 30 s\nstep: 1 min", "night.yaml:3: step is repeated from line 2"),
        ("step: 30", "night.yaml:2: step: 30 needs a unit"),
        ("step: 0 s", "night.yaml:2: step: should be greater than 0"),
        ("step: 5 km", "step: 5 km is not understood"),
        ("step: -5 s", "cannot be negative"),
        ("step: 0.001 s", "decisions in one run is past the limit"),
        ("start: 07/06/2024 18:00", "night.yaml:2: start.*like 2024-06-07 18:00"),
        ("start: 2024-02-30", "night.yaml:2: start.*not a real local date"),
        ("city:\n\tresolution: 8", "night.yaml:3: .*spaces, not tabs"),
        ("drivers: {count: 1.000}", "whole number"),
        ("timezone: Mars/Olympus", "not an IANA time zone"),
        ("city: {center: [116.4, 39.9]}", r"swapped\? Try \[39.9, 116.4\]"),
        ("city: {center: [39.9, 116.4]}", r"night-city.yaml:\d+: orders.origins: no place is in the city"),
        ("city: {resolution: 13}", "cells in the city is past the limit"),
        ("drivers: {count: 2.5}", "drivers.count: should be a whole number"),
        ("drivers: {count: 900000}", "less than or equal to 500000"),
        ("drivers: {compliance: 80}", "did you mean 80%"),
        ("orders: {profile: [0, 0]}", "weight above 0"),
        ("orders: {sample: 5}", "sample has no effect beside count"),
        ("orders: null", "orders is missing"),
        ("travel: fast", "travel: should hold keys and values"),
        ("orders: [unclosed", "night.yaml:3: not valid YAML"),
        ("a: &a [*a]", "nests more than"),
        (
            "a: &a [0,0,0,0,0,0,0,0]\n"
            + "".join(f"{n}: &{n} [{f'*{p},' * 8}]\n" for p, n in zip("abcdefghi", "bcdefghij", strict=True)),
            "aliases",
        ),
    ],
)
def test_a_fault_is_told_with_its_place_and_cause(load, text, message):
    with pytest.raises(dds.InputError, match=message):
        load(text)


@pytest.mark.parametrize("text", ["90 s", "1.5min", "1 MIN 30 sec", "0.025 hours"])
def test_units_are_read_as_people_write_them(load, text):
    assert load(f"step: {text}").settings.step_s == pytest.approx(90)


@pytest.mark.parametrize("text", ["2024-06-07T18:00:00", "2024/6/7 18:00", "7 Jun 2024 18:00", "June 7, 2024 6:00 PM"])
def test_so_are_dates_and_quoted_numbers(load, text):
    settings = load(f"start: {text}\ndrivers: {{count: '15'}}").settings
    assert (settings.start, settings.drivers.count) == ([datetime(2024, 6, 7, 18)], 15)


def test_extends_merges_mappings_replaces_lists_and_null_removes(load):
    settings = load("orders: {profile: [1]}\nfare: null\nmatching: {radius: 2 mi}\nstart: 2024-06-08").settings
    assert (settings.orders.count, settings.orders.profile, settings.fare) == (500, [1], None)
    assert (settings.matching.radius_km, settings.matching.inner_radius_km) == (pytest.approx(3.218688), 3)
    assert (settings.name, settings.start) == ("night", [datetime(2024, 6, 8)])


def test_a_file_discards_the_inherited_generating_keys_and_is_relative_to_its_scenario(tmp_path):
    (tmp_path / "a [1]").mkdir()
    (tmp_path / "a [1]/base.yaml").write_text("extends: night-city\norders: {file: trips.csv}")
    (tmp_path / "a [1]/trips.csv").write_text(
        "time,origin_lat,origin_lng,destination_lat,destination_lng\n2024-06-07 19:00,30.26,120.17,30.3,120.2\n"
    )
    (tmp_path / "top.yaml").write_text("extends: a [1]/base.yaml")
    assert dds.simulate(dds.load(tmp_path / "top.yaml")).scores["orders"] == 1


def test_a_circle_of_extends_and_an_unknown_name_are_refused(tmp_path):
    (tmp_path / "a.yaml").write_text("extends: a.yaml")
    with pytest.raises(dds.InputError, match="leads back"):
        dds.load(tmp_path / "a.yaml")
    with pytest.raises(dds.InputError, match="did you mean night-city"):
        dds.load("nite-city")


def test_changes_reach_into_lists_and_name_themselves_in_errors(night_city):
    groups = night_city.changed({"drivers.groups.1.speed": "9 km/h"}).settings.drivers.groups
    assert [group.speed_kmh for group in groups] == [18, 9, 15, 13.5, 12]
    with pytest.raises(dds.InputError, match=r"drivers.cont=3: drivers.cont is not a setting"):
        night_city.changed({"drivers.cont": 3})


def test_a_scenario_pickles(night_city):
    assert dds.simulate(pickle.loads(pickle.dumps(night_city))).orders.equals(dds.simulate(night_city).orders)


@pytest.mark.parametrize("name", bundled())
def test_every_bundled_scenario_is_valid_and_described(name):
    assert validate(load_document(name)).description
