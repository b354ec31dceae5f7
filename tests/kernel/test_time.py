import math

import pytest
from stories import night, order, send_all, shift

import dds


def outcomes(*arguments, **changes):
    return list(dds.simulate(night(*arguments, **changes)).orders.outcome)


def test_an_order_is_matched_at_the_decision_where_its_patience_ends():
    assert outcomes([order(10, patience_s=20)], [shift()]) == ["served"]
    assert outcomes([order(10, patience_s=19.999)], [shift()]) == ["cancelled"]


def test_a_deadline_on_a_decision_survives_rounding():
    assert outcomes([order(0.1, patience_s=0.2)], [shift(start_s=0.3)], step="0.1 s", duration="1 s") == ["served"]


def test_patience_that_equals_the_longest_wait_is_a_timeout():
    assert outcomes([order(patience_s=900), order(patience_s=899)]) == ["timed_out", "cancelled"]


def test_a_driver_who_drops_off_on_a_decision_is_matched_at_it():
    result = dds.simulate(night([order(0, trip_s=60), order(1)], [shift()]))
    assert list(result.orders.matched_s) == [0, 60]


def test_a_shift_includes_its_start_and_excludes_its_end():
    assert outcomes([order(30, patience_s=0)], [shift(start_s=30)]) == ["served"]
    assert outcomes([order(30)], [shift(end_s=30)]) == ["timed_out"]


def test_a_job_of_no_length_frees_its_driver_for_the_next_decision():
    result = dds.simulate(night([order(trip_s=0), order(trip_s=0)], [shift()]))
    assert list(result.orders.matched_s) == [0, 30]


@pytest.mark.parametrize("end_s", [3600, math.inf])
def test_a_trip_under_way_at_the_end_finishes_and_counts_only_until_then(end_s):
    result = dds.simulate(night([order(3000, trip_s=1800)], [shift(start_s=3000, end_s=end_s)]))
    assert result.orders.dropped_off_s[0] == 4800
    assert result.scores["utilisation"] == 1
    assert result.scores["income"] == 10


def test_matching_goes_on_after_the_duration_but_moving_does_not():
    late = dds.simulate(night([order(3590)], [shift(start_s=3700)]))
    assert late.orders.matched_s[0] == 3720
    stopped = dds.simulate(night([order(99, km=12)], [shift()], duration="100 s"), send_all(12))
    assert stopped.scores["served"] == 0
    assert stopped.scores["reposition_km"] == pytest.approx(100 / 60)


def test_utilisation_weighs_drivers_by_their_time_on_shift():
    shifts = [shift(end_s=3600), shift(km=15, end_s=10800)]
    assert dds.simulate(night([order(trip_s=1800)], shifts, duration="3 h")).scores["utilisation"] == 0.125


def test_a_driver_on_a_job_starts_the_next_shift_where_the_job_ends():
    shifts = [shift(end_s=100, driver=0), shift(km=-15, start_s=200, driver=0)]
    result = dds.simulate(night([order(0, to_km=10, trip_s=600), order(300, km=10, trip_s=0)], shifts))
    assert list(result.orders.matched_s) == [0, 600]
    assert result.drivers.carrying_s[0] == pytest.approx(500)


def test_a_night_with_nobody_has_blank_means():
    scores = dds.simulate(night()).scores
    blank = {name for name, value in scores.items() if math.isnan(value)}
    assert blank == {
        *("response_rate", "wait_mean_s", "wait_p90_s", "pickup_km", "reposition_km", "utilisation", "income_gini"),
        *("on_time_rate", "long_trip_rate", "empty_km", "overtime_s", "home_km", "pay", "profit"),
    }


def test_unlimited_patience_and_no_drivers_still_ends():
    scenario = dds.load("night-city", {"orders.patience": "unlimited", "drivers.count": 0})
    assert dds.simulate(scenario).scores["timed_out"] == 500


def test_gini_is_over_income_per_hour():
    shifts = [shift(end_s=1800), shift(km=15), shift(km=-15), shift(start_s=3600)]
    result = dds.simulate(night([order(fare=10), order(km=15, fare=20)], shifts))
    assert result.scores["income_gini"] == pytest.approx(1 / 3)  # of 20, 20 and 0 an hour


def test_stay_serves_what_two_independent_simulators_found(night_city):
    served = [dds.simulate(night_city, "stay", seed).scores["served"] for seed in range(200)]
    assert sum(served) / 200 == pytest.approx(214, abs=5)
