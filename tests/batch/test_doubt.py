"""What a verdict says beyond its headline: other versions of the city, trade-offs, long pickups and sweeps."""

import json
import re
import shlex
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from batches import TOWN, taken, trips, untimed, write
from scipy import stats

import dds
from dds.batch.uncertain_runs import in_words
from dds.report.contents import Contents
from dds.results.comparison import Comparison, Version

# It serves nobody if it is told that all cancel, or once it is `lazy`.
PICKY = """
import dds

class Picky(dds.Strategy):
    lazy: bool = False
    most: int = 99

    def match(self, view):
        self.record(told=float(view.rules.cancel_after_match(0)))
        return None if self.lazy or view.now_s > 60 * self.most else dds.ab_circle(view)
"""
STRATEGIES = "strategies: [{name: today, use: picky.py, most: 5}, {name: new, use: picky.py}]\n"


@pytest.fixture
def city(town):
    def with_versions(*versions, more=STRATEGIES + "seeds: 3\n", base="town.yaml"):
        write("picky.py", PICKY)
        return write("city.yaml", f"extends: {base}\n{more}uncertain:\n" + "".join(f"- {v}\n" for v in versions))

    return with_versions


def table(name="uncertain"):
    return pd.read_csv(f"results/{name}.csv")


def setting(index=0):
    return dds.Results.open("results").settings[index]


def compared(today, new, *versions):
    """Two strategies' profits, night by night."""
    nights, profits = {"start": "a", "day": "a", "seed": range(len(new))}, {"today": today, "new": new}
    runs = pd.concat([pd.DataFrame(nights | {"strategy": name, "profit": own}) for name, own in profits.items()])
    main = Comparison(runs, dict.fromkeys(profits, 1), len(new), False, "profit")
    main.versions = [Version(number, f"guess {number}", {}, each) for number, each in enumerate(versions, 1)]
    main.version_count = len(versions)
    return main


def test_the_verdict_counts_the_versions_and_names_the_one_that_goes_against_it(run, city):
    printed = run(city("{orders.patience: 2 min}", '{"new:lazy": true}', "{drivers: {count: 12}}")).stdout
    means = table().groupby(["version", "strategy"])["served"].mean().unstack()
    leads, doubt = 100 * (means["new"] / means["today"] - 1), setting().doubt()
    assert (doubt.leader, doubt.held, doubt.low, doubt.high) == ("new", 2, -100, pytest.approx(leads.max()))
    assert f"In 3 other versions of this city, new is -100.0% to +{leads.max():.1f}% against today." in printed
    assert "not a confidence interval" in printed
    assert "behind if new plays with lazy=True, as in version 2: there new serves 100.0% less than today" in printed
    assert setting().verdict() in printed
    assert "In 3 other versions" in Path("results/report.html").read_text("utf-8")
    json.dumps(asdict(doubt))

    assert (len(table("runs")), len(table()), sorted(set(table()["seed"]))) == (6, 24, [0, 1, 2, 3])
    row = table().query("version == 3 and strategy == 'new'").iloc[-1]
    assert row["income"] == pytest.approx(
        dds.simulate(dds.load("town.yaml", {"drivers.count": 12}), "picky.py", 3).scores["income"]
    )


def test_only_the_contenders_play_and_the_baseline_can_overturn_the_lead(run, city):
    listed = "[{name: a, use: picky.py, most: 2}, {name: b, use: picky.py, most: 4}, picky.py:most=12, picky.py]"
    run(city('{"picky.py:lazy": true}', more=f"strategies: {listed}\nseeds: 3\n"))
    assert set(table()["strategy"]) == {"a", "picky.py:most=12", "picky.py"}
    assert setting().doubt().outcomes[0].lead.rival == "a"
    assert re.search(r"it is (-[\d.]+ orders) against the next best, and \1 against a\.", setting().verdict())


def test_workers_tell_strategies_the_main_scenarios_curves(run_with_workers, city):
    """The second batch plays the version's very rules, so only what strategies are told keeps their runs apart."""
    run_with_workers(city("{orders.cancel_after_match: 100%}"), "-j", "1", "-s", "new")
    assert (set(table()["told"]), set(table()["served"])) == ({0.03}, {0})
    runs = dds.evaluate("city.yaml", ["new"], sweep={"orders.cancel_after_match": ["100%"]}, jobs=1, out="results")
    assert set(runs["told"]) == {1}


