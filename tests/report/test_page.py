"""The page, as headless Chromium shows it from a file."""

import json
import math
import re
import shutil
import struct
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import shapely
from maps import Map

import dds
from dds.batch.evaluate import RunsFailed
from dds.report.learning_curve import write_curve
from dds.report.page import write_report
from dds.results.results import Results
from dds.results.search import BEST, CURRENT

FLEETS = [10, 30, 90]
HOSTILE = '</script><!-- <img src=x onerror=alert(1)> <a href="x">%{y}</a> &lt; 代驾'
BLANKS = "NaN|undefined|null|Infinity|object Object"


class Broken(dds.Strategy):
    def reposition(self, view):
        raise ValueError(HOSTILE)


class Tiles(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        self.send_response(200)
        self.send_header("Content-Type", "image/svg+xml")
        self.end_headers()
        self.wfile.write(b'<svg xmlns="http://www.w3.org/2000/svg" width="256" height="256"/>')

    def log_message(self, *_):
        pass


def numbers(text):
    return [float(each) for each in re.findall(r"-?\d+\.?\d*", text.replace(",", "").replace("−", "-"))]


def traces(page, plot):
    return page.evaluate(f"document.getElementById('{plot}-plot').data")


def settled(page):
    page.wait_for_selector("[aria-busy=false]")
    return page


def pick(page, label, value):
    page.get_by_label(label, exact=True).select_option(value)
    settled(page)


def go(page, choices):
    """As a reader who edits the address."""
    page.evaluate(
        """choices => new Promise(resolve => {
            addEventListener("hashchange", resolve, {once: true});
            location.hash = `${choices}&visit=${performance.now()}`;
        })""",
        choices,
    )
    settled(page)


def saved(page, name):
    with page.expect_download() as download:
        page.get_by_role("button", name=name).first.click()
    return download.value.path()


def fills(page, side=0):
    """The colour of each hexagon of a map of losses."""
    return page.evaluate("side => lossMap.maps.sides[side].fills", side)


def summary_of(folder, drivers=None):
    summary = pd.read_csv(folder / "summary.csv").query("`matching.radius` == '5 km'")
    return summary if drivers is None else summary[summary["drivers.count"] == drivers].set_index("strategy")


@pytest.fixture(scope="module")
def tile_server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Tiles) as server:
        server.asked, server.address = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def sweep_page(opened, swept, tile_server, tmp_path_factory):
    copy = shutil.copytree(swept, tmp_path_factory.mktemp("page") / "swept")
    with opened(write_report(copy, tile_server.address + "/{z}/{x}/{y}.png"), allowed=[tile_server.address]) as page:
        yield page


@pytest.fixture
def page(sweep_page):
    if sweep_page.evaluate("[...choices.keys()].some(key => key !== 'visit')"):
        go(sweep_page, "")
    return sweep_page


def test_the_first_screen_says_what_to_do_and_explains_its_words(page, swept):
    leader, summary = Results.open(swept).settings[0].ranking()[0], summary_of(swept, 10)
    assert leader in page.inner_text("#action")
    gain, _, before, after = numbers(page.inner_text("#reason").replace(leader, ""))
    assert [gain, before, after] == pytest.approx(
        [summary.served_diff[leader], summary.served["stay"], summary.served[leader]], abs=0.051
    )
    assert "ride back to the nearest busy area" in page.inner_text("#described")
    assert "Empty riding up" in page.inner_text("#costs")
    assert "of 2 other versions" in page.inner_text("#trust")
    assert page.locator("#versions tbody tr").count() == 2
    assert page.evaluate("document.querySelector('.hero').offsetHeight") < 700
    page.locator("#trust dfn", has_text="95% interval").first.focus()
    assert "19 times in 20" in page.inner_text("#tip")


