"""What is read from a record with no simulation, against the truth of the company that made it."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from company import Company, export
from exports import init
from hypothesis import given
from hypothesis import strategies as st

from dds.calibrate import fitted_curves, moment_search
from dds.scenario.curves import read_curve

TOWN = Company(hours=4, nights=6, orders=900, drivers=170, booked=0.1, weekend=(1, 1))


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return export(TOWN, tmp_path_factory.mktemp("company"), without=())


@pytest.fixture(scope="module")
def orders(files):
    return pd.read_csv(files[0], dtype=str)


def measured(orders, folder):
    orders.to_csv(folder / "orders.csv", index=False)
    return init(folder / "orders.csv").settings, (folder / "orders-city.yaml").read_text()


@pytest.mark.parametrize("without", [[], ["quoted_wait_s"]], ids=["quotes", "no quotes"])
def test_the_service_is_read_from_its_record(orders, tmp_path, without):
    settings, _ = measured(orders.drop(columns=without), tmp_path)
    travel, waits_s = settings.travel, np.array([120.0, 300, 600])
    assert (settings.step_s, settings.matching.release_s, settings.orders.max_wait_s) == (40, 900, 720)
    assert travel.empty_speed_kmh == pytest.approx(TOWN.scooter_kmh * (1 - TOWN.rush / 4), rel=0.08)
    assert travel.handover.pickup_s == pytest.approx(TOWN.loading_s, rel=0.05)
    assert 0.7 * TOWN.unloading_s <= travel.handover.dropoff_s <= TOWN.unloading_s
    gave_up = 1 / (1 + (TOWN.patience_s / waits_s) ** TOWN.patience_shape)
    assert settings.orders.patience_s(waits_s) == pytest.approx(gave_up, abs=0.06)
    assert settings.orders.cancel_after_match(1.5 * waits_s) == pytest.approx(
        TOWN.cancel_chance(1.5 * waits_s), abs=0.05
    )


def test_with_no_arrival_times_bookings_tell_the_handover_even_if_they_are_released_late(tmp_path, tmp_path_factory):
    town = replace(TOWN, booked=0.4)  # with few bookings, chance alone moves the estimate by a tenth
    orders = pd.read_csv(export(town, tmp_path_factory.mktemp("booked"), without=())[0], dtype=str)
    matched, released = pd.to_datetime(orders.match_time), pd.to_datetime(orders.due_time) - pd.Timedelta("10min")
    late = orders.assign(match_time=matched.mask(matched < released, released))
    settings, text = measured(late.drop(columns="driver_arrival_time"), tmp_path)
    assert "from a booking's due time" in text
    assert settings.travel.handover.pickup_s == pytest.approx(TOWN.loading_s, rel=0.15)


@pytest.mark.parametrize("counted", [0, 1], ids=["forgiven", "minded"])
def test_long_waits_for_a_match_do_not_flatten_the_cancelling_curve(counted):
    rng, count = np.random.default_rng(0), 20_000
    rides_s, match_s = rng.uniform(60, 900, count), rng.exponential(400, count) * (rng.random(count) < 0.4)
    served, waits_s = rng.random(count) > TOWN.cancel_chance(rides_s + counted * match_s), rides_s + match_s
    accepted = SimpleNamespace(served=served, match_s=match_s)
    curve = read_curve(fitted_curves.cancelling(accepted, np.where(served, waits_s, np.nan), waits_s))
    assert curve(waits_s).mean() == pytest.approx(1 - served.mean(), abs=0.01)
    assert curve(1800) == pytest.approx(TOWN.cancel_chance(1800), abs=0.15)


def test_nothing_is_measured_on_the_evaluated_nights(orders, tmp_path_factory):
    is_evaluated = orders.id.str.match("N[45]-")
    changed = orders.assign(pickup_time=orders.pickup_time.mask(is_evaluated, orders.driver_arrival_time))
    first, second = (measured(each, tmp_path_factory.mktemp("city"))[0].travel for each in (orders, changed))
    assert (first.handover, first.loaded_speed_kmh) == (second.handover, second.loaded_speed_kmh)


def test_a_taxi_file_gives_traffic_by_hour_and_guesses_the_rest(orders, tmp_path):
    kept = orders.filter(regex="pickup_time|dropoff_time|_lat|_lng|distance")[orders.status == "completed"]
    settings, text = measured(kept, tmp_path)
    factors = [factor for _, factor in settings.travel.traffic.loaded]
    assert min(factors) / max(factors) == pytest.approx(1 - TOWN.rush, abs=0.07)
    assert "fitted (" not in text
    assert [each["orders.patience"] for each in settings.uncertain if "orders.patience" in each] == ["150 s", "10 min"]


def test_patience_allows_for_those_who_were_matched_first():
    rng = np.random.default_rng(0)
    patience_s, match_s = rng.uniform(0, 600, 20_000), rng.exponential(200, 20_000)
    curve = read_curve(fitted_curves.patience_curve(np.minimum(patience_s, match_s), patience_s < match_s, 600))
    assert curve(np.array([60, 300, 450])) == pytest.approx([0.1, 0.5, 0.75], abs=0.02)


@given(st.floats(0.001, 0.3), st.floats(0.001, 2), st.floats(0.8, 4), st.integers(3, 40), st.sampled_from([1 / 3, 3]))
def test_another_tail_changes_only_what_lies_past_the_record(base, gain, power, from_min, factor):
    curve, times_s = read_curve(fitted_curves.rising_curve(base, gain, power)), np.arange(0.0, 3601, 60)
    gaps = read_curve(fitted_curves.with_tail(curve, 60 * from_min, factor))(times_s) - curve(times_s)
    assert np.abs(gaps[: from_min + 1]).max() < 0.006  # chances are written with two digits
    assert (np.sign(factor - 1) * gaps > -0.006).all()


def test_a_flat_curve_is_doubted_beyond_the_record_too():
    steep = read_curve(fitted_curves.with_tail(read_curve("10%"), 600, 3, fitted_curves.DECLINING))
    assert steep(600) == pytest.approx(0.1) and steep(1800) > 0.8


def test_the_search_finds_a_known_point_through_noise_and_says_what_it_cannot_tell():
    rng, truth = np.random.default_rng(0), np.array([1.2, -0.8, 2.0])
    slopes = rng.normal(0, 4, (3, 30)) * [[1], [1], [0]]

    def play(points, group):
        return (np.exp(points / 3) - np.exp(truth / 3)) @ slopes * 3 + rng.normal(0, 1, (len(points), 30))

    surface = moment_search.search(play, np.zeros((1, 3)), groups=2, points=16)
    best = surface.best()
    assert best[:2] == pytest.approx(truth[:2], abs=0.1)
    assert (np.sqrt(np.diag(surface.covariance(best))) < 0.3).tolist() == [True, True, False]
