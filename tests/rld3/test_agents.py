"""The actions, observation and reward, against values worked by hand."""

import math

import numpy as np
import pytest
import stories
from hypothesis import given
from hypothesis import strategies as st
from stories import at, order, shift

import dds
from dds import agents

CITY = stories.scenario()


def view_of(orders=(), drivers=(), **more):
    return dds.make_view(orders, drivers, scenario=CITY, now_s=900, **more)


def ridden_km(view, actions, steps=1):
    moves = agents.moves(view, actions, steps)
    return view.city.to_plane(moves.to) - view.city.to_plane(view.drivers.position[moves.driver_ids])


def test_the_observation_is_the_papers_22_numbers():
    orders = [at(8, 1), at(10, 1), at(2, 8), at(-1, -3), at(2, 11.5)]
    drivers = [{"position": at(2, 1), "moved_km": 7}, at(-3, 1), at(-4, 2), at(3, -1), at(13, 1)]
    seen = agents.observe(view_of(orders, drivers))
    assert seen.dtype == np.float32
    assert seen.shape == (5, 22)
    # (2, 8) is due north, on the line between two sectors; (2, 11.5) and (13, 1) are too far.
    assert seen[0, [0, 3, 4, 5]].tolist() == [2, 0, 1, 0]
    assert sorted(seen[0, 1:3]) == [0, 1]
    assert seen[0, agents.DRIVERS].tolist() == [0, 0, 0, 2, 0, 1]
    assert seen[0, [12, 15, 16, 17]] == pytest.approx([6, 10, 5, 10], abs=1e-3)
    east_km, north_km = CITY.city.to_plane(at(2, 1))
    assert seen[0, 18:] == pytest.approx([0.25, north_km, east_km, 7], abs=1e-3)


@given(st.integers(0, 10_000), st.sampled_from([(30.3, 120.2), (-36.8, 179.99), (69.6, 18.9)]))
def test_sectors_agree_with_bearings(seed, center):
    city = stories.scenario(city__center=list(center), city__radius="5 km")
    points = city.city.offset(center, *np.random.default_rng(seed).uniform(-9, 9, (2, 30)))
    view = dds.make_view(points[:10], points[10:], scenario=city)
    seen = agents.observe(view)
    for row, own in enumerate(points[10:]):
        for columns, others in ((agents.ORDERS, points[:10]), (agents.DRIVERS, np.delete(points[10:], row, 0))):
            east, north = dds.space.projection.to_plane(others, own).T
            sector = np.round(np.degrees(np.arctan2(north, east)) / 60).astype(int) % 6
            expected = np.bincount(sector[np.hypot(east, north) <= 10], minlength=6)
            assert seen[row, columns].tolist() == expected.tolist()


@pytest.mark.parametrize("spread_km", [3, 20, 900])
def test_a_large_fleet_sees_what_brute_force_sees(spread_km):
    orders, drivers = ([at(*km) for km in np.random.default_rng(n).normal(0, spread_km, (n, 2))] for n in (300, 700))
    seen, pull = agents.survey(view_of(orders, drivers))
    for row in range(0, 700, 7):
        for columns, others in ((agents.DRIVERS, np.delete(drivers, row, 0)), (agents.ORDERS, orders)):
            east, north = dds.space.projection.to_plane(others, drivers[row]).T
            km, sector = np.hypot(east, north), np.round(np.degrees(np.arctan2(north, east)) / 60).astype(int) % 6
            assert seen[row, columns].tolist() == np.bincount(sector[km <= 10], minlength=6).tolist()
        assert seen[row, agents.NEAREST_KM] == pytest.approx(
            [km[sector == k].min(initial=10) for k in range(6)], abs=1e-3
        )
        near = (km[km <= 10] + 0.1) ** -0.5
        assert pull[row] == pytest.approx(near.max(initial=0) + 0.1 * near.sum(), rel=1e-4)


def test_the_potential_is_equation_5():
    view = view_of([at(3.9), at(-8.9), at(0, 10.5)], [at(0), at(0, -15)])
    assert agents.potential(view) == pytest.approx([1 / 2 + 0.1 * (1 / 2 + 1 / 3), 0], abs=1e-5)


