"""Matchers that never hold all pairs, against those that do."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from stories import at, scenario

import dds

TOWN = scenario()
few_places = st.lists(st.tuples(st.integers(-4, 4), st.integers(-1, 1)).map(lambda km: at(*km)), max_size=25)


def as_set(matches):
    return set(zip(matches.order_ids, matches.driver_ids, strict=True))


@given(few_places, few_places, st.randoms())
def test_closest_first_is_greedy_on_all_pairs(origins, positions, random):
    view = dds.make_view(origins, positions, scenario=TOWN)
    pairs, priority = view.pairs(), np.array([random.choice([1, 2, 2]) for _ in origins])
    assert as_set(dds.closest_first(view)) == as_set(dds.greedy(view, -pairs.pickup_km))
    assert as_set(dds.closest_first(view, priority)) == as_set(dds.greedy(view, priority[pairs.order]))


@given(few_places, few_places)
def test_least_distance_is_the_assignment_on_all_pairs(origins, positions):
    view = dds.make_view(origins, positions, scenario=TOWN)

    def total(matches):
        return len(matches.order_ids), view.pickup_km(matches.order_ids, matches.driver_ids).sum()

    assert total(dds.least_distance(view)) == pytest.approx(total(dds.assign(view, -view.pairs().pickup_km)))


def test_greedy_gives_a_tie_to_the_shorter_pickup_then_the_older_order_then_the_lower_driver():
    def chosen(origins, positions):
        view = dds.make_view(origins, positions, scenario=TOWN)
        return as_set(dds.greedy(view, np.zeros(len(view.pairs()))))

    assert chosen([at(2), at(1)], [at(0)]) == {(1, 0)}
    assert chosen([at(1), at(1)], [at(0)]) == {(0, 0)}
    assert chosen([at(1)], [at(0), at(0)]) == {(0, 0)}


@pytest.mark.parametrize("spread_km", [0, 0.01])
def test_a_crowd_keeps_each_orders_nearest_and_few_more(spread_km):
    positions = [at(km) for km in np.random.default_rng(0).normal(1, spread_km, 600)]
    view = dds.make_view([at(0)] * 600, positions, scenario=TOWN)
    pairs, km = view.pairs(nearest=5), view.city.travel_km(positions, at(0))
    assert len(pairs) <= 600 * 10
    assert sorted(pairs.pickup_km[pairs.order == 17])[:5] == pytest.approx(sorted(km)[:5])
    if not spread_km:
        assert len(dds.assign(view, -pairs.pickup_km, pairs).order_ids) == 600


def test_an_assignment_too_large_to_hold_is_made_in_parts():
    view = dds.make_view([at(0)] * 2500, [at(4)] * 2500, scenario=TOWN)
    assert len(set(dds.ab_circle(view).driver_ids)) == 2500
