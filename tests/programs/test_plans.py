"""Plans small enough to work out by hand. A km takes a minute and the radius is 2 km."""

from dataclasses import replace

import numpy as np
import pytest
import stories
from stories import at, order, shift

import dds
from dds.strategies.max_throughput import MaxThroughput
from dds.strategies.mpc import MPC

both = pytest.mark.parametrize("kind", [MaxThroughput, MPC])
SETTINGS = {"matching": {"radius": "2 km", "inner_radius": "1 km"}, "city__resolution": 8, "duration": "5 h"}


class Known:
    """A forecast of orders that come at so many an hour, at places given in km east, from `from_s` on."""

    def __init__(self, city, hourly, from_s=0.0):
        self.hourly, self.from_s = np.zeros(len(city.cells)), from_s
        self.hourly[city.cell_of([at(km) for km in hourly])] = list(hourly.values())

    def expected(self, view, horizon_s, after_s=0.0):
        begin_s = view.now_s + after_s
        return self.hourly * max(begin_s + horizon_s - max(begin_s, self.from_s), 0) / 3600


def city_with(places, **changes):
    origins = [{"at": list(at(km))} for km in places]
    return stories.scenario(orders={"count": 20, "origins": origins, "destinations": origins}, **SETTINGS | changes)


def targets(strategy, hourly, drivers, busy=(), orders=(), from_s=0.0):
    """Where each driver that is given a move goes, in km east."""
    scenario = city_with(hourly)
    ready = strategy.ready_for(scenario.night().history)
    ready.zones.job_s = 900
    ready.forecast = Known(scenario.city, hourly, from_s)
    rows = [{"position": at(row)} if np.isscalar(row) else row for row in drivers]
    moves = ready.reposition(dds.make_view(orders, rows, busy, scenario=scenario, now_s=0))
    if moves is None:
        return {}
    east_km = (moves.to[:, 1] - stories.CENTER[1]) * stories.KM_PER_DEGREE
    return dict(zip(moves.driver_ids.tolist(), east_km.round(2).tolist(), strict=True))


def one_period(kind, cost_of_ten_km):
    """Either strategy, looking 15 minutes ahead."""
    if kind is MPC:
        return MPC(horizon="15 min", periods=1, km_price=cost_of_ten_km / 10)
    return MaxThroughput(window="15 min", v=cost_of_ten_km * 1.5)


@both
@pytest.mark.parametrize(("cost", "sent"), [(0.9, 0), (0.8, 1), (0.5, 2), (0.3, 3), (0.1, 4)])
def test_drivers_go_while_the_chance_of_one_more_order_pays_for_the_ride(kind, cost, sent):
    # With 2 orders expected, the chances of a 1st to 5th are 0.86, 0.59, 0.32, 0.14 and 0.05.
    assert list(targets(one_period(kind, cost), {10: 8}, [0] * 20).values()) == [10] * sent


@both
def test_the_nearest_drivers_go(kind):
    assert targets(one_period(kind, 0.4), {10: 8}, [-1, 0, -0.5, 0.5]) == {1: 10, 3: 10}


@both
def test_two_drivers_split_when_a_first_order_there_is_likelier_than_a_second_here(kind):
    # 0.86 and then 0.59 in the east; 0.63 or 0.39 in the west.
    assert sorted(targets(one_period(kind, 0.1), {10: 8, -10: 4}, [0, 0]).values()) == [-10, 10]
    assert sorted(targets(one_period(kind, 0.1), {10: 8, -10: 2}, [0, 0]).values()) == [10, 10]


@both
def test_a_driver_who_is_there_or_soon_free_there_saves_a_ride(kind):
    soon = {"free_at": at(10), "free_in_s": 60}
    assert len(targets(one_period(kind, 0.5), {10: 8}, [0, 0, 0, 10])) == 1
    assert len(targets(one_period(kind, 0.5), {10: 8}, [0, 0, 0], busy=[soon])) == 1
    assert len(targets(one_period(kind, 0.5), {10: 8}, [0, 0, 0], busy=[soon | {"shift_left_s": 30}])) == 2
    assert len(targets(one_period(kind, 0.5), {10: 8}, [0, 0, 0], busy=[soon | {"free_in_s": 3600}])) == 2


@both
@pytest.mark.parametrize("short", [{"mileage_left_km": 0}, {"mileage_left_km": 5}, {"shift_left_s": 300}])
def test_a_driver_who_cannot_get_there_is_not_sent(kind, short):
    assert targets(one_period(kind, 0.5), {10: 8}, [{"position": at(0)} | short, -3]) == {1: 10}


@both
def test_a_ride_that_has_lost_its_purpose_stops(kind):
    assert targets(kind(), {10: 0}, [{"position": at(3), "target": at(10)}]) == {0: 3}


