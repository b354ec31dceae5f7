"""Chance follows the scenario's curves, and is the same under every strategy."""

import math

import numpy as np
import pandas as pd
import pytest
from reference.plain import chance
from reference.random_nights import curve_text
from reference.side_by_side import decline_draws
from scipy.stats import binom

import dds

ASSUMED = {0: 0.03, 360: 0.12, 1800: 0.5, 3600: 0.9}
CANCEL = {120: 0.04, 600: 0.2, 1500: 0.7}
DECLINE = [{120: 0.05, 600: 0.25, 1200: 0.6}, {0: 0.3, 900: 0.9}, {}]  # the fleet's, and two groups' own
BINS_S = [0, 120, 360, 600, 900, 1200, 1500, math.inf]


def town(folder, changes):
    """Drivers are scarce enough for rides to pickups of every length up to half an hour."""
    (folder / "town.yaml").write_text("""
duration: 20 h
city: {center: [30.26, 120.17], radius: 9 km}
matching: {radius: 8 km}
travel: {traffic: {empty: {"00:00": 0.7, "08:00": 1.3}}}
orders: {count: 15000, bookings: {share: 20%, lead: {mean: 10 min, sd: 10 min}}}
drivers: {count: 330}
""")
    return dds.load(folder / "town.yaml", changes)


def assert_as_often(happened, chances, bins, least=100):
    """Unequal chances vary less than their mean would, so the binomial's bounds hold for them too."""
    table = pd.DataFrame({"happened": np.asarray(happened), "chance": np.asarray(chances)})
    for name, part in table.groupby(bins, observed=False):
        low, high = binom.interval(0.9999, len(part), part.chance.mean())
        assert len(part) >= least, name
        assert low <= part.happened.sum() <= high, name


def by_time(times_s):
    return pd.cut(np.asarray(times_s), BINS_S, right=False)


@pytest.mark.parametrize("stated", [True, False])
def test_customers_cancel_as_the_curve_says_of_the_quoted_wait(stated, tmp_path):
    scenario = town(tmp_path, {"orders.cancel_after_match": curve_text(CANCEL)} if stated else {})
    orders = dds.simulate(scenario).orders.dropna(subset="matched_s")
    chances = [chance(CANCEL if stated else ASSUMED, wait_s) for wait_s in orders.quoted_s]
    assert_as_often(orders.outcome == "cancelled", chances, by_time(orders.quoted_s))


@pytest.fixture(scope="module")
def offers(tmp_path_factory):
    """Each offer of a night, as a service would note it."""
    groups = [{"name": "usual"}, *({"name": f"own{n}", "decline": curve_text(DECLINE[n])} for n in (1, 2))]
    changes = {"drivers.decline": curve_text(DECLINE[0]), "drivers.groups": groups}
    simulation = dds.Simulation(town(tmp_path_factory.mktemp("town"), changes), seed=0)
    rows = []
    while simulation.advance():
        view = simulation.view()
        matches = dds.ab_circle(view)
        order, driver = view.orders.rows(matches.order_ids), view.drivers.rows(matches.driver_ids)
        ride_km = view.city.travel_km(view.drivers.position[driver], view.orders.origin[order])
        ride_s = ride_km / (15 * (0.7 if view.now_s < 8 * 3600 else 1.3)) * 3600
        simulation.match(matches)
        declined = np.isin(matches.order_ids, simulation.view().orders.id)
        rows += zip(matches.order_ids, matches.driver_ids, view.drivers.group[driver], ride_s, declined, strict=True)
    table = pd.DataFrame(rows, columns=["order", "driver", "fleet_group", "ride_s", "declined"])
    table["chance"] = [chance(DECLINE[row.fleet_group], row.ride_s) for row in table.itertuples()]
    orders = simulation.result().orders.loc[table.order]
    return table.assign(quoted_s=orders.quoted_s.to_numpy(), cancelled=(orders.outcome == "cancelled").to_numpy())


def test_drivers_decline_as_their_group_s_curve_says_of_the_ride(offers):
    assert set(offers.fleet_group) == {0, 1, 2}
    assert_as_often(offers.declined, offers.chance, [offers.fleet_group, by_time(offers.ride_s)])


def test_a_draw_belongs_to_the_pair_and_not_to_the_order_or_the_driver(offers):
    assert_as_often(offers.declined, offers.chance, offers.groupby("order").cumcount().clip(upper=2))
    after_declining = offers.groupby("driver").declined.shift(fill_value=False)
    assert_as_often(offers.declined, offers.chance, after_declining)


def test_an_order_that_was_declined_is_no_likelier_to_be_cancelled(offers):
    taken = offers.assign(again=offers.order.duplicated())[~offers.declined].reset_index()
    assert_as_often(taken.cancelled, [chance(ASSUMED, wait_s) for wait_s in taken.quoted_s], taken.again)


def test_customers_give_up_as_the_curve_of_patience_says(tmp_path):
    curve = {60: 0.1, 300: 0.3, 600: 0.7}
    night = town(tmp_path, {"orders.patience": curve_text(curve), "drivers.count": 0}).night(0)
    orders = dds.simulate(night).orders
    for wait_s in (1, 60, 180, 300, 450, 600, 899):
        gone = orders.gave_up_s - orders.due_s <= wait_s
        assert_as_often(gone, [chance(curve, wait_s)] * len(orders), (orders.placed_s < orders.due_s).to_numpy())
    assert 1 - math.exp(-night.rules.max_wait_s / night.rules.patience_s) == pytest.approx(0.7)


class Lottery(dds.Strategy):
    """Match at random, which uses up the strategy's own random stream."""

    def match(self, view):
        return dds.greedy(view, view.rng.random(len(view.pairs().order)))


def test_every_strategy_meets_the_same_draws():
    changes = {"duration": "3 h", "orders.count": 300, "drivers.count": 40, "drivers.decline": "40%"}
    scenario = dds.load("night-market", changes | {"orders.cancel_after_match": curve_text(CANCEL)})
    night = scenario.night(3)
    draws = [list(decline_draws(night, row).values()) for row in range(len(night.orders.id))]
    matchers = ["stay", "nearest", "batch", "highest-fare", Lottery]
    offered = []
    for strategy in [*matchers, "hotspot", "random-walk", "max-throughput", "mpc", "lookahead"]:
        result = dds.simulate(scenario, strategy, seed=3)
        assert list(result.orders.patience_s) == list(night.orders.patience_s)
        matched = result.orders.dropna(subset="matched_s")
        cancels = [night.orders.cancel_draw[row] < chance(CANCEL, wait_s) for row, wait_s in matched.quoted_s.items()]
        assert list(matched.outcome == "cancelled") == cancels, strategy
        log = result.log[np.isin(result.log["kind"], [dds.Event.DECLINED, dds.Event.MATCHED])]
        pairs = list(zip(log["order"].tolist(), log["driver"].tolist(), strict=True))
        declines = [draws[order][driver] < 0.4 for order, driver in pairs]
        assert list(log["kind"] == dds.Event.DECLINED) == declines, strategy
        assert min(sum(cancels), sum(declines)) > 10, strategy
        offered.append(frozenset(pairs))
    assert len(set(offered)) == len(offered)

    other = scenario.night(4)
    assert not np.isin(other.orders.cancel_draw, night.orders.cancel_draw).any()
    assert not np.isin(list(decline_draws(other, 0).values()), draws).any()
