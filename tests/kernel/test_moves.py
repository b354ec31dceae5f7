import numpy as np
import pytest
from stories import at, mover, night, order, scenario, send_all, shift

import dds


def track(made, strategy):
    """The first driver's km east at each decision."""
    simulation, seen = dds.Simulation(made), {}
    while simulation.advance():
        simulation.match()
        view = simulation.view()
        if len(view.drivers):
            seen[view.now_s] = float(view.city.straight_km(view.drivers.position[0], at(0)))
        simulation.move(strategy.reposition(view))
    return seen


def test_the_same_move_sent_again_and_again_arrives_on_time():
    seen = track(night([], [shift()]), send_all(5))
    assert [seen[time_s] for time_s in (120, 270, 300, 600)] == pytest.approx([2, 4.5, 5, 5])


def test_a_pickup_starts_from_where_the_move_had_got_to():
    result = dds.simulate(night([order(120, km=3, trip_s=4000)], [shift()]), send_all(5))
    assert result.orders.pickup_km[0] == pytest.approx(1)
    assert result.scores["reposition_km"] == pytest.approx(2)


def test_a_driver_left_out_keeps_the_target_and_one_sent_to_its_place_stops():
    def moves(view):
        return {0: dds.Moves([0], at(10)), 120: dds.Moves([0], view.drivers.position)}.get(view.now_s)

    seen = track(night([], [shift()]), mover(moves))
    assert [seen[90], seen[600]] == pytest.approx([1.5, 2])


def test_the_mileage_limit_holds_for_each_shift():
    shifts = [shift(end_s=600, limit_km=2.2, driver=0), shift(start_s=900, limit_km=1, driver=0)]
    assert dds.simulate(night([], shifts), send_all(10)).scores["reposition_km"] == pytest.approx(3.2)


def test_a_move_ends_with_the_shift():
    assert dds.simulate(night([], [shift(end_s=100)]), send_all(10)).scores["reposition_km"] == pytest.approx(100 / 60)


@pytest.mark.parametrize("km", [30, 3000])
def test_a_target_outside_is_cut_at_the_edge(km):
    made = night([], [shift()])
    reached_km = track(made, send_all(km))[3570]
    assert made.city.contains(at(reached_km))
    assert not made.city.contains(at(reached_km + 0.01))


def test_a_driver_left_outside_may_ride_back():
    seen = track(night([order(to_km=40)], [shift()]), send_all(0))
    assert [seen[60], seen[3000]] == pytest.approx([40, 0], abs=1e-6)


def test_the_share_of_drivers_who_heed_a_move_is_their_compliance():
    result = dds.simulate(night([], [shift(compliance=0.7)] * 2000, duration="10 min"), send_all(1))
    assert set(result.drivers.reposition_km.round(6)) == {0, 1}
    assert result.scores["reposition_km"] == pytest.approx(0.7, abs=0.03)


def test_compliance_is_drawn_again_for_each_idle_spell():
    made = night([order(600, trip_s=60)] * 1000, [shift(compliance=0.5)] * 1000, duration="20 min")
    spells_heeded = dds.simulate(made, send_all(1)).drivers.reposition_km.round().astype(int)
    assert np.bincount(spells_heeded) / 1000 == pytest.approx([0.25, 0.5, 0.25], abs=0.05)


def test_looking_changes_nothing(night_city):
    def lazy(view):
        return dds.Moves(view.drivers.id, view.city.center) if view.now_s % 1800 == 0 else None

    def nosy(view):
        assert len(view.drivers.cell) + len(view.busy.free_cell) <= 50
        return lazy(view)

    assert dds.simulate(night_city, mover(lazy)).orders.equals(dds.simulate(night_city, mover(nosy)).orders)


def test_the_drivers_own_seed_pins_who_heeds_moves():
    def heeding(seed, **changes):
        city = scenario(drivers__count=30, drivers__compliance=0.5, **changes)
        return list(dds.simulate(city, send_all(1, 1), seed).drivers.reposition_km > 0)

    assert heeding(0) != heeding(1)
    assert heeding(0, drivers__seed=7) == heeding(1, drivers__seed=7)


def test_a_moving_drivers_cell_keeps_up():
    def check(view):
        assert list(view.drivers.cell) == list(view.city.cell_of(view.drivers.position))
        return dds.Moves(view.drivers.id, at(10))

    result = dds.simulate(night([order(km=8)], [shift()], matching__radius="cell"), mover(check))
    assert 0 < result.orders.pickup_km[0] < 2.5
