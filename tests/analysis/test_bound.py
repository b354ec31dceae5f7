"""The hindsight bound against brute force in the kernel, and against the tricks that the rules allow."""

import math
from itertools import combinations_with_replacement, permutations

import numpy as np
import pytest
import shapely
from maps import Map, street_grid
from stories import night, order, shift

import dds
from dds.analysis import flow_bound, lagrangian_bound

SCORES = ("served", "income", "profit")
TIGHT = {"matching": {"radius": "1 km", "inner_radius": "1 km"}, "step": "1 min"}


@pytest.fixture(autouse=True)
def _few_rounds(monkeypatch):
    monkeypatch.setattr(lagrangian_bound, "_MOST_ROUNDS", 60)
    monkeypatch.setattr(lagrangian_bound, "_EFFORT", 1e8)
    monkeypatch.setattr(flow_bound, "_MOST_ROUNDS", 60)


def follow(made, plans, not_before_s=0.0):
    """The scores when each driver rides to the orders of its plan in turn, and is offered each as soon as allowed."""
    simulation, plans = dds.Simulation(made), [list(plan) for plan in plans]
    while simulation.advance():
        view = simulation.view()
        for plan in plans:
            plan[:] = [job for job in plan if made.deadline_s[job] >= view.now_s]
        pairs = set(zip(view.orders.id[view.pairs().order], view.drivers.id[view.pairs().driver], strict=True))
        offers = [(plan[0], driver) for driver, plan in enumerate(plans) if plan and (plan[0], driver) in pairs]
        offers = offers * (view.now_s >= not_before_s)
        simulation.match(dds.Matches([job for job, _ in offers], [driver for _, driver in offers]))
        for _, driver in offers:
            del plans[driver][0]
        if not any(plans):
            break
        riding = [driver for driver in simulation.view().drivers.id if plans[driver]]
        simulation.move(dds.Moves(riding, to=made.orders.origin[[plans[driver][0] for driver in riding]]))
    while simulation.advance():
        simulation.match(dds.Matches([], []))
    return simulation.result().scores


def brute_force(made):
    """The best of each score over every way to deal the orders to two drivers, or to nobody."""
    rows = range(len(made.orders))
    cuts = list(combinations_with_replacement(range(len(rows) + 1), 2))
    plans = {(turn[:a], turn[a:b]) for turn in permutations(rows) for a, b in cuts}
    runs = [follow(made, each) for each in plans]
    return {score: max(run[score] for run in runs) for score in SCORES}