def test_what_is_set_swept_or_stated_later_wins_over_a_version(run, city):
    name = city("{drivers.count: 1, orders.count: 9}", "{drivers: {count: 2}}", '{"new:most": 0}', "{orders.count: 9}")
    run(name, "--set", "drivers.count=0,7", "-s", "picky.py:most=50", "--seeds", "1")
    assert table()["changes"].unique().tolist() == ['{"orders.count": 9}']
    assert table().groupby("drivers.count")["served"].sum().gt(0).to_dict() == {0: False, 7: True}

    for later in (dds.load(name, {"orders.count": 5}), write("later.yaml", "extends: city.yaml\norders: {count: 5}")):
        dds.evaluate(later, jobs=1, out="results")
        assert set(table()["orders"]) == {5}
        assert [each.changes for each in setting().versions] == [{"drivers.count": n} for n in (1, 2)] + [
            {"new:most": 0}
        ]

    swept = "strategies: [{name: new, use: picky.py, sweep: {most: [5, 50]}}]\nseeds: 1\n"
    run(city('{"new:most": 0}', '{"new:lazy": true}', more=swept))
    assert [each.changes for each in setting().versions] == [{"new:most=5:lazy": True, "new:most=50:lazy": True}]


def test_versions_resume_repeat_and_can_be_left_out(run, city):
    name = city("{orders.patience: 2 min}", '{"center.py:count": 1}', more="strategies: center.py\nseeds: 2\n")
    assert "In 2 other versions of this city it is " in run(name).stdout
    first, played = table(), taken()
    assert (played, run(name).exit_code, taken()) == (10, 0, 0)
    run(*shlex.split(json.loads(Path("results/batch.json").read_text())["repeat"])[2:], "--out", "again")
    assert untimed(pd.read_csv("again/uncertain.csv")).equals(untimed(first))
    assert "version" not in run(name, "--no-uncertain").stdout
    assert not Path("results/uncertain.csv").exists()
    assert untimed(dds.Results.open("results/earlier/001-city").uncertain)["served"].equals(first["served"])
    taken()
    assert (len(dds.evaluate(name, jobs=1)), taken()) == (2, 2)


def test_a_version_gets_one_seed_of_each_recorded_day(run, city):
    write("trips.csv", trips(range(1, 7)))
    days = "orders: {file: trips.csv}\ndrivers: {count: 2}\nduration: 30 min\nstart: "
    run(city("{drivers.count: 1}", base=write("days.yaml", days + "[2024-03-05 20:00, 2024-03-06 20:00]")), "-s", "new")
    assert table()[["start", "seed"]].to_numpy().tolist() == [["2024-03-05 20:00:00", 0], ["2024-03-06 20:00:00", 0]]


def test_a_learner_keeps_its_model_and_a_failed_version_is_no_success(run, city):
    write("center.py", Path("center.py").read_text().replace("view.city.center", "[view.city.center][self.count - 3]"))
    result = run(
        city("{drivers.count: 9}", '{"center.py:count": 0}', more="strategies: [center.py, toy.py]\nseeds: 2\n")
    )
    assert (result.exit_code, taken("trained.log")) == (1, 1)
    assert "center.py failed on city, version 2" in result.stderr
    assert " 1 other version of" in result.stdout
    assert "It is untested in 1 of 2 other versions." in result.stdout


def test_an_interrupt_among_the_versions_leaves_the_tables(run, city):
    name = city("{drivers.count: 9}", '{"new:most": 7}')
    write(
        "picky.py",
        PICKY.replace("        return", "        if self.most == 7: raise KeyboardInterrupt\n        return"),
    )
    assert run(name).exit_code == 130
    assert (len(table("runs")), setting().doubt().held) == (6, 1)
    assert "untested in 1 of 2" in setting().verdict()


@pytest.mark.parametrize(
    ("version", "message"),
    [
        ("{orders.patiense: 2 min}", "did you mean patience?"),
        ("{orders.patience: 2}", "needs a unit"),
        ('{"tuday:most": 1}', "no strategy tuday; did you mean today?"),
        ('{"today:mosst": 1}', "did you mean most?"),
        ("{seeds: 2}", "cannot change seeds"),
        ("orders.patience", "a list with a mapping for each version"),
    ],
)
def test_a_bad_version_is_refused_before_any_run(run, city, version, message):
    result = run(city(version))
    assert (result.exit_code, Path("results").exists()) == (2, False)
    assert message in result.stderr
    assert f"city.yaml:{4 if 'list' in message else 5}: uncertain: " in result.stderr


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"orders.patience": "2 min"}, "customers are less patient (2 min)"),
        ({"orders.patience": {"30 min": "10%"}}, "customers are more patient"),
        ({"orders.patience": "unlimited"}, "customers are more patient (unlimited)"),
        ({"orders.cancel_after_match": "never"}, "customers cancel less after a match (never)"),
        (
            {"drivers.decline": {"12 min": "0%", "20 min": "50%"}, "step": "10 s"},
            "drivers decline more offers when the pickup is over 12 min away and step is 10 s",
        ),
        (
            dict.fromkeys(["drivers.count", "orders.count", "orders.seed", "drivers.seed"], 3),
            "there are fewer drivers (3), with 3 other changes",
        ),
    ],
)
def test_assumptions_in_words(town, changes, words):
    scenario = dds.load(town)
    assert in_words(changes, scenario, scenario.version(changes)) == words


