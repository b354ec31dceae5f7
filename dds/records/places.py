"""Where a row is: from two columns of degrees, or one of points or routes, in WGS 84 or one of China's systems."""

import re
from typing import cast

import h3
import numpy as np
import shapely

from dds.arrays import Floats, Points
from dds.records.layout import DEGREES, Column, Layout
from dds.records.numbers import degrees, plain_numbers
from dds.records.table import Table, remembered

# The roles that can give each place: its latitude, its longitude, and both in one cell.
PLACES = {end: (f"{end}_lat", f"{end}_lng", end) for end in ("origin", "destination")}
PLACES["position"] = ("lat", "lng", "position")
WKB_POINT = re.compile(r"(?i)01[0-9a-f]{2}0[0-9a-f]00[0-9a-f]{34,58}")  # as PostGIS dumps one
H3_CELL = re.compile(r"8[6-9a-f][0-9a-f]{13}")
SEXAGESIMAL = re.compile(r"(\d+°\s*\d[^A-Z]*[NS])[\s,;]*(\d+°[^A-Z]*[EW])")
GEOHASH = re.compile(r"(?=.*\D)[0-9b-hjkmnp-z]{6,12}")

_CODED = (H3_CELL, SEXAGESIMAL, GEOHASH)  # SQL cannot read these
_COMMAS = r"([-−]?\d+,\d+)[\s,;/|]+([-−]?\d+,\d+)"
_DEGREES = r"([-−]?\d+(?:\.\d+)?)°?\s*([NSEW]?)"
_PAIR = rf"""{_DEGREES}["'']?[\s,;/|]+(?:["'']?\w+["'']?\s*[:=]\s*)?["'']?{_DEGREES}"""
_LAST_POINT = r"[,(\[;|]\s*\[?([-\d.]+[\s,]+[-\d.]+)([\s,]+[-\d.]+){0,2}[^\d]*$"
_KEYED = r"""(?i)\b(?:{})["'']?\s*[:=]\s*["'']?([-−]?\d+(?:\.\d+)?)"""
_KRASOVSKY_M, _KRASOVSKY_E2 = 6_378_245.0, 0.00669342162296594323


def columns_of(layout: Layout, place: str) -> list[Column]:
    """The two columns of a place, or its one, or none."""
    lat, lng, point = (layout.columns.get(role) for role in PLACES[place])
    one = point or layout.columns.get("route")
    return [lat, lng] if lat and lng else [one] if one else []


def read_place(table: Table, layout: Layout, place: str) -> Points:
    """(latitude, longitude) in WGS 84 for each row, NaN where there is none that can be used."""
    columns = columns_of(layout, place)
    if not columns:
        return np.full((len(table.rows), 2), np.nan)
    last = place == "destination" and columns[0] is layout.columns.get("route")
    return _usable_points(table, tuple(columns), last, layout.coordinates or "wgs84")


@remembered
def _usable_points(table: Table, columns: tuple[Column, ...], last: bool, system: str) -> Points:
    points = written_points(table, columns, last)
    (lat, lng), (lat_far, lng_far) = points.T, np.abs(middle(points)) > 5
    no_fix = ((lat == 0) & (lat_far | (lng == 0))) | ((lng == 0) & lng_far)  # at times only one axis is 0
    points = np.where((~no_fix & (np.abs(lat) <= 90) & (np.abs(lng) <= 180))[:, None], points, np.nan)
    return points if system == "wgs84" else to_wgs84(points, baidu=system == "bd09")


def written_points(table: Table, columns: tuple[Column, ...], last: bool = False) -> Points:
    """The numbers of a place as they stand, latitude first. `last` takes the end of a route."""
    if len(columns) == 2:
        points = np.column_stack([plain_numbers(table, column.name) for column in columns])
    else:
        points = _pairs(table, columns[0].name, last)[:, :: -1 if columns[0].order == "lng_lat" else 1]
    return points * DEGREES[columns[0].unit] if columns[0].unit else points


