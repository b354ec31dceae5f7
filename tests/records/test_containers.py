"""Workbooks, archives and several files, the limits on them, and what a reading that is cut short leaves behind."""

import io
import os
import signal
import tempfile
import zipfile
from datetime import date, time, timedelta
from pathlib import Path

import networkx
import pytest
from exports import as_workbook, init, question, run
from trip_files import HEADER, at, dirt, read, write

from dds import limits
from dds.errors import InputError
from dds.records.layout import Reading
from dds.records.read import read_shifts, read_trips
from dds.records.table import Table
from dds.space.roads import read_roads

PLACES = [30.25, 120.17, 30.3, 120.2]
TIMES = [f"2024-06-17 20:{minute:02}" for minute in range(8)]
SHEET = [HEADER.split(","), *([moment, *PLACES] for moment in TIMES[:2])]


def zipped(**members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return content.getvalue()


def test_a_sheets_cells_keep_their_meaning_and_their_rows(tmp_path):
    rows = [[], [None, "id", "date", *HEADER.split(","), "duration"]]
    rows += [
        [None, 7, date(2024, 6, 17), str(time(20)), *places, timedelta(minutes=19).total_seconds()]
        for places in (PLACES, PLACES, [0] * 4)
    ]
    files = read(tmp_path, as_workbook(Trips=rows))
    assert (files.rows.id.tolist(), files.rows.trip_s[0], files.rows.time_s[0] % 86_400) == ([7, 7], 1140, 72_000)
    assert dirt(files)["no usable origin"] == (5,)


def test_one_workbook_may_hold_orders_and_drivers_and_several_nights(tmp_path):
    drivers = [["driver", "lat", "lng", "start"], ["a", *PLACES[:2], "20:00"]]
    path = write(tmp_path, as_workbook(Drivers=drivers, Monday=SHEET, Again=[*SHEET, [TIMES[2], *PLACES]]), ".xlsx")
    asked, answers = question(path, "--drivers", path)
    assert "could be in Monday or Again" in asked
    scenario = init(path, "--drivers", path, *answers[1])
    assert (len(scenario.night().orders), scenario.night().driver_ids.tolist()) == (3, ["a"])
    assert (scenario.settings.orders.sheet, scenario.settings.drivers.sheet) == (["Monday", "Again"], ["Drivers"])
    with pytest.raises(InputError, match="no sheet Mondy; did you mean Monday"):
        read(tmp_path, path.read_bytes(), sheet="Mondy")


def test_a_note_on_another_sheet_may_raise_a_doubt(tmp_path):
    with pytest.raises(InputError, match="speaks of UTC"):
        read(tmp_path, as_workbook(Trips=SHEET, About=[["All times are in UTC."]]), timezone="Asia/Shanghai")


def test_an_archive_gives_all_its_trip_files(tmp_path):
    members = {"b.csv": at(*TIMES[2:]), "a.csv": at(*TIMES[:2]), "__MACOSX/._a.csv": b"\xff", "README.txt": "Trips"}
    path = write(tmp_path, zipped(**members, **{"drivers.csv": "driver_id,lat,lng\na,30.25,120.17"}))
    files = read_trips([path], Reading())
    assert (len(files.rows), files.notes[0].partition(": ")[2]) == (
        8,
        "read a.csv, b.csv, and not README.txt, drivers.csv",
    )
    assert read_shifts([path], Reading("drivers")).rows.id.tolist() == ["a"]


@pytest.mark.parametrize("with_ids", [True, False])
def test_rows_that_an_earlier_file_has_are_dropped_and_counted(tmp_path, with_ids):
    rows = [f"{moment}|{number}" for number, moment in enumerate(TIMES)]
    paths = [write(tmp_path, at(*part, more="id" if with_ids else "fare")) for part in (rows[:6], rows[2:])]
    files = read_trips(paths, Reading())
    assert (len(files.rows), dirt(files)) == (8, {"repeats a row of an earlier file": (2, 3, 4, 5)})


def test_ids_that_start_again_in_each_file_are_no_repeats(tmp_path):
    assert len(read_trips([write(tmp_path, at(f"{moment}|1", more="id")) for moment in TIMES[:2]], Reading()).rows) == 2


def test_files_of_different_layouts_make_one_scenario_and_an_empty_one_a_note(tmp_path):
    first = write(tmp_path, at(f"{TIMES[0]}|007,done", more="driver_id,status"))
    second = write(tmp_path, at(f"{TIMES[1]}|7.0,expired", more="driver,status").replace("time", "created"))
    scenario = init(first, second, write(tmp_path, HEADER))
    assert scenario.demand.recorded(scenario.starts[0]).driver.tolist() == ["7", "7"]
    assert scenario.settings.orders.statuses == {"served": ["done"], "timed_out": ["expired"]}
    assert "there are no rows under the header" in scenario.notes[0]


@pytest.mark.parametrize(
    ("limit", "content"),
    [("TABLE_BYTES", zipped(a="x" * 20_000)), ("WORKBOOK_BYTES", as_workbook(Trips=SHEET * 30))],
    ids=["zip", "workbook"],
)
def test_the_limits_hold_for_what_is_unpacked(tmp_path, monkeypatch, limit, content):
    monkeypatch.setattr(limits, limit, 10_000)
    assert len(content) < 10_000
    with pytest.raises(InputError, match=r"unpacked.*past the limit of 10,000"):
        read(tmp_path, content)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs POSIX timers")
def test_no_copy_has_a_name_while_it_is_read_and_ctrl_c_stays_itself(tmp_path, monkeypatch):
    scratch, seen = tmp_path / "scratch", []
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))

    def interrupted(table, names):
        seen.extend(scratch.iterdir())
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        table._db.execute("SELECT sum(hash(range)) FROM range(1e12::BIGINT)").fetchall()

    monkeypatch.setattr(Table, "load", interrupted)
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            read(tmp_path, at(*TIMES))
    finally:
        signal.signal(signal.SIGALRM, before)
    assert not seen


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_leaves_no_scenario(tmp_path, monkeypatch):
    trips, out, opened = write(tmp_path, at(*TIMES)), tmp_path / "city.yaml", Path.open

    def on_a_full_disk(path, *arguments, **options):
        file = opened(path, *arguments, **options)
        if path == out:
            with opened(Path("/dev/full"), "wb") as full:
                os.dup2(full.fileno(), file.fileno())
        return file

    monkeypatch.setattr(Path, "open", on_a_full_disk)
    result = run("init", trips, "--out", out)
    assert ("No space left" in result.output, out.exists()) == (True, False)


def test_one_way_streets_of_an_undirected_network(tmp_path):
    graph, path = networkx.cycle_graph(3), tmp_path / "roads.graphml"
    for node in graph:
        graph.nodes[node].update(x=120 + node / 1000, y=30 + node % 2 / 1000)
    graph.edges[0, 1]["oneway"] = "True"
    networkx.write_graphml(graph, path)
    with pytest.raises(InputError, match="does not say which way"):
        read_roads(path)
    graph.edges[0, 1].update({"from": 1, "to": 0})
    networkx.write_graphml(graph, path)
    assert (read_roads(path).km.toarray() > 0).tolist() == [[0, 0, 1], [1, 0, 1], [1, 1, 0]]
