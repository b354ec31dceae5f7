"""The forecast against the rates that generated the orders."""

from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pytest
import stories
from made_up import layout, misled

import dds

PEAK_S = 3 * 3600  # the hour from here has 24% of the night's orders


def at(night, now_s):
    simulation = dds.Simulation(night)
    while simulation.advance() and simulation.now_s < now_s:
        pass
    return night.history.forecast, simulation.view()


def shares(city, orders):
    return np.bincount(city.cell_of(orders.origin), minlength=len(city.cells)) / len(orders)


def misplaced(expected, truth):
    return np.abs(expected / expected.sum() - truth).sum() / 2


@pytest.fixture(scope="module")
def truth():
    many = dds.load("night-city", {"orders.count": 100_000})
    return shares(many.city, many.night().orders)


def test_it_gives_the_rate_and_places_of_the_generator(night_city, truth):
    forecast, view = at(night_city.night(0), PEAK_S)
    assert forecast.expected(view, 3600).sum() == pytest.approx(120, rel=0.05)
    assert forecast.expected(view, 3600, after_s=2 * 3600).sum() == pytest.approx(60, rel=0.1)
    assert misplaced(forecast.expected(view, 600), truth) < 0.1


def test_nothing_is_expected_after_the_run(night_city):
    forecast, view = at(night_city.night(0), PEAK_S)
    assert not forecast.expected(view, 3600, after_s=7 * 3600).any()
    assert forecast.futures(view, 1e6, 3, view.rng).arrived_s.max() < 10 * 3600


def test_one_thin_night_of_history_still_places_demand(night_city, truth):
    night = night_city.night(0)
    history = replace(night.history, starts=night.history.starts[:1], _kept={})
    forecast, view = at(replace(night, history=history), 0)
    assert misplaced(forecast.expected(view, 1800), truth) < 0.25


def test_tonight_overrules_history_of_other_places(night_city, truth):
    night = misled(night_city, dds.load("night-city", layout(1)), 0)
    early, late = (forecast.expected(view, 3600) for forecast, view in (at(night, 0), at(night, PEAK_S)))
    assert misplaced(early, truth) > 0.6
    assert misplaced(late, truth) < 0.35


@pytest.mark.parametrize("count", [100, 1000])
def test_tonight_overrules_history_of_another_size(night_city, count):
    forecast, view = at(misled(dds.load("night-city", {"orders.count": count}), night_city, 0), PEAK_S + 3600)
    assert forecast.expected(view, 3600).sum() == pytest.approx(0.19 * count, abs=0.19 * abs(500 - count) / 4)


def test_with_no_history_it_carries_on_the_runs_past_and_sees_nothing_later():
    orders = [stories.order(time_s, km=5 if time_s < 1800 else -9) for time_s in range(30, 3600, 60)]
    night = stories.night(orders)
    forecast, view = at(replace(night, history=replace(night.history, starts=[])), 1800)
    expected = forecast.expected(view, 600)
    assert expected.sum() == pytest.approx(10, rel=0.05)
    assert expected[night.city.cell_of(stories.at(5))] > 9
    assert (forecast.futures(view, 600, 5, view.rng).origin == stories.at(5)).all()


def test_futures_are_poisson_draws_of_what_is_expected(night_city):
    forecast, view = at(misled(night_city, dds.load("night-city", layout(1)), 0), PEAK_S)
    futures, expected = forecast.futures(view, 1800, 1000, view.rng), forecast.expected(view, 1800)
    counts = np.bincount(futures.future)
    assert counts.mean() == pytest.approx(expected.sum(), rel=0.02)
    assert counts.var() == pytest.approx(counts.mean(), rel=0.15)
    assert futures.arrived_s.min() >= PEAK_S and futures.arrived_s.max() <= PEAK_S + 1800
    assert misplaced(expected, shares(view.city, futures)) < 0.2


@pytest.mark.parametrize(
    ("day", "days", "weekdays"), [(24, 21, {0, 1, 2, 3}), (28, 21, {4}), (28, 7, set(range(7)))], ids=str
)
def test_it_learns_from_nights_of_tonights_kind_when_there_are_enough(day, days, weekdays):
    start = datetime(2024, 6, day, 18)
    history = dds.load("night-city", {"start": str(start), "orders.count": 5}).history()
    history = replace(history, starts=[start - timedelta(back) for back in range(days, 0, -1)])
    assert {night.rules.start.weekday() for night in history.forecast.nights} == weekdays
