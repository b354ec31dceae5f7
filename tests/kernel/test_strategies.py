import math
from dataclasses import replace
from typing import ClassVar

import numpy as np
import pytest
from stories import at, matcher, mover, night, order, shift

import dds
from dds.plugins.find import resolve

ORDERS = [order(0, patience_s=0), order(30), order(30, km=1), order(30, km=12), order(90)]
SHIFTS = [shift(), shift(), shift(start_s=900)]


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (dds.Matches([1, 2], [0, 0]), "driver 0 is matched twice"),
        (dds.Matches([1, 1], [0, 1]), "order 1 is matched twice"),
        (dds.Matches([0], [0]), "order 0 is not waiting"),
        (dds.Matches([4], [0]), "order 4 is not waiting"),
        (dds.Matches([1], [77]), "driver 77 is not idle"),
        (dds.Matches([1], [-3]), "driver -3 is not idle"),
        (dds.Matches([1], [2]), "driver 2 is not idle"),
        (dds.Matches([3], [0]), "order 3 and driver 0, 12.000 km apart, are out of reach"),
        (dds.Matches([1, 2], [0]), "one driver for each order"),
        (dds.Matches([1.5], [0]), "integers"),
        (([1], [0]), "must return dds.Matches"),
    ],
)
def test_a_forbidden_match_names_the_strategy_time_ids_and_rule(answer, message):
    with pytest.raises(dds.RuleError, match=rf"Matcher\(\) broke a rule at 30 s: .*{message}"):
        dds.simulate(night(ORDERS, SHIFTS), matcher(lambda view: answer if view.now_s else None))


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (dds.Moves([0], (math.nan, 30)), "driver 0 is sent to .*NaN"),
        (dds.Moves([0], (116, 39)), "driver 0 is sent to"),
        (dds.Moves([0, 0], at(1)), "driver 0 is moved twice"),
        (dds.Moves([2], at(1)), "driver 2 is not idle"),
        (dds.Moves([0, 1], [at(1)] * 3), "one for each of 2 drivers"),
        (dds.Moves([0], 5), "must be one"),
        ("north", "must return dds.Moves"),
    ],
)
def test_a_forbidden_move_does_too(answer, message):
    with pytest.raises(dds.RuleError, match=f"broke a rule at 0 s: .*{message}"):
        dds.simulate(night([], SHIFTS), mover(lambda view: answer))


def columns(view):
    tables = {"orders": view.orders, "drivers": view.drivers, "busy": view.busy, "arrived": view.arrived}
    tables |= {"booked": view.booked, "pairs": view.pairs()}
    found = {(name, key): getattr(table, key) for name, table in tables.items() for key in dir(table) if key[0] != "_"}
    return {key: array for key, array in found.items() if isinstance(array, np.ndarray) and key[1] != "spots"}


def test_a_kept_view_never_changes_even_if_it_is_read_later(night_city):
    kept, read_at_once = [], []

    def watching(keep):
        def moves(view):
            if view.now_s % 3600 == 0:
                keep(view)
            return dds.Moves(view.drivers.id, view.city.center)

        return mover(moves)

    dds.simulate(night_city, watching(kept.append))
    dds.simulate(night_city, watching(lambda view: read_at_once.append(columns(view))))
    assert len(kept) == 10
    for view, expected in zip(kept, read_at_once, strict=True):
        np.testing.assert_equal(columns(view), expected)
        assert not any(array.flags.writeable for array in expected.values())


def test_every_order_shows_once_in_arrived_and_never_early(night_city):
    seen = []

    def note(view):
        assert (view.arrived.arrived_s <= view.now_s).all()
        assert len(view.recent(math.inf)) == len(seen) + len(view.arrived)
        seen.extend(view.arrived.id)
        return dds.ab_circle(view)

    dds.simulate(night_city, matcher(note))
    assert seen == list(range(500))


