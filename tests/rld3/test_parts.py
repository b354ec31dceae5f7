"""The window, the encoder, the groups and the transitions, against values worked by hand."""

import numpy as np
import pytest
import stories
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.vq import vq
from stories import at, order, shift

import dds
from dds.strategies.rl import rollout
from dds.strategies.rld3.critic import encode, group_actions, neighbour_actions
from dds.strategies.rld3.groups import Fleet, k_means


def shares(**by_action):
    return [by_action.get(f"a{action}", 0) for action in range(7)]


def test_the_window_averages_the_latest_idle_spell_and_then_the_group():
    # Driver 0 plays 1, 1, 2, 3 and is matched. Driver 1 plays 4, is busy, and is back with 5. Driver 2 plays 0 once.
    starts = np.array([0, 3, 4, 6, 7, 7, 7, 7])
    driver, action = np.array([0, 1, 2, 0, 0, 1, 0]), np.array([1, 4, 0, 1, 2, 5, 3])
    following, group = np.array([3, -1, -1, 4, 6, -1, -1]), np.array([0, 0, 1, 0, 0, 0, 0])
    means = group_actions(starts, 1, driver, action, following, group, 2, 2)
    first = [
        shares(a1=1 / 2, a4=1 / 2),
        shares(a1=1 / 2, a4=1 / 2),
        shares(a1=1 / 3, a2=1 / 6, a5=1 / 2),
        shares(a1=1 / 6, a2=1 / 6, a3=1 / 6, a5=1 / 2),
        shares(a2=1 / 4, a3=1 / 4, a5=1 / 2),
        shares(a3=1),
        shares(),
    ]
    assert means[:, 0] == pytest.approx(np.array(first))
    assert means[:, 1].tolist() == [shares(a0=1)] * 3 + [shares()] * 4
    unwindowed = group_actions(starts, 1, driver, action, following, group, 2, 0)
    assert unwindowed[1:3, 0].tolist() == [shares(a1=1), shares(a2=0.5, a5=0.5)]


def test_the_mean_field_is_the_other_drivers_within_10_km():
    position_km = np.array([[0.0, 0], [6, 0], [12, 0], [0, 0]])
    means = neighbour_actions(np.array([0, 3, 4]), position_km, np.array([1, 2, 3, 4]))
    assert means.tolist() == [shares(a2=1), shares(a1=0.5, a3=0.5), shares(a2=1), shares()]


def test_the_encoder_lists_centres_from_west_to_east_with_their_counts():
    points = np.array([[9.0, 1], [-5, 0], [11, 1], [-5, 2], [10, 4], [7, 7]])
    codes = encode(points, np.array([0, 5, 5, 6]), 1, 2)
    assert codes == pytest.approx(np.array([[[-5, 1, 2], [10, 2, 3]], [[0, 0, 0]] * 2, [[7, 7, 1], [0, 0, 0]]]))


def test_with_fewer_points_than_clusters_each_place_is_a_centre():
    codes = encode(np.array([[3.0, 0], [1, 1], [3, 0], [2, 5]]), np.array([0, 4]), 1, 5)
    assert codes[0].tolist() == [[1, 1, 1], [2, 5, 1], [3, 0, 2], [0, 0, 0], [0, 0, 0]]


@given(st.integers(0, 10_000), st.integers(1, 20), st.integers(1, 6))
def test_k_means_ends_with_each_centre_the_mean_of_its_nearest_points(seed, count, k):
    points, centers = np.random.default_rng(seed).normal(size=(count, 2)), np.zeros((k, 2))
    sizes = k_means(points, centers)
    nearest = vq(points, centers)[0]
    assert sizes.tolist() == np.bincount(nearest, minlength=k).tolist()
    assert np.count_nonzero(sizes) == min(count, k)
    for cluster in sizes.nonzero()[0]:
        assert centers[cluster] == pytest.approx(points[nearest == cluster].mean(axis=0))


