"""What users stored with each format must open in every later release. Never remake these files; add a folder."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import dds
from dds.learning import model
from dds.report.page import write_report
from dds.results import store

FOLDERS = sorted(Path(__file__).parent.glob("format-*"))
each_format = pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)


def test_the_current_formats_have_an_example():
    assert {f"format-{model.FORMAT}", f"format-{store.FORMAT}"} <= {folder.name for folder in FOLDERS}


@each_format
def test_a_results_folder_opens_whole(folder, tmp_path):
    copy = shutil.copytree(folder / "batch", tmp_path / "batch")
    results = dds.Results.open(copy)
    assert list(results.runs.served) == list(pd.read_csv(copy / "runs.csv").served)
    assert results.settings[0].verdict() in write_report(copy).read_text("utf-8")


@each_format
def test_a_scenario_and_its_model_still_play(folder):
    scores = dds.simulate(folder / "town.yaml", f"mdp:model={folder / 'mdp.npz'}").scores
    assert scores["orders"] == 40
    assert scores["served"] > 0