def test_the_six_rides_are_a_step_long_and_60_degrees_apart():
    km = ridden_km(view_of(drivers=[at(0)] * 7), np.arange(7))
    assert km == pytest.approx(
        0.5 * np.array([[math.cos(a), math.sin(a)] for a in np.arange(6) * math.pi / 3]), abs=1e-3
    )
    assert ridden_km(view_of(drivers=[at(0)]), [4], steps=3) == pytest.approx(np.array([[-1.5, 0]]), abs=1e-3)


def test_a_ride_takes_one_step_despite_the_detour():
    simulation = dds.Simulation(stories.night(shifts=[shift()], travel__detour=1.25))
    simulation.advance()
    simulation.move(agents.moves(simulation.view(), [1]))
    simulation.advance()
    drivers = simulation.view().drivers
    assert drivers.position[0] == pytest.approx(at(0.4))
    assert drivers.moved_km[0] == pytest.approx(0.5)


def test_staying_stops_a_driver_who_is_on_the_way():
    view = view_of(drivers=[at(0), {"position": at(1), "target": at(9)}])
    moves = agents.moves(view, [0, 0])
    assert moves.driver_ids.tolist() == [1]
    assert moves.to[0] == pytest.approx(at(1))


def test_the_mask_closes_rides_over_the_edge_and_past_the_mileage_limit():
    edge_km = max(km for km in np.arange(19, 25, 0.05) if CITY.city.contains(at(km)))
    allowed = agents.mask(view_of(drivers=[at(0), at(edge_km), {"position": at(0), "mileage_left_km": 0}]))
    assert allowed[0].all()
    assert allowed[1, [0, 1, 4]].tolist() == [True, False, True]
    assert allowed[2].tolist() == [True] + [False] * 6


def test_a_driver_left_outside_the_city_can_ride_back():
    simulation = dds.Simulation(stories.night([order(to_km=30)], [shift()]))
    while simulation.advance():
        simulation.match()
        if len((view := simulation.view()).drivers) and not view.city.contains(view.drivers.position[0]):
            assert agents.mask(view)[0, 0]
            simulation.move(agents.moves(view, [1 + agents.mask(view)[0, 1:].argmax()]))
    assert CITY.city.contains(view.drivers.position[0])


def test_the_reward_adds_the_match_the_potential_and_the_cost():
    night = stories.night([order(km=5.2), order(km=-18.4)], [shift(0), shift(-9), shift(18)], drivers__move_cost=0.3)
    night.shifts.move_cost[:] = 0.3
    simulation = dds.Simulation(night)
    views = []
    for _ in range(2):
        simulation.advance()
        simulation.match()
        views.append(simulation.view())
        if len(views) == 1:
            simulation.move(agents.moves(views[0], [1, 4, 0]))
    assert agents.reward(views[0], [1, 4, 0], views[1]) == pytest.approx([49.7, 1.1 / 3 - 0.3, 0], abs=1e-5)


@pytest.mark.parametrize("actions", [[7], [-1], [0.5], [0, 1], []])
def test_a_wrong_action_is_refused(actions):
    with pytest.raises(dds.RuleError, match="action"):
        agents.moves(view_of(drivers=[at(0)]), actions)


def test_no_drivers_give_empty_arrays():
    view = view_of([at(0)])
    assert (agents.observe(view).shape, agents.mask(view).shape) == ((0, 22), (0, 7))
    assert not len(agents.moves(view, []).driver_ids)


def test_the_random_walk_heads_for_the_nearest_order_unless_told_not_to():
    from dds.strategies.random_walk import RandomWalk

    view = view_of([at(-6), at(9)], [at(0)] * 70)
    assert np.allclose(RandomWalk().reposition(view).to, at(-0.5))
    ends = RandomWalk(oriented=False).reposition(view).to
    assert len(np.unique(ends, axis=0)) == 6
    assert 50 < len(ends) < 70
