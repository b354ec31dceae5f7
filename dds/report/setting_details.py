"""What the page shows of one setting beyond its scores: slices, reasons, places, the map's counts and the charts."""

import math
from typing import Any

import numpy as np

from dds.arrays import Floats, Ints
from dds.report.table_numbers import Figure, json_numbers
from dds.report.words import DRIVERS, REASONS, Wording, wordings
from dds.results.named_areas import Areas
from dds.results.slice_counts import TRIP_EDGES_KM
from dds.results.slices import DRIVER_GROUPS, RATES, Slices
from dds.results.stats import Interval
from dds.results.wording import listed

MOST_PLACES = 10


def details(slices: Slices, by_hour: bool = True) -> dict[str, Any]:
    """Without `by_hour`, the map cannot be filtered, and takes far less room."""
    strategies = slices.setting.strategies
    orders = slices.area_hours[strategies[0]][0]
    areas, hours = (orders * by_hour).nonzero()
    rates = wordings(list(RATES), 0)
    return {
        "baseline": slices.baseline,
        "earnings_before": json_numbers(slices.means[slices.baseline].get("earnings", [])),
        "fewest": slices.fewest,
        "orders": json_numbers(slices.columns("area", strategies[0])["orders"], 6),
        "hours": slices.rows("hour").tolist() * by_hour,
        "hourly": {"area": areas.tolist(), "hour": hours.tolist(), "orders": json_numbers(orders[areas, hours])},
        "strategies": [
            {
                "name": strategy,
                "means": {name: json_numbers(mean, 6) for name, mean in slices.means[strategy].items()},
                "lost": json_numbers(_lost(slices, "area", strategy), 6),
                "hourly_lost": json_numbers(slices.area_hours[strategy][1][areas, hours]),
                "reasons": json_numbers(slices.columns("area", strategy)[f"lost_{each}"].sum() for each in REASONS),
                "drivers": _drivers(slices, strategy),
                "worst": _worst_places(slices, strategy),
                "slices": {rate: _sliced(slices, strategy, rate, rates[rate]) for rate in RATES},
            }
            for strategy in strategies
        ],
    }


def earnings_of(slices: Slices, strategy: str) -> list[Figure]:
    """What drivers make an hour, for each of `DRIVER_GROUPS`."""
    is_paid = not math.isnan(slices.setting.mean(strategy, "pay").value)
    wording = Wording(DRIVERS, f"{'Pay' if is_paid else 'Income'} per driver", "an hour", 1, "", better=1)
    figures = []
    for mean, difference in slices.earnings(strategy):
        before = mean.value - difference.value
        figures.append(Figure(wording, mean, difference, 100 * difference.value / before if before > 0 else math.nan))
    return figures


def worse_off(slices: Slices, strategy: str) -> list[str]:
    """The groups of orders and of drivers that clearly lose against the baseline, in sentences."""
    rates = {each.name: _sliced(slices, strategy, rate, each) for rate, each in wordings(list(RATES), 0).items()}
    drivers = _drivers(slices, strategy)
    groups = rates | ({drivers["name"]: drivers} if drivers else {})
    lines = [f"{name} is clearly worse for {each['losers']}." for name, each in groups.items() if each["losers"]]
    if any(each["losers"] for each in rates.values()):
        return lines
    if any(row["span"] for each in rates.values() for rows in each["tables"].values() for row in rows):
        return ["No group of orders, by hour, place or trip length, is clearly worse off.", *lines]
    return ["There are too few nights or orders to tell which customers lose.", *lines]


def _drivers(slices: Slices, strategy: str) -> dict[str, Any] | None:
    if not (figures := earnings_of(slices, strategy)):
        return None
    rows = [
        each.for_page() | {"name": name, "before": each.wording.number(each.mean.value - each.difference.value)}
        for name, each in zip(DRIVER_GROUPS, figures, strict=True)
    ]
    losers = [name.lower() for name, each in zip(DRIVER_GROUPS[:-1], figures, strict=False) if each.side == "worse"]
    named = "every fifth" if len(losers) == len(DRIVER_GROUPS) - 1 else f"the {listed(losers)}" if losers else ""
    return {"name": figures[0].wording.name, "rows": rows, "losers": named}