def test_one_score_drives_the_verdict_the_order_and_the_charts(page, swept):
    pick(page, "Judge by", "Repositioning")
    pick(page, "drivers.count", "30")
    setting = next(each for each in Results.open(swept).settings if list(each.changes.values()) == [30, "5 km"])
    ranking, summary = setting.ranking("reposition_km"), summary_of(swept, 30)
    assert page.text_content("#verdict") == setting.headline("reposition_km")
    assert page.text_content("#action") == "Keep stay: nothing tested does better."
    assert page.locator("#ranking .name").all_text_contents() == ranking
    expected = summary.loc[ranking[1], [f"reposition_km_diff{end}" for end in ("", "_low", "_high")]]
    assert numbers(page.locator("#ranking td.gain").nth(1).inner_text()) == pytest.approx(expected, abs=0.051)
    pick(page, "Judge by", "Profit")
    assert sorted(y for trace in traces(page, "cost") for y in trace["y"]) == pytest.approx(sorted(summary.profit))
    assert next(each["y"] for each in traces(page, "sweep") if each.get("name") == "stay") == pytest.approx(
        summary_of(swept).query("strategy == 'stay'")["profit"]
    )
    sweep = next(each for each in Results.open(swept).sweeps if each.strategy == setting.ranking("profit")[0])
    assert page.locator("#across tbody th").all_text_contents() == sweep.ranking("profit")
    paired = sweep.difference(sweep.ranking("profit")[-1], sweep.strategies[0], "profit")
    assert numbers(page.locator("#across td.gain").last.inner_text()) == pytest.approx(paired, abs=0.51)


def test_the_address_and_a_saved_copy_open_as_they_were_sent(page, opened, tmp_path):
    def state(page):
        chosen = page.locator(".field b, [aria-pressed=true]").all_text_contents()
        return chosen, page.input_value("#goal"), page.inner_text("#picked"), page.evaluate("lossMap.maps.view")

    pick(page, "matching.radius", "2 km")
    pick(page, "Judge by", "Mean wait")
    pick(page, "Hour", "21:00–22:00")
    page.get_by_role("button", name="Share lost").click()
    page.fill("#goal", "40")
    page.locator("#worst .link").first.click()
    sent, address = state(settled(page)), page.url
    assert "This is not the setting that you chose" in page.inner_text("#replay-other")
    copy = shutil.copy(saved(page, "This view as a file"), tmp_path / "sent.html")
    go(page, "score=nonsense&setting=none&hour=99&losses=a_b&time=x")
    assert state(page) != sent and not re.search(BLANKS, page.inner_text("body"))
    go(page, address.partition("#")[2])
    with opened(copy) as forwarded:
        for each in page, forwarded:
            *texts, view = state(each)
            assert (texts, view) == (list(sent[:-1]), pytest.approx(sent[-1], abs=1))


def test_the_tables_and_charts_are_the_folders(page, swept):
    summary = summary_of(swept, 10)
    cells = page.get_by_role("region", name="Customers").locator("tr:has(:text-is('stay')) td").all_inner_texts()
    assert numbers(cells[4])[0] == pytest.approx(summary.wait_mean_s["stay"] / 60, abs=0.051)
    demand, *lost = traces(page, "demand")
    assert (demand["x"][0], len(demand["x"]), sum(demand["y"])) == ("18:00 to 19:00", 10, pytest.approx(100, abs=0.01))
    for row, (line, waits) in enumerate(zip(lost, traces(page, "waits"), strict=True)):
        served = summary.served[line["name"]]
        assert sum(line["y"]) == pytest.approx(100 - served, abs=0.01)
        assert sum(bar["x"][row] for bar in traces(page, "reasons")) == pytest.approx(100 - served, abs=0.05)
        assert waits["y"][-1] == pytest.approx(served, abs=0.3)
    hours = pd.read_csv(swept / "by_hour.csv").query("`matching.radius` == '5 km' and `drivers.count` == 10")
    peak = hours.set_index(["strategy", "hour"]).loc[lost[0]["name"], 21]
    expected = 100 * peak[[f"response_rate_diff{end}" for end in ("", "_low", "_high")]]
    shown = page.locator("#slices tr:has-text('21:00') td.gain").inner_text()
    assert numbers(shown) == pytest.approx(expected, abs=0.051)
    pick(page, "Hour", "21:00–22:00")
    tally = numbers(page.locator("#losses .tally").last.inner_text())
    assert tally == pytest.approx([peak.orders - peak.served, peak.orders], abs=0.051)
    page.locator("#waits-key .name", has_text="stay").hover()
    assert [trace["name"] for trace in traces(page, "waits") if trace["opacity"] == 1] == ["stay"]


