"""The live dispatcher, driven as a service would drive it."""

import pickle
from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from stories import at, matcher, mover, scenario

import dds
from dds.learning.model import read_model
from dds.learning.training import train
from dds.plugins.find import installed, resolve

SHORT = {
    "duration": "80 min",
    "step": "2 min",
    "orders.count": 100,
    "orders.bookings": {"share": "20%", "lead": "40 min"},
}
SHORT |= {"drivers.count": 20, "drivers.shift_start": {"mean": "10 min", "sd": "15 min"}, "city.radius": "12 km"}


def tables(view, name=str):
    """What a service's own systems would say, with ids of their own."""
    gone = view.arrived.rows(np.setdiff1d(view.arrived.id, view.orders.id))
    parts = [(view.arrived, gone, False), (view.orders, slice(None), True), (view.booked, slice(None), True)]
    orders = pd.concat(
        pd.DataFrame(
            {
                "id": table.id,
                "time_s": table.placed_s,
                **{
                    f"{end}_{axis}": getattr(table, end)[:, at]
                    for end in ("origin", "destination")
                    for at, axis in enumerate(("lat", "lng"))
                },
                "due_s": table.due_s,
                "fare": table.fare,
                "waiting": waiting,
            }
        ).iloc[rows]
        for table, rows, waiting in parts
    ).sort_values("id")
    idle, busy, none = view.drivers, view.busy, np.full(len(view.busy), np.nan)
    columns = {
        "id": (idle.id, busy.id),
        "lat": (idle.position[:, 0], busy.free_at[:, 0]),
        "lng": (idle.position[:, 1], busy.free_at[:, 1]),
        "free_s": (np.zeros(len(idle)), view.now_s + busy.free_in_s),
        "end_s": (view.now_s + idle.shift_left_s, view.now_s + busy.shift_left_s),
        "target_lat": (idle.target[:, 0], none),
        "target_lng": (idle.target[:, 1], none),
        "moved_km": (idle.moved_km, none),
        "idle_s": (idle.idle_s, none),
        **{name: (getattr(idle, name), getattr(busy, name)) for name in ("speed_kmh", "group", "mileage_left_km")},
    }
    drivers = pd.DataFrame({key: np.concatenate(pair) for key, pair in columns.items()}).sort_values("id")
    return orders.assign(id=[name(one) for one in orders.id]), drivers.assign(id=[name(one) for one in drivers.id])


def driven(city, strategy, name, restart_s=None):
    """A night whose decisions all come from a dispatcher."""
    simulation, live = dds.Simulation(city, seed=3), dds.Dispatcher(city, strategy, seed=3)
    while simulation.advance():
        if simulation.now_s == restart_s:
            live = pickle.loads(pickle.dumps(live))
        offers = live.match(simulation.now_s, *tables(simulation.view(), name))
        simulation.match(dds.Matches(offers.order.astype(int), offers.driver.astype(int)))
        waiting = simulation.view().orders.id
        for order, driver in offers.itertuples(index=False):
            if int(order) in waiting:
                live.declined(order, driver)
        moves = live.reposition()
        simulation.move(dds.Moves(moves.driver.astype(int), moves[["lat", "lng"]]))
    return simulation.result()


@pytest.fixture(scope="module")
def short():
    return dds.load("night-market", SHORT)


@pytest.mark.parametrize("name", sorted(installed()))
def test_a_night_driven_from_outside_is_the_night_that_simulate_plays(short, name, tmp_path):
    strategy = resolve(name)
    if isinstance(strategy, dds.Learner):
        strategy = strategy.with_model(read_model(train(strategy, short, tmp_path / "m.npz", episodes=1)))
    expected = dds.simulate(short, strategy, seed=3)
    assert expected.scores["served"] > 10
    assert expected.scores["declined"]
    result = driven(short, strategy, int, restart_s=1200)
    pd.testing.assert_frame_equal(result.orders, expected.orders)
    pd.testing.assert_frame_equal(result.drivers, expected.drivers)


@pytest.mark.parametrize("name", ["nearest+hotspot", "random-walk", "mpc"])
def test_ids_may_be_text(short, name):
    pd.testing.assert_frame_equal(driven(short, name, str).orders, dds.simulate(short, name, seed=3).orders)


def orders_at(*kms, **columns):
    lat, lng = np.reshape([at(km) for km in kms], (-1, 2)).T
    ends = {"origin_lat": lat, "origin_lng": lng, "destination_lat": lat, "destination_lng": lng}
    return {"id": [f"o{row}" for row in range(len(kms))], "time_s": 0} | ends | columns


def drivers_at(*kms, **columns):
    lat, lng = np.reshape([at(km) for km in kms], (-1, 2)).T
    return {"id": [("d", row) for row in range(len(kms))], "lat": lat, "lng": lng} | columns


def pairs(plan):
    return list(plan.matches.itertuples(index=False, name=None))