def test_only_an_assumed_curve_of_cancelling_is_called_so(run):
    run("town.yaml", write("known.yaml", "extends: town.yaml\norders: {cancel_after_match: 5%}"), "-s", "stay")
    assert ["assumed curve" in setting(index).verdict() for index in (0, 1)] == [True, False]


def test_the_verdict_names_what_the_leader_gives_up():
    noise = np.array([-1, 0, 1])
    scores = {
        "today": {"served": 100, "on_time_rate": 0.8, "income": 1000, "wait_mean_s": 100, "long_trip_rate": 0.5},
        "far": {"served": 110 + noise, "on_time_rate": 0.7 + noise / 100, "income": 990 + 50 * noise},
    }
    scores["far"] |= {"wait_mean_s": 105 + noise, "long_trip_rate": 0.6}
    nights = {"start": "a", "day": "a", "seed": range(3)}
    runs = pd.concat([pd.DataFrame(nights | {"strategy": name} | own) for name, own in scores.items()])
    assert Comparison(runs, dict.fromkeys(scores, 1), 3, False, "served").cautions() == [
        "But far is clearly worse than today elsewhere: 10.0 points lower in share on time (95% interval 7.5 to 12.5)."
    ]


def test_doubt_follows_a_headline_that_cannot_be_in_percent():
    main = compared([-50, 10, 70], [49, 110, 171], compared([0, 1, 2], [99, 101, 103]))
    assert "new is 100.0 above today" in main.verdict()
    assert "it is +100.0 against today." in main.verdict()


def test_a_version_overturns_a_lead_only_beyond_chance():
    today = [100] * 3
    versions = [compared(today, new) for new in ([104, 105, 106], [90, 99, 108], [89, 90, 91])]
    assert compared(today, [109, 110, 111], *versions).cautions() == [
        "The lead of new holds in 1 of 3 other versions of this city: it is -10.0% to +5.0% against today. "
        "That is a spread of assumptions, not a confidence interval.",
        "It is overturned if guess 3, as in version 3: there new is 10.0% below today in profit "
        "(95% interval 7.5 to 12.5).",
        "It is too close to call in version 2.",
    ]
    level = compared(today, [91, 101, 111], *versions).cautions()
    assert level[0].startswith("In 3 other versions of this city, new is -10.0% to +5.0% against today.")
    assert [line[:26] for line in level[1:]] == ["It falls behind if guess 3"]


def test_the_luck_of_a_versions_few_nights_is_not_put_down_to_its_assumption():
    version = compared([100, 100], [97, 99])
    main = compared([100] * 4, [98, 100, 120, 130], version)
    assert "on which it is -1.0% with nothing changed." in main.verdict()
    assert main.mean_under(main.versions[0], "new", "profit") == 112 - 1
    fewer = compared([100], [101], version)
    assert "nothing changed" not in fewer.verdict()
    assert fewer.mean_under(fewer.versions[0], "new", "profit") == 98


def test_a_lead_that_rests_on_unrecorded_pickups_is_called_so(run):
    rng, first = np.random.default_rng(0), pd.Timestamp("2024-03-01 20:00")
    placed = first + pd.to_timedelta(np.sort(rng.integers(0, 7200, 150)), "s")
    rides_s = rng.integers(60, 480, 150)
    places = dict(zip(["origin_lat", "destination_lat"], rng.normal(30.26, 0.03, (2, 150)), strict=True))
    times = {"time": placed, "match_time": placed, "driver_arrival_time": placed + pd.to_timedelta(rides_s, "s")}
    pd.DataFrame(times | places | {"origin_lng": 120.17, "destination_lng": 120.18}).to_csv("trips.csv", index=False)
    write("day.yaml", "orders: {file: trips.csv}\ndrivers: {count: 20}")
    run("day.yaml", "-s", "nearest", "--seeds", "1", "--set", "matching.radius=1km,8km")
    orders = dds.simulate(dds.load("day.yaml", {"matching.radius": "8km"}), "nearest").orders
    long = (orders["picked_up_s"] - orders["matched_s"] > np.quantile(rides_s, 0.99)).sum()
    assert table("runs")["long_pickups"].tolist() == [0, long]
    assert "relies" not in setting(0).verdict()
    share = long / (orders["outcome"] == "served").sum()
    assert f"nearest relies on pickups of over 8 min for {share:.1%} of the orders" in setting(1).verdict()

    goal = {"maximize": "served", "subject_to": "pickup_km<=1", "trials": 2, "nights": 1, "seeds": 1}
    wide = dds.load("day.yaml", {"matching.radius": "8km"})
    search = dds.optimize(wide, "nearest", vary={"matching.radius": ["500m", "1km"]}, **goal, jobs=1, results="search")
    shown = Contents(dds.Results.open("search"))
    assert search.comparison.long_pickups(), "the current setting leads, and has them"
    assert "long pickups" not in str(shown.advice(shown.settings[1], "served").checks)


