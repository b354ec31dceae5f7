"""`dds optimize`: against brute force, on nights that are kept apart, and when things go wrong."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from batches import CENTER, taken, trips, write
from click.testing import CliRunner
from scipy import stats
from scipy.optimize import minimize

import dds
from dds.cli.main import main
from dds.search.proposals import propose, ranked
from dds.search.space import Axis, read_axis

QUICK = "--nights", "1", "--seeds", "3"
RADIUS = "--vary", "matching.radius=500m..4km", "--maximize", "served"


@pytest.fixture
def optimize(run):
    return lambda *arguments: CliRunner().invoke(main, ["optimize", *arguments], catch_exceptions=False)


def stored():
    return dds.Results.open("results").search


def test_the_fewest_drivers_agree_with_brute_force_and_best_yaml_repeats_the_figure(optimize, run):
    goal = "--minimize", "drivers.count", "--subject-to", "response_rate>=50%"
    result = optimize("town.yaml", "-s", "nearest", "--vary", "drivers.count=1..60", *goal, "--out", "a/best.yaml")
    search = stored()
    count = search.best["drivers.count"]
    around = dds.evaluate("town.yaml", "nearest", "100..199", sweep={"drivers.count": [count - 4, count]}, jobs=1)
    fewer, enough = around.groupby("drivers.count")["response_rate"].mean()
    assert (result.exit_code, fewer < 0.5 < enough) == (0, True)
    assert search.verdict() in result.stdout
    assert "The current setting misses response_rate >= 50.0%" in result.stdout

    table = pd.read_csv("results/trials.csv")
    assert (table["drivers.count"].nunique(), table["drivers.count"][table["best"]].tolist()) == (24, [count])
    front = search.front()
    beaten = [
        (table["response_rate"][table["drivers.count"] < n] >= r).any()
        for n, r in table[["drivers.count", "response_rate"]].to_numpy()
    ]
    assert front["trial"].tolist() == table[~np.array(beaten)].sort_values("drivers.count")["trial"].tolist()

    assert run("a/best.yaml", "--out", "again").exit_code == 0
    rates = pd.read_csv("again/runs.csv")["response_rate"]
    assert search.confirmed("response_rate")[1:] == pytest.approx(stats.ttest_1samp(rates, 0).confidence_interval())


def test_proposals_come_near_the_optimum_under_a_limit():
    def standing(x):
        cover = np.array([x[0] + 0.1 * x[1], 0.6 * x[0] + x[1], 0.3 * x[0] + 0.8 * x[1] + x[2], x[2] + x[3]])
        demand = np.array([0.25, 0.4, 0.2, 0.15])
        return x.sum(), 0.9 - demand @ (1 - np.exp(-cover / demand))

    limit = {"type": "ineq", "fun": lambda x: -standing(x)[1]}
    least = minimize(np.sum, [0.5] * 4, bounds=[(0, 1)] * 4, constraints=limit).fun
    axes, found = [Axis(key, list(range(81)), list(range(81))) for key in "abcd"], []
    for seed in range(5):
        tried, standings = [], np.empty((0, 2))
        while len(tried) < 48:
            tried += propose(axes, tried, standings, seed)
            standings = np.array([standing(np.array(point) / 80) for point in tried])
        assert len(set(tried)) == 48
        found.append(standings[ranked(standings)[0]])
    assert max(excess for _, excess in found) <= 0
    assert np.mean([cost for cost, _ in found]) < 1.04 * least


def test_it_resumes_and_more_trials_keep_the_earlier_ones(optimize):
    command = "town.yaml", "--vary", "center.py:count=0..6", *RADIUS, *QUICK, "--trials"
    optimize(*command, "10")
    first, text = stored().trials, Path("best.yaml").read_text()
    assert taken() > 10
    assert (optimize(*command, "10").exit_code, taken()) == (0, 0)
    optimize(*command, "14")
    assert stored().trials["income"][:10].equals(first["income"])
    assert dds.Results.open("results/earlier/001-town-town-best").search.trials.equals(first)

    taken()
    stop = "        if len(open('played.log').readlines()) == 7: raise KeyboardInterrupt\n\n    def reposition"
    write("center.py", CENTER.replace("\n    def reposition", stop))
    assert optimize(*command, "10", "--results", "other").exit_code == 130
    assert optimize(*command, "10", "--results", "other").exit_code == 0
    assert Path("best.yaml").read_text() == text


def test_workers_find_what_one_process_does(town):
    asked = {"vary": {"matching.radius": "500m..4km", "step": ["1min", "30s"]}, "maximize": "income", "trials": 12}
    alone, pooled = (dds.optimize(town, "nearest", **asked, nights=1, seeds=2, jobs=jobs) for jobs in (1, 2))
    assert alone.verdict() == pooled.verdict()
    assert alone.trials["income"].equals(pooled.trials["income"])
    assert not Path("results").exists()


def test_it_says_when_no_setting_meets_the_limits(optimize):
    goal = "--minimize", "empty_km", "--subject-to", "response_rate>=0.95", "--subject-to", "wait_mean_s<=20min"
    result = optimize("town.yaml", "--vary", "drivers.count=2..5", *goal, *QUICK)
    assert (result.exit_code, Path("best.yaml").exists(), len(stored().trials)) == (1, False, 4)
    assert (
        "No setting meets the limits. The closest of the 4 settings tried with stay is drivers.count=5."
        in result.stdout
    )
    assert "response_rate >= 95.0% is missed: " in result.stdout
    assert "at an end of the range of drivers.count" in result.stdout


def days(*evaluated):
    write("trips.csv", trips(range(1, 9)))
    starts = [f"2024-03-0{day} 20:00" for day in evaluated]
    return write("days.yaml", f"orders: {{file: trips.csv}}\ndrivers: {{count: 2}}\nduration: 30 min\nstart: {starts}")


@pytest.mark.parametrize(
    ("evaluated", "searched", "confirmed"),
    [((7, 8), {5, 6}, {7, 8}), ((1, 2, 3, 4), {1, 2}, {3, 4}), ((1,), {1}, {1})],
)
def test_every_trial_plays_the_same_nights_and_none_that_confirms(town, monkeypatch, evaluated, searched, confirmed):
    nights, night = [], dds.Scenario.night

    def noted(self, seed, start):
        made = night(self, seed, start)
        nights.append((self.settings.drivers.count, made.rules.start.day, seed))
        return made

    monkeypatch.setattr(dds.Scenario, "night", noted)
    search = dds.optimize(days(*evaluated), vary={"drivers.count": [3, 4, 5]}, maximize="served", nights=2, jobs=1)
    by_trial = [{each[1:] for each in nights[:6] if each[0] == count} for count in (3, 4, 5)]
    assert by_trial[0] == by_trial[1] == by_trial[2]
    assert {day for day, _ in by_trial[0]} == searched
    unseen = {each[1:] for each in nights[-20:]}
    assert ({day for day, _ in unseen}, len(unseen)) == (confirmed, 20)
    assert not unseen & {each[1:] for each in nights[:-40]}
    assert ("only the draws were unseen" in search.verdict()) == (searched == confirmed)


def test_a_winner_that_the_unseen_nights_refute_is_not_passed_off(optimize):
    name = days(7, 8)
    rows = Path("trips.csv").read_text().splitlines()
    write("trips.csv", "\n".join(rows + [row.replace(":1", ":3") for row in rows[-20:]]))
    result = optimize(name, "--vary", "drivers.count=3,4", "--maximize", "served", "--subject-to", "orders<=10", *QUICK)
    assert (result.exit_code, Path("best.yaml").exists()) == (1, False)
    assert "is not confirmed on other nights" in result.stdout


def test_best_yaml_keeps_what_was_set_and_no_version_undoes_what_was_found(optimize, run):
    entry = "{name: today, use: nearest+center.py, every: 2 min}"
    versions = '[{"today:count": 1, orders.patience: 1 s}, {matching.radius: 1 km}]'
    write(
        "city.yaml", f"extends: town.yaml\nstrategies: [{entry}, stay]\nsweep: {{step: [1 min]}}\nuncertain: {versions}"
    )
    varied = "--vary", "today:count=0,5", "--vary", "matching.radius=3km,4km", "--set", "orders.count=30"
    result = optimize(
        "city.yaml", *varied, "--maximize", "income", "--subject-to", "served>=4", *QUICK, "--out", "a/b.yml"
    )
    search = stored()
    assert "0 of 1 other version of this city. They are missed if customers are less patient (1 s)" in result.stdout
    run("a/b.yml")
    (setting,) = dds.Results.open("results").settings
    assert setting.mean("today", "income") == search.confirmed("income")
    assert ([each.changes for each in setting.versions], setting.mean("today", "orders").value) == (
        [{"orders.patience": "1 s"}],
        30,
    )
    assert not Path("results/trials.csv").exists()


def test_a_file_of_the_users_is_never_replaced(optimize):
    command = "town.yaml", *RADIUS, *QUICK, "--trials", "2"
    optimize(*command)
    assert "is part of the scenario" in optimize("best.yaml", *command[1:]).stderr
    edited = Path("best.yaml").read_text() + "step: 10 s\n"
    write("best.yaml", edited)
    assert "not as a search left it" in optimize(*command).stderr
    assert Path("best.yaml").read_text() == edited


def test_a_trial_that_fails_cannot_win(optimize):
    write("center.py", CENTER.replace("view.city.center", "view.city.center if self.count < 4 else 1 / 0"))
    command = "town.yaml", "--maximize", "center.py:count", *QUICK, "--vary"
    result = optimize(*command, "center.py:count=1..5")
    assert (result.exit_code, stored().best) == (0, {"center.py:count": 3})
    assert "2 trials failed and could not win. The first: " in result.stdout
    result = optimize(*command, "center.py:count=4..50")
    assert (result.exit_code, "No trial finished" in result.stderr, "ZeroDivisionError" in result.stderr) == (
        1,
        True,
        True,
    )


def test_choices_with_no_order_are_searched_beside_a_range(town):
    vary = {"matching.radius": "100m..4km", "orders.cancel_after_match": ["100%", "never", {"0 min": "60%"}]}
    search = dds.optimize(town, "nearest", vary=vary, maximize="served", trials=16, nights=2, seeds=2, jobs=1)
    assert search.best["orders.cancel_after_match"] == "never"
    assert search.numbers("orders.cancel_after_match").isna().all()


def test_a_strategy_object_is_searched_and_a_learner_is_trained(town):
    class Late(dds.Strategy):
        until: dds.Duration = 0

        def match(self, view):
            return dds.ab_circle(view) if view.now_s < self.until else None

    quick = {"nights": 1, "seeds": 2, "jobs": 1}
    search = dds.optimize(
        dds.load(town), Late, vary={"Late:until": ["1 h", "1 min", "5 min"]}, maximize="served", **quick
    )
    assert (search.best, search.numbers("Late:until").max()) == ({"Late:until": "1 h"}, 60)
    with pytest.raises(dds.InputError, match=r"name its \.py file"):
        dds.optimize(town, Late, vary={"drivers.count": [1, 2]}, maximize="served", out="best.yaml")
    dds.optimize(town, "toy.py", vary={"toy.py:rate": [2, 3]}, maximize="served", out="best.yaml", **quick)
    assert (taken("trained.log") >= 3, len(dds.evaluate("best.yaml", jobs=1))) == (True, 2)


@pytest.mark.parametrize(
    ("text", "is_whole", "first", "last"),
    [
        ("1km..8km", False, ["1 km", "1.05 km"], "8 km"),
        ("500 m .. 3 KM", False, ["0.5 km", "0.52 km"], "3 km"),
        ("1..8km", False, ["1 km", "1.05 km"], "8 km"),
        ("0.01..0.1", False, [0.01, 0.011], 0.1),
        ("0..1", False, [0, 0.005], 1),
        ("0..3", True, [0, 1], 3),
        ("-2..2", False, [-2, -1.98], 2),
        ("70%..90%", False, ["70%", "70.1%"], "90%"),
        ("23:55..1:00", False, ["23:55", "00:00"], "01:00"),
    ],
)
def test_ranges(text, is_whole, first, last):
    axis = read_axis("key", text, lambda value: not is_whole)
    assert (axis.values[:2], axis.values[-1]) == (first, last)
    assert len(set(axis.values)) == len(axis.numbers) <= 201


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--maximize served", "name something to vary"),
        ("--vary step=1min..2min", "name one score"),
        ("--vary step=1min..2min --maximize servd", "did you mean served?"),
        ("--vary step=1min..2min --maximize profit", "add `pay`"),
        ("--vary matching.radios=1km..2km", "did you mean radius?"),
        ("--vary matching.radius=1..2", "needs a unit"),
        ("--vary matching.radius=2km..1km", "lower end first"),
        ("--vary matching.radius=1km..2min", "is not a range"),
        ("--vary matching.radius=1km-2km", "needs a range"),
        ("--vary drivers.compliance=0..2", "from 0 to 1"),
        ("--vary seeds=1..2", "cannot change seeds"),
        ("--vary hotspot:aftr=1min..2min", "did you mean after?"),
        ("--vary hotspot:after=1min..2min -s stay", "the search plays stay"),
        ("--vary hotspot:after=1min..2min -s hotspot:after=3min", "given twice"),
        ("--vary step=1min..2min -s stay -s hotspot", "one strategy"),
        ("--vary step=1min..2min --maximize served --subject-to on_time_rate", "in quotes"),
        ("--vary step=1min..2min --maximize served --subject-to on_time_rate>=90", "did you mean 90%?"),
        ("--vary step=1min..2min --maximize served --out study", "use --results study"),
        ("--vary step=1min..2min --trials 1000000", "past the limit"),
    ],
)
def test_bad_input_is_refused_before_any_run(optimize, arguments, message):
    result = optimize("town.yaml", *arguments.split())
    assert (result.exit_code, Path("results").exists()) == (2, False)
    assert message in result.stderr


def test_a_search_from_python_takes_numpy_counts_and_is_reported_as_it_was_asked_for(run):
    vary, counts = {"drivers.count": [20, 40]}, {"trials": np.int64(2), "nights": np.int64(1), "seeds": 2}
    goal = {"maximize": "served", "subject_to": ["response_rate<=99.95%", "pickup_km<=9.25"]}
    search = dds.optimize("town.yaml", "nearest", vary=vary, **goal, **counts, results="results", jobs=1)
    assert list(map(str, search.goal.limits)) == ["response_rate <= 99.95%", "pickup_km <= 9.25 km"]
    assert "share served at most 99.95%" in Path("results/report.html").read_text("utf-8")
    assert dds.Results.open("results").about["command"] == "dds.optimize(...)"
