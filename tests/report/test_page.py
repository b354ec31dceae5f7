"""The page, as headless Chromium shows it."""

import base64
import math
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import dds
from dds.batch.evaluate import RunsFailed
from dds.cli.main import main
from dds.report import page as report
from dds.report.curve import write_curve
from dds.report.replays import pack_replays
from dds.results.results import Results

SMALL = {"orders.count": 100, "drivers.count": 10, "step": "2 min"}
FLEETS = [10, 30, 90]
HOSTILE = '</script><!-- <img src=x onerror=alert(1)> <a href="x">%{y}</a> &lt; 代驾'


class Broken(dds.Strategy):
    def reposition(self, view):
        raise ValueError(HOSTILE)


def numbers(text):
    return [float(each) for each in re.findall(r"-?\d+\.?\d*", text.replace(",", "").replace("−", "-"))]


def traces(page, plot):
    return page.evaluate(f"document.getElementById('{plot}-plot').data")


def pictures(page, section):
    return page.locator(f"#{section} canvas").evaluate_all("all => all.map(canvas => canvas.toDataURL())")


def seek(page, share):
    page.locator("#time").evaluate("(slider, to) => { slider.value = to * slider.max; slider.oninput(); }", share)


@pytest.fixture(scope="module")
def swept(night_city, tmp_path_factory):
    folder = tmp_path_factory.mktemp("swept")
    sweep = {"drivers.count": FLEETS, "matching.radius": ["5 km", "2 km"]}
    dds.evaluate(night_city.changed(SMALL), ["stay", "hotspot:after=1min,20min"], 3, sweep=sweep, jobs=1, out=folder)
    return folder


@pytest.fixture(scope="module")
def sweep_page(opened, swept):
    with opened(swept / "report.html") as page:
        yield page


@pytest.fixture
def page(sweep_page):
    sweep_page.locator("#verdicts button").first.dispatch_event("click")
    return sweep_page


def summary_of(folder, drivers=None):
    summary = pd.read_csv(folder / "summary.csv").query("`matching.radius` == '5 km'")
    return summary if drivers is None else summary[summary["drivers.count"] == drivers].set_index("strategy")


def test_the_verdict_and_table_are_the_summarys_in_the_chosen_setting(page, swept):
    page.get_by_label("drivers.count", exact=True).select_option("30")
    setting = next(each for each in Results.open(swept).settings if list(each.changes.values()) == [30, "5 km"])
    assert page.text_content("#verdict") == setting.headline()
    assert page.locator("#table tbody th").all_text_contents() == setting.ranking()
    page.get_by_label("Compare").select_option("Income")
    best = summary_of(swept, 30).loc[setting.ranking()[0]]
    cells = page.locator("#table tbody tr").first.locator("td").all_inner_texts()
    assert numbers(cells[0]) == pytest.approx(best[["income_pct", "income_pct_low", "income_pct_high"]], abs=0.051)
    assert numbers(cells[2]) == pytest.approx([best["served"], best["served_high"] - best["served"]], abs=0.051)
    assert numbers(cells[5])[0] == pytest.approx(best["wait_mean_s"] / 60, abs=0.051)


def test_numbers_round_as_they_do_in_the_terminal(page):
    values = [382.95, 212.25, 354.45, 0.75, 12345.65]
    assert page.evaluate("all => all.map(value => number(value, 1))", values) == [f"{value:,.1f}" for value in values]


def test_the_charts_add_up_to_the_scores(page, swept):
    summary = summary_of(swept, 10)
    demand, *lost = traces(page, "demand")
    assert (demand["x"][0], len(demand["x"]), sum(demand["y"])) == ("18:00 to 19:00", 10, pytest.approx(100, abs=0.01))
    for line, waits in zip(lost, traces(page, "waits"), strict=True):
        assert sum(line["y"]) == pytest.approx(100 - summary.loc[line["name"], "served"], abs=0.01)
        assert waits["y"][-1] == pytest.approx(summary.loc[line["name"], "served"], abs=0.2)


def test_pointing_at_a_name_fades_the_other_lines(page):
    page.locator("#waits-key .name", has_text="stay").hover()
    assert [trace["name"] for trace in traces(page, "waits") if trace["opacity"] == 1] == ["stay"]


def test_a_swept_option_is_a_curve_of_orders_against_km(page, swept):
    page.get_by_role("button", name="Repositioning").click()
    curve = max(traces(page, "cost"), key=lambda trace: len(trace["x"]))
    expected = summary_of(swept, 10).drop("stay").sort_values("reposition_km")
    assert curve["text"] == ["after=20min", "after=1min"]
    assert [curve["x"], curve["y"]] == pytest.approx(expected[["reposition_km", "served"]].T.to_numpy())
    assert page.evaluate("document.activeElement.textContent") == "Repositioning"


