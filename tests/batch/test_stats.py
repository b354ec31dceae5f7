"""Intervals against SciPy, and their coverage by simulation."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats as scipy_stats

from dds.results import stats
from dds.results.comparison import Comparison
from dds.results.stats import Sample

TRIALS = 2000


def sample(values, units=None):
    values = np.atleast_2d(np.asarray(values, float))
    return Sample(values, np.arange(values.shape[1]) if units is None else units)


def coverage(draw, estimate, truth):
    rng = np.random.default_rng(0)
    return np.mean([low <= truth <= high for _, low, high in (estimate(*draw(rng)) for _ in range(TRIALS))])


def test_a_paired_difference_is_scipys():
    a, b = np.random.default_rng(0).normal(200, 20, (2, 12))
    assert stats.difference(sample(a), sample(b))[1:] == pytest.approx(
        scipy_stats.ttest_rel(a, b).confidence_interval()
    )
    assert stats.mean(sample(a))[1:] == pytest.approx(scipy_stats.ttest_1samp(a, 0).confidence_interval())


def test_with_several_days_the_interval_is_that_of_the_days_means():
    values = np.random.default_rng(0).normal(200, 20, (4, 5))
    interval = stats.mean(sample(values.ravel(), np.repeat(np.arange(4), 5)))
    assert interval[1:] == pytest.approx(scipy_stats.ttest_1samp(values.mean(axis=1), 0).confidence_interval())


@pytest.mark.parametrize("nights", [5, 20])
@pytest.mark.parametrize("gain", [0.0, 0.09, 0.6, 2.0])
def test_a_percentage_covers_small_and_large_gains(gain, nights):
    def draw(rng):
        shared, own, other = rng.normal(size=(3, nights))
        return sample(214 * (1 + gain) + 8 * shared + 8 * own), sample(214 + 20 * shared + 8 * other)

    assert 0.935 < coverage(draw, stats.percent, 100 * gain) < 0.965


def test_seeds_of_one_day_do_not_count_as_days():
    days = np.repeat(np.arange(4), 10)

    def draw(rng):
        demand, gain = rng.normal(200, 30, 4)[days], rng.normal(0.1, 0.05, 4)[days]
        return sample(demand * (1 + gain) + rng.normal(0, 3, 40), days), sample(demand + rng.normal(0, 3, 40), days)

    assert 0.93 < coverage(draw, stats.percent, 10) < 0.97
    assert coverage(draw, lambda a, b: stats.percent(sample(a.values), sample(b.values)), 10) < 0.6


@pytest.mark.parametrize(("training_sd", "night_sd"), [(15, 3), (5, 20), (0, 20)])
@pytest.mark.parametrize("other_models", [1, 2, 4])
def test_a_learners_interval_allows_for_training_seeds_and_for_nights(training_sd, night_sd, other_models):
    def learner(rng, mean, models):
        trainings = rng.normal(0, training_sd * (models > 1), (models, 1))
        return sample(mean + trainings + rng.normal(0, night_sd, 20) + rng.normal(0, 6, (models, 20)))

    rng = np.random.default_rng(0)
    intervals = [stats.difference(learner(rng, 300, 4), learner(rng, 200, other_models)) for _ in range(500)]
    assert np.mean([low <= 100 <= high for _, low, high in intervals]) > 0.925


def test_more_nights_never_make_up_for_few_training_seeds():
    values = np.array([[290.0], [300.0], [310.0]]) + np.random.default_rng(0).normal(0, 1, (3, 2000))
    by_seed = scipy_stats.ttest_1samp(values.mean(axis=1), 0).confidence_interval()
    assert stats.mean(sample(values))[1:] == pytest.approx(by_seed, abs=0.01)


def test_blank_scores_are_left_out_of_both_sides_and_one_run_gives_no_interval():
    a, b = sample([1, math.nan, 3, 9]), sample([1, 2, 2, math.nan])
    assert stats.difference(a, b).value == 0.5
    assert np.isnan(stats.mean(sample([math.nan]))).all()
    assert np.isnan(stats.percent(sample([1, 2]), sample([0, 0]))).all()
    assert np.isnan(stats.mean(sample([5]))[1:]).all()


def compared(score="served", **served):
    rows = [
        {"strategy": label, "start": "a", "day": "a", "seed": seed, score: value}
        for label, values in served.items()
        for seed, value in enumerate(values)
        if value is not None
    ]
    return Comparison(pd.DataFrame(rows), dict.fromkeys(served, 1), len(served["stay"]), False, score)


@pytest.mark.parametrize(
    ("served", "verdict"),
    [
        (
            {"stay": [100, 100, 100], "mpc": [109, 110, 111], "walk": [1, 2, 3]},
            "mpc serves 10.0% more than stay (95% interval 7.5 to 12.5).",
        ),
        (
            {"stay": [100, 100, 100], "mpc": [95, 101, 107]},
            "No clear winner: mpc serves 1.0% more than stay, which may be chance (95% interval -13.9 to 15.9).",
        ),
        ({"stay": [100], "mpc": [110]}, "mpc serves 10.0% more than stay (one run gives no interval)."),
        ({"stay": [90, 110], "mpc": [90, 110]}, "stay and mpc tie: each serves 100.0 orders a run."),
        ({"stay": [0, 0], "mpc": [4, 4]}, "mpc serves 4.0 orders more than stay (the same in every run)."),
        ({"stay": [7]}, "stay serves 7.0 orders a run (one run gives no interval)."),
    ],
)
def test_verdicts(served, verdict):
    assert compared(**served).verdict() == verdict


@pytest.mark.parametrize(
    ("score", "stay", "mpc", "verdict"),
    [
        ("wait_mean_s", [100] * 3, [89, 90, 91], "mpc is 10.0% below stay in mean wait (95% interval 7.5 to 12.5)."),
        ("profit", [-100] * 3, [-89, -90, -91], "mpc is 10.0% above stay in profit (95% interval 7.5 to 12.5)."),
        ("on_time_rate", [0.5], [0.6], "mpc is 10.0 points above stay in share on time (one run gives no interval)."),
        ("cancelled", [0, 0], [0, 0], "stay and mpc tie: each has 0.0 orders for orders cancelled."),
        ("wait_mean_s", [math.nan], [9], "mpc has 9.0 s for mean wait (one run gives no interval)."),
        ("profit", [math.nan], [math.nan], "No run has a value for profit, so there is nothing to compare."),
    ],
)
def test_each_score_ranks_in_its_own_direction(score, stay, mpc, verdict):
    assert compared(score, stay=stay, mpc=mpc).verdict() == verdict


def test_a_failed_night_is_dropped_for_all_but_a_broken_strategy_is_dropped_itself():
    comparison = compared(stay=[1, 2, 3, 100], mpc=[2, 3, 4, None], broken=[None, None, None, 5])
    assert comparison.strategies == ["stay", "mpc"]
    assert comparison.mean("stay", "served").value == 2
    assert "Only the 3 of 4 nights" in comparison.scope[1]
    assert comparison.scope[2] == "Left out, with too few finished runs: broken."


def test_strategies_with_no_night_in_common_are_not_compared():
    comparison = compared(stay=[1, None], mpc=[None, 2])
    assert comparison.strategies == []
    assert "nothing to compare" in comparison.verdict()


def test_the_standard_error_counts_the_seeds_of_a_day_as_one():
    values = np.random.default_rng(0).normal(np.repeat([0, 50, 20, 90], 5), 1)
    by_day = stats.standard_error(stats.Sample(values[None], np.repeat(np.arange(4), 5)))
    assert by_day == pytest.approx(pd.Series(values.reshape(4, 5).mean(axis=1)).sem())
    assert stats.standard_error(stats.Sample(values[None], np.arange(20))) == pytest.approx(pd.Series(values).sem())
