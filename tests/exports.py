"""One made-up night, and the means to save it as any company's system or spreadsheet might."""

import csv
import io
import json
import shlex
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import h3
import numpy as np
import xlsxwriter
from click.testing import CliRunner

import dds
from dds.cli.main import main

EVENING = datetime(2024, 6, 17, 19)
ZONE = "Asia/Shanghai"
EVENTS = ("placed", "due", "match", "arrival", "pickup", "dropoff", "cancel")


def make_night(count=90, center=(30.25, 120.17), seed=0):
    """Orders from 19:00 to 02:00. One in nine is booked, and one in five is not served."""
    rng = np.random.default_rng(seed)
    orders = []
    for number, due_s in enumerate(np.sort(rng.integers(0, 7 * 3600, count)).tolist()):
        origin, destination = (center + rng.normal(0, 0.03, (2, 2))).round(6).tolist()
        km, booked = 1.35 * h3.great_circle_distance(origin, destination), number % 9 == 4
        outcome = {3: "cancelled", 7: "cancelled", 11: "timed_out"}.get(number % 15, "served")
        served, accepted = outcome == "served", outcome == "served" or number % 15 == 7
        at = {"placed": due_s - booked * int(rng.integers(5400, 30_000)), "due": due_s}
        if accepted:
            at["match"] = due_s + int(rng.integers(5, 90)) - 600 * booked
        if served:
            at["arrival"] = at["match"] + int(rng.integers(150, 800))
            at["pickup"] = max(at["arrival"], due_s) + int(rng.integers(60, 300))
            at["dropoff"] = at["pickup"] + 120 + int(km / rng.uniform(22, 34) * 3600)
        else:
            at["cancel"] = due_s + (600 if outcome == "timed_out" else int(rng.integers(100, 400)))
        order = {event: EVENING + timedelta(seconds=at[event]) if event in at else None for event in EVENTS}
        order |= dict(zip(("olat", "olng", "dlat", "dlng"), origin + destination, strict=True))
        order |= {"id": 70_000 + number, "outcome": outcome, "booked": order["due"] if booked else None}
        order |= {"driver": f"D{rng.integers(12):02}" if accepted else None, "quote": int(rng.integers(180, 700))}
        trip = {"km": round(km, 2), "fare": round(30 + 3.1 * km, 2), "trip": at.get("dropoff", 0) - at.get("pickup", 0)}
        orders.append(order | {key: value if served else None for key, value in trip.items()})
    return orders


def cell(key, spell=str, empty=None):
    """A column: each order's `key`, spelt by a function or a strftime format."""
    write = (lambda moment: moment.strftime(spell)) if isinstance(spell, str) else spell
    return lambda order: empty if order[key] is None else write(order[key])


def status(served, cancelled, timed_out):
    return lambda order: {"served": served, "cancelled": cancelled, "timed_out": timed_out}[order["outcome"]]


def utc(moment, zone=ZONE):
    return moment.replace(tzinfo=ZoneInfo(zone)).astimezone(UTC)


def rows_of(orders, columns):
    """`columns` maps each name to a key of the orders, or to a function of one."""
    getters = [how if callable(how) else cell(how, lambda value: value) for how in columns.values()]
    return [list(columns), *([get(order) for get in getters] for order in orders)]


def as_csv(rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue()


def as_json_lines(rows):
    return "\n".join(json.dumps(dict(zip(rows[0], row, strict=True)), default=str) for row in rows[1:])


def as_workbook(**sheets):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"default_date_format": "yyyy-mm-dd hh:mm", "in_memory": True}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, row)
    return content.getvalue()


def run(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code in (0, 2)
    return result


def init(path, *flags):
    """The scenario that `dds init` writes beside a file."""
    out = path.with_name(f"{path.stem}-city.yaml")
    result = run("init", path, *flags, "--out", out, "--no-fit")
    assert result.exit_code == 0, result.output
    return dds.load(out)


def question(path, *flags):
    """What `dds init` asks, and the flags of each answer that it offers."""
    result = run("init", path, *flags, "--out", path.with_name("never.yaml"), "--no-fit")
    assert result.exit_code == 2, result.output
    lines = [line for line in result.output.splitlines() if "(dds init: " in line]
    return result.output, [shlex.split(line.partition("(dds init: ")[2].rpartition(")")[0]) for line in lines]