def test_a_swept_option_is_a_curve_of_orders_against_km(page, swept):
    page.get_by_role("button", name="Repositioning", exact=True).click()
    curve = max(traces(page, "cost"), key=lambda trace: len(trace["x"]))
    expected = summary_of(swept, 10).drop("stay").sort_values("reposition_km")
    assert [curve["x"], curve["y"]] == pytest.approx(expected[["reposition_km", "served"]].T.to_numpy())


def test_a_goal_is_read_off_the_curve_and_never_beyond_it(page, swept):
    shares = 100 * summary_of(swept).query("strategy == 'stay'")["response_rate"].to_numpy()
    goal, answer = round(shares[1:].mean()), page.locator("#needs dt:has(:text-is('stay')) + dd b")
    answers = {f"{goal}": f"about {math.ceil(np.interp(goal, shares, FLEETS))}", "100": "not reached"}
    for typed, expected in (answers | {"1,5 %": "already met with 10"}).items():
        page.fill("#goal", typed)
        assert (answer.text_content(), page.text_content("#goal-error")) == (expected, "")
    for typed in ("-5", "150", "abc"):
        page.fill("#goal", typed)
        assert (answer.count(), page.text_content("#goal-error")) == (0, "Enter 0 to 100.")


def test_the_map_names_places_and_does_not_highlight_noise(page, swept):
    areas = pd.read_csv(swept / "by_area.csv").query("`matching.radius` == '5 km' and `drivers.count` == 10")
    areas = areas[areas.strategy == page.locator("#losses .field b").last.text_content()].eval("lost = orders - served")
    worst = areas.groupby("place")["lost"].sum().idxmax()
    hexagon = areas[areas.place == worst].nlargest(1, "lost").iloc[0]
    row = page.locator("#worst tbody tr").first
    assert row.locator("th").text_content() == worst
    assert numbers(row.locator(".whole").text_content()) == pytest.approx([hexagon.lat, hexagon.lng], abs=1e-4)
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    row.get_by_role("button", name="Copy").click()
    assert page.evaluate("navigator.clipboard.readText()") == row.locator(".whole").text_content()

    page.get_by_role("button", name="Share lost").click()
    colours = pd.Series(fills(page, 1), page.evaluate("shown.map.cells"))
    assert set(colours.dropna().index) == set(areas.area)
    assert (colours[areas.area] == page.evaluate("TOO_FEW")).tolist() == (areas.orders * 4 < 20).tolist()
    page.get_by_role("button", name="Orders lost", exact=True).click()
    colours = pd.Series(fills(page, 1), colours.index)
    assert (colours[areas.area] == page.evaluate("NONE_LOST")).tolist() == (areas.lost == 0).tolist()


def test_the_keyboard_moves_the_map_and_keeps_its_place(page):
    home, box = page.evaluate("lossMap.maps.view"), page.locator("#losses .map").first
    for key in ("Enter", "ArrowRight", "+"):
        box.press(key)
    assert numbers(page.inner_text("#picked .whole")) == pytest.approx([30.26, 120.17], abs=0.05)
    moved = page.evaluate("lossMap.maps.view")
    assert moved["x"] > home["x"] and moved["reach"] < home["reach"]
    box.drag_to(box, target_position={"x": 20, "y": 20})
    assert page.evaluate("lossMap.maps.view.x") > moved["x"]
    page.locator("#losses").get_by_label("Show the whole city").first.press("Enter")
    assert page.evaluate("lossMap.maps.view") == home

    link = page.locator("#verdicts button").nth(3)
    link.press("Enter")
    assert settled(page).evaluate("document.activeElement.textContent") == link.text_content()
    assert link.get_attribute("aria-current") == "true"
    page.get_by_label("Judge by").press("ArrowDown")
    assert settled(page).evaluate("[document.activeElement.ariaLabel, shown.score.key]") == [
        "Judge by",
        "response_rate",
    ]
    unreachable = "all => all.filter(each => each.tabIndex < 0).length"
    assert page.locator("button, select, input, dfn, .map, .scroll").evaluate_all(unreachable) == 0