def test_a_declined_pair_is_not_offered_again_even_after_both_were_missing():
    live = dds.Dispatcher(scenario())
    assert pairs(live.decide(0, orders_at(0), drivers_at(1, 2))) == [("o0", ("d", 0))]
    live.declined("o0", ("d", 0))
    assert not pairs(live.decide(7, pd.DataFrame(), {}))
    assert pairs(live.decide(19.5, orders_at(0), drivers_at(1, 2))) == [("o0", ("d", 1))]


def test_a_booking_is_held_until_its_release():
    live = dds.Dispatcher(scenario())
    assert [len(live.decide(now_s, orders_at(0, due_s=1800), drivers_at(1)).matches) for now_s in (0, 599, 600)] == [
        0,
        0,
        1,
    ]


def test_late_repeated_and_finished_orders_are_each_counted_once_in_their_place():
    seen = []
    live = dds.Dispatcher(
        scenario(),
        matcher(lambda view: seen.append((list(view.recent(999).arrived_s), len(view.arrived), len(view.orders)))),
    )
    live.decide(100, orders_at(0, time_s=90), None)
    live.decide(130, orders_at(0, 0, 0, time_s=[90, 20, 110], waiting=[True, True, False]), None)
    live.decide(160, None, None)
    assert seen == [([90], 1, 1), ([20, 90, 110], 2, 2), ([20, 90, 110], 0, 0)]


def test_idle_time_is_followed_where_it_is_not_given():
    seen = []
    live = dds.Dispatcher(scenario(), mover(lambda view: seen.append(list(view.drivers.idle_s))))
    live.decide(10, None, drivers_at(0, 1, free_s=[0, 25]))
    live.decide(40, None, drivers_at(0, 1))
    assert seen == [[0], [30, 15]]


@pytest.mark.parametrize(
    ("orders", "drivers", "message"),
    [
        (orders_at(0, 1, origin_lat=[0, np.nan]), None, r"orders, row 1 \(id 'o1'\): origin_lat is nan"),
        (orders_at(0, 1, id=[7, 7]), None, r"orders, row 1 \(id 7\): this id is in row 0 too"),
        (orders_at(0, fare=["dear"]), None, "row 0 .*fare is 'dear'"),
        (orders_at(0, time_s=1.7e9), None, "row 0 .*now_s is only 60"),
        (orders_at(0, time_s=pd.to_datetime(["2026-01-01"])), None, "time_s holds dates"),
        (orders_at(0, id=[None]), None, "row 0 .*not blank"),
        ({"id": [1], "time": [0]}, None, "no column time_s; did you mean time"),
        (orders_at(0), drivers_at(0, lat=[30], lng=[0]), "drivers, row 0 .*over 500 km from the city"),
        (orders_at(0), drivers_at(0, 1, speed_kmh=[9, 0]), "drivers, row 1 .*speed_kmh is 0"),
        (orders_at(0), drivers_at(0, group=["fast"]), "drivers, row 0 .*group is 'fast'"),
        (orders_at(0), drivers_at(0, target_lat=[0]), "drivers, row 0 .*target_lng"),
        (orders_at(0), drivers_at(0, 1, end_s=[1]), "end_s has 1 rows, but id has 2"),
        ([{"id": 1}], None, "orders must be a DataFrame or a dict of columns"),
    ],
)
def test_a_bad_table_is_named_and_changes_nothing(orders, drivers, message):
    live = dds.Dispatcher(scenario(), "nearest")
    live.decide(30, orders_at(9), drivers_at(0))
    before = pickle.dumps(live)
    with pytest.raises(dds.InputError, match=message):
        live.decide(60, orders, drivers)
    assert pickle.dumps(live) == before


def test_time_cannot_run_back_and_a_strategy_is_held_to_the_rules():
    live = dds.Dispatcher(scenario(), matcher(lambda view: dds.Matches(view.orders.id, view.drivers.id)))
    with pytest.raises(dds.RuleError, match=r"broke a rule at 30 s: .*out of reach"):
        live.decide(30, orders_at(9), drivers_at(0))
    with pytest.raises(dds.InputError, match="cannot run back"):
        live.decide(29, None, None)


def test_the_forecast_goes_by_the_time_of_day_night_after_night(night_city):
    expected = []

    class Asking(dds.Strategy):
        def prepare(self, history):
            self.forecast = history.forecast

        def reposition(self, view):
            expected.append(round(self.forecast.expected(view, 3600).sum(), -1))

    for start in ("2026-03-12 21:00", datetime(2031, 1, 1, 21)):
        dds.Dispatcher(night_city, Asking(), start).decide(0, None, None)
    live = dds.Dispatcher(night_city, Asking(), "2026-03-12 17:00")
    for hours in (0, 1, 12, 25):  # 17:00 and 05:00 are outside its hours
        live.decide(hours * 3600, None, None)
    assert expected == [120, 120, 10, 10]
