"""The live dispatcher, driven as a service would drive it."""

import importlib
import pickle
import subprocess
import sys
from datetime import UTC, datetime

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
        (orders_at(0, 1, origin_lat=[0, np.nan]), None, r"orders, row 1 \(id 'o1'\): origin_lat is blank"),
        (orders_at(0, 1, id=[7, 7]), None, r"orders, row 0 \(id 7\): this id is in row 1 too, with other values"),
        (orders_at(0, fare=["dear"]), None, "row 0 .*fare is 'dear'"),
        (orders_at(0, time_s=900), None, "row 0 .*now_s is only 60"),
        (orders_at(0, time_s=pd.to_datetime(["2026-01-01"])), None, "time_s holds dates"),
        (orders_at(0, id=[None]), None, "row 0 .*not blank"),
        ({"id": [1], "time": [0]}, None, "no column time_s; did you mean time"),
        (orders_at(0), drivers_at(0, lat=[30], lng=[0]), "drivers, row 0 .*over 500 km from the city"),
        (orders_at(0), drivers_at(0, 1, speed_kmh=[9, 0]), "drivers, row 1 .*speed_kmh is 0"),
        (orders_at(0), drivers_at(0, group=["fast"]), "drivers, row 0 .*group is 'fast'"),
        (orders_at(0), drivers_at(0, target_lat=[0]), "drivers, row 0 .*target_lng"),
        (orders_at(0), drivers_at(0, 1, end_s=[1]), "end_s has 1 rows, but id has 2"),
        ([(1, 0)], None, "orders must be a DataFrame, a dict of columns or a list of dicts, but .* tuple"),
        (orders_at(0, destination_lat=[30]), None, "row 0 .*destination_lat is 30; .*over 500 km"),
        (orders_at(0), drivers_at(0, target_lat=30, target_lng=0), "row 0 .*target_lat is 30; .*over 500 km"),
        (orders_at(0, waiting=["maybe"]), None, "waiting is 'maybe'; it must be true or false"),
        *((orders_at(0, **{name: 1.7e9}), None, f"{name} is .*Unix time") for name in ("time_s", "due_s")),
        *((None, drivers_at(0, **{name: 1.7e12}), f"{name} is .*Unix time") for name in ("free_s", "end_s")),
        *((orders_at(0, **{name: 1}), None, f"{name} would be ignored; .* due_s") for name in ("due", "dueTime")),
        (orders_at(0, is_waiting=False), None, "rename it to waiting"),
        *((None, drivers_at(0, **{name: 1}), "to free_s") for name in ("free_at", "free_in_s", "Free_S", "fre_s")),
        (None, drivers_at(0, shift_end_s=1), "to end_s"),
    ],
)
def test_a_bad_table_is_named_and_changes_nothing(orders, drivers, message):
    live = dds.Dispatcher(scenario(), "nearest")
    live.decide(30, orders_at(9), drivers_at(0))
    before = pickle.dumps(live)
    with pytest.raises(dds.InputError, match=message):
        live.decide(60, orders, drivers)
    assert pickle.dumps(live) == before


def test_columns_of_the_services_own_do_no_harm():
    orders = orders_at(0, customer="x", trip_id=1, trip_km=2, waiting_s=3, due_s=0, due_time="21:00")
    drivers = drivers_at(1, name="Ann", group_id=3, end_lat=1, rating=5)
    assert pairs(dds.Dispatcher(scenario()).decide(0, orders, drivers)) == [("o0", ("d", 0))]


def test_rows_may_come_as_json_gives_them_and_twice():
    seen, big = [], 2**62 + 1
    live = dds.Dispatcher(scenario(), mover(lambda view: seen.append((len(view.arrived), len(view.busy)))))
    first, second = pd.DataFrame(orders_at(0, 0)).to_dict("records")
    orders = [first | {"waiting": "False"}, second | {"fare": ""}, second | {"fare": None, "try": 2}]
    place = dict(zip(("lat", "lng"), at(0), strict=True))
    drivers = [place | {"id": 1, "free_s": "90"}, place | {"id": big, "mileage_left_km": -1}]
    assert pairs(live.decide(0, orders, drivers * 2)) == [("o1", big)]
    assert seen == [(2, 2)]


def test_skipped_rows_count_as_missing_and_are_each_named_once():
    orders = pd.DataFrame(orders_at(0, 1, 2, 3, 4, id=["a", "b", None, "d", "d"], fare=["dear", 1, 1, 1, 1]))
    drivers = pd.DataFrame(drivers_at(0, 1, 2, 3, group=[0, "fast", 0, 0], speed_kmh=[0, 9, 9, 9]))
    drivers.loc[0, "lat"] = np.inf
    live = dds.Dispatcher(scenario(), "batch", skip_bad_rows=True)
    expected = pairs(dds.Dispatcher(scenario(), "batch").decide(0, orders.iloc[[1, 4]], drivers.iloc[2:]))
    assert pairs(live.decide(0, orders, drivers)) == expected
    assert len(expected) == 2
    rows = ["drivers, row 0", "drivers, row 1", "orders, row 0", "orders, row 2", "orders, row 3"]
    assert sorted(message.partition(" (")[0] for message in live.skipped) == rows
    with pytest.raises(dds.InputError, match="no column lat"):
        live.decide(30, orders, drivers.drop(columns="lat"))
    live.decide(30, None, None)
    assert not live.skipped


