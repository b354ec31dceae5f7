"""What users stored with each format must open in every later release. Never remake these files; add a folder."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

import dds
from dds.cli.main import main
from dds.learning import model
from dds.report.page import write_report
from dds.results import store

FOLDERS = sorted(Path(__file__).parent.glob("format-*"))
each_format = pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
SEARCHES = sorted(Path(__file__).parent.glob("format-*/search"))
each_search = pytest.mark.parametrize("folder", SEARCHES, ids=lambda folder: folder.parent.name)


def test_the_current_formats_have_an_example():
    assert {f"format-{model.FORMAT}", f"format-{store.FORMAT}"} <= {folder.name for folder in FOLDERS}
    assert f"format-{store.FORMAT}" in {folder.parent.name for folder in SEARCHES}


@each_format
def test_a_results_folder_opens_whole(folder, tmp_path):
    copy = shutil.copytree(folder / "batch", tmp_path / "batch")
    results = dds.Results.open(copy)
    stored = pd.read_csv(copy / "runs.csv")
    pd.testing.assert_frame_equal(results.runs[stored.columns], stored, check_dtype=False)
    assert results.runs.drop(columns=stored.columns).isna().all(axis=None)
    assert results.settings[0].headline() in write_report(copy).read_text("utf-8")


@each_format
def test_a_scenario_and_its_model_still_play(folder):
    scores = dds.simulate(folder / "town.yaml", f"mdp:model={folder / 'mdp.npz'}").scores
    assert scores["orders"] == 40
    assert scores["served"] > 0


@each_format
def test_opening_a_folder_changes_nothing_and_gives_all_its_arrays(folder, tmp_path):
    copy = shutil.copytree(folder / "batch", tmp_path / "batch")
    (setting,) = dds.Results.open(copy).settings
    for strategy, runs in setting.runs.groupby("strategy"):
        assert [each["orders"].sum() - each["lost"].sum() for each in setting.digests(strategy)] == list(runs.served)
        assert len(setting.replay(strategy)["orders"]) == 40
    assert (copy / "runs.sqlite").read_bytes() == (folder / "batch/runs.sqlite").read_bytes()


@each_format
def test_a_folder_takes_new_runs_and_keeps_its_own(folder, tmp_path):
    copy = shutil.copytree(folder / "batch", tmp_path / "batch")
    before = dds.Results.open(copy).runs
    assert len(dds.evaluate(folder / "town.yaml", "nearest", 3, jobs=1, out=copy)) == 3
    earlier = copy / "earlier/001-town"
    assert (earlier / "runs.csv").read_bytes() == (folder / "batch/runs.csv").read_bytes()
    assert dds.Results.open(earlier).runs.equals(before)
    assert set(dds.Results.open(copy).runs.strategy) == {"nearest"}


@each_search
def test_a_search_opens_whole(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "search")
    results = dds.Results.open(copy)
    search, trials = results.search, pd.read_csv(copy / "trials.csv", dtype={"failure": str}).fillna({"failure": ""})
    for table, stored in ((search.trials, trials), (results.runs, pd.read_csv(copy / "runs.csv"))):
        pd.testing.assert_frame_equal(table[stored.columns], stored, check_dtype=False)
    assert (search.best, search.meets_limits) == ({"drivers.count": 12, "matching.radius": "4km"}, True)
    assert search.confirmed("response_rate").value == pytest.approx(76 / 120)
    assert search.winner in set(search.front()["trial"])
    assert search.headline() in write_report(copy).read_text("utf-8")


@each_search
def test_the_winner_of_a_search_still_plays(folder):
    runs = dds.evaluate(folder / "best.yaml", jobs=1)
    assert runs[["strategy", "orders"]].to_numpy().tolist() == [["hotspot", 40]] * 3
    assert len(dds.load(folder / "best.yaml").night().driver_ids) == 12


def test_a_batch_says_why_it_does_not_resume_an_older_releases_folder(tmp_path):
    copy = shutil.copytree(FOLDERS[0] / "batch", tmp_path / "batch")
    for seeds, is_told in (("1", True), ("2", False)):
        arguments = ["run", str(FOLDERS[0] / "town.yaml"), "-s", "stay", "--seeds", seeds, "-j1", "--out", str(copy)]
        output = CliRunner().invoke(main, arguments).output
        assert ("Its runs are not used, since they were played with DDS 0.1.0" in output) == is_told
