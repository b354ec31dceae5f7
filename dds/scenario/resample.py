"""The draws that turn recorded trips into orders: what a file leaves open, and more or less demand."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dds import limits
from dds.arrays import Bools, Ints, Points
from dds.records.trips import Trips
from dds.records.zones import Zones
from dds.scenario.streams import Streams
from dds.space.city import City

_NEIGHBOURS = 10
_ENOUGH_DONORS = 20_000
_JITTER_S = 300.0
_JITTER_KM = 0.15


def thinned(marked: Bools, most: int) -> Ints:
    """The marked rows, evenly thinned to `most` at most."""
    rows = np.flatnonzero(marked)
    return rows[:: len(rows) // most + 1]


def unrounded(trips: Trips, grain_s: float, duration_s: float, streams: Streams) -> Trips:
    """Spread rounded times evenly over the interval that each stands for, inside the night."""
    if not grain_s:
        return trips
    room_s = np.minimum(grain_s, duration_s - trips.time_s)
    return replace(trips, time_s=trips.time_s + room_s * streams.rng("rounding").random(len(trips)))


def within_zones(trips: Trips, zones: Zones | None, city: City | None, streams: Streams) -> Trips:
    """Draw a point in each zone. An origin that misses the city stays at its zone's middle."""
    if zones is None:
        return trips
    origin, destination = trips.origin.copy(), trips.destination.copy()
    for part, points, zone in (
        ("from", origin, trips.origin_zone),
        ("to", destination, trips.destination_zone),
    ):
        points[zone >= 0] = zones.draw(zone[zone >= 0], streams.rng(f"zones.{part}"))
    return replace(trips, origin=_inside(city, origin, trips.origin) if city else origin, destination=destination)


def with_destinations(trips: Trips, reserve: Trips, city: City, streams: Streams) -> Trips:
    """Give an order with no destination that of one of the nearest orders that have one."""
    missing = np.isnan(trips.destination[:, 0])
    if not missing.any():
        return trips
    from scipy.spatial import KDTree

    donors = reserve if missing.all() else trips.take(thinned(~missing, _ENOUGH_DONORS))
    ranks = range(1, min(_NEIGHBOURS, len(donors)) + 1)
    km, nearest = KDTree(city.to_plane(donors.origin)).query(city.to_plane(trips.origin[missing]), ranks)
    # In a small file the tenth nearest may be across town.
    choices = (km <= 2 * km[:, :1] + 1).sum(axis=1)
    destination = trips.destination.copy()
    chosen = nearest[np.arange(len(nearest)), streams.rng("destinations").integers(choices)]
    destination[missing] = donors.destination[chosen]
    return replace(trips, destination=destination)


def sampled(trips: Trips, count: int | None, streams: Streams, part: str = "sample") -> Trips:
    """So many of the trips, in their order. A larger count keeps the smaller one's."""
    if count is None or count >= len(trips):
        return trips
    return trips.take(np.sort(streams.rng(part).permutation(len(trips))[:count]))


def scaled(trips: Trips, scale: float, duration_s: float, city: City, streams: Streams) -> Trips:
    """`scale` times as many trips. The recorded ones stay; each copy moves a little in time and place."""
    count, recorded = round(len(trips) * scale), len(trips)
    limits.check(count, limits.ORDERS, "orders in one run", "lower orders.scale or shorten the duration")
    if count <= recorded:
        return sampled(trips, count, streams, "scale")
    rows = np.concatenate(
        [np.arange(recorded), np.resize(streams.rng("scale").permutation(recorded), count - recorded)]
    )
    more = trips.take(rows)
    jitter = streams.rng("jitter").normal(size=(count - recorded, 5)).T
    copies = slice(recorded, None)
    # Times that fall off an end of the night are mirrored back, so that the ends stay as busy.
    folded_s = (more.time_s[copies] + _JITTER_S * jitter[0]) % (2 * duration_s)
    more.time_s[copies] = np.minimum(duration_s - np.abs(folded_s - duration_s), np.nextafter(duration_s, 0))
    origin = city.offset(more.origin[copies], *(_JITTER_KM * jitter[1:3]))
    more.origin[copies] = _inside(city, origin, more.origin[copies])
    more.destination[copies] = city.offset(more.destination[copies], *(_JITTER_KM * jitter[3:]))
    return replace(more, id=np.concatenate([trips.id, _copy_ids(more.id[copies], trips.id)]))


def _inside(city: City, points: Points, fallback: Points) -> Points:
    return np.where(city.contains(points)[:, None], points, fallback)


def _copy_ids(copied: NDArray[Any], recorded: NDArray[Any]) -> NDArray[Any]:
    if copied.dtype.kind == "i":
        return np.asarray(recorded.max() + 1 + np.arange(len(copied)))
    return np.array([f"{one}+{at // len(recorded) + 1}" for at, one in enumerate(copied)], object)
