"""Small cases whose best answer is plain. Places are km east, and a km takes a minute."""

import math
from dataclasses import replace

import numpy as np
import pytest
import stories
from stories import at, order, shift

import dds
from dds.strategies.lookahead.backward import learn
from dds.strategies.lookahead.forward import Demand, Supply, play
from dds.strategies.lookahead.plan import Plan, Terms
from dds.strategies.lookahead.sites import Links


def hub(count):
    """History in which `count` trips an hour start and end at km 0."""
    place = [{"at": list(at(0)), "spread": "100 m"}]
    return {"orders__count": count, "orders__origins": place, "orders__destinations": place}


def served(result):
    return result.orders.index[result.orders["outcome"] == "served"].tolist()


def test_of_two_orders_it_takes_the_one_that_ends_near_demand():
    night = stories.night([order(30, 0, 18, 120), order(30, 0.5, 0, 120)], [shift(0)], **hub(60))
    assert served(dds.simulate(night, "stay")) == [0]
    assert dds.simulate(night, "lookahead+stay").orders["matched_s"][1] == 30


@pytest.mark.parametrize(("objective", "taken"), [("orders", 0), ("income", 1)])
def test_the_objective_decides_between_a_short_trip_and_a_dear_one(objective, taken):
    orders = [order(30, trip_s=300, fare=35), order(30, trip_s=1500, fare=300)]
    night = stories.night(orders, [shift(0)], orders__max_wait="4 min", **hub(60))
    assert served(dds.simulate(night, f"lookahead:objective={objective}")) == [taken]


def test_a_long_trip_goes_to_the_driver_whose_shift_is_ending():
    night = stories.night([order(30, 0, 15, 1200)], [shift(0), shift(1, end_s=600)], **hub(60))
    assert dds.simulate(night, "lookahead").orders["driver"][0] == 1


def test_an_order_waits_for_a_driver_who_is_about_to_drop_off_beside_it():
    orders = [order(0, 8, 0, trip_s=90), order(60, 0)]
    night = stories.night(orders, [shift(8), shift(-4.9)], orders__patience="unlimited")
    assert dds.simulate(night, "stay").orders["pickup_km"][1] == pytest.approx(4.9)
    assert dds.simulate(night, "lookahead").orders["pickup_km"][1] == pytest.approx(0)


def test_one_driver_rides_to_an_order_just_out_of_reach():
    night = stories.night([order(60, 0)], [shift(6), shift(6.5), shift(7)])
    result = dds.simulate(night, "lookahead")
    assert served(result) == [0]
    assert result.drivers["reposition_km"].tolist() == pytest.approx([1, 0, 0], abs=0.6)


@pytest.mark.parametrize(("km_price", "rides"), [(0.018, True), (5, False)])
def test_a_driver_rides_to_the_hub_before_any_order_unless_a_km_is_dear(km_price, rides):
    night = stories.night([order(1800, 0, patience_s=0)], [shift(15)], **hub(30))
    result = dds.simulate(night, f"lookahead:km_price={km_price}")
    assert (served(result) == [0]) == rides == (result.scores["reposition_km"] > 0)


def test_one_early_order_does_not_draw_the_fleet():
    night = stories.night([order(0, 0)], [shift(0)] + [shift(12)] * 40)
    night = replace(night, history=replace(night.history, starts=[]))
    assert (dds.simulate(night, "lookahead").drivers["reposition_km"] > 3).sum() < 10


@pytest.mark.parametrize("option", ["km_price=-1", "km_price=nan", "objective=profit"])
def test_bad_options_are_refused(option):
    with pytest.raises(dds.InputError, match=option.partition("=")[0]):
        dds.simulate("night-city", f"lookahead:{option}")


@pytest.mark.parametrize("drivers", range(6))
def test_learnt_worth_is_the_poisson_chance_that_one_more_driver_is_needed(drivers):
    """One site and one period, with 2.5 orders on average: driver n + 1 serves one if more than n come."""
    counts = np.random.default_rng(0).poisson(2.5, 4000)
    ends, size = counts.cumsum(), counts.sum()
    links = Links(np.zeros((1, 1), int), np.zeros((1, 1)), np.zeros((1, 2), int), np.zeros((1, 2)))
    terms, plan = Terms(1.0, 1.0, 0.0, 0.0), Plan.blank(4, 1, 2)
    starts, rows = np.column_stack([ends - counts, ends]), np.zeros((3, size), int)
    demand = Demand(starts, *rows, np.ones(size), np.ones(size), np.full(size, -1), np.zeros(size))
    supply = Supply(*np.zeros((2, drivers), int), *np.full((2, drivers), math.inf))
    idle = play(links, terms, plan, 0, demand, supply, 0)
    learn(links, terms, plan, 0, demand, idle, np.ones(1), 1)
    at_most = sum(math.exp(-2.5) * 2.5**k / math.factorial(k) for k in range(drivers + 1))
    assert plan.worth[0, 0] == pytest.approx(1 - at_most, abs=0.02)
    assert idle[0] == pytest.approx(np.maximum(drivers - counts, 0).mean())