def tiny(seed, count=3):
    """A night of a few orders and two drivers, under rules that the seed picks. Many times fall on a decision."""
    rng = np.random.default_rng(seed)

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    def time_s(most):
        return pick(120 * rng.integers(most // 120 + 1), rng.uniform(0, most))

    def traffic():
        return {f"00:{minute:02}": pick(0.5, 1, 2) for minute in (0, 4, 7, 12)}

    orders = [
        order(time_s(800), *rng.integers(-4, 5, 2), pick(math.nan, 0, time_s(300)), rng.integers(1, 20), time_s(400))
        for _ in range(count)
    ]
    orders = [(*row[:-1], pick(0, 0, 300)) for row in orders]
    end_s = pick(math.inf, 1 + time_s(600), 360)
    shifts = [shift(rng.integers(-4, 5), 0, end_s, driver=0), shift(rng.integers(-4, 5), time_s(600), driver=1)]
    shifts += [shift(rng.integers(-4, 5), end_s + 1 + time_s(200), driver=0)] * bool(end_s < math.inf and pick(0, 1))
    return night(
        orders,
        shifts,
        start=f"2024-01-{1 + seed % 28:02} 00:00",
        duration="15 min",
        step="2 min",
        city__radius="6 km",
        matching={"radius": pick("1 km", "3 km", "cell"), "inner_radius": "1 km", "release": "3 min"},
        travel__detour=pick(1, 1.3),
        travel__handover={"pickup": pick("0 s", "1 min"), "dropoff": pick("0 s", "50 s")},
        travel__traffic=pick({}, {"empty": traffic(), "loaded": traffic()}),
        orders__cancel_after_match=pick("never", {"0 min": "10%", "5 min": "70%"}),
        drivers__decline=pick("never", {"0 min": "10%", "3 min": "60%"}),
        pay={"share": pick(0, 0.5, 1), "hourly": pick(0, 8), "guarantee": pick(0, 20), "per_empty_km": pick(0, 1)},
    )


def test_on_tiny_nights_it_is_never_under_brute_force_and_mostly_meets_it():
    met = []
    for seed in range(20):
        made = tiny(seed)
        for score, best in brute_force(made).items():
            bound = dds.bound(made, score=score)
            assert bound >= best, (seed, score)
            met.append(bound <= best + 0.5)
    assert np.mean(met) > 0.6


@pytest.mark.parametrize(
    ("orders", "shifts", "changes", "served"),
    [
        ([order(300, 6, patience_s=0)], [shift()], {}, 1),
        ([order(300, 6.1, patience_s=0)], [shift()], {}, 0),
        ([order(0, 0, 0, 120), order(120, patience_s=0)], [shift()], {}, 2),
        ([order(0, 0, 0, 121, patience_s=0), order(120, patience_s=0)], [shift()], {}, 1),
        ([order(0, 0, 0, 0, patience_s=0)] * 2, [shift()], {}, 1),
        ([order(120)], [shift(end_s=121)], {}, 1),
        ([order(120)], [shift(end_s=120)], {}, 0),
        ([order(3599, patience_s=200)], [shift(start_s=3700)], {}, 1),
        ([order(0, 0, 15, 60), order(60, 15, patience_s=0)], [shift()], {}, 2),
        ([order()], [shift()], {"orders__cancel_after_match": "100%"}, 0),
        ([order()], [shift()], {"drivers__decline": "100%"}, 0),
    ],
    ids=[
        "in reach at the last moment",
        "just out of reach",
        "free at the next order's only decision",
        "free a second later",
        "one match a decision",
        "a job runs past the shift",
        "a shift excludes its end",
        "matching goes on after the duration",
        "a trip outruns an empty ride",
        "everyone cancels",
        "everyone declines",
    ],
)
def test_both_sides_of_each_limit(orders, shifts, changes, served):
    made = night(orders, shifts, **TIGHT | changes)
    assert dds.bound(made) == follow(made, [range(len(orders))])["served"] == served


def test_a_cancelled_job_carries_a_driver_who_may_not_reposition():
    made = night(
        [order(0, 1), order(60, 2, patience_s=0)], [shift(limit_km=0)], orders__cancel_after_match=0.5, **TIGHT
    )
    made.orders.cancel_draw[:] = 0.1, 0.9
    assert dds.bound(made) == follow(made, [[0, 1]])["served"] == 1


def test_a_ride_keeps_its_speed_into_a_jam():
    traffic = {"start": "2024-01-01 00:00", "travel__traffic": {"empty": {"00:00": 2, "00:01": 0.1}}}
    made = night([order(300, 11, patience_s=0)], [shift()], **TIGHT | traffic)
    assert dds.bound(made) == follow(made, [[0]])["served"] == 1


def test_a_trip_that_waits_for_a_jam_to_clear_ends_sooner():
    traffic = {"start": "2024-01-01 00:00", "travel__traffic": {"loaded": {"00:00": 0.1, "00:02": 1}}}
    made = night([order(0, 0, 5, math.nan), order(480, 5, 19, math.nan, patience_s=0)], [shift()], **TIGHT | traffic)
    assert follow(made, [[0, 1]])["served"] == 1
    assert dds.bound(made) == follow(made, [[0, 1]], not_before_s=120)["served"] == 2


def test_a_shift_may_begin_where_a_job_of_the_last_one_ends():
    shifts = [shift(0, 0, 30, driver=0), shift(-15, 90, driver=0)]
    made = night([order(0, 0, 10, 120), order(120, 10, patience_s=0)], shifts, **TIGHT)
    assert dds.bound(made) == follow(made, [[0, 1]])["served"] == 2


def test_profit_pays_for_the_ride_and_for_the_guarantee():
    def bound(**pay):
        return dds.bound(night([order(600, 4, fare=50), order(600, -9, fare=52)], [shift()], pay=pay), score="profit")

    assert bound(share=0.5, per_empty_km=10) == pytest.approx(0, abs=0.1)
    assert bound(share=0.5, hourly=7) == pytest.approx(51 - 7, abs=0.1)
    assert bound(share=0.5, guarantee=200) == pytest.approx(102 - 200, abs=0.1)
    assert bound(share=0, per_empty_km=5) == pytest.approx(50 - 20, abs=0.5)


@pytest.mark.parametrize("kind", ["market", "cell", "patient", "river", "roads"])
def test_no_run_passes_it(kind, tmp_path):
    land, pay = Map(tmp_path), {"share": 0.5, "guarantee": 20, "per_empty_km": 0.5}
    small = {"duration": "2 h", "step": "1 min", "orders.count": 60, "drivers.count": 6, "drivers.shift_start": "9 min"}
    changes = {
        "cell": {"matching.radius": "cell", "matching.inner_radius": None},
        "patient": {"orders.patience": "unlimited", "orders.max_wait": "3 h", "orders.cancel_after_match": "never"},
        "river": {"city.blocked": land.geojson(shapely.box(-0.3, -30, 0.3, 2)), "city.radius": "9 km"},
        "roads": {"city.roads": land.graphml(street_grid(9, 2.0))},
    }
    scenario = dds.load("night-market", small | {"pay": pay} | changes.get(kind, {}))
    runs = [dds.simulate(scenario, name, seed=1).scores for name in ("stay", "random-walk", "mpc", "lookahead")]
    for score in SCORES:
        assert max(run[score] for run in runs) <= dds.bound(scenario, 1, score)
    assert dds.bound(scenario, 1) < 55


def test_a_night_too_large_for_schedules_still_counts_drivers_and_distance():
    orders = [order(600 * turn, km, km, 500, patience_s=0) for turn in range(4) for km in (0, 15) for _ in range(500)]
    made = night(orders, [shift()] * 200 + [shift(15)] * 700, **TIGHT)
    # The east has 200 to spare, and the ride west takes them two turns.
    best = 4 * 700 + 2 * 200
    assert best <= dds.bound(made) <= 1.01 * best


def test_past_all_limits_it_counts_the_orders_that_live_to_a_decision(monkeypatch):
    monkeypatch.setattr(flow_bound, "_MOST_ARCS", 0)
    monkeypatch.setattr(lagrangian_bound, "_EFFORT", 1)
    assert dds.bound(night([order(0), order(0), order(1, patience_s=1)], [shift()])) == 2


def test_nights_with_nothing_to_bound():
    assert dds.bound(night([order()])) == dds.bound(night(shifts=[shift()]), score="income") == 0
    assert math.isnan(dds.bound(night(), score="response_rate"))
    assert dds.bound(night([order(), order(1, patience_s=0)], [shift()]), score="response_rate") == 0.5


@pytest.mark.parametrize(("score", "message"), [("wait_mean_s", "one of served"), ("profit", "no `pay`")])
def test_a_score_with_no_bound_is_refused(score, message):
    with pytest.raises(dds.InputError, match=message):
        dds.bound(night(), score=score)
