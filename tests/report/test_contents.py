"""What the page is given, and what `dds report` exports. No browser is needed."""

import base64
import json
import re
import shutil
import zlib

import numpy as np
import pandas as pd
import pytest
import shapely
from click.testing import CliRunner

import dds
from dds.batch import record_checks
from dds.cli.main import main
from dds.report import contents, page
from dds.report.advice import Evidence, advise
from dds.report.replays import pack_replays
from dds.report.setting_details import _worst_hours
from dds.report.summary import Summary
from dds.report.table_numbers import Figures
from dds.report.words import wordings
from dds.results.comparison import Comparison, Version

NOISE = np.array([1, -1, 0.5, -0.5])
HEADER = "time,origin_lat,origin_lng,destination_lat,destination_lng"


def parts(path):
    found = re.findall(r'<script type="text/plain" id="part-([^"]+)">([^<]*)<', path.read_text("utf-8"))
    return {
        name: json.loads(text if text[0] == "{" else zlib.decompress(base64.b64decode(text))) for name, text in found
    }


def comparison(served, nights=4, **more):
    """`served` maps each strategy to its orders served on four nights."""
    runs = [
        {"strategy": name, "training_seed": None, "start": "", "seed": seed, "day": "", "served": float(count)}
        | {score: values[name] for score, values in more.items()}
        for name, counts in served.items()
        for seed, count in enumerate(counts[:nights])
    ]
    return Comparison(pd.DataFrame(runs), dict.fromkeys(served, 1), nights, False, "served")


def advice_on(compared, **evidence):
    figures = Figures(compared, wordings(["served", "empty_km", "reposition_km", "wait_mean_s"], 3600))
    return advise(figures, "served", Evidence(**evidence)), figures


def report(*arguments):
    return CliRunner().invoke(main, ["report", *map(str, arguments)])


@pytest.mark.parametrize(
    ("rivals", "nights", "action"),
    [
        ({"a": 110 + NOISE, "b": 105 - NOISE}, 4, "Switch to a."),
        ({"a": 110 + NOISE, "b": 109.9 - NOISE}, 4, "Switch to a or b."),
        ({"a": 100.1 + NOISE}, 4, "Keep today for now: nothing is clearly better."),
        ({"a": 90 + NOISE}, 4, "Keep today: nothing tested does better."),
        ({"a": 110 + NOISE}, 1, "Run more nights before you decide."),
        ({}, 4, "There is no other strategy to compare with."),
    ],
)
def test_the_advice_follows_the_evidence(rivals, nights, action):
    assert advice_on(comparison({"today": [100] * 4} | rivals, nights))[0].action == action


def test_a_poor_fit_a_lost_baseline_an_overturned_lead_or_cheating_tempers_the_advice():
    served, test_first = {"today": [100] * 4, "a": 110 + NOISE}, "Test a on a small scale first."
    assert advice_on(comparison(served), fit={"good": False, "verdict": "The fit is poor: x."})[0].action == test_first
    assert advice_on(comparison({"failed": []} | served))[0].action == test_first
    doubted = comparison(served)
    doubted.versions, doubted.version_count = [Version(1, "it rains", {}, comparison(served | {"a": 90 + NOISE}))], 1
    advice = advice_on(doubted)[0]
    assert advice.action == test_first and "overturned if it rains" in advice.checks[1].text
    assert advice_on(comparison(served, cheating={"today": 1, "a": 1}))[0].action.startswith("Do not act")


def test_gains_and_costs_go_by_each_scores_own_direction():
    more = {"empty_km": {"today": 0, "a": 12}, "wait_mean_s": {"today": 600, "a": 480}}
    advice, _ = advice_on(comparison({"today": [100] * 4, "a": 110 + NOISE}, **more))
    assert advice.gains == [
        ("Orders served up 10.0 a night", "from 100.0 to 110.0 (+10.0%)"),
        ("Mean wait down 2.0 min", "from 10.0 to 8.0 (−20.0%)"),
    ]
    assert advice.costs == [("Empty riding up 12.0 km a driver", "from 0.0 to 12.0")]
    advice, _ = advice_on(comparison({"today": [100] * 4, "a": 110 + NOISE}, reposition_km=more["empty_km"]))
    assert advice.costs[0].text == "Repositioning up 12.0 km a driver"


