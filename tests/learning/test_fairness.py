"""No forecast rests on the night being played, and validation shares no order with training."""

from typing import ClassVar

import numpy as np
import pytest
from stories import at, scenario

import dds


@pytest.fixture
def recorded(tmp_path):
    def days(count, **changes):
        rng, rows = np.random.default_rng(0), ["time,origin_lat,origin_lng,destination_lat,destination_lng"]
        for day in range(1, count + 2):
            points = [at(*km) for km in rng.uniform(-9, 9, (6, 2))]
            rows += [f"2024-06-{day:02} 00:{10 + i}:00,{lat},{lng},0,30" for i, (lat, lng) in enumerate(points)]
        (tmp_path / "trips.csv").write_text("\n".join(rows))
        file = {"file": tmp_path / "trips.csv"}
        return scenario(start=f"2024-06-{count + 1:02}", orders=file, drivers__count=2, **changes)

    return days


def generated(**changes):
    return scenario(orders__count=6, drivers__count=2, **changes)


def orders_of(*tables):
    return {tuple(point) for table in tables for point in table.origin.tolist()}


class Spy(dds.Learner):
    """It notes the orders that it is shown, and those of the forecast that it holds at the time."""

    seen: ClassVar[dict] = {}
    default_episodes = 1

    def prepare(self, history):
        self.forecast = history.forecast

    def train(self, history):
        for night in history.nights(30):
            self.seen.setdefault("training", set()).update(orders_of(night.orders))
            for forecast in (self.forecast, history.forecast, night.history.forecast):
                assert not orders_of(night.orders) & orders_of(forecast.orders)
        yield {}

    def load(self, checkpoint):
        pass

    def reposition(self, view):
        self.seen.setdefault("validation", set()).update(orders_of(view.arrived))
        assert not orders_of(view.arrived) & orders_of(self.forecast.orders)


@pytest.mark.parametrize("days", [None, 2, 3, 12])
def test_a_learner_meets_no_leak(recorded, days, tmp_path, monkeypatch):
    monkeypatch.setattr(Spy, "seen", {})
    dds.train(recorded(days) if days else generated(), Spy, out=tmp_path / "m.npz")
    assert Spy.seen["training"] and Spy.seen["validation"]
    assert not Spy.seen["training"] & Spy.seen["validation"]
    if days:
        assert len(Spy.seen["training"] | Spy.seen["validation"]) == 6 * days


def test_one_recorded_day_serves_for_both_with_no_forecast(recorded, tmp_path, monkeypatch):
    monkeypatch.setattr(Spy, "seen", {})
    dds.train(recorded(1), Spy, out=tmp_path / "m.npz")
    assert Spy.seen["training"] == Spy.seen["validation"]


@pytest.mark.parametrize("days", [None, 12])
def test_a_night_of_history_is_not_in_its_own_forecast(recorded, days):
    loaded = recorded(days, nights="history") if days else generated(nights="history")
    for seed in range(22):
        night = loaded.night(seed)
        assert len(night.history.forecast.orders)
        assert not orders_of(night.orders) & orders_of(night.history.forecast.orders)


def test_nights_that_overlap_are_kept_apart_too(recorded):
    history = recorded(12, duration="30 h").history()
    played, held = (
        orders_of(*(night.orders for night in part.nights())) for part in (history.training, history.validation)
    )
    assert played and held and not played & held
    for night in history.nights():
        assert not orders_of(night.orders) & orders_of(night.history.forecast.orders)


def test_an_environments_forecast_leaves_out_the_day_that_it_plays(recorded):
    envs = dds.envs.make_vec(
        recorded(2), "fleet", 2, "history", features=["forecast"], horizons_s=[3600], zone_km=2, scaled=False
    )
    (first, second), _ = envs.reset(seed=0)
    for forecast, other in ((first, 1), (second, 0)):
        zone = envs.zones.of_cell[envs.simulation.city.cell_of(envs.simulation.nights[other].orders.origin)]
        assert forecast[0].tolist() == np.bincount(zone, minlength=len(envs.zones)).tolist()
