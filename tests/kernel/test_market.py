"""Bookings, declines, cancelling, handovers, traffic and pay, each as a tiny story. A km takes a minute."""

import math
from dataclasses import replace

import numpy as np
import pytest
from stories import at, matcher, mover, night, order, send_all, shift

import dds

ALWAYS = "100%"


def played(made, strategy="stay"):
    return dds.simulate(made, strategy).orders.iloc[0]


def test_a_booking_is_seen_then_released_and_its_driver_waits_for_it():
    seen = {}

    def match(view):
        seen[view.now_s] = len(view.booked), list(view.orders.waited_s)
        return dds.ab_circle(view)

    row = played(night([order(1800, km=2, lead_s=1700)], [shift()]), matcher(match))
    assert (seen[90], seen[120], seen[570], seen[600]) == ((0, []), (1, []), (1, []), (0, [-1200]))
    assert list(row[["matched_s", "picked_up_s", "quoted_s", "dropped_off_s"]]) == pytest.approx([600, 720, 0, 1860])


def test_patience_counts_from_the_due_time():
    row = played(night([order(1800, lead_s=9000, patience_s=60)]))
    assert (row.arrived_s, row.gave_up_s, row.outcome, row.reason) == (600, 1860, "cancelled", "nobody_in_reach")


def test_a_decline_costs_one_step_and_the_pair_is_never_tried_again():
    made = night([order()], [shift(km=2), shift(km=3)], drivers__groups=[{"decline": ALWAYS}, {}])
    result = dds.simulate(replace(made, shifts=replace(made.shifts, group=np.array([0, 1]))))
    assert list(result.orders.loc[0, ["driver", "matched_s", "declines"]]) == [1, 30, 1]
    assert result.scores["declined"] == 1


def test_offering_a_declined_pair_again_is_declined_again_though_the_ride_is_now_short():
    class Insist(dds.Strategy):
        def match(self, view):
            assert len(view.pairs()) == (view.now_s == 0)
            return dds.Matches(view.orders.id, view.drivers.id[: len(view.orders)])

        def reposition(self, view):
            return dds.Moves([0], at(0))

    row = played(night([order()], [shift(km=4)], drivers__decline={"2 min": 0, "3 min": ALWAYS}), Insist())
    assert (row.outcome, row.reason, row.declines) == ("timed_out", "declined", 31)


def test_a_driver_who_declines_rides_on():
    result = dds.simulate(night([order(60)], [shift()], drivers__decline=ALWAYS), send_all(5))
    assert (result.scores["declined"], result.scores["reposition_km"]) == (1, pytest.approx(5))


@pytest.mark.parametrize(("km", "after_s"), [(4, 120), (1, 60), (0, 0)])
def test_a_customer_cancels_after_the_delay_or_when_the_driver_comes(km, after_s):
    seen = {}

    def note(view):
        seen[view.now_s] = view.drivers.position.tolist(), list(view.busy.free_in_s)

    made = night([order(km=km, trip_s=600)], [shift()], orders__cancel_after_match=ALWAYS)
    result = dds.simulate(made, mover(note))
    row = result.orders.iloc[0]
    assert (row.outcome, row.reason, row.driver) == ("cancelled", "cancelled_after_match", 0)
    assert [row.gave_up_s, row.pickup_km, result.scores["empty_km"]] == pytest.approx([after_s, *[after_s / 60] * 2])
    assert math.isnan(row.picked_up_s)
    assert seen[0] == ([], [pytest.approx(60 * km + 600)])  # the job as planned
    assert seen[max(after_s, 30)] == ([pytest.approx(at(after_s / 60))], [])
    assert (result.scores["income"], result.scores["matched"], result.scores["cancelled_after_match"]) == (0, 1, 1)


def test_handovers_come_before_and_after_the_trip():
    made = night([order(km=1), order(km=1)], [shift()], travel__handover={"pickup": "3 min", "dropoff": "2 min"})
    result = dds.simulate(made)
    assert list(result.orders.loc[0, ["picked_up_s", "dropped_off_s"]]) == pytest.approx([60, 300])
    assert result.orders.matched_s[1] == 420
    assert result.drivers.carrying_s[0] == pytest.approx(120)