def map_of(drawing: dict[str, Any], areas: Areas) -> dict[str, Any]:
    return {key: value for key, value in drawing.items() if key != "zones"} | {
        "cells": areas.cells.tolist(),
        "rings": areas.rings,
        "places": areas.places.tolist(),
        "place": areas.place.tolist(),
        "origin": areas.origin.tolist(),
        "credit": areas.credit,
    }


def _lost(slices: Slices, by: str, strategy: str) -> Floats:
    columns = slices.columns(by, strategy)
    return columns["orders"] - columns["served"]


def _sliced(slices: Slices, strategy: str, rate: str, wording: Wording) -> dict[str, Any]:
    """The rows of the three tables. Of the places, those with enough orders that gain the most and the least."""
    tables, losers = dict[str, list[Any]](), []
    for by in ("trip_length", "hour", "place"):
        own, baseline = (slices.columns(by, each) for each in (strategy, slices.baseline))
        rows = slices.rows(by)
        rows = rows[np.isfinite(own[rate][rows])]
        if by == "place":
            rows = rows[own["orders"][rows] >= slices.fewest]
            gains = np.nan_to_num(wording.better * own[f"{rate}_diff"][rows])
            rows = rows[np.lexsort((-own["orders"][rows], -gains))]
            rows = np.delete(rows, slice(MOST_PLACES // 2, max(len(rows) - MOST_PLACES // 2, 0)))
        tables[by] = []
        for row in rows.tolist():
            difference = Interval(*(float(own[f"{rate}_diff{end}"][row]) for end in ("", "_low", "_high")))
            figure = Figure(wording, Interval(own[rate][row] * wording.scale), difference.times(wording.scale))
            label = _label(slices, by, row)
            before = wording.number(baseline[rate][row] * wording.scale)
            tables[by].append(
                figure.for_page() | {"name": label, "orders": own["orders"][row].round(2), "before": before}
            )
            losers += [{"trip_length": "trips of ", "hour": "orders from ", "place": ""}[by] + label] * (
                figure.side == "worse"
            )
    more = [f"{len(losers) - 5} more"] * (len(losers) > 5)
    return {"tables": tables, "losers": listed(losers[:5] + more) if losers else ""}


def _label(slices: Slices, by: str, row: int) -> str:
    if by == "trip_length":
        first, *next_one = TRIP_EDGES_KM[row : row + 2]
        return f"{first}–{next_one[0]} km" if next_one else f"over {first} km"
    return f"{row:02}:00" if by == "hour" else slices.areas.places[row]


def _worst_places(slices: Slices, strategy: str) -> list[dict[str, Any]]:
    """The places that lose the most orders, each with its worst hexagon."""
    columns, lost, found = slices.columns("place", strategy), _lost(slices, "place", strategy), []
    for place in np.argsort(-lost, kind="stable")[: min(MOST_PLACES, np.count_nonzero(lost > 1e-9))].tolist():
        areas = np.flatnonzero(slices.areas.place == place)
        reasons = {name: columns[f"lost_{key}"][place] for key, (name, _) in REASONS.items()}
        found.append(
            {
                "area": int(areas[_lost(slices, "area", strategy)[areas].argmax()]),
                "lost": lost[place].round(4),
                "orders": columns["orders"][place].round(4),
                "hours": _worst_hours(slices.area_hours[strategy][1][areas].sum(axis=0), slices.hours),
                "reason": max(reasons, key=reasons.__getitem__) if sum(reasons.values()) > 0 else "",
            }
        )
    return found


def _worst_hours(lost: Floats, hours: Ints) -> str:
    """The fewest hours in a row that hold half of the losses."""
    if not lost.any():
        return ""
    running = np.append(0, np.tile(lost[hours], 2).cumsum())
    totals = (running[count:][: len(hours)] - running[: len(hours)] for count in range(1, len(hours) + 1))
    count, total = next(each for each in enumerate(totals, 1) if each[1].max() >= lost.sum() / 2 - 1e-9)
    first = hours[total.argmax()]
    return f"{first:02}:00–{(first + count) % len(hours):02}:00"