def test_the_fleet_for_a_goal_is_read_off_the_curve_and_never_beyond_it(page, swept):
    shares = 100 * summary_of(swept).query("strategy == 'stay'")["response_rate"].to_numpy()
    goal = round(shares[1:].mean())
    answer = page.locator("#needs dt:has(:text-is('stay')) + dd")
    page.fill("#goal", str(goal))
    assert answer.locator("b").text_content() == f"about {math.ceil(np.interp(goal, shares, FLEETS))}"
    page.fill("#goal", "100")
    assert answer.locator("b").text_content() == "not reached"
    page.get_by_label("Vary").select_option("matching.radius")
    assert traces(page, "sweep")[1]["x"] == [2, 5]


def test_the_map_answers_to_its_controls(page):
    left, right = pictures(page, "losses")
    assert left != right
    page.locator("#losses").get_by_label("Right").select_option("stay")
    assert pictures(page, "losses") == [left, left]
    page.locator("#losses").get_by_label("Right").select_option(index=0)
    page.get_by_role("button", name="Share lost").click()
    shares = pictures(page, "losses")[0]
    page.locator("#losses").get_by_label("Zoom in").first.click()
    assert len({left, shares, pictures(page, "losses")[0]}) == 3
    page.locator("#losses canvas").first.hover()
    assert numbers(page.inner_text("#tip"))[-2:] == pytest.approx([30.26, 120.17], abs=0.05)


def test_the_replay_plays_pauses_and_ends_on_the_runs_own_counts(page, swept):
    seek(page, 0)
    first = pictures(page, "replay")
    assert page.text_content("#clock") == "18:00"
    seek(page, 0.3)
    clock = page.text_content("#clock")
    page.click("#play")
    page.locator("#clock", has_not_text=clock).wait_for()
    page.click("#play")
    assert page.text_content("#play") == "Play"
    assert len({*first, *pictures(page, "replay")}) >= 3
    seek(page, 1)
    runs = pd.read_csv(swept / "runs.csv").query("seed == 0 and `drivers.count` == 10 and `matching.radius` == '5 km'")
    for side in page.locator("#replay figcaption").all():
        served = runs.set_index("strategy").loc[side.locator("select").input_value(), "served"]
        assert numbers(side.locator(".tally").text_content()) == [served, 100 - served]


def test_names_stay_text_in_a_city_across_longitude_180_on_a_phone(opened, night_city, tmp_path):
    trips = [f"2024-06-07 18:{minute:02},-16.8,{179.99 * (-1) ** minute},-16.81,179.98" for minute in range(40)]
    header, bad = "time,origin_lat,origin_lng,destination_lat,destination_lng", "2024-06-07 18:30,,,-16.8,179.9"
    (tmp_path / "<b>trips.csv").write_text("\n".join([header, *trips, bad]))
    (tmp_path / "fiji.yaml").write_text("orders: {file: <b>trips.csv}\ndrivers: {count: 2}\n")
    fiji = dds.load(tmp_path / "fiji.yaml").changed({"name": HOSTILE, "description": "x" * 300})
    with pytest.raises(RunsFailed):
        strategies = {"stay": "stay", HOSTILE: "hotspot", "broken": Broken}
        dds.evaluate([fiji, night_city.changed(SMALL)], strategies, 2, jobs=1, out=tmp_path / "out")
    with opened(tmp_path / "out" / "report.html") as page:
        assert page.text_content("#scenario") == HOSTILE
        assert page.title().startswith(HOSTILE)
        assert HOSTILE in page.locator("#table tbody th").all_text_contents()
        assert page.text_content("#warning").startswith("4 runs failed.")
        assert HOSTILE in page.text_content("#causes summary")
        assert "<b>trips.csv, row 42" in page.text_content("#dirt")
        page.locator("#cost-plot").evaluate("""box => Plotly.Fx.hover(box, [
            {curveNumber: box.data.findIndex(trace => trace.customdata[0] !== "stay"), pointNumber: 0}])""")
        assert HOSTILE in page.text_content("#cost-plot .hovertext")
        assert page.locator("img, svg a, a[href=x]").count() == 0
        assert page.evaluate("lossMap.maps.view.reach * lossMap.maps.map.step_km") < 20
        page.set_viewport_size({"width": 360, "height": 700})
        page.locator("#demand-plot").evaluate("box => Plotly.Plots.resize(box)")
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        page.get_by_label("Scenario").select_option("night-city")
        assert page.text_content("#dirt-note") == "No row was dropped."