def test_a_leg_keeps_the_speed_of_its_start():
    traffic = {"empty": {"00:00": 0.5, "00:01": 2}, "loaded": {"00:04": 0.25, "23:00": 1}}
    trips = [order(km=2, to_km=5, trip_s=math.nan), order(km=-2, trip_s=100)]
    table = dds.simulate(
        night(trips, [shift(), shift()], travel__traffic=traffic, travel__handover__pickup="1 s")
    ).orders
    assert list(table.picked_up_s) == pytest.approx([240, 240])
    assert list(table.trip_s) == pytest.approx([720, 100])  # a recorded duration is used as it is
    moved = dds.simulate(night([], [shift(end_s=600)], travel__traffic=traffic), send_all(10))
    assert moved.scores["reposition_km"] == pytest.approx(5)


def test_traffic_follows_the_clock_when_it_changes():
    changes = {
        "start": "2024-03-31 00:00",
        "timezone": "Europe/Paris",
        "travel.traffic.empty": {"06:00": 2, "20:00": 1},
    }
    traffic = dds.load("night-city", changes).night().rules.empty_traffic
    assert list(traffic([5 * 3600 - 1, 5 * 3600])) == [1, 2]


def test_pay_overtime_and_the_way_home():
    pay = {"share": "50%", "hourly": 6, "guarantee": 30, "per_empty_km": 2}
    shifts = [shift(end_s=1800), shift(km=-15, end_s=1800)]
    scores = dds.simulate(night([order(1500, km=1, to_km=9, trip_s=600, fare=100)], shifts, pay=pay)).scores
    assert scores["pay"] == pytest.approx((50 + 3 + 2) + 15)
    assert scores["profit"] == pytest.approx(30)
    assert (scores["overtime_s"], scores["home_km"]) == pytest.approx((360 / 2, 9 / 2))


def test_on_time_is_a_share_of_all_orders_and_long_trips_are_the_longest_tenth():
    orders = [order(km=2), order(km=-4), *[order(km=15, to_km=14)] * 8, order(km=15, to_km=0), order(600, 2, to_km=12)]
    scores = dds.simulate(night(orders, [shift(), shift()], orders__promise="2 min")).scores
    assert (scores["served"], scores["on_time_rate"], scores["long_trip_rate"]) == (5, 2 / 12, 1 / 2)


def test_an_order_that_a_driver_could_have_taken_was_passed_by():
    orders = [order(trip_s=3000), order(), order(km=15)]
    assert list(dds.simulate(night(orders, [shift()])).orders.reason[1:]) == ["passed_by", "nobody_in_reach"]
    refused = dds.simulate(night(orders, [shift()]), matcher(lambda view: None)).orders
    assert list(refused.reason) == ["passed_by", "passed_by", "nobody_in_reach"]


def test_a_view_says_what_an_offer_would_come_to():
    changes = {"drivers.decline": {"0 min": 0, "10 min": "50%"}, "travel.handover.dropoff": "1 min"}
    changes |= {"orders.cancel_after_match": {"0 min": 0, "10 min": "20%"}, "travel.traffic.empty": {"00:00": 0.5}}
    scenario = dds.load("night-city", changes | {"travel.empty_speed": "60 km/h", "travel.detour": 1})
    here = scenario.city.center
    there = scenario.city.offset(here, 2, 0)
    orders = [{"origin": there, "waited_s": 60, "trip_s": 100}, {"origin": there, "waited_s": -600, "trip_s": 100}]
    view = dds.make_view(orders, [{"position": here, "target": there, "idle_s": 7}], scenario=scenario)
    pairs = view.pairs()
    np.testing.assert_allclose([pairs.pickup_s, pairs.quoted_s, pairs.job_s], [[240, 240], [300, 0], [400, 760]])
    assert pairs.success == pytest.approx([0.8 * 0.9, 0.8])
    assert (view.travel_s(here, there), *view.drivers.target_in_s, *view.drivers.idle_s) == pytest.approx((240, 240, 7))


def test_idle_time_and_the_time_to_a_target():
    seen = {}

    def moves(view):
        seen[view.now_s] = [*view.drivers.idle_s, *view.drivers.target_in_s]
        return dds.Moves(view.drivers.id, at(5))

    dds.simulate(night([order(trip_s=70)], [shift()]), mover(moves))
    assert seen[90] == pytest.approx([20, math.nan], nan_ok=True)
    assert seen[150] == pytest.approx([80, 240])


