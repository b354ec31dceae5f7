"""Recorded orders, one row each, cleaned by the rules for recorded orders."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dds import arrays, limits
from dds.arrays import Bools, Floats, Ints
from dds.records import outcomes
from dds.records.dirt import Dirt, dirt_of
from dds.records.formats import FEWER_ROWS, check_size
from dds.records.layout import Layout, find_layout
from dds.records.reading import Reading, once
from dds.records.table import Table, open_table
from dds.records.times import Anchor, check_same_anchor, read_times
from dds.records.zones import Zones, read_zones
from dds.space.travel import distance_km

_FARTHEST_KM = 500
_GRAINS_S = (3600, 1800, 900, 600, 300)


@dataclass(frozen=True, eq=False)
class Trips(arrays.Table):
    """Columns of equal length, in the files' order. NaN, or -1 in an index, means not recorded."""

    id: NDArray[Any]  # the file's own, else the row's number from 0
    time_s: Floats  # when it was due, which every wait counts from
    lead_s: Floats  # how long before that it was placed; 0 unless it was booked
    origin: Floats  # the middle of the zone, where there is only a zone
    destination: Floats  # NaN only for a cancelled order
    origin_zone: Ints
    destination_zone: Ints
    trip_s: Floats
    holds_handover: Bools  # whether `trip_s` began at the driver's arrival or at the order
    fare: Floats
    distance_km: Floats
    patience_s: Floats
    match_wait_s: Floats  # from the order to its match
    pickup_wait_s: Floats
    cancelled: Bools
    answered: Bools  # a driver took it, whatever happened next
    driver: Ints
    file: Ints
    row: Ints


@dataclass(frozen=True)
class TripFiles:
    """The usable trips of some files, and all that was learnt in reading them."""

    trips: Trips
    names: tuple[str, ...]
    rows: int  # read, usable or not
    columns: dict[str, str]  # our name → the first file's
    anchor: Anchor
    grain_s: float  # what the times were rounded to, if that would make bursts; else 0
    zones: Zones | None
    dirt: tuple[Dirt, ...]
    notes: tuple[str, ...]

    def blame(self, trips: Trips, reason: str, dropped: bool = True) -> list[Dirt]:
        """Records of a fault that a scenario finds in some of these trips, one for each file."""
        return dirt_of(self.names, trips.file, trips.row, reason, dropped)


def read_trips(paths: Sequence[Path], reading: Reading, zones: Path | None = None) -> TripFiles:
    """Read CSV or Parquet files as one. A second call costs nothing until one of the files changes."""
    return once(_read_all, [*paths, zones] if zones else paths, tuple(paths), reading, zones)


def _read_all(paths: tuple[Path, ...], reading: Reading, zone_path: Path | None) -> TripFiles:
    check_size(paths)
    parts: list[TripFiles] = []
    for path in paths:
        with open_table(path, reading) as table:
            parts.append(_read(table, zone_path, parts))
            check_same_anchor(table, parts[-1].anchor, parts[0].anchor)
        limits.check(sum(part.rows for part in parts), limits.ROWS, "rows of trips", FEWER_ROWS)
    if len(parts) == 1:
        return parts[0]
    return replace(
        parts[0],
        trips=Trips.join([part.trips for part in parts]),
        names=tuple(path.name for path in paths),
        rows=sum(part.rows for part in parts),
        grain_s=min(part.grain_s for part in parts),
        zones=parts[-1].zones,
        dirt=tuple(dirt for part in parts for dirt in part.dirt),
        notes=tuple(note for part in parts for note in part.notes),
    )