def test_one_run_of_one_strategy_with_no_orders_or_drivers_shows_blanks(opened, night_city, tmp_path):
    sweep = {"orders.count": [0, 20], "drivers.count": [0, 3]}
    dds.evaluate(night_city.changed(SMALL), "stay", 1, sweep=sweep, jobs=1, out=tmp_path)
    with opened(tmp_path / "report.html") as page:
        assert page.locator("#table tbody td").all_inner_texts()[:4] == ["0.0", "–", "0", "–"]
        for setting in page.locator("#verdicts button").all():
            setting.dispatch_event("click")
            assert not re.search("NaN|undefined|null|Infinity|±", page.inner_text("body"))
            assert page.locator("canvas:visible").count() == 2


def test_a_batch_in_which_every_run_failed_says_so(opened, night_city, tmp_path):
    with pytest.raises(RunsFailed):
        dds.evaluate(night_city.changed(SMALL), Broken, 2, jobs=1, out=tmp_path)
    with opened(tmp_path / "report.html") as page:
        assert "nothing to compare" in page.text_content("#verdict")
        assert page.is_visible("#causes") and not page.is_visible("#table")


def test_a_learning_curve_has_a_panel_for_each_key_and_gaps_for_blanks(opened, tmp_path):
    curve = [{"episode": 0, "served": 3.0}, {"episode": 5, "served": math.nan, HOSTILE: 0.5}]
    write_curve(tmp_path / "curve.html", curve, HOSTILE)
    with opened(tmp_path / "curve.html") as page:
        assert page.locator("h1, h3").all_text_contents() == [HOSTILE, "served", HOSTILE]
        drawn = page.locator("#panels .js-plotly-plot").evaluate_all("all => all.map(box => box.data[0].y)")
        assert drawn == [[3, None], [None, 0.5]]


def test_dds_report_makes_the_same_page_from_a_moved_folder(swept, tmp_path):
    moved = shutil.copytree(swept, tmp_path / "moved", ignore=shutil.ignore_patterns("report.html", "inputs"))
    assert CliRunner().invoke(main, ["report", str(moved)]).exit_code == 0
    assert (moved / "report.html").read_bytes() == (swept / "report.html").read_bytes()


def test_recorded_places_are_rounded_to_100_m(tmp_path):
    trips = [f"2024-06-07 18:{minute:02},30.25,{120.17 + minute * 1e-4},30.26,120.18" for minute in range(50)]
    header = "time,origin_lat,origin_lng,destination_lat,destination_lng"
    (tmp_path / "trips.csv").write_text("\n".join([header, *trips]))
    (tmp_path / "city.yaml").write_text("orders: {file: trips.csv}\ndrivers: {count: 2}\n")
    dds.evaluate(tmp_path / "city.yaml", "stay", 1, jobs=1, out=tmp_path / "out")
    (setting,) = Results.open(tmp_path / "out").settings
    orders = np.frombuffer(base64.b64decode(pack_replays([setting])[0]["sides"][0]["orders"]), "<u2").reshape(50, 5)
    gaps_km = np.diff(np.unique(orders[:, 2])) * setting.facts["map"]["step_km"]
    assert len(gaps_km) in (4, 5)  # the origins lie along 470 m
    assert gaps_km == pytest.approx(0.1, abs=0.001)


def test_dds_report_leaves_other_folders_alone(tmp_path):
    outcome = CliRunner().invoke(main, ["report", str(tmp_path)])
    assert (outcome.exit_code, list(tmp_path.iterdir())) == (2, [])
    assert "holds no results" in outcome.output


def test_a_wide_sweep_drops_the_later_maps_only(opened, swept, tmp_path, monkeypatch):
    monkeypatch.setattr(report, "MOST_MAP_VALUES", 10)
    with opened(report.write_report(shutil.copytree(swept, tmp_path / "wide"))) as page:
        assert page.locator("canvas:visible").count() == 4
        page.get_by_label("drivers.count", exact=True).select_option("90")
        assert page.locator("canvas:visible").count() == 2
        assert "too wide" in page.text_content("#losses-note")


def test_the_page_of_the_full_city_stays_under_10_mb_with_every_driver_moving(tmp_path):
    strategies = dict.fromkeys("abcde", "random-walk")
    dds.evaluate(dds.load("night-city-full").changed({"step": "1 min"}), strategies, 1, jobs=1, out=tmp_path)
    assert 8e6 < (tmp_path / "report.html").stat().st_size < 10e6