def test_a_driver_on_a_job_has_a_position():
    simulation, places = dds.Simulation(night([order(km=2, to_km=-2, trip_s=240)], [shift()])), {}
    while simulation.advance():
        simulation.match()
        places[simulation.now_s] = simulation.positions()[1][0]
    np.testing.assert_allclose([places[s] for s in (60, 120, 300, 600)], [at(1), at(2), at(-1), at(-2)], atol=1e-9)


def test_a_strategys_own_numbers_join_the_scores():
    class Counting(dds.Strategy):
        def reposition(self, view):
            self.record(last_s=view.now_s)

    assert dds.simulate(night(), dds.Strategy() + Counting()).scores["last_s"] == 3570
    with pytest.raises(dds.RuleError, match="served is a column of the results already"):
        Counting().record(served=1)


def test_a_version_tells_strategies_the_main_scenarios_curves():
    main = dds.load("night-market", {"orders.count": 60})
    version, seen = main.version({"orders.cancel_after_match": ALWAYS}), set()
    result = dds.simulate(version, mover(lambda view: seen.add(view.rules.cancel_after_match)))
    assert result.scores["served"] == 0 < result.scores["matched"]
    assert seen == {main.night().rules.cancel_after_match, version.history().rules.cancel_after_match}
    assert len(seen) == 1


def test_a_wider_radius_does_not_always_help_a_matcher_that_ignores_cancelling():
    def served(radius):
        scenario = dds.load("night-market", {"matching.radius": radius})
        return sum(dds.simulate(scenario, "random-walk", seed).scores["served"] for seed in range(6))

    assert served("2 km") < served("5 km") > served("12 km")


def test_patience_may_be_a_curve():
    changes = {"orders.patience": {"1 min": "10%", "5 min": "50%"}, "orders.count": 20_000}
    made = dds.load("night-city", changes).night()
    shares = [np.mean(made.orders.patience_s <= time_s) for time_s in (0, 59, 180, 300, 1e9)]
    assert shares == pytest.approx([0.1, 0.1, 0.3, 0.5, 0.5], abs=0.012)
    assert 1 - math.exp(-900 / made.rules.patience_s) == pytest.approx(0.5)


def test_generated_bookings_keep_the_nights_due_times(night_city):
    plain, booked = night_city.night().orders, dds.load("night-market", {"orders.count": 500}).night().orders
    assert sorted(booked.due_s) == list(plain.due_s)
    assert 20 < (booked.placed_s < booked.due_s).sum() < 60
    assert (np.diff(booked.arrived_s) >= 0).all()


def test_the_forecast_counts_a_booking_once():
    scenario = dds.load("night-city", {"orders.bookings": {"share": "50%", "lead": "3 h"}, "orders.count": 4000})
    simulation, forecast = dds.Simulation(scenario), scenario.history().forecast
    while simulation.advance() and simulation.now_s < 7200:
        simulation.match()
    view, arrived_s = simulation.view(), simulation.night.orders.arrived_s
    truth = ((arrived_s > 7200) & (arrived_s <= 10_800)).sum()
    futures = forecast.futures(view, 3600, 20, np.random.default_rng(0))
    assert [forecast.expected(view, 3600).sum(), len(futures) / 20] == pytest.approx([truth, truth], rel=0.08)
    assert (futures.placed_s <= 7200).sum() == 20 * (view.booked.arrived_s < 10_800).sum() > 0


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("orders.cancel_after_match", {"2 min": "9%", "5 min": "4%"}, "never falls"),
        ("orders.cancel_after_match", {"2": "9%"}, "2 is not understood"),
        ("drivers.decline", "sometimes", "not a curve"),
        ("drivers.decline", {"1 min": 12}, "did you mean 12%"),
        ("travel.traffic.empty", {"25:00": 1}, "not a time of day"),
        ("travel.traffic.loaded", {"18:00": 0}, "from 0.01"),
        ("orders.bookings", {"share": "8%"}, "lead is missing"),
    ],
)
def test_a_bad_curve_or_timetable_is_refused(key, value, message):
    with pytest.raises(dds.InputError, match=f"{key}.*{message}"):
        dds.load("night-city", {key: value})


def test_a_curve_replaces_the_inherited_one_whole():
    rules = (
        dds.load("night-market", {"drivers.decline": {"30 min": "1%"}, "travel.traffic.empty": {"01:00": 2}})
        .night()
        .rules
    )
    assert (str(rules.decline), set(rules.empty_traffic.factors)) == ("1%", {2})
