"""Reactive rebalancing. Places are km east, and a km takes a minute."""

import numpy as np
import pytest
import stories
from scipy.optimize import linear_sum_assignment
from stories import at, order, shift

import dds
from dds.strategies import rebalance

CITY = stories.night().city


def points(count, seed):
    return np.array([at(*km) for km in np.random.default_rng(seed).uniform(-10, 10, (count, 2))])


@pytest.mark.parametrize(("drivers", "orders"), [(7, 12), (12, 7), (1, 1)])
def test_the_pairs_have_the_least_total_distance(drivers, orders):
    km = CITY.travel_km(points(drivers, 0)[:, None], points(orders, 1))
    chosen = rebalance.closest_pairs(CITY, points(drivers, 0), points(orders, 1))
    assert km[chosen].sum() == pytest.approx(km[linear_sum_assignment(km)].sum())


@pytest.mark.parametrize(("drivers", "orders"), [(30, 40), (40, 30)])
def test_a_crowd_that_is_paired_in_parts_has_nobody_twice(drivers, orders, monkeypatch):
    monkeypatch.setattr(rebalance, "MOST_PAIRS", 200)
    monkeypatch.setattr(rebalance, "_FEW_PAIRS", 20)
    driver, order = rebalance.closest_pairs(CITY, points(drivers, 0), points(orders, 1))
    assert len(set(driver)) == len(set(order)) == len(driver) == 30


@pytest.mark.parametrize(("drivers", "orders", "spread"), [(2000, 100, 1), (100, 2000, 1), (2000, 100, 0.01)])
def test_the_nearest_of_a_large_fleet_ride_hardly_further_than_the_best(drivers, orders, spread):
    origins = at(0) + spread * (points(orders, 1) - at(0))
    km = CITY.travel_km(points(drivers, 0)[:, None], origins)
    chosen = km[rebalance.closest_pairs(CITY, points(drivers, 0), origins)]
    assert len(chosen) == 100
    assert chosen.sum() == pytest.approx(km[linear_sum_assignment(km)].sum(), rel=0.02)


def test_an_order_that_found_nobody_draws_the_nearest_driver():
    night = stories.night([order(60, 0)], [shift(9), shift(7), shift(6, limit_km=0)])
    assert dds.simulate(night, "stay").scores["served"] == 0
    assert dds.simulate(night, "rebalance").orders["driver"][0] == 1
