"""`dds run`: what it plays, prints and writes."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from batches import CENTER, TOWN, trips, write
from scipy import stats

import dds
from dds.kernel.scores import SCORES
from dds.results.results import Results
from dds.scenario.seeds import read_seeds


def table(name="runs", folder="results"):
    return pd.read_csv(f"{folder}/{name}.csv")


def test_a_batch_is_the_product_of_its_parts_and_each_run_is_simulates(run):
    result = run(
        "town.yaml", "-s", "stay", "-s", "center.py:count=1,5", "--seeds", "7..9", "--set", "drivers.count=4,8"
    )
    runs = table()
    assert result.exit_code == 0
    assert list(runs.columns[:6]) == ["scenario", "strategy", "start", "seed", "drivers.count", "orders"]
    assert len(runs.drop_duplicates(["strategy", "seed", "drivers.count"])) == len(runs) == 18
    for row in runs.iloc[::5].to_dict("records"):
        scenario = dds.load("town.yaml", {"drivers.count": row["drivers.count"]})
        assert dds.simulate(scenario, row["strategy"], row["seed"]).scores["income"] == pytest.approx(row["income"])
    assert all(setting.verdict() in result.stdout for setting in Results.open("results").settings)
    assert Path("results/report.html").is_file()


def test_the_summary_follows_from_the_traces(run):
    run("town.yaml", "-s", "stay", "-s", "center.py", "--seeds", "4")
    run("town.yaml", "-s", "stay", "-s", "center.py", "--seeds", "4", "--trace")
    runs, summary = table(), table("summary").set_index("strategy")
    orders, drivers = ([table(f"{stem}.{name}") for stem in runs["trace"]] for name in ("orders", "drivers"))
    stay, center = np.reshape([(each["outcome"] == "served").sum() for each in orders], (2, 4))
    row = summary.loc["center.py"]
    paired = stats.ttest_rel(center, stay).confidence_interval()
    assert [row["served_diff_low"], row["served_diff_high"]] == pytest.approx(paired)
    assert row["served_pct"] == pytest.approx(100 * (center.mean() / stay.mean() - 1))
    assert row["reposition_km"] == pytest.approx(np.mean([each["reposition_km"].mean() for each in drivers[4:]]))


def test_an_experiment_is_one_file_whose_paths_are_its_own(run):
    write("study/plugins/mine.py", CENTER)
    write(
        "study/e.yaml",
        """
        extends: ../town.yaml
        description: A study
        strategies:
        - stay
        - {use: plugins/mine.py, every: 2 min}
        - {use: nearest+plugins/mine.py, name: both, sweep: {count: [1, 2]}}
        seeds: [3, 5]
        sweep: {orders.patience: [2 min, unlimited]}
        """,
    )
    assert run("study/e.yaml").stdout.startswith("e: A study\n")
    assert list(table()["strategy"].unique()) == ["stay", "plugins/mine.py:every=2 min", "both:count=1", "both:count=2"]
    assert set(table()["orders.patience"]) == {"2 min", "unlimited"}
    run("study/e.yaml", "-s", "both", "--seeds", "1", "--set", "orders.patience=1min")
    assert table()[["strategy", "seed", "orders.patience"]].to_numpy().tolist() == [
        ["both:count=1", 0, "1min"],
        ["both:count=2", 0, "1min"],
    ]


def test_recorded_days_are_the_unit_and_dropped_rows_are_shown(run):
    write("trips.csv", trips(range(1, 7)) + "\nnever,30.25,120.17,30.26,120.16")
    days = "orders: {file: trips.csv}\ndrivers: {count: 2}\nduration: 30 min\nstart: "
    write("days.yaml", days + "[2024-03-04 20:00, 2024-03-05 20:00, 2024-03-06 20:00]")
    write("day.yaml", days + "2024-03-04 20:00")
    write("past.yaml", "extends: day.yaml\nnights: history")
    printed = run("days.yaml", "day.yaml", "past.yaml", "-s", "stay", "--seeds", "6").stdout
    assert table("summary")[["unit", "units", "runs"]].to_numpy().tolist() == [
        ["day", 3, 18],
        ["seed", 6, 6],
        ["day", 3, 6],
    ]
    assert "speaks for that day only" in printed
    assert "1 row dropped" in printed


def test_equal_names_do_not_mix(run):
    write("other/town.yaml", TOWN.replace("count: 40", "count: 9"))
    run("town.yaml", "other/town.yaml", "town.yaml", "-s", "stay", "-s", "stay", "-s", "./center.py", "--seeds", "1")
    assert table().groupby("scenario")["orders"].agg(list).to_dict() == {"town": [40, 40], "other/town.yaml": [9, 9]}


def test_a_swept_start_leaves_the_start_column_alone(run):
    run(
        "town.yaml", "-s", "stay", "--seeds", "1", "--set", "start=2024-01-05 18:00", "--set", "city.center=[1,2],[3,4]"
    )
    assert table()[["start", "sweep.start", "city.center"]].iloc[1].tolist() == [
        "2024-01-05 18:00:00",
        "2024-01-05 18:00",
        "[3, 4]",
    ]


def test_names_stay_text_in_a_spreadsheet(run):
    write(
        "odd.yaml", TOWN + "name: '=1+1'\nstrategies: [{use: stay, name: '@SUM(A1)'}, {use: nearest, name: '../é,\"'}]"
    )
    run("odd.yaml", "--seeds", "1", "--trace")
    for name in ("runs", "summary"):
        assert table(name)[["scenario", "strategy"]].to_numpy().tolist() == [
            ["'=1+1", "'@SUM(A1)"],
            ["'=1+1", '../é,"'],
        ]


def test_each_option_of_an_entry_goes_to_the_half_that_has_it(run):
    today = "{name: today, use: nearest+hotspot, busy_share: 0.45, after: 4 min}"
    entries = f"[{today}, {{use: [stay, {{use: center.py, count: 1}}]}}]"
    run(write("e.yaml", f"extends: town.yaml\nseeds: 1\nstrategies: {entries}"))
    assert table()["strategy"].tolist() == ["today", "stay+center.py:count=1"]
    typed = ["nearest+hotspot:busy_share=0.45:after=4min", "center.py:count=1"]
    expected = [dds.simulate("town.yaml", each).scores["reposition_km"] for each in typed]
    assert table()["reposition_km"].tolist() == pytest.approx(expected)


def test_any_score_ranks_and_a_strategys_own_numbers_become_columns(run):
    write(
        "center.py",
        CENTER.replace("        return dds", "        self.record(sent=self.count)\n        return dds"),
    )
    printed = run("town.yaml", "-s", "center.py", "-s", "stay", "--seeds", "3", "--score", "empty_km").stdout
    best = table().groupby("strategy")["empty_km"].mean().idxmin()
    assert re.search(rf"{best} is [\d.]+% below \S+ in empty km per driver", printed)
    assert list(table().columns[4:]) == [*SCORES, "sent"]
    assert table()["sent"].fillna(0).tolist() == [3, 3, 3, 0, 0, 0]
    assert table("summary")["sent"][0] == 3


def test_no_column_of_the_tables_can_be_recorded(run):
    run("town.yaml", "-s", "toy.py", "--seeds", "1", "--trace")
    results = Results.open("results")
    columns = {*table(), *table("summary"), *results.settings[0].finished}
    for name in columns - {name for name in columns if name.endswith(("_diff", "_pct", "_low", "_high"))}:
        with pytest.raises(dds.RuleError, match=f"{name} is a column of the results already"):
            dds.Strategy().record(**{name: 1})


def test_the_settings_of_a_sweep_share_their_city(town):
    write("trips.csv", trips([1]))
    for name in (town, write("day.yaml", "orders: {file: trips.csv}\ndrivers: {count: 2}")):
        scenario = dds.load(name)
        assert scenario.changed({"drivers.count": 9}).city is scenario.city
        assert scenario.changed({"travel.detour": 2}).city.travel.factor == 2
        assert scenario.document.values == dds.load(name).document.values


def test_a_long_sweep_shows_progress_before_its_settings_are_all_checked(run, monkeypatch):
    monkeypatch.setattr("dds.workers.progress._FIRST_LINE_S", -1)
    result = run("town.yaml", "--set", "drivers.count=1,-1," + ",".join(map(str, range(2, 10_000))))
    assert result.stderr.startswith("Checking settings: 1 of 10,000")
    assert result.exit_code == 2


@pytest.mark.parametrize(
    ("written", "seeds"),
    [(3, [0, 1, 2]), ("2", [0, 1]), ("10..12", [10, 11, 12]), ("7,3, 3", [3, 7]), ([4, "8..9"], [4, 8, 9]), ([5], [5])],
)
def test_seeds(written, seeds):
    assert read_seeds(written) == seeds


@pytest.mark.parametrize(
    ("lines", "arguments", "message"),
    [
        ("", "--seeds 0", "gives no seed"),
        ("", "--seeds 5..2", "gives no seed"),
        ("", "--seeds -1", "is not a count"),
        ("", "--seeds 9999999999999", "past the limit"),
        ("", "--seeds 600000 --set drivers.count=1,2", "past the limit"),
        ("", "--set drivers.cont=4", "did you mean count?"),
        ("", "--set drivers.count=4,-4", "drivers.count=-4"),
        ("", "--set drivers.count", "KEY=VALUE"),
        ("", "--set seeds=1,2", "set it with --seeds"),
        ("", "--score wait_mean", "did you mean wait_mean_s?"),
        ("", "--score profit", "add `pay`"),
        ("", "--timeout soon", "--timeout soon"),
        ("", "-s center.py:cont=2", "did you mean count?"),
        ("", "-s toy.py:model=lost.npz", "lost.npz is neither"),
        ("seeds: 2.5", "", "bad.yaml:2: seeds"),
        ("sweep: {drivers: {count: [1, 2]}}", "", "drivers.count: [...]"),
        ("sweep: {drivers.count: []}", "", "bad.yaml:2: sweep: drivers.count is swept over no values"),
        ("strategies:\n- stay\n- stai", "", "bad.yaml:4: strategies: 'stai' is not a strategy; did you mean stay?"),
        ("strategies: [{mpc: {horizon: 1 h}}]", "", "names its strategy with `use`"),
        ("strategies: [{use: stay, name: a}, {use: nearest, name: a}]", "", "two different strategies are called a"),
        ("strategies: [{use: stay, train: {seeds: 2}}]", "", "nothing to train"),
        ("strategies: [{use: toy.py, train: {episode: 2}}]", "", "did you mean episodes?"),
        ("strategies: [{use: center.py+center.py, count: 2}]", "", "both halves"),
        ("strategies: [{use: center.py+nearest, cont: 2}]", "", "did you mean count?"),
        ("strategies: [{use: [stay, stay, stay]}]", "", "joins two strategies"),
        ("strategies: [7]", "", "7 is not a strategy"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(run, lines, arguments, message):
    result = run(write("bad.yaml", f"extends: town.yaml\n{lines}"), *arguments.split())
    assert result.exit_code == 2
    assert message in result.stderr
    assert not Path("results").exists()