def test_swept_settings_are_paired_by_night(run, city):
    printed = run(city("{orders.patience: 2 min}"), "--set", "matching.radius=500m,3km", "--set", "step=1min").stdout
    near, far = table("runs").query("strategy == 'new'").groupby("matching.radius", sort=False)["served"].agg(list)
    results = dds.Results.open("results")
    today, new = results.sweeps
    paired = new.difference("matching.radius=3km", "matching.radius=500m", "served")
    assert paired[1:] == pytest.approx(stats.ttest_rel(far, near).confidence_interval())
    assert (today.strategy, new.doubt().held) == ("today", 1)
    assert new.verdict().startswith("matching.radius=3km serves")
    assert new.verdict() in printed
    assert new.ranking("empty_km") == ["matching.radius=500m", "matching.radius=3km"]
    rows = {"before": (results.settings[0], "new"), "after": (results.settings[1], "new")}
    assert results.compare(rows).difference("after", "before", "served") == paired


def test_settings_with_other_nights_are_not_paired(town):
    sweep = {"start": ["2024-01-05 18:00", "2024-01-06 18:00"], "drivers.count": [2, 9]}
    dds.evaluate(write("t.yaml", TOWN), ["stay"], seeds=2, sweep=sweep, jobs=1, out="results", score="wait_mean_s")
    results = dds.Results.open("results")
    assert [each.fixed for each in results.sweeps] == [{"start": start} for start in sweep["start"]]
    assert "mean wait" in results.sweeps[0].headline()
    with pytest.raises(dds.InputError, match="cannot be paired"):
        results.compare({"a": (results.settings[0], "stay"), "b": (results.settings[2], "stay")})


def test_scenarios_with_the_same_orders_are_compared_as_plans_for_one_city(run):
    write("now.yaml", "extends: town.yaml\npay: {share: 50%}")
    write("plan.yaml", "extends: now.yaml\ndrivers: {count: 20}")
    write("surge.yaml", "extends: now.yaml\norders: {count: 60}")
    printed = run("now.yaml", "plan.yaml", "surge.yaml", "-s", "stay", "--seeds", "3").stdout
    (plans,), served = dds.Results.open("results").sweeps, table("runs").groupby("scenario")["served"].agg(list)
    assert plans.strategies == ["now", "plan"]
    paired = stats.ttest_rel(served["plan"], served["now"]).confidence_interval()
    assert plans.difference("plan", "now", "served")[1:] == pytest.approx(paired)
    assert "now and plan compared, under stay" in printed and plans.verdict() in printed
    assert re.findall(r"^(\w+) .* pay +profit$", printed, re.MULTILINE) == ["strategy", "setting"]
    assert "surge is not compared with now, since their orders differ." in printed


def test_plans_with_other_seeds_are_paired_on_those_that_they_share(run):
    write("now.yaml", "extends: town.yaml\nseeds: 0..3")
    write("plan.yaml", "extends: now.yaml\ndrivers: {count: 20}\nseeds: 1..5")
    write("apart.yaml", "extends: plan.yaml\nseeds: [9]")
    printed = run("now.yaml", "plan.yaml", "apart.yaml", "-s", "stay").stdout
    (plans,), runs = dds.Results.open("results").sweeps, table("runs")
    shared = runs[runs["seed"].between(1, 3)].groupby("scenario")[["served", "orders"]].agg(list)
    paired = stats.ttest_rel(*shared["served"][["plan", "now"]]).confidence_interval()
    assert plans.difference("plan", "now", "served")[1:] == pytest.approx(paired)
    assert "apart is not compared with now, since they share no seed; give --seeds." in printed
    hours = table("by_hour").query("scenario == 'plan'")
    assert set(hours["baseline"]) == {"now"}
    gained = (hours["response_rate_diff"] * hours["orders"]).sum()
    assert gained == pytest.approx(plans.difference("plan", "now", "served").value, abs=1e-3)