class Counting(dds.Strategy):
    after: dds.Duration = 60.0
    count: int = 0
    log: list[float] = []  # noqa: RUF012
    shared: ClassVar[int] = 1

    def reposition(self, view):
        assert len(self.log) == self.count
        self.count += 1
        self.log.append(view.now_s)


def test_each_run_has_a_fresh_copy():
    strategy = Counting()
    for _ in range(2):
        dds.simulate(night(), strategy)
    assert (strategy.count, strategy.log) == (0, [])


def test_options_are_converted_and_checked():
    assert vars(Counting(after="2 min", count="3")) == {"after": 120, "count": 3}
    for options, message in [
        ({"aftr": 1}, "did you mean after"),
        ({"after": 5}, "needs a unit"),
        ({"count": "many"}, "whole number"),
        ({"shared": 2}, "not an option"),
    ]:
        with pytest.raises(dds.InputError, match=message):
            Counting(**options)


def test_each_half_of_a_pair_keeps_its_own_random_stream(night_city):
    def wasteful(view):
        view.rng.random(7)
        return dds.ab_circle(view)

    walk = resolve("random-walk")
    alone, joined = (dds.simulate(night_city, each) for each in (walk, matcher(wasteful) + walk))
    assert alone.drivers.equals(joined.drivers)
    assert dds.simulate(night_city, "random-walk+stay").scores["reposition_km"] == 0


def test_stepping_by_hand_equals_simulate(night_city):
    simulation, walk = dds.Simulation(night_city, seed=3), resolve("random-walk")
    walk.prepare(night_city.history())
    while simulation.advance():
        simulation.match()
        simulation.move(walk.reposition(simulation.view()))
    assert simulation.result().orders.equals(dds.simulate(night_city, "random-walk", seed=3).orders)


def test_a_hand_made_view_holds_what_it_was_given():
    view = dds.make_view(
        orders=[{"origin": at(0), "destination": at(10), "waited_s": 90, "fare": 7}, at(9)],
        drivers=[{"position": at(1), "speed_kmh": 13, "moved_km": 2, "mileage_left_km": 5}],
        busy=[{"free_at": at(3), "free_in_s": 40}],
    )
    assert (list(view.orders.waited_s), view.orders.fare[0], list(view.arrived.id)) == ([90, 0], 7, [1])
    assert (view.drivers.moved_km[0], view.drivers.mileage_left_km[0], view.busy.free_in_s[0]) == (2, 5, 40)
    assert view.pairs().pickup_s == pytest.approx([360])
    with pytest.raises(dds.InputError, match="did you mean fare"):
        dds.make_view([{"origin": at(0), "fair": 1}])


def test_hotspot_brings_a_stranded_driver_back():
    hub = {"orders__count": 40, "orders__origins": [{"at": at(0), "spread": "0.3 km"}]}
    made = night([], [shift(km=15)], **hub)
    assert dds.simulate(made, "stay").scores["served"] == 0
    first = dds.simulate(made, "hotspot:after=5min").orders.matched_s.min()
    assert first == pytest.approx(300 + 600, abs=90)  # it waits, then rides until it is within 5 km


def test_with_no_history_hotspot_does_not_take_one_order_for_a_busy_area():
    made = night([order(0, km=15)], [shift()])
    made = replace(made, history=replace(made.history, starts=[]))
    assert dds.simulate(made, "hotspot").scores["reposition_km"] == 0


@pytest.mark.parametrize("kind", [list, set, lambda ids: np.array(ids, float), lambda ids: np.array(ids, object)])
def test_ids_may_come_in_any_collection_of_whole_numbers(kind):
    strategy = matcher(lambda view: dds.Matches(kind([0]), kind([0])) if len(view.orders) else None)
    assert dds.simulate(night([order()], [shift()]), strategy).scores["served"] == 1


def test_recent_orders_are_those_of_just_that_window():
    seen = {}
    made = night([order(time_s) for time_s in (10, 179, 180, 300, 301)])
    dds.simulate(made, mover(lambda view: seen.update({view.now_s: list(view.recent(120).arrived_s)})))
    assert seen[300] == [180, 300]
