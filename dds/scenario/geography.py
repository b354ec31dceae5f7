"""Building the city that a scenario describes."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from dds.arrays import Points
from dds.errors import InputError
from dds.records.cache import once
from dds.scenario.schema import CitySettings, Settings
from dds.space.cells import cells_in_circle
from dds.space.city import City
from dds.space.travel import Travel

if TYPE_CHECKING:
    from dds.space.from_maps import Circle, Maps

T = TypeVar("T")


def build_city(settings: Settings, points: Points | None = None) -> City:
    """The city that `settings.city` states, or else the area that the recorded `points` cover."""
    stated, detour = settings.city, settings.travel.detour
    circle = (stated.center, stated.radius_km) if stated.center and stated.radius_km else None
    cells: tuple[int, ...] = ()
    if circle:
        cells = _cells_in(circle, stated.resolution)
    elif not (stated.boundary or stated.roads):
        assert points is not None
        cells = _cells_covering(points.astype(float).tobytes(), stated.resolution)
    if not (stated.boundary or stated.blocked or stated.roads):
        return _unmapped(cells, detour)
    maps = _read_maps(stated)
    if maps.roads and points is not None and not settings.orders.coordinates:
        from dds.records.plausibility import check_on_roads  # the readers are slow to import

        check_on_roads(points, maps.roads.points)
    return _mapped(maps, cells, circle, stated.resolution, 1.0 if stated.roads else detour)


def _read_maps(stated: CitySettings) -> "Maps":
    from dds.space.from_maps import Maps
    from dds.space.land import read_blocked, read_boundary
    from dds.space.roads import read_roads

    return Maps(
        tuple(_read("boundary", read_boundary, stated.boundary) or ()),
        tuple(_read("blocked", read_blocked, stated.blocked) or ()),
        _read("roads", read_roads, stated.roads),
    )


def _read(key: str, read: Callable[[Path], T], path: Path | None) -> T | None:
    try:
        return once(read, [path], path) if path else None
    except InputError as error:
        raise InputError(f"city.{key}: {error}") from None


# The settings of a sweep, a search or a fit share a city, which takes far longer to build than the rest of a scenario.


@lru_cache(maxsize=8)
def _cells_in(circle: "Circle", resolution: int) -> tuple[int, ...]:
    return tuple(cells_in_circle(*circle, resolution))


@lru_cache(maxsize=2)
def _cells_covering(points: bytes, resolution: int) -> tuple[int, ...]:
    from dds.space.covered_area import cells_covering

    return tuple(cells_covering(np.frombuffer(points).reshape(-1, 2).copy(), resolution))


@lru_cache(maxsize=8)
def _unmapped(cells: tuple[int, ...], detour: float) -> City:
    return City(cells, Travel(detour))


@lru_cache(maxsize=2)  # its tables are too large to keep many
def _mapped(maps: "Maps", cells: tuple[int, ...], circle: "Circle | None", resolution: int, detour: float) -> City:
    from dds.space.from_maps import mapped_city

    return mapped_city(maps, cells, circle, resolution, detour)