def test_street_tiles_load_only_when_asked_and_lie_where_they_belong(page, tile_server):
    assert tile_server.asked == []
    with page.expect_response(re.compile("png$")):
        page.check("#streets")
    tiles = page.locator("#losses .map").first.locator("image")
    laid = dict(tiles.evaluate_all("all => all.map(each => [each.href.baseVal, each.getAttribute('transform')])"))
    zoom = int(next(iter(laid)).split("/")[3])
    (lat, lng), hexagon = page.evaluate("shown.map.centers[100]"), page.evaluate("lossMap.maps.hexes[100]")
    x, y = (lng + 180) / 360 * 2**zoom, (1 - math.log(math.tan(math.radians(45 + lat / 2))) / math.pi) / 2 * 2**zoom
    matrix = np.reshape(json.loads(f"[{laid[f'{tile_server.address}/{zoom}/{int(x)}/{int(y)}.png'][7:-1]}]"), (3, 2))
    gap = np.array([x % 1 * 256, y % 1 * 256, 1]) @ matrix - [hexagon["x"], hexagon["y"]]
    assert np.hypot(*gap) < page.evaluate("lossMap.maps.pixel")
    assert "streets" not in page.url
    assert b"127.0.0.1" not in saved(page, "Save as SVG: Orders lost").read_bytes()
    page.uncheck("#streets")
    assert tiles.count() == 0


def test_the_replay_starts_at_the_start_and_ends_on_the_runs_own_counts(page, swept):
    assert page.text_content("#clock") > "19:00"
    page.click("#play")
    page.click("#play")
    assert page.text_content("#play") == "Play" and "18:00" <= page.text_content("#clock") < "19:00"
    page.press("#time", "End")
    runs = pd.read_csv(swept / "runs.csv").query("seed == 0 and `drivers.count` == 10 and `matching.radius` == '5 km'")
    for side in page.locator("#replay figcaption").all():
        served = runs.set_index("strategy").loc[side.locator("select").input_value(), "served"]
        assert numbers(side.locator(".tally").text_content()) == [served, 100 - served]


def test_charts_the_map_and_the_summary_can_be_taken_away(page, swept):
    for name, word in {"How long": "stay", "Orders served against": "after=1min", "One night": "Idle"}.items():
        assert word in "".join(ElementTree.parse(saved(page, f"Save as SVG: {name}")).getroot().itertext())
    for name in ("Why orders", "Orders lost"):
        png = saved(page, f"Save as PNG: {name}").read_bytes()
        assert png.startswith(b"\x89PNG") and min(struct.unpack(">II", png[16:24])) >= 1000 and len(png) > 20_000
    features = json.loads(saved(page, "Map as GeoJSON").read_text())["features"]
    own = [each["properties"] for each in features if each["properties"]["strategy"] == "stay"]
    assert sum(each["lost"] for each in own) == pytest.approx(100 - summary_of(swept, 10).served["stay"])
    assert shapely.contains_xy(shapely.geometry.shape(features[0]["geometry"]), own[0]["lng"], own[0]["lat"])
    pick(page, "Judge by", "Mean wait")
    assert "|  | Mean wait, min | Against stay |" in saved(page, "Summary as Markdown").read_text("utf-8")
    assert r"\begin{tabular}" in saved(page, "Summary as LaTeX").read_text("utf-8")


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="there is no pdftotext on PATH")
@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_it_prints_whole(page, paper):
    texts = page.locator("h1, h2, th, td, #weighed li, figcaption .field b").filter(visible=True)
    words = {word for text in texts.all_inner_texts() for word in re.findall(r"[\w.,]{3,}", text)} - {"Copy"}
    done = subprocess.run(["pdftotext", "-raw", "-", "-"], input=page.pdf(format=paper), capture_output=True)
    printed = "".join(done.stdout.decode().split())
    assert len(words) > 300 and not [word for word in words if word not in printed]


