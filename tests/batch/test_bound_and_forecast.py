"""The row `bound`, and other forecasts, in a batch."""

import shlex
from pathlib import Path

import pandas as pd
import pytest
from batches import taken, write

import dds
from dds.analysis import flow_bound, lagrangian_bound

MINE = """
import dds

class Mine(dds.Forecast):
    def prepare(self, history, times=1):
        with open("played.log", "a") as log:
            log.write("run\\n")
        with open("level.txt") as file:
            self.times = times * float(file.read())

    def expected(self, view, horizon_s, after_s=0):
        return self.times * super().expected(view, horizon_s, after_s)
"""


@pytest.fixture(autouse=True)
def _few_rounds(monkeypatch):
    monkeypatch.setattr(lagrangian_bound, "_MOST_ROUNDS", 20)
    monkeypatch.setattr(flow_bound, "_MOST_ROUNDS", 20)


def test_the_bound_is_a_row_of_the_tables_and_no_rival(run, monkeypatch):
    output = run("town.yaml", "-s", "stay", "-s", "hotspot", "--seeds", "2", "--bound", "--trace").output
    runs, summary = (pd.read_csv(f"results/{name}.csv").set_index("strategy") for name in ("runs", "summary"))
    assert list(runs.served["bound"]) == [dds.bound("town.yaml", seed) for seed in range(2)]
    assert summary.served["bound"] == runs.served["bound"].mean() > summary.served["hotspot"]
    assert runs.loc["bound", ["income", "trace"]].isna().all(axis=None)
    assert "\nbound " in output
    assert "reaches" in output
    assert "bound" not in dds.Results.open("results").settings[0].verdict()

    monkeypatch.setattr("dds.analysis.bound.bound", None)  # they are stored
    repeat = shlex.split(pd.read_json("results/batch.json", typ="series")["repeat"])
    assert "\nbound " in run(*repeat[2:]).output
    assert "\nbound " not in run("town.yaml", "-s", "stay", "--seeds", "2").output


def test_the_bound_follows_the_score(run):
    runs = dds.evaluate("town.yaml", ["stay"], seeds=1, jobs=1, bound="income").set_index("strategy")
    assert runs.income["bound"] == dds.bound("town.yaml", 0, "income")
    refused = run("town.yaml", "--bound", "--score", "wait_mean_s")
    assert (refused.exit_code, "no bound on wait_mean_s" in refused.output) == (2, True)


def test_a_nights_bound_is_worked_out_once_whatever_the_forecast(run, monkeypatch):
    calls = []
    monkeypatch.setattr("dds.analysis.bound.bound", lambda night, score: calls.append(night) or 1000 + len(calls))

    def bounds(*sets):
        assert run("town.yaml", "-s", "stay", "--seeds", "2", "--bound", *sets).exit_code == 0
        return list(pd.read_csv("results/runs.csv").query("strategy == 'bound'").served)

    assert bounds("--set", "forecast.noise=0.2,0.5") == [1001, 1002] * 2
    assert bounds() == bounds("--set", "forecast=perfect") == [1001, 1002]
    assert bounds("--set", "drivers.count=1") == [1003, 1004]
    dds.evaluate("town.yaml", ["stay"], 1, sweep={"forecast.noise": [0, 1]}, jobs=1, bound="served")
    assert len(calls) == 5


def test_only_the_perfect_forecast_is_labelled_as_cheating(run):
    output = run("town.yaml", "-s", "stay", "-s", "hotspot", "--seeds", "2", "--set", "forecast=history,perfect").output
    runs, (honest, perfect) = pd.read_csv("results/runs.csv"), dds.Results.open("results").settings
    assert list(runs.cheating == 1) == list(runs.forecast == "perfect")
    assert perfect.verdict().startswith("Cheating")
    assert perfect.verdict() in output
    assert "In 1 of 2 settings: Cheating" in output
    assert "heating" not in honest.verdict() + "".join(honest.notes)
    assert "Cheating" in Path("results/report.html").read_text("utf-8")


def test_a_researchers_forecast_enters_the_key_with_its_options_and_what_it_reads(run, played):
    def count(*sets):
        return played("--set", "forecast=mine.py:Mine", *sets, strategy="hotspot", seeds="1")

    write("mine.py", MINE)
    write("level.txt", "1")
    assert (count(), count(), count("--set", "forecast.options.times=2")) == (1, 0, 1)
    write("level.txt", "3.0")
    assert (count(), count()) == (1, 0)
    write("mine.py", MINE + "# edited\n")
    assert count() == 1
    repeat = shlex.split(pd.read_json("results/batch.json", typ="series")["repeat"])
    assert (run(*repeat[2:]).exit_code, taken()) == (0, 0)