def middle(points: Points) -> Floats:
    """The median of the points that are given, which leaves out (0, 0); NaN if there are none."""
    some = points[:: len(points) // 20_000 + 1]
    some = some[~np.isnan(some).any(axis=1) & some.any(axis=1)]
    return np.median(some, axis=0) if len(some) else np.full(2, np.nan)


@remembered
def _pairs(table: Table, name: str, last: bool) -> Floats:
    """The first two numbers of each cell or, where a cell names them, its latitude and its longitude."""
    cell = table.cell(name)
    if any(map(WKB_POINT.fullmatch, table.samples(name))):
        points = shapely.from_wkb(table.texts(name, str), on_invalid="ignore")
        return shapely.bounds(points)[:, :2]
    if is_coded(table, name):
        codes, texts = table.labels(cell)
        return np.array([*map(_decoded, texts), (np.nan, np.nan)])[codes]
    cell = f"regexp_extract({cell}, '{_LAST_POINT}', 1)" if last else cell
    axes = []
    for at, keys in enumerate(("lat|latitude", "lng|lon|long|longitude")):
        side = f"CASE WHEN regexp_extract({cell}, '{_PAIR}', {2 * at + 2}) IN ('S', 'W') THEN '-' ELSE '' END"
        text = (
            f"CASE WHEN regexp_matches({cell}, '(?i)lat') THEN regexp_extract({cell}, '{_KEYED.format(keys)}', 1) "
            f"WHEN NOT contains({cell}, '.') AND regexp_matches({cell}, '{_COMMAS}') "
            f"THEN replace(regexp_extract({cell}, '{_COMMAS}', {at + 1}), ',', '.') "
            f"ELSE {side} || regexp_extract({cell}, '{_PAIR}', {2 * at + 1}) END"
        )
        axes.append(table.floats(f"try_cast(replace({text}, '−', '-') AS DOUBLE)"))
    return np.column_stack(axes)


def is_coded(table: Table, name: str) -> bool:
    samples = table.samples(name)
    return any(2 * sum(map(bool, map(form.fullmatch, samples))) > len(samples) for form in _CODED)


def _decoded(text: str) -> tuple[float, float]:
    """Degrees, minutes and seconds, or the centre of a cell. A geohash halves longitudes and latitudes in turn."""
    if H3_CELL.fullmatch(text) and h3.is_valid_cell(text):
        return cast(tuple[float, float], h3.cell_to_latlng(text))
    if both := SEXAGESIMAL.fullmatch(text):
        return degrees(both[1]), degrees(both[2])
    if not GEOHASH.fullmatch(text):
        return np.nan, np.nan
    bits = "".join(f"{'0123456789bcdefghjkmnpqrstuvwxyz'.index(letter):05b}" for letter in text)
    lng, lat = ((int(axis, 2) + 0.5) / 2 ** len(axis) - 0.5 for axis in (bits[::2], bits[1::2]))
    return 180 * lat, 360 * lng


def to_wgs84(points: Points, baidu: bool) -> Points:
    """Undo the offset of GCJ-02, or of Baidu's BD-09, which adds one of its own to it. Both apply only in China."""
    found = points
    for _ in range(4):  # the offset changes slowly, so each round gains two digits
        shifted = _gcj02(found)
        found = found - ((_bd09(shifted) if baidu else shifted) - points)
    in_china = ((points > (0.8, 72)) & (points < (55.9, 137.9))).all(axis=1, keepdims=True)
    return np.where(in_china, found, points)


def _gcj02(points: Points) -> Points:
    lat, lng = points.T
    x, y = lng - 105, lat - 35

    def waves(along: Floats, *terms: tuple[float, float]) -> Floats:
        return 2 / 3 * np.sum([metres * np.sin(np.pi * along / span) for metres, span in terms], axis=0)

    ripple = waves(x, (20, 1 / 6), (20, 1 / 2))
    north_m = -100 + 2 * x + 3 * y + 0.2 * y * y + 0.1 * x * y + 0.2 * np.sqrt(np.abs(x)) + ripple
    north_m += waves(y, (20, 1), (40, 3), (160, 12), (320, 30))
    east_m = 300 + x + 2 * y + 0.1 * x * x + 0.1 * x * y + 0.1 * np.sqrt(np.abs(x)) + ripple
    east_m += waves(x, (20, 1), (40, 3), (150, 12), (300, 30))
    flattening = 1 - _KRASOVSKY_E2 * np.sin(np.radians(lat)) ** 2
    meridian_m = _KRASOVSKY_M * (1 - _KRASOVSKY_E2) / flattening**1.5
    parallel_m = _KRASOVSKY_M * np.cos(np.radians(lat)) / np.sqrt(flattening)
    return points + np.degrees(np.column_stack([north_m / meridian_m, east_m / parallel_m]))


def _bd09(points: Points) -> Points:
    lat, lng = points.T
    radius = np.hypot(lng, lat) + 2e-5 * np.sin(np.radians(lat * 3000))
    angle = np.arctan2(lat, lng) + 3e-6 * np.cos(np.radians(lng * 3000))
    return np.column_stack([radius * np.sin(angle) + 0.006, radius * np.cos(angle) + 0.0065])