def test_on_a_phone_nothing_is_cut_and_rows_keep_their_names(page):
    page.set_viewport_size({"width": 360, "height": 700})
    try:
        page.locator(".js-plotly-plot").evaluate_all("all => Promise.all(all.map(box => Plotly.Plots.resize(box)))")
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        region = page.get_by_role("region", name="Drivers", exact=True)
        assert region.evaluate("box => (box.scrollLeft = 9999, box.scrollLeft)") > 0
        assert region.locator("tbody th").first.bounding_box()["x"] == pytest.approx(region.bounding_box()["x"], abs=1)
        cut = "all => all.filter(each => each.scrollWidth > each.clientWidth + 1).map(each => each.textContent)"
        assert page.locator(".field b, .ranking .scroll, .thirds .scroll").evaluate_all(cut) == []
    finally:
        page.set_viewport_size({"width": 1280, "height": 900})


def test_numbers_round_as_they_do_in_the_terminal(page):
    values = [382.95, 212.25, 354.45, 0.75, 12345.65]
    assert page.evaluate("all => all.map(value => number(value, 1))", values) == [f"{value:,.1f}" for value in values]


def test_odd_batches_names_that_stay_text_a_record_a_river_and_no_orders(opened, tmp_path):
    trips = [
        f"2024-06-07 18:{minute:02},-16.8,{179.99 * (-1) ** minute},-16.81,179.98,{status}"
        for minute, status in enumerate(["cancelled", *["served"] * 4] * 8)
    ]
    header, bad = (
        "time,origin_lat,origin_lng,destination_lat,destination_lng,status",
        "2024-06-07 18:30,,,-16.8,179.9,served",
    )
    (tmp_path / "<b>trips.csv").write_text("\n".join([header, *trips, bad]))
    (tmp_path / "fiji.yaml").write_text("orders: {file: <b>trips.csv}\ndrivers: {count: 2}\n")
    fiji = dds.load(tmp_path / "fiji.yaml").changed({"name": HOSTILE, "description": "x" * 300})
    ground, keys = Map(tmp_path), {"duration": "20 min", "step": "1 min"}
    maps = {"boundary": ground.geojson(shapely.box(-3, -3, 3, 3)), "blocked": ground.geojson(shapely.box(-1, 0, 4, 1))}
    river = ground.load(maps, name="river", orders={"count": 20}, **keys)
    empty = ground.load(ground.circle(3), name="empty", drivers={"count": 0}, **keys)
    with pytest.raises(RunsFailed):
        strategies = {"stay": "stay", HOSTILE: "hotspot", "broken": Broken}
        dds.evaluate([fiji, river, empty], strategies, 1, jobs=1, out=tmp_path / "out", bound="served")
    with opened(tmp_path / "out" / "report.html") as page:
        assert page.text_content("#scenario") == HOSTILE and page.title().startswith(HOSTILE)
        assert set(page.locator("#ranking .name").all_text_contents()) == {"stay", HOSTILE, "bound"}
        assert re.match(r"\d runs failed.", page.text_content("#warning"))
        assert HOSTILE in page.text_content("#causes summary")
        assert "<b>trips.csv, row 42" in page.text_content("#dirt")
        assert "cannot be judged on only 40 orders" in page.text_content("#trust")
        assert numbers(page.locator("#record tbody tr").first.inner_text())[0] == 80
        page.locator("#cost-plot").evaluate("""box => Plotly.Fx.hover(box, [
            {curveNumber: box.data.findIndex(trace => trace.customdata[0] !== "stay"), pointNumber: 0}])""")
        assert HOSTILE in page.text_content("#cost-plot .hovertext")
        assert page.locator("img, svg a, a[href=x]").count() == 0
        assert HOSTILE[:30] in "".join(ElementTree.parse(saved(page, "Save as SVG: Supply")).getroot().itertext())
        assert page.evaluate("lossMap.maps.view.reach * lossMap.maps.map.step_km") < 20

        pick(page, "Scenario", "river")
        km = "each => [each.getBBox().width, each.getBBox().height].map(side => side * shown.map.step_km)"
        assert page.locator("#losses .boundary").first.evaluate(km) == pytest.approx([6, 6], abs=0.1)
        assert page.locator("#replay .water").first.evaluate(km) == pytest.approx([5, 1], abs=0.1)
        for choices in ("setting=river", "setting=empty", "setting=empty&score=wait_mean_s&layer=share"):
            go(page, choices)
            assert not re.search(BLANKS + "|±", page.inner_text("body"))


