"""The forecast against the rates that generated the orders."""

import pickle
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pytest
import stories
from made_up import layout, misled

import dds
from dds.scenario.replaced_forecast import ForecastChoice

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
    history = replace(night.history, starts=night.history.starts[:1])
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


class Eastern(dds.Forecast):
    """It expects twice history's orders, all in the east, and leaves `futures` alone."""

    def expected(self, view, horizon_s, after_s=0.0):
        return 2 * super().expected(view, horizon_s, after_s) * (self.city.centers[:, 1] > self.city.center[1])


class Dear(dds.Forecast):
    """It expects only the dear orders, and leaves `expected` alone."""

    def futures(self, view, horizon_s, count, rng):
        drawn = super().futures(view, horizon_s, count, rng)
        return drawn.take(drawn.fare > 50)


def test_the_perfect_forecast_is_tonights_orders_with_each_booking_once():
    night = dds.load("night-market", {"forecast": "perfect"}).night(1)
    forecast, view = at(night, PEAK_S)
    coming = night.orders.take((night.orders.arrived_s > PEAK_S) & (night.orders.arrived_s < PEAK_S + 3600))
    futures = forecast.futures(view, 3600, 2, view.rng)
    assert len(view.booked)
    assert forecast.expected(view, 3600) == pytest.approx(len(coming) * shares(night.city, coming))
    assert sorted(futures.due_s[futures.future == 1]) == sorted(coming.due_s)


def test_a_run_with_the_perfect_forecast_says_that_it_cheats_and_spoils_no_other(night_city):
    before = dds.simulate(night_city, "hotspot")
    perfect = dds.simulate(night_city, "hotspot", forecast="perfect")
    after = dds.simulate(perfect.night, "hotspot", forecast="history")
    assert (perfect.scores["cheating"], "cheating" in after.scores) == (1, False)
    assert before.orders.equals(after.orders)
    assert not before.orders.equals(perfect.orders)
    with pytest.raises(dds.InputError, match="live service"):
        dds.Dispatcher(night_city.changed({"forecast": "perfect"}))


def test_noise_has_the_stated_size_and_no_bias_and_is_fixed_by_the_night(night_city):
    exact, view = at(night_city.night(0), PEAK_S)
    areas, noisy = night_city.city.zones(3), night_city.changed({"forecast.noise": "40%"})
    usual = areas.total(exact.expected(view, 3600))
    drawn = [areas.total(noisy.night(seed).history.forecast.expected(view, 3600)) for seed in [*range(20), 0]]
    factors = np.array(drawn)[:, usual > 0] / usual[usual > 0]
    assert (factors.mean(), factors.std()) == pytest.approx((1, 0.4), abs=0.03)
    assert list(factors[0]) == list(factors[-1]) != list(factors[1])


@pytest.mark.parametrize(
    ("work", "is_shared"),
    [
        (lambda history: [len(night.orders) for night in history.nights(2)], True),
        (lambda history: [history.city, history.night(0)], True),
        (lambda history: [len(history.forecast.orders)], False),
        (lambda history: [{"later": history}], False),
        (lambda history: [lambda: history.forecast], False),
    ],
)
def test_nights_with_their_own_forecasts_share_only_work_that_cannot_rest_on_them(work, is_shared):
    noisy = dds.load("night-city", {"forecast.noise": 0.5})
    first, second = (noisy.night(seed).history for seed in range(2))
    result = first.once("key", lambda: work(first))
    assert first.once("key", list) is result
    assert (second.once("key", list) is result) == is_shared


@pytest.mark.parametrize("choice", [ForecastChoice(Eastern), ForecastChoice(Dear), ForecastChoice(noise=1)], ids=str)
def test_futures_and_expected_agree_whichever_is_replaced(choice):
    night = dds.load("night-market").night(0)
    forecast, view = at(choice.given_to(night), PEAK_S)
    futures, areas = forecast.futures(view, 3600, 300, view.rng), night.city.zones(10)
    expected, usual = (areas.total(each.expected(view, 3600)) for each in (forecast, night.history.forecast))
    drawn = areas.total(shares(night.city, futures)) * len(futures) / 300
    assert np.abs(drawn - expected).sum() < 0.4 * np.abs(usual - expected).sum()
    assert futures.due_s[-1] == view.booked.due_s[view.booked.arrived_s < PEAK_S + 3600][-1]


@pytest.mark.parametrize("has_history", [True, False])
def test_planners_and_forks_take_a_researchers_forecast(has_history):
    night = dds.load("night-market", {"duration": "1 h", "orders.count": 50, "drivers.shift_start": "0 s"}).night()
    night = night if has_history else replace(night, history=replace(night.history, starts=[]))
    for name in ("mpc", "lookahead"):
        own = dds.simulate(night, name, forecast=Eastern)
        assert not own.drivers.equals(dds.simulate(night, name).drivers)
    simulation = dds.Simulation(own.night)
    while simulation.advance() and simulation.now_s < 1200:
        pass
    orders = simulation.fork().night.orders
    assert (orders.origin[orders.placed_s > 1200, 1] > night.city.center[1] - 0.02).all()


def test_a_forecast_file_is_found_beside_the_scenario_and_survives_a_restart(tmp_path):
    (tmp_path / "mine.py").write_text("import dds\nclass Flat(dds.Forecast):\n  def expected(s, *_): return [1]\n")
    (tmp_path / "city.yaml").write_text("extends: night-city\nforecast: mine.py:Flat\n")
    scenario = dds.load(tmp_path / "city.yaml", {"forecast.noise": 0.1})
    live = dds.Dispatcher(scenario, "mpc")
    for _ in range(2):
        with pytest.raises(dds.RuleError, match=r"Flat.expected must give .* each of the \d+ cells"):
            live.decide(0, None, {"id": [1], "lat": [30.26], "lng": [120.17]})
        live = pickle.loads(pickle.dumps(dds.Dispatcher(scenario, "mpc")))
    with pytest.raises(dds.InputError, match=r"no subclass of dds.Forecast called Flta; choose from Flat"):
        scenario.changed({"forecast": f"{tmp_path}/mine.py:Flta"})


@pytest.mark.parametrize(
    ("value", "message"),
    [("prefect", "write history, perfect"), ({"noise": -1}, "noise"), ({"options": {"a": 1}}, "takes no options")],
)
def test_a_bad_forecast_is_named(night_city, value, message):
    with pytest.raises(dds.InputError, match=message):
        night_city.changed({"forecast": value})