def test_names_stay_text_in_markdown_and_latex():
    name = "a|b_<img src=x>\n[c](d) \\input{e} & 5% $"
    advice, figures = advice_on(comparison({"today": [100] * 4, name: 110 + NOISE}))
    summary = Summary(name, advice, figures, "served")
    rows = [line for line in summary.markdown().splitlines() if line.startswith("|")]
    assert [len(re.findall(r"(?<!\\)\|", row)) for row in rows] == [4] * 4
    assert not re.search(r"(?<!\\)[<\[]", summary.markdown())
    assert r"\input" not in summary.latex() and not re.search(r"(?<!\\)[%_]", summary.latex())
    assert summary.latex().isascii()


@pytest.mark.parametrize(("lost", "hours"), [({23: 3, 0: 3, 5: 2}, "23:00–01:00"), ({21: 5, 22: 1}, "21:00–22:00")])
def test_the_worst_hours_are_the_fewest_that_hold_half_the_losses(lost, hours):
    assert _worst_hours(np.array([lost.get(hour, 0) for hour in range(24)]), np.arange(24)) == hours


def test_dds_report_makes_the_same_page_from_a_moved_folder(swept, tmp_path):
    moved = shutil.copytree(swept, tmp_path / "moved", ignore=shutil.ignore_patterns("report.html", "inputs"))
    assert report(moved).exit_code == 0
    assert (moved / "report.html").read_bytes() == (swept / "report.html").read_bytes()


def test_an_exported_table_says_that_its_forecast_was_noisy(night_city, tmp_path):
    noisy = night_city.changed({"duration": "1 h", "orders.count": 20, "forecast": {"noise": 0.5}})
    dds.evaluate(noisy, ["stay", "nearest"], seeds=2, jobs=1, out=tmp_path / "out")
    assert report(tmp_path / "out", "--export", tmp_path / "table.tex").exit_code == 0
    assert re.search(r"\\caption.*forecast.*50\\%", (tmp_path / "table.tex").read_text())


