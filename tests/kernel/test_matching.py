import h3
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from stories import at, matcher, night, order, scenario, shift

import dds
from dds.plugins.find import resolve

OPEN = scenario()


def drivers_of(made, strategy="stay"):
    return list(dds.simulate(made, strategy).orders.driver.fillna(-1))


def scattered(seed, orders, drivers, spread_km=6):
    rng = np.random.default_rng(seed)
    origins, positions = ([at(*km) for km in rng.normal(0, spread_km, (count, 2))] for count in (orders, drivers))
    km = np.array([[h3.great_circle_distance(a, b) for b in positions] for a in origins]).reshape(orders, drivers)
    return dds.make_view(origins, positions, scenario=OPEN), km


def best_by_brute_force(km, orders, free):
    """(orders served, −total km) of the best assignment within 5 km."""
    if not orders:
        return 0, 0.0
    choices = [best_by_brute_force(km, orders[1:], free)]
    for driver in (driver for driver in free if km[orders[0], driver] <= 5):
        served, value = best_by_brute_force(km, orders[1:], free - {driver})
        choices.append((served + 1, value - km[orders[0], driver]))
    return max(choices)


@given(st.integers(0, 10**6), st.integers(0, 7), st.integers(0, 7))
def test_the_ab_circle_agrees_with_brute_force(seed, orders, drivers):
    view, km = scattered(seed, orders, drivers, spread_km=3)
    free, stage_a = set(range(drivers)), {}
    for row in range(orders):
        if near := [driver for driver in free if km[row, driver] <= 3]:
            stage_a[row] = min(near, key=lambda driver: km[row, driver])
            free.remove(stage_a[row])
    served, value = best_by_brute_force(km, [row for row in range(orders) if row not in stage_a], free)

    matches = dds.ab_circle(view)
    found = dict(zip(matches.order_ids, matches.driver_ids, strict=True))
    assert stage_a.items() <= found.items()
    assert len(set(found.values())) == len(stage_a) + served
    assert sum(km[pair] for pair in found.items() - stage_a.items()) == pytest.approx(-value)


@given(st.integers(0, 10**6), st.integers(1, 30), st.integers(1, 300), st.integers(1, 8))
def test_pairs_are_all_those_in_reach_or_at_least_the_nearest(seed, orders, drivers, nearest):
    view, km = scattered(seed, orders, drivers)
    pairs = view.pairs()
    assert sorted(zip(pairs.order, pairs.driver, strict=True)) == list(zip(*np.nonzero(km <= 5), strict=True))
    assert pairs.pickup_km == pytest.approx(km[pairs.order, pairs.driver])
    assert pairs.pickup_s == pytest.approx(60 * pairs.pickup_km)
    few = view.pairs(nearest)
    for row in range(orders):
        wanted = [driver for driver in np.argsort(km[row])[:nearest] if km[row, driver] <= 5]
        assert set(wanted) <= set(few.driver[few.order == row])


@given(st.integers(0, 10**6), st.integers(1, 40), st.integers(1, 40), st.booleans(), st.booleans())
def test_the_assignment_agrees_with_scipy(seed, rows, columns, most, ties):
    rng = np.random.default_rng(seed)
    value = rng.integers(-2, 3, (rows, columns)).astype(float) if ties else rng.normal(0, 1, (rows, columns))
    allowed = rng.random((rows, columns)) < rng.uniform(0.02, 0.6)
    left, right = np.nonzero(allowed)
    chosen = dds.best_pairs(left, right, value[allowed], most_pairs=most)
    worth = np.where(allowed, value + 1000 * most, 0)
    best = worth.clip(min=0)
    assert len(set(left[chosen])) == len(set(right[chosen])) == len(chosen)
    assert worth[left[chosen], right[chosen]].sum() == pytest.approx(best[linear_sum_assignment(-best)].sum())


def test_both_circles_include_their_edge():
    reach_km = h3.great_circle_distance(at(0), at(4.2))
    assert drivers_of(night([order()], [shift(4.2)], matching__radius=f"{reach_km} km")) == [0]
    assert drivers_of(night([order()], [shift(4.2)], matching__radius=f"{reach_km - 1e-6} km")) == [-1]
    # In stage A the older order takes the driver; stage B would give it to the nearer one.
    orders = [order(km=3, patience_s=0), order(km=1, patience_s=0)]
    assert drivers_of(night(orders, [shift()])) == [0, -1]
    assert drivers_of(night(orders, [shift()], matching__inner_radius="2.99 km")) == [-1, 0]


def test_a_tie_goes_to_the_lower_row():
    assert drivers_of(night([order()] * 3, [shift(1), shift(-1), shift(1)])) == [0, 1, 2]


def test_stage_b_prefers_more_orders_to_shorter_pickups():
    orders = [order(km=3.1, patience_s=0), order(km=-4.9, patience_s=0)]
    assert drivers_of(night(orders, [shift(0), shift(8)])) == [1, 0]


def test_with_radius_cell_a_neighbour_across_the_border_is_out_of_reach():
    steps = np.arange(0, 5, 0.01)
    border = steps[np.diff(OPEN.city.locate([at(km) for km in steps])).nonzero()[0][1]]
    shifts = [shift(border + 0.02), shift(border - 0.4)]
    result = dds.simulate(night([order(km=border)], shifts, matching__radius="cell"))
    assert (result.orders.driver[0], result.orders.picked_up_s[0]) == (1, pytest.approx(24))


def test_the_plain_rules_each_choose_their_own_way():
    orders = [order(km=2, fare=5, patience_s=0), order(km=1, fare=6, patience_s=0), order(km=4, fare=9, patience_s=0)]
    chosen = {name: drivers_of(night(orders, [shift()]), name).index(0) for name in ("stay", "nearest", "highest-fare")}
    assert chosen == {"stay": 0, "nearest": 1, "highest-fare": 2}
    apart = night([order(km=1, patience_s=0), order(km=-4, patience_s=0)], [shift(0), shift(5)])
    assert (drivers_of(apart, "nearest"), drivers_of(apart, "batch")) == ([0, -1], [1, 0])


def test_assign_can_forbid_or_refuse_a_pair():
    view = dds.make_view([at(0)], [at(1)])
    assert len(dds.assign(view, [-3.0]).order_ids) == 1
    assert len(dds.assign(view, [-3.0], most_orders=False).order_ids) == 0
    assert len(dds.assign(view, [-np.inf]).order_ids) == len(dds.greedy(view, [-np.inf]).order_ids) == 0
    with pytest.raises(ValueError, match="NaN"):
        dds.assign(view, [np.nan])
    with pytest.raises(ValueError, match="each of the 1 pairs"):
        dds.assign(view, [1.0, 2.0])


def test_the_kernels_own_matching_is_the_public_ab_circle(night_city):
    own = dds.simulate(night_city, "random-walk")
    public = dds.simulate(night_city, matcher(dds.ab_circle) + resolve("random-walk"))
    assert own.orders.equals(public.orders)
