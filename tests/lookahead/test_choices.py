"""Small cases whose best answer is plain. Places are km east, and a km takes a minute."""

import math
from dataclasses import replace

import numpy as np
import pytest
import stories
from stories import at, order, shift

import dds
from dds.strategies.lookahead.rollout import DRIVER, ORDER, Futures, back_up, roll_out
from dds.strategies.lookahead.sites import Links, Sites, nearby
from dds.strategies.lookahead.values import Plan, Terms, deal_ways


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


@pytest.mark.parametrize(("km_price", "rides"), [(0.007, True), (5, False)])
def test_a_driver_rides_to_the_hub_before_any_order_unless_a_km_is_dear(km_price, rides):
    night = stories.night([order(1800, 0, patience_s=0)], [shift(15)], **hub(30))
    result = dds.simulate(night, f"lookahead:km_price={km_price}")
    assert (served(result) == [0]) == rides == (result.scores["reposition_km"] > 0)


def test_one_early_order_does_not_draw_the_fleet():
    night = stories.night([order(0, 0)], [shift(0)] + [shift(12)] * 40)
    night = replace(night, history=replace(night.history, starts=[]))
    assert (dds.simulate(night, "lookahead").drivers["reposition_km"] > 3).sum() < 10


def test_two_waiting_orders_draw_two_of_twenty_drivers():
    orders = [order(60, 0), order(60, 0.2)]
    night = stories.night(orders, [shift(8 + 0.01 * n) for n in range(20)], orders__patience="unlimited")
    result = dds.simulate(night, "lookahead")
    assert served(result) == [0, 1]
    assert (result.drivers["reposition_km"] > 0).sum() == 2


def test_a_thin_forecast_draws_few_of_twenty_drivers():
    night = stories.night([order(1200, 0)], [shift(8 + 0.01 * n) for n in range(20)], **hub(2))
    assert 1 <= (dds.simulate(night, "lookahead").drivers["reposition_km"] > 0).sum() <= 8


def test_a_crowd_is_matched_in_one_decision_though_all_share_their_nearest_drivers():
    night = stories.night([order(0, 0, patience_s=1)] * 900, [shift(0.001 * n) for n in range(900)], duration="2 min")
    assert dds.simulate(night, "lookahead").scores["served"] > 850


def test_the_first_decision_is_planned_like_any_other():
    night = stories.night([order(0, 0, 18, 120), order(0, 0.5, 0, 120)], [shift(0)], **hub(60))
    assert dds.simulate(night, "lookahead").orders["matched_s"][1] == 0


@pytest.mark.parametrize("rule", ["orders__cancel_after_match", "drivers__decline"])
def test_of_two_orders_it_offers_the_one_that_will_not_fall_through(rule):
    """The far one is dearer."""
    orders = [order(30, 4, trip_s=3000, fare=60), order(30, 0.5, trip_s=3000, fare=30)]
    for curve, taken in (("never", 0), ({"1 min": "0%", "4 min": "80%"}, 1)):
        night = stories.night(orders, [shift(0, end_s=600)], **{rule: curve})
        assert served(dds.simulate(night, "lookahead:objective=income")) == [taken]


def test_a_booking_is_held_so_that_its_driver_fits_in_another_job():
    orders = [order(1100, 0, lead_s=1100), order(120, 0, trip_s=120, patience_s=60)]
    night = stories.night(orders, [shift(0)])
    assert served(dds.simulate(night, "stay")) == [0]
    result = dds.simulate(night, "lookahead")
    assert served(result) == [0, 1] and result.scores["wait_mean_s"] == 0


@pytest.mark.parametrize("factor", [1, 0.25])
def test_a_booking_is_fetched_in_time_whatever_the_traffic(factor):
    night = stories.night([order(1100, 3, lead_s=1100)], [shift(0)], travel__traffic={"empty": {"00:00": factor}})
    assert 900 < dds.simulate(night, "lookahead+stay").orders["picked_up_s"][0] <= 1100


def test_another_driver_is_sent_in_place_of_one_who_ignores_the_move():
    night = stories.night([order(60, 0)], [shift(7, compliance=0), shift(8)], orders__patience="unlimited")
    assert dds.simulate(night, "lookahead").orders["driver"][0] == 1