def _read(table: Table, zone_path: Path | None, earlier: list[TripFiles]) -> TripFiles:
    layout = find_layout(table, with_zones=zone_path is not None)
    table.load(layout.used())
    found = layout.columns.found
    times, anchor = read_times(table, layout.columns, layout.dates)
    advice = "the names may be shifted against the columns; to use another, " + table.reading.column_advice(
        "time", "NAME"
    )
    table.drop(np.isnan(times["time"]), "no usable time", [found["time"]], advice)
    if anchor != "date":
        meaning = "a count from the start, by default of seconds" if anchor == "start" else "times of day in one night"
        table.note(f"{table.names[found['time']]} gives no dates, and is read as {meaning}")
    cancelled = outcomes.cancelled(table, layout.columns, times)
    zones = (earlier and earlier[-1].zones) or _read_zones(table, layout, zone_path)
    origin, origin_zone = _read_end(table, layout, "origin", zones, np.zeros_like(cancelled))
    destination, destination_zone = _read_end(table, layout, "destination", zones, cancelled)
    line_km = distance_km(origin, destination)
    far = f"a destination over {_FARTHEST_KM} km from the origin"
    table.drop(line_km > _FARTHEST_KM, far, advice="latitude and longitude may be swapped at one end")
    table.check_most_kept()

    if "id" in found:
        table.report(table.repeats(found["id"]), f"{table.names[found['id']]} repeats an earlier row's")
    grain_s = _grain_s(times, table.kept)
    trips = Trips(
        id=table.ids(found.get("id"), first=sum(part.rows for part in earlier)),
        time_s=times["time"],
        lead_s=np.zeros(len(cancelled)),
        origin=origin,
        destination=destination,
        origin_zone=origin_zone,
        destination_zone=destination_zone,
        trip_s=outcomes.trip_s(table, layout.columns, times, cancelled, line_km, rounded=grain_s > 0),
        holds_handover=np.isnan(times.get("pickup_time", np.full(len(cancelled), np.nan))) & ("trip_s" not in found),
        fare=outcomes.fare(table, layout.columns, cancelled),
        distance_km=outcomes.distance_km(table, layout.columns, line_km),
        cancelled=cancelled,
        **outcomes.waits(table, layout.columns, times, cancelled),
        driver=table.labels(f"c{found['driver']}")[0] if "driver" in found else np.full_like(table.rows, -1),
        file=np.full_like(table.rows, len(earlier)),
        row=table.rows,
    )
    names, dirt, notes = (table.path.name,), tuple(table.dirt), tuple(table.notes)
    columns = layout.columns.names()
    return TripFiles(trips.take(table.kept), names, len(trips), columns, anchor, grain_s, zones, dirt, notes)


def _read_zones(table: Table, layout: Layout, path: Path | None) -> Zones | None:
    columns = [at for at in layout.zones.values() if at is not None]
    if path is None or not columns:
        return None
    used = [text for at in columns for text in table.labels(f"c{at}")[1]]
    return read_zones(path, used, table.names[columns[0]], table.reading)


def _read_end(table: Table, layout: Layout, end: str, zones: Zones | None, excused: Bools) -> tuple[Floats, Ints]:
    """Points and zones of one end. A row without either is dropped, unless `excused`."""
    place, column = layout.places[end], layout.zones[end]
    points = place.read(table) if place else np.full((len(table.rows), 2), np.nan)
    zone = np.full_like(table.rows, -1)
    if zones and column is not None:
        codes, ids = table.labels(f"c{column}")
        zone = np.where(np.isnan(points[:, 0]), np.append(zones.find(ids), np.int32(-1))[codes], zone)
        points[zone >= 0] = zones.centers[zone[zone >= 0]]
    missing = np.isnan(points[:, 0])
    if place:
        advice = "0 or an empty cell means that the position was not recorded"
        table.drop(missing & ~excused, f"no usable {end}", [place.lat, place.lng], advice)
    elif column is not None:
        advice = "is the zone file the one that these ids refer to?"
        table.drop(missing & ~excused, f"no {end} zone that the zone file knows", [column], advice)
    table.report(missing, "cancelled with no destination, so it gets that of an order nearby")
    return points, zone


def _grain_s(times: dict[str, Floats], kept: Bools) -> float:
    """What times were rounded to. It takes many rows and some ties, so a typed file is left alone."""
    ordered = times["time"][kept]
    every = np.concatenate([column[kept][: len(ordered) // 20 + 10_000] for column in times.values()])
    every = every[~np.isnan(every)]
    if len(ordered) < 50 or len(np.unique(every)) < 4:
        return 0
    # The other columns show a finer grain where every order is at 00:00.
    shares = {grain_s: np.mean(every % grain_s == 0) for grain_s in _GRAINS_S}
    for grain_s, share in shares.items():
        if share > max(shares.values()) - 0.1 and np.mean(ordered % grain_s == 0) > 0.98:
            ties = 1 - len(np.unique(ordered)) / len(ordered)
            return grain_s if ties > (0 if grain_s >= 900 else 0.1) else 0
    return 0