@pytest.mark.parametrize("rows", [[{"id": "no position"}], [None], [{}]])
def test_a_bad_row_is_skipped_also_where_it_is_the_only_one(rows):
    live = dds.Dispatcher(scenario(), skip_bad_rows=True)
    assert not pairs(live.decide(0, orders_at(0), rows))
    (message,) = live.skipped
    assert "lat is blank" in message


@pytest.mark.parametrize(
    ("fares", "offers"), [([1, -1], 0), ([-1, 1], 1), ([1, -1, 1], 1), ([None, -1], 0), ([-1, None], 1)]
)
def test_an_ids_last_row_holds_and_a_bad_one_brings_back_no_earlier_one(fares, offers):
    orders = orders_at(*[0] * len(fares), id=["a"] * len(fares), fare=fares)
    assert len(dds.Dispatcher(scenario(), skip_bad_rows=True).match(0, orders, drivers_at(1))) == offers


def test_a_decline_that_is_plainly_misaddressed_is_refused():
    live = dds.Dispatcher(scenario())
    live.declined("o0", 7)  # from before a restart
    assert pairs(live.decide(0, orders_at(0), drivers_at(1, 2, id=[7, 8]))) == [("o0", 8)]
    with pytest.raises(dds.InputError, match="the order and then the driver"):
        live.declined(8, "o0")
    with pytest.raises(dds.InputError, match="no driver has the id '8'; the tables have it as 8"):
        live.declined("o0", "8")
    live.decide(30, orders_at(0, id=[1]), drivers_at(1, id=[2]))
    live.decide(60, orders_at(0, id=[2]), drivers_at(1, id=[1]))
    live.declined(1, 2)  # late, and only by chance like a swapped pair


def test_a_start_with_an_offset_needs_the_scenarios_zone(night_city):
    start = datetime(2026, 3, 12, 13, tzinfo=UTC)
    with pytest.raises(dds.InputError, match="has an offset"):
        dds.Dispatcher(night_city, start=start)
    assert dds.Dispatcher(night_city.changed({"timezone": "Asia/Shanghai"}), start=start).start.hour == 21


_COUNTING = """import dds, step
class Counting(dds.Strategy):
    calls = 0
    def prepare(self, history):
        self.forecast, self.size = history.forecast, lambda: step.SIZE
    def match(self, view):
        self.calls += self.size()
        print(self.calls, self.forecast.expected(view, 60).max())
"""
_FLAT = "import dds\nclass Flat(dds.Forecast):\n  def expected(self, *_): return [7] * len(self.city.cells)\n"
_SERVICE = """import pickle, sys, dds, own
if sys.argv[1] == "first":
    live = dds.Dispatcher(dds.load("night-city", {"forecast": "flat.py:Flat"}), "plugins/counting.py+stay")
else:
    live, _ = pickle.load(open("saved", "rb"))
    import later
live.decide(0, None, None)
pickle.dump((live, own.State()), open("saved", "wb"))
"""


def test_a_new_process_restores_the_users_files_and_the_service_keeps_its_own_modules(tmp_path):
    files = {"plugins/counting.py": _COUNTING, "plugins/step.py": "SIZE = 1", "flat.py": _FLAT}
    (tmp_path / "plugins").mkdir()
    for name, text in (files | {"service.py": _SERVICE, "own.py": "class State: ...", "later.py": ""}).items():
        (tmp_path / name).write_text(text)

    def printed(which):
        return subprocess.check_output([sys.executable, "service.py", which], cwd=tmp_path, text=True).split()

    assert printed("first") == ["1", "7.0"]
    for name in files:
        (tmp_path / name).unlink()
    (tmp_path / "later.py").write_text("print('deployed')")
    assert printed("again") == ["deployed", "2", "7.0"]


_SHARING = """import dds, live_shared
class Sharing(dds.Strategy):
    def prepare(self, history):
        self.note = live_shared.Note()
    def reposition(self, view):
        from live_shared import COUNT, Note
        assert type(self.note) is Note
        return dds.Moves(view.drivers.id[:COUNT], to=view.city.center)
"""


@pytest.mark.parametrize("folder", ["service", "plugins"])
def test_a_plugins_modules_never_replace_the_services_own(folder, tmp_path, monkeypatch):
    for each, count in (("service", 0), (folder, 1)):
        (tmp_path / each).mkdir(exist_ok=True)
        (tmp_path / each / "live_shared.py").write_text(f"COUNT = {count}\nclass Note: ...")
    (plugin := tmp_path / folder / "sharing.py").write_text(_SHARING)
    monkeypatch.syspath_prepend(tmp_path / "service")
    monkeypatch.setitem(sys.modules, "live_shared", None)  # so that it is removed afterwards
    del sys.modules["live_shared"]
    own = importlib.import_module("live_shared")
    live = dds.Dispatcher(scenario(), str(plugin))
    for now_s in (0, 30):
        assert len(live.decide(now_s, None, drivers_at(1, 2)).moves) == 1
        live, note = pickle.loads(pickle.dumps((live, own.Note())))
        assert type(note) is own.Note
        assert sys.modules["live_shared"] is own


def test_time_cannot_run_back_and_a_strategy_is_held_to_the_rules():
    live = dds.Dispatcher(scenario(), matcher(lambda view: dds.Matches(view.orders.id, view.drivers.id)))
    with pytest.raises(dds.RuleError, match=r"broke a rule at 30 s: .*out of reach.*ids are the view's"):
        live.decide(30, orders_at(9), drivers_at(0))
    with pytest.raises(dds.InputError, match="cannot run back"):
        live.decide(29, None, None)
    with pytest.raises(dds.InputError, match=r"now_s is -1; .*from 0"):
        live.decide(-1, None, None)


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