def test_a_batch_in_which_every_run_failed_says_so(opened, night_city, tmp_path):
    with pytest.raises(RunsFailed):
        dds.evaluate(night_city, Broken, 2, jobs=1, out=tmp_path)
    with opened(tmp_path / "report.html") as page:
        assert "nothing to compare" in page.text_content("#action")
        assert page.is_visible("#causes") and not page.is_visible("#ranking")


def test_a_search_is_a_trade_off_curve(opened, night_city, tmp_path):
    town, goal = night_city.changed({"orders.count": 100, "step": "2 min"}), "response_rate>=50%"
    vary = {"drivers.count": "5..80"}
    options = {"trials": 6, "nights": 1, "seeds": 4, "jobs": 1, "results": tmp_path}
    search = dds.optimize(town, "hotspot", vary=vary, minimize="drivers.count", subject_to=goal, **options)
    with opened(tmp_path / "report.html") as page:
        assert page.text_content("#action") == f"Use drivers.count={search.best['drivers.count']}."
        front = traces(page, "search")[0]
        expected = search.front()[["response_rate", "drivers.count"]].T.to_numpy() * [[100], [1]]
        assert [front["x"], front["y"]] == pytest.approx(expected)
        assert "the best setting, against the current setting" in page.text_content("#slices-note")
        assert page.locator("#slices-drivers tbody th").all_text_contents()[::5] == ["Worst-paid fifth", "All drivers"]
        assert set(page.locator("#score-tables tbody th").all_text_contents()) == {CURRENT, BEST}
        assert [each["name"] for each in traces(page, "earnings")] == [BEST, CURRENT]


def test_a_folder_of_format_1_shows_what_it_holds(opened, tmp_path):
    folder = shutil.copytree(Path(__file__).parents[1] / "stored/format-1/batch", tmp_path / "old")
    with opened(write_report(folder)) as page:
        assert page.text_content("#verdict") == Results.open(folder).settings[0].headline()
        assert page.locator(".map:visible").count() == 4 and page.locator("#worst tbody tr").count()
        assert not re.search(BLANKS, page.inner_text("body"))


def test_a_setting_with_no_room_for_its_map_says_so(opened, swept, tmp_path, monkeypatch):
    monkeypatch.setattr("dds.report.page.MOST_DETAILED", 1)
    with opened(write_report(shutil.copytree(swept, tmp_path / "wide"))) as page:
        pick(page, "drivers.count", "90")
        assert [page.is_visible(each) for each in ("#no-details", "#cost-plot", "#losses")] == [True, True, False]


def test_a_learning_curve_has_a_panel_for_each_key_and_gaps_for_blanks(opened, tmp_path):
    curve = [{"episode": 0, "served": 3.0}, {"episode": 5, "served": math.nan, HOSTILE: 0.5}]
    write_curve(tmp_path / "curve.html", curve, HOSTILE)
    with opened(tmp_path / "curve.html") as page:
        assert page.locator("h1, h3").all_text_contents() == [HOSTILE, "served", HOSTILE]
        drawn = page.locator("#panels .js-plotly-plot").evaluate_all("all => all.map(box => box.data[0].y)")
        assert drawn == [[3, None], [None, 0.5]]