@pytest.mark.parametrize(("objective", "taken"), [("income", [0]), ("profit", [])])
def test_for_profit_it_passes_by_a_pickup_that_costs_more_than_the_fare(objective, taken):
    night = stories.night([order(30, 4, fare=10)], [shift(0)], pay={"share": "50%", "per_empty_km": 3})
    assert served(dds.simulate(night, f"lookahead:objective={objective}")) == taken


@pytest.mark.parametrize(("late_price", "taken"), [(0, 0), (1, 1)])
def test_a_price_on_being_late_prefers_the_order_that_can_be_on_time(late_price, taken):
    orders = [order(30, 4, trip_s=3000, fare=60), order(30, 0.5, trip_s=3000, fare=30)]
    night = stories.night(orders, [shift(0, end_s=600)], orders__promise="2 min")
    assert served(dds.simulate(night, f"lookahead:objective=income:late_price={late_price}")) == [taken]


@pytest.mark.parametrize(("home_price", "taken"), [(0, 1), (0.1, 2)])
def test_a_price_on_ending_far_from_home_makes_the_last_job_lead_there(home_price, taken):
    orders = [order(0, -10, 0), order(120, 0, 10, 900, fare=12), order(120, 0, -10, 900)]
    night = stories.night(orders, [shift(-10, end_s=600)])
    assert served(dds.simulate(night, f"lookahead:objective=income:home_price={home_price}")) == [0, taken]


def test_with_that_price_an_idle_driver_rides_home_as_the_shift_ends():
    night = stories.night([order(0, 0, 15)], [shift(0, end_s=1800)])
    home_km = [dds.simulate(night, f"lookahead:home_price={price}").scores["home_km"] for price in (0, 0.1)]
    assert home_km[0] > 5 > home_km[1]


@pytest.mark.parametrize(
    "option", ["km_price=-1", "km_price=nan", "objective=profit", "long_floor=1.5", "home_price=inf", "late_price=-1"]
)
def test_bad_options_are_refused(option):
    with pytest.raises(dds.InputError, match=option.partition("=")[0]):
        dds.simulate("night-city", f"lookahead:{option}")


@pytest.mark.parametrize("count", range(6))
def test_the_learnt_value_is_the_poisson_chance_that_one_more_driver_is_needed(count):
    """One site and one period, with 2.5 orders on average: driver n + 1 serves one if more than n come."""
    counts = np.random.default_rng(0).poisson(2.5, 4000)
    links = Links(np.zeros((1, 1), int), *np.zeros((2, 1, 1)), np.zeros((1, 2), int), np.zeros((1, 2)))
    terms, plan = Terms.of(stories.scenario().night().rules, 60.0, 0.0, 0.0), Plan.blank(4, 1, 2)
    orders, drivers = np.zeros(counts.sum(), ORDER), np.zeros(count, DRIVER)
    orders["reward"], orders["is_forecast"], drivers["end"] = 1, True, math.inf
    futures = Futures(0, orders, np.column_stack([counts.cumsum() - counts, counts.cumsum()]), np.ones(1), 1.0)
    idle = roll_out(links, terms, plan, futures, drivers, np.zeros(1))
    back_up(links, terms, plan, futures, np.ones(1), np.ones(1))
    at_most = sum(math.exp(-2.5) * 2.5**k / math.factorial(k) for k in range(count + 1))
    assert plan.value[0, 0] == pytest.approx(1 - at_most, abs=0.02)
    assert idle[0] == pytest.approx(np.maximum(count - counts, 0).mean())


def test_the_drivers_of_a_site_are_dealt_in_proportion_to_its_shares():
    shares = np.array([[[0.5, 0.3, 0.2]]], np.float32)
    assert np.bincount(deal_ways(shares, 0, np.zeros(50, int), np.zeros(1))) == pytest.approx([25, 15, 10], abs=1)


@pytest.mark.parametrize("seed", range(3))
def test_with_room_for_all_nearby_finds_what_brute_force_does(seed):
    night, rng = stories.night(), np.random.default_rng(seed)
    origins, positions = (np.array([at(*km) for km in rng.uniform(-12, 12, (30, 2))]) for _ in range(2))
    grid = Sites(night.city, night.rules, origins, origins, 3.0, 0.0).grid
    order, row, km = nearby(grid, origins, positions, 3.0, 9.0, 30)
    true_km = night.city.straight_km(origins[:, None], positions)
    assert km == pytest.approx(true_km[order, row], abs=0.01)
    true_km[order, row] = 0
    assert not ((true_km > 3.01) & (true_km < 8.99)).any()