def test_dds_report_exports_the_summary_the_map_and_the_tables(swept, tmp_path):
    paths = [tmp_path / name for name in ("summary.md", "summary.tex", "map.geojson", "by_hour.csv")]
    assert report(swept, *(word for path in paths for word in ("--export", path))).exit_code == 0
    markdown, latex, geojson, hours = (path.read_bytes() for path in paths)
    assert markdown.count(b"## The scores") == latex.count(rb"\begin{table}") == 6
    assert hours == (swept / "by_hour.csv").read_bytes()
    features, areas = json.loads(geojson)["features"], pd.read_csv(swept / "by_area.csv")
    pd.testing.assert_frame_equal(pd.DataFrame([each["properties"] for each in features]), areas, check_dtype=False)
    shapes = [shapely.geometry.shape(each["geometry"]) for each in features]
    assert shapely.contains_xy(shapes, areas["lng"], areas["lat"]).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--export", "mine.md"], "exists already"),
        (["--export", "summary.docx"], ".md or .tex"),
        (["--export", "nowhere/summary.md"], "cannot be written"),
        (["--tiles", "maps/{z}/{x}/{y}.png"], "not an address of tiles"),
    ],
)
def test_dds_report_refuses_what_it_cannot_do_and_loses_nothing(swept, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.md").write_text("mine")
    outcome = report(swept, *arguments)
    assert outcome.exit_code == 2 and message in outcome.output
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_dds_report_leaves_other_folders_alone(tmp_path):
    outcome = report(tmp_path)
    assert (outcome.exit_code, list(tmp_path.iterdir())) == (2, [])
    assert "holds no results" in outcome.output


def test_a_page_with_too_little_room_keeps_the_first_settings_whole(swept, tmp_path, monkeypatch):
    most = (swept / "report.html").stat().st_size - 20_000
    monkeypatch.setattr(page, "MOST_BYTES", most)
    path = page.write_report(shutil.copytree(swept, tmp_path / "tight"))
    found = parts(path)
    assert path.stat().st_size <= most and len(found["data"]["settings"]) == 6
    assert found["setting-0"] == parts(swept / "report.html")["setting-0"] and "setting-5" not in found


def test_a_wide_sweep_keeps_its_first_setting_and_its_best(swept, monkeypatch):
    monkeypatch.setattr(contents, "MOST_ROWS", 7)
    shown = contents.Contents(dds.Results.open(swept))
    assert [list(each.changes.values()) for each in shown.settings] == [[10, "5 km"], [90, "5 km"]]
    assert shown.for_page()["left_out"] == 4


def test_with_one_strategy_the_advice_and_the_slices_compare_settings(night_city, tmp_path):
    town = night_city.changed({"orders.count": 200, "step": "2 min"})
    dds.evaluate(town, "stay", 4, sweep={"drivers.count": [10, 60]}, jobs=1, out=tmp_path)
    found, hours = parts(tmp_path / "report.html"), pd.read_csv(tmp_path / "by_hour.csv")
    assert found["data"]["settings"][0]["advice"]["served"]["action"] == "drivers.count=60 does best."
    shares = hours.pivot(index="hour", columns="drivers.count", values="response_rate").loc[hours["hour"].unique()]
    rows = found["setting-1"]["strategies"][0]["slices"]["response_rate"]["tables"]["hour"]
    assert [row["difference"][0] for row in rows] == pytest.approx(100 * (shares[60] - shares[10]), abs=0.01)
    more = hours[hours["drivers.count"] == 60]
    assert set(more["baseline"]) == {"drivers.count=10"}
    assert more["response_rate_diff"].to_numpy() == pytest.approx(shares[60] - shares[10], abs=1e-5)
    assert found["data"]["opening"]["served"] == 1
    assert found["data"]["settings"][1]["advice"]["served"]["costs"][-1][0].startswith("Income per driver down")


def test_the_summary_and_a_table_say_which_drivers_lose(night_city, tmp_path):
    town = night_city.changed({"orders.count": 200, "step": "2 min", "pay": {"share": 0, "hourly": 20}})
    dds.evaluate(town, "stay", 2, sweep={"pay.hourly": [20, 15]}, jobs=1, out=tmp_path)
    drivers = pd.read_csv(tmp_path / "by_earnings.csv").query("`pay.hourly` == 15")
    assert drivers["drivers"].iloc[[0, -1]].tolist() == ["Worst-paid fifth", "All drivers"]
    assert drivers[["hourly", "hourly_diff"]].to_numpy() == pytest.approx(np.tile([15, -5], (6, 1)), abs=1e-4)
    shown = contents.Contents(dds.Results.open(tmp_path))
    text = shown.summary(shown.settings[0], "served").markdown()
    assert "- No group of orders" in text and "- Pay per driver is clearly worse for every fifth." in text


@pytest.fixture
def planned(tmp_path):
    """city.yaml serves most of its record, and plan.yaml has one driver."""
    trips = [f"2024-06-07 18:{minute:02},30.25,120.17,30.26,120.18,served" for minute in range(30)]
    trips[3] = trips[3].replace("served", "cancelled")
    (tmp_path / "trips.csv").write_text("\n".join([f"{HEADER},status", *trips]))
    (tmp_path / "city.yaml").write_text("orders: {file: trips.csv}\ndrivers: {count: 30}\n")
    (tmp_path / "plan.yaml").write_text("extends: city.yaml\ndrivers: {count: 1}\n")
    return tmp_path


@pytest.mark.parametrize(
    ("text", "checked"),
    [
        ("matching: {radius: 1 km}  # fitted (copied with its mark)", "city"),
        ("uncertain:\n  - drivers.count: 2  # fitted (again)", "next"),
        ("orders: {statuses: {served: [served], timed_out: [cancelled]}}", "next"),
    ],
)
def test_a_plan_alone_has_the_fit_of_its_city_unless_it_is_calibrated_or_reads_the_record_anew(planned, text, checked):
    (planned / "next.yaml").write_text(f"extends: plan.yaml\n{text}\n")
    dds.evaluate(planned / "next.yaml", ["stay", "hotspot"], 1, jobs=1, out=planned / "out")
    (setting,) = parts(planned / "out/report.html")["data"]["settings"]
    fit, is_plan = setting["fit"], checked == "city"
    assert (fit["scenario"], fit["overall"]["simulated"]["completed"] > 0.7) == (checked, is_plan)
    assert ("in city, which next extends" in str(setting["advice"]["served"]["checks"])) == is_plan
    dds.evaluate(next(planned.glob("out/inputs/next-*.yaml")), jobs=1, out=planned / "again")
    first, again = (dds.Results.open(planned / each) for each in ("out", "again"))
    assert again.runs["served"].equals(first.runs["served"]) and again.fits["next"]["scenario"] == checked


def test_a_search_of_a_plan_has_the_fit_of_its_city_and_says_that_its_baseline_is_the_plan(planned):
    arguments = {"vary": {"drivers.count": [2, 9]}, "maximize": "served", "trials": 2, "nights": 1, "seeds": 2}
    search = dds.optimize(planned / "plan.yaml", "stay", **arguments, jobs=1, results=planned / "out")
    setting = parts(planned / "out/report.html")["data"]["settings"][1]
    caution = "The current setting is that of plan, not of city."
    assert setting["fit"]["scenario"] == "city"
    assert caution in search.verdict() and caution in setting["advice"]["served"]["reason"]
    checked = CliRunner().invoke(main, ["check", str(planned / "plan.yaml")]).stdout
    assert "A plan is meant to differ, so check city instead." in checked


def test_plans_are_trusted_as_far_as_the_first_fits_the_record(planned, tmp_path):
    dds.evaluate([tmp_path / "city.yaml", tmp_path / "plan.yaml"], "stay", 1, jobs=1, out=tmp_path / "out")
    fit = parts(tmp_path / "out/report.html")["data"]["settings"][1]["fit"]
    assert fit["scenario"] == "city" and fit["overall"]["simulated"]["completed"] > 0.7


def test_the_fit_is_that_of_the_scenario_as_written_and_is_worked_out_once(tmp_path, monkeypatch):
    trips = [f"2024-06-07 18:{minute:02},30.25,120.17,30.26,120.18,served" for minute in range(30)]
    trips[3] = trips[3].replace("served", "cancelled")
    (tmp_path / "trips.csv").write_text("\n".join([f"{HEADER},status", *trips]))
    (tmp_path / "city.yaml").write_text("orders: {file: trips.csv}\ndrivers: {count: 30}\n")
    for _ in range(2):
        dds.evaluate(tmp_path / "city.yaml", "stay", 1, sweep={"drivers.count": [0]}, jobs=1, out=tmp_path / "out")
        overall = dds.Results.open(tmp_path / "out").fits["city"]["overall"]
        assert overall["recorded"]["completed"] == pytest.approx(29 / 30) and overall["simulated"]["completed"] > 0.7
        monkeypatch.setattr(record_checks, "Job", None)


def test_the_fit_is_worked_out_again_when_todays_dispatch_changes(tmp_path):
    trips = [f"2024-06-07 {18 + i // 10}:{i % 10 * 6:02},30.25,120.17,30.35,120.18,cancelled" for i in range(60)]
    trips[::2] = [trip.replace("cancelled", "served") for trip in trips[::2]]
    (tmp_path / "trips.csv").write_text("\n".join([f"{HEADER},status", *trips]))
    completed = []
    for after in ("1 min", "10 h"):
        today = f"strategies: [{{name: today, use: hotspot, after: {after}}}]"
        (tmp_path / "city.yaml").write_text(
            f"orders: {{file: trips.csv}}\ndrivers: {{count: 2}}\nduration: 6 h\n{today}\n"
        )
        dds.evaluate(tmp_path / "city.yaml", "stay", 1, jobs=1, out=tmp_path / "out")
        completed.append(dds.Results.open(tmp_path / "out").fits["city"]["overall"]["simulated"]["completed"])
    assert completed[0] > completed[1]


def test_recorded_places_are_rounded_to_100_m(tmp_path):
    trips = [f"2024-06-07 18:{minute:02},30.25,{120.17 + minute * 1e-4},30.26,120.18" for minute in range(50)]
    (tmp_path / "trips.csv").write_text("\n".join([HEADER, *trips]))
    (tmp_path / "city.yaml").write_text("orders: {file: trips.csv}\ndrivers: {count: 2}\n")
    dds.evaluate(tmp_path / "city.yaml", "stay", 1, jobs=1, out=tmp_path / "out")
    (setting,) = dds.Results.open(tmp_path / "out").settings
    packed = pack_replays([setting], 1e6)[0]["sides"][0]["orders"]
    gaps_km = np.diff(np.unique(np.frombuffer(base64.b64decode(packed), "<u2").reshape(50, 5)[:, 2]))
    assert len(gaps_km) in (4, 5)  # the origins lie along 470 m
    assert gaps_km * setting.facts["map"]["step_km"] == pytest.approx(0.1, abs=0.001)