def stay(nights, drivers):
    return np.full((len(nights), nights.driver_count, 2), np.nan)


def test_a_match_or_the_shifts_end_closes_a_transition():
    # Decisions come every 120 s. Driver 0's job, from 150 s to 210 s, lies between two of them.
    night = stories.night([order(150, trip_s=60)], [shift(0, end_s=400), shift(15, end_s=130)])
    played = rollout.play([night], 4, stay)
    assert (played.state.tolist(), played.driver.tolist()) == ([0, 0, 1, 1, 2, 3], [0, 1, 0, 1, 0, 0])
    assert played.matches.tolist() == [0, 0, 1, 0, 0, 0]
    assert played.following.tolist() == [2, 3, -1, -1, 5, -1]


def test_a_match_straight_after_a_drop_off_is_paid_to_the_last_action():
    night = stories.night([order(150, trip_s=150), order(290, trip_s=60)], [shift(0, end_s=500)])
    played = rollout.play([night], 4, stay)
    assert played.matches.tolist() == [0, 2, 0, 0]
    assert played.scores["served"].tolist() == [2]


def test_nights_that_are_played_together_are_summed_up_apart(night_city):
    def summed_up(seeds):
        played = rollout.play([night_city.night(seed) for seed in seeds], 20, stay)
        action, points = played.driver % 7, np.column_stack([played.driver % 11, played.driver**0.5])
        means = group_actions(played.starts, len(seeds), played.driver, action, played.following, action % 2, 2, 3)
        return means, encode(points, played.starts, len(seeds), 3)

    for together, alone in zip(summed_up([0, 1, 2]), summed_up([1]), strict=True):
        assert alone.any()
        assert np.array_equal(together[1::3], alone)


def first_drivers(scenario):
    simulation = dds.Simulation(scenario)
    simulation.advance()
    return simulation.view().drivers


def test_drivers_who_are_all_alike_are_dealt_into_five_groups_with_night_citys_costs():
    scenario = stories.scenario(drivers__count=7)
    fleet, drivers = Fleet(scenario.history()), first_drivers(scenario)
    assert fleet.grouping("auto").of(drivers).tolist() == [0, 1, 2, 3, 4, 0, 1]
    assert fleet.move_cost(drivers) == pytest.approx([0.1, 0.2, 0.4, 0.8, 1.6, 0.1, 0.2])
    assert fleet.grouping(1).of(drivers).tolist() == [0] * 7


def test_a_scenarios_own_groups_and_costs_are_used():
    scenario = stories.scenario(drivers__count=4, drivers__groups=[{"move_cost": 3}, {"move_cost": 0}])
    fleet, drivers = Fleet(scenario.history()), first_drivers(scenario)
    assert fleet.grouping("auto").of(drivers).tolist() == drivers.group.tolist() == [0, 1, 0, 1]
    assert fleet.move_cost(drivers).tolist() == [3, 0, 3, 0]


def test_drivers_with_no_groups_are_clustered_by_speed_and_limit(tmp_path):
    rows = ["{},{},{},{}".format(*at(0), *traits) for traits in [(10, 20), (30, 90), (11, 21), (31, 95), (10, 22)]]
    (tmp_path / "drivers.csv").write_text("\n".join(["lat,lng,speed_kmh,mileage_limit_km", *rows]))
    scenario = stories.scenario(drivers={"file": str(tmp_path / "drivers.csv")})
    assert Fleet(scenario.history()).grouping(2).of(first_drivers(scenario)).tolist() == [1, 0, 1, 0, 1]


def test_a_network_for_each_driver_needs_a_small_and_fixed_fleet():
    grouping = Fleet(stories.scenario(drivers__count=3).history()).grouping("each")
    with pytest.raises(dds.InputError, match="each of 3 drivers"):
        grouping.of(first_drivers(stories.scenario(drivers__count=4)))
    with pytest.raises(dds.InputError, match="groups=5"):
        Fleet(stories.scenario(drivers__count=201).history()).grouping("each")