def test_a_long_backlog_outweighs_a_nearer_zone():
    def target(waited_s):
        orders = [{"origin": at(-12), "waited_s": waited_s}] * 2
        return targets(MaxThroughput(window="15 min", v=0.1), {5: 20, -12: 1}, [0], orders=orders)

    # The east is worth 0.99 − 0.03. The west is worth 0.63 × (1 + 2 × waited / 15 min) − 0.08.
    assert target(240) == {0: 5}
    assert target(360) == {0: -12}


def test_mpc_sets_out_for_demand_that_has_not_begun_only_if_the_horizon_holds_it():
    def target(horizon):
        return targets(MPC(horizon=horizon, periods=3, km_price=0.01), {16: 20}, [0], from_s=1200)

    assert target("18 min") == {}
    assert target("36 min") == {0: 16}


def test_mpc_leaves_later_demand_to_a_driver_who_comes_free_beside_it():
    mpc, later = MPC(horizon="45 min", periods=3, discount=0.8, km_price=0.03), {"free_at": at(10), "free_in_s": 1700}
    # One order is expected in the last period: 0.8² × 0.63 pays for a ride of 0.3, and 0.8² × 0.26 does not.
    assert targets(mpc, {10: 4}, [0.5], from_s=1800) == {0: 10}
    assert targets(mpc, {10: 4}, [0.5], busy=[later], from_s=1800) == {}


def played(strategy, shifts):
    """The km ridden by each driver, when 2 orders are always expected at 10 km and none comes."""

    class Told(type(strategy)):
        def prepare(self, history):
            super().prepare(history)
            self.zones.job_s = 900
            self.forecast = Known(history.city, {10: 8})

    told = Told()
    vars(told).update(vars(strategy), every=60.0)
    night = replace(stories.night(shifts=shifts, **SETTINGS), history=city_with([10]).night().history)
    return dds.simulate(night, told).drivers["reposition_km"].round(2).tolist()


@both
def test_two_are_sent_and_not_twenty_though_it_plans_every_minute(kind):
    assert sorted(played(one_period(kind, 0.5), [shift(0)] * 20)) == [0] * 18 + [10, 10]


@both
def test_another_is_sent_in_place_of_a_driver_who_ignores_moves(kind):
    km = played(one_period(kind, 0.5), [shift(0.5, compliance=0), *[shift(0)] * 9])
    assert km[0] == 0
    assert sorted(km) == [0] * 8 + [10, 10]


def backlog(strategy, hours=20):
    """The orders waiting at each hour. Trips take 10 minutes, and end out of reach of where any starts."""
    rng = np.random.default_rng(0)
    times_s = np.sort(rng.uniform(0, hours * 3600, 12 * hours))
    orders = [order(time_s, rng.choice([0, -15], p=[0.9, 0.1]), 10, 600) for time_s in times_s]
    changes = SETTINGS | {"duration": f"{hours} h", "orders__max_wait": f"{hours} h", "orders__patience": "unlimited"}
    night = stories.night(orders, [shift(0)] * 6, step="1 min", **changes)
    night = replace(night, history=replace(night.history, starts=[]))
    matched_s = dds.simulate(night, strategy).orders["matched_s"].fillna(np.inf).to_numpy()
    hour_s = np.arange(1, hours + 1)[:, None] * 3600
    return ((times_s <= hour_s) & (matched_s > hour_s)).sum(axis=1)


def test_inside_capacity_the_backlog_stays_bounded_where_under_stay_it_grows():
    # A job and the ride back take 21.5 minutes on average, so 12 orders an hour use 72% of 6 drivers.
    growing, bounded = backlog("stay"), backlog("max-throughput")
    assert growing[9] > 100
    assert growing[-1] > 220
    assert bounded.max() < 15
    assert bounded[10:].mean() < 6


def test_a_large_v_delays_the_queues_but_does_not_starve_them():
    eager, reluctant = backlog("max-throughput"), backlog("max-throughput:v=30")
    assert eager.mean() < reluctant.mean()
    assert reluctant.max() < 30


HUB = {"orders__count": 5, "orders__origins": [{"at": list(at(0))}], "orders__destinations": [{"at": list(at(0))}]}


@pytest.mark.parametrize("name", ["max-throughput", "mpc"])
def test_where_customers_cancel_the_likelier_order_goes_before_the_older(name):
    orders = [order(1, 2.9, trip_s=3000), order(2, 0.5, trip_s=3000)]
    for curve, taken in (("never", 0), ({"1 min": "0%", "3 min": "80%"}, 1)):
        night = stories.night(orders, [shift(0, limit_km=0)], orders__cancel_after_match=curve, **HUB)
        assert dds.simulate(night, name).orders["matched_s"][taken] == 30


@pytest.mark.parametrize("name", ["max-throughput", "mpc"])
def test_a_booking_is_held_so_that_its_driver_fits_in_another_job(name):
    night = stories.night([order(1100, lead_s=1100), order(120, patience_s=60)], [shift(0)], **HUB)
    scores = dds.simulate(night, name).scores
    assert scores["served"] == 2 and scores["wait_mean_s"] < 1
