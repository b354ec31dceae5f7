"""Which columns say where a row is, which number comes first, and in which system of coordinates."""

import re
from difflib import get_close_matches
from importlib.resources import files

import numpy as np
import shapely

from dds.errors import InputError
from dds.records.detect.proposal import Proposal, typical
from dds.records.layout import BY_OUTCOME, DEGREES, UNREAD, Column, Question
from dds.records.numbers import plain_numbers
from dds.records.places import PLACES, WKB_POINT, columns_of, is_coded, middle, written_points
from dds.records.table import Table
from dds.records.words import UNKNOWN, meanings
from dds.space.travel import distance_km

# What a name may say of each place, best first.
_SUBJECTS = {
    "origin": ("origin|pickup|start|o", "request|order", ""),
    "destination": ("destination|dropoff|end|complete|d", "arrival"),
    "position": ("", "start|origin|online|driver|vehicle|base", "driver start|online"),
}
_ALIKE = {"pickup": {"start", "origin", "request"}, "dropoff": {"end", "destination", "arrival", "request"}}
_ALIKE |= {"origin": {"start", "request"}, "destination": {"end", "request"}}
_SYSTEMS = ("gcj02", "bd09", "wgs84")
_SAME_PLACE_KM = 0.5
_MAINLAND = shapely.Polygon(  # of China, roughly
    [(18, 108), (18, 112), (25, 120), (30, 123), (40, 125), (44, 131), (53, 124), (42, 105), (48, 87), (38, 74),
     (29, 88), (28, 98), (22, 99), (22.5, 106)]
)  # fmt: skip
_AXIS = r"(?i)lat|lon|lng|[经纬]|(?<![a-z])[xy](?![a-z])"
_GRID = r"(?i)east|north|utm|[\W_][en]$|(rechts|hoch)wert"


def find_places(proposal: Proposal, places: tuple[str, ...], with_zones: bool = False) -> None:
    for place in places:
        _find_columns(proposal, place)
        if with_zones:
            _find_zone(proposal, place, needed=not columns_of(proposal.layout(), place))
    for place in places:
        if columns_of(proposal.layout(), place):
            _check_initial(proposal, place)
            _find_scale(proposal, place)
            _find_order(proposal, place)
        elif place == "position":
            if proposal.is_open("lat") and (error := _unnamed(proposal, place)):
                advice = proposal.reading.column_advice("lat", UNREAD)
                raise Question(f"{error}\n  If none does, {advice}", error.proposed)
        elif f"{place}_zone" not in proposal.columns or not with_zones:
            raise _no_place(proposal, place, with_zones)
    proposal.keys["coordinates"] = proposal.reading.stated.coordinates or _system(proposal, places)
    if proposal.reading.asks and not proposal.keys["coordinates"] and columns_of(proposal.layout(), places[0]):
        _check_china(proposal, places[0])


def _check_china(proposal: Proposal, place: str) -> None:
    """No value shows the offset of China's systems. It moves all points alike, so it matters only beside others."""
    reading, name = proposal.reading, columns_of(proposal.layout(), place)[0].name
    if reading.orders_in in _SYSTEMS[:2]:
        answers = {f"If it is {one}": reading.advice("coordinates", one) for one in (reading.orders_in, "wgs84")}
        raise proposal.table.question(name, f"this names no system, and the orders are in {reading.orders_in}", answers)
    if _MAINLAND.contains(shapely.Point(_middle(proposal, place))):
        proposal.table.note(
            "positions are taken as WGS 84. Those from Amap or Tencent need `coordinates: gcj02`, and from Baidu "
            "`bd09`, or they lie 500 m or more off any map"
        )


def is_wanted(table: Table) -> bool:
    """Whether a sheet, or a file in an archive, holds the trips or drivers being read, as far as its header tells."""
    proposal = Proposal(table)
    said = {word for name in table.names for word in (*proposal.said(name), *_described(proposal, name))}
    of_trips = bool(said & {"destination", "dropoff", "pickup", "fare"})
    if proposal.is_orders:
        fits = of_trips or bool(said & {"d", "request", "cancel", "route", "order", "trip"})
    else:
        timed = any(proposal.look(name) in ("moment", "clock", "range", "unix") for name in table.names)
        fits = not of_trips and (timed or "driver" in said)
    return bool(proposal.columns.keys() - BY_OUTCOME or (fits and said & {"lat", "point", "zone", "route"}))


def _described(proposal: Proposal, name: str) -> frozenset[str]:
    """What a name says of a place. In `request_pickup_lat` two words point at one thing."""
    said, look = set(proposal.said(name)), proposal.look(name)
    for word, alike in _ALIKE.items():
        said -= alike if word in said else set()
    if {"lat", "lng"} <= said or look == "point":
        return frozenset(said - {"lat", "lng", "place", "id"} | {"point"})
    if said & {"lat", "lng"}:
        return frozenset(said - {"place", "zone"})
    return frozenset(said - {"place", "id"} | {"zone"} if said & {"place", "zone"} else said)


def _candidates(proposal: Proposal, role: str, place: str, kind: str) -> list[list[str]]:
    if not proposal.is_open(role):
        return [[proposal.name(role)]] if role in proposal.columns else []
    filled = [name for name in proposal.free() if proposal.look(name) != "empty" or name.lower() == role]
    if kind == "point" and any(proposal.look(name) == "point" for name in filled):  # `Destination` may be an address
        filled = [name for name in filled if proposal.look(name) != "text"]
    names = {name: _described(proposal, name) for name in filled}
    groups = proposal.ranked(role, ", ".join(f"{subject} {kind}" for subject in _SUBJECTS[place]), names)
    return [[name for name in group if "wgs84" in names[name]] or proposal.distinct(group) for group in groups]


def _find_columns(proposal: Proposal, place: str) -> None:
    lat, lng, point = PLACES[place]
    if point in proposal.columns or ("route" in proposal.columns and not {lat, lng} & proposal.columns.keys()):
        return
    lats, lngs = _candidates(proposal, lat, place, "lat"), _candidates(proposal, lng, place, "lng")
    if lats and not lngs and proposal.is_open(lng) and (twin := _twin(proposal, lats[0][0], proposal.free())):
        lngs = [[twin]]
    if lats and lngs:
        every_lng = [name for group in lngs for name in group]
        pairs = {name: _twin(proposal, name, every_lng) for group in lats for name in group}
        best = _most_complete(proposal, lat, lats, {name: twin for name, twin in pairs.items() if twin})
        if not pairs[best] and len(lngs[0]) > 1:
            raise proposal.either(lng, lngs[0])
        proposal.take(lat, best)
        proposal.take(lng, pairs[best] or lngs[0][0])
    elif points := _candidates(proposal, point, place, "point"):
        proposal.take(point, _most_complete(proposal, point, points, {}))
    elif (lats or lngs) and proposal.stated(lat).name != UNREAD:
        _check_grid(proposal)
        raise proposal.missing(lng if lats else lat)
    elif place != "position":
        proposal.choose("route", "route", proposal.free("route"), needed=False)


def _twin(proposal: Proposal, lat: str, lngs: list[str]) -> str | None:
    """The longitude that goes with a latitude: of those that name the same place, the one spelt most like it."""
    alike = [name for name in lngs if _described(proposal, name) - {"lng"} == _described(proposal, lat) - {"lat"}]
    return next(iter(get_close_matches(lat, alike, n=1, cutoff=0)), None)


def _most_complete(proposal: Proposal, role: str, groups: list[list[str]], twins: dict[str, str]) -> str:
    """The best name or, of those for one place, the fullest: only the requested pickup is known for every order."""
    best, *others = (name for group in groups for name in group)
    if not others or best.lower() == role:
        return best
    points = {
        name: written_points(proposal.table, (Column(name), Column(twins[name])) if name in twins else (Column(name),))
        for name in (best, *others)
    }
    points = {name: np.where(one.any(axis=1, keepdims=True), one, np.nan) for name, one in points.items()}
    same = [best, *(name for name in others if typical(distance_km(points[best], points[name])) < _SAME_PLACE_KM)]
    if rivals := [name for name in groups[0] if name not in same]:
        raise proposal.either(role, [best, *rivals])
    counts = {name: np.isfinite(points[name][:, 0]).sum() for name in same}
    return next(name for name in same if counts[name] >= 0.98 * max(counts.values()))


def _check_initial(proposal: Proposal, place: str) -> None:
    """`dlat` may be the driver's. It is the destination's only if no other position goes unexplained."""
    role = next((role for role in PLACES[place] if role in proposal.columns), None)
    if role and not proposal.is_given(role) and proposal.said(proposal.name(role)) <= {"o", "d", "lat", "lng", "place"}:
        kind = "point" if role == place else "lat"
        rivals = [name for name in proposal.free() if _described(proposal, name) == {kind, UNKNOWN}]
        if rivals and place != "position":
            raise proposal.either(role, [proposal.name(role), *rivals])


def _find_zone(proposal: Proposal, end: str, needed: bool) -> str | None:
    role, subjects = f"{end}_zone", _SUBJECTS[end][0].replace("|complete", "")
    names = {name: _described(proposal, name) for name in proposal.free("number", "text", "unix")}
    names = {name: said for name, said in names.items() if not said & {"s", "ms", "min"}}
    groups = proposal.ranked(role, f"{subjects} zone, {subjects} id, {subjects}", names)
    if proposal.is_open(role) and groups:
        if len(best := proposal.distinct(groups[0])) == 1:
            proposal.take(role, best[0])
        elif needed:
            raise proposal.either(role, best)
    return proposal.name(role) if role in proposal.columns else None


def _no_place(proposal: Proposal, place: str, with_zones: bool) -> InputError:
    if not proposal.free("point") and (zone := _find_zone(proposal, place, needed=False)):
        return InputError(
            f"the {place} is given as a zone (column {zone}), not as coordinates; name a GeoJSON file of the zones "
            f"or a table of their centres: {proposal.reading.advice('zones', 'zones.geojson')}"
        )
    if with_zones and proposal.is_open(f"{place}_zone"):
        return proposal.missing(f"{place}_zone")
    _check_grid(proposal)
    return _unnamed(proposal, place) or InputError(
        f"the file has no {place}: no column holds its coordinates or its zone. DDS needs both ends of each trip, so "
        f"export the file again with {' and '.join(PLACES[place][:2])}, and one row for each order. "
        f"The columns are: {', '.join(proposal.table.names[:40])[:900]}"
    )


def _check_grid(proposal: Proposal) -> None:
    grid = [name for name in proposal.free("number") if 1e4 < typical(plain_numbers(proposal.table, name)) < 1e8]
    if len(grid := [name for name in grid if re.search(_GRID, name)]) > 1:
        raise InputError(f"{proposal.table.show(grid[0])}: this seems to be projected; convert it to WGS 84 degrees")


def _unnamed(proposal: Proposal, place: str) -> Question | None:
    """The question to ask if some columns look like coordinates, and no name says whose."""
    samples = {name: " ".join(proposal.table.samples(name)) for name in proposal.free("number")}
    named = [one for one in samples if re.search(_AXIS, one) and proposal.said(one) & {"lat", "lng", UNKNOWN}]
    axes = [one for one in samples if re.search(r"[.,]\d{3}", samples[one]) or one in named]
    points = proposal.free("point")
    more = f" These may hold coordinates: {', '.join(points or axes)}."
    ends = ("origin", "destination") if place == "origin" else (place,)
    roles = [role for end in ends for role in (PLACES[end][2:] if points else PLACES[end][:2])]
    if axes and "lng" in proposal.said(axes[0]):
        axes = [axes[at ^ 1] for at in range(len(axes) // 2 * 2)]
    likely = dict(zip(roles, points or axes, strict=False))
    return proposal.missing(roles[0], more, likely if len(likely) == len(roles) else None) if likely else None


def _roles(proposal: Proposal, place: str) -> list[str]:
    lat, lng, point = PLACES[place]
    return [lat, lng] if {lat, lng} <= proposal.columns.keys() else [point if point in proposal.columns else "route"]


def _middle(proposal: Proposal, place: str) -> tuple[float, float]:
    lat, lng = middle(written_points(proposal.table, tuple(columns_of(proposal.layout(), place))))
    return lat, lng


def _find_scale(proposal: Proposal, place: str) -> None:
    """Databases keep degrees as whole millionths. A name or the time zone may tell which power it is."""
    roles = _roles(proposal, place)
    name, largest = proposal.name(roles[0]), np.abs(_middle(proposal, place)).max()
    if not largest > 360:
        return None
    known = [one.unit for one in proposal.columns.values() if one.unit in DEGREES]  # one answer serves both ends
    if known and not proposal.columns[roles[0]].unit:
        return proposal.take(roles[0], unit=known[0])
    if power := re.search(r"e([567])(?!\d)", name.lower()):
        return proposal.take(roles[0], unit=f"e{power[1]}")
    city, point = _city_of(proposal.reading.timezone), np.array(_middle(proposal, place))
    near = [unit for unit, size in DEGREES.items() if city and (abs(point * size - city) < 20).all()]
    if near in (["e6"], ["e7"]) and "lat" in name.lower():  # metres on a grid are much like e5
        return proposal.take(roles[0], unit=near[0])
    answers = {
        f"If they are degrees times {1 / size:,.0f}": proposal.reading.column_advice(roles[0], name, unit=unit)
        for unit, size in DEGREES.items()
        if 1 < largest * size <= 180
    }
    answers["If they are projected, as UTM is"] = "convert them to WGS 84 degrees"
    if not re.search("(?i)lat", name) and largest < 1e7:  # then no scale is the likeliest answer
        answers = dict(reversed(answers.items()))
    raise proposal.table.question(name, "this is not in degrees, and most rows are alike", answers)


def _find_order(proposal: Proposal, place: str) -> None:
    """WKT, GeoJSON and routes put longitude first. A bare pair is told by its name, the map, or the time zone."""
    roles, reading = _roles(proposal, place), proposal.reading
    name, (first, second) = proposal.name(roles[0]), _middle(proposal, place)
    if len(roles) == 1 and not proposal.columns[roles[0]].order:
        sample, words = "".join(proposal.table.samples(name)[:1]).upper(), re.findall("lat|lon|lng", name.lower())
        other = next((one.order for one in proposal.columns.values() if one.order), None)
        kind = proposal.table.find(name.removesuffix("coordinates") + "type")  # GeoJSON, taken apart into columns
        sample += "".join(proposal.table.samples(kind)[:1]).upper() if kind else ""
        if "LAT" in sample or is_coded(proposal.table, name) or re.search(r"\d°? ?[NS]\b", sample):
            order = "lat_lng"
        elif _is_polar(first) != _is_polar(second):
            order = "lng_lat" if _is_polar(first) else "lat_lng"
        elif re.search(r"POINT|LINESTRING|\[\s*\[|COORDINATES", sample) or WKB_POINT.match(sample):
            order = "lng_lat"
        elif len(words) == 2:
            order = "lat_lng" if words[0] == "lat" else "lng_lat"
        elif not (order := other or _order_by_zone(reading.timezone, first, second)) and reading.asks:
            case, orders = "If the city lies at latitude {:.2f}, longitude {:.2f}", ("lat_lng", "lng_lat")
            cases = case.format(first, second), case.format(second, first)
            answers = {cases[at]: reading.column_advice(roles[0], name, order=one) for at, one in enumerate(orders)}
            raise proposal.table.question(name, "either number could be the latitude", answers)
        proposal.take(roles[0], order=order or "lat_lng")
    elif len(roles) == 2 and _is_polar(first) and abs(first) <= 180 and not _is_polar(second):
        ends = [PLACES[place], *[PLACES["destination"]] * (place == "origin")]  # the origin is checked first
        pairs = [pair for one in ends for pair in (one[:2], one[1::-1])]
        swapped = {role: proposal.name(other) for role, other in pairs if other in proposal.columns}
        doubt = f"no city lies at latitude {first:.0f}, so latitude and longitude seem to be swapped"
        raise proposal.table.question(name, doubt, {"If so": reading.advice("columns", swapped)})


def _is_polar(lat: float) -> bool:
    return lat <= -65 or lat >= 80


def _city_of(timezone: str | None) -> tuple[float, float] | None:
    """About where the city lies after which a time zone is named."""
    table = files("tzdata").joinpath("zoneinfo/zone.tab").read_text("utf-8")
    city = re.search(rf"\t([-+]\d\d)\d+([-+]\d\d\d)\d+\t{re.escape(timezone or '?')}\s", table)
    return (float(city[1]), float(city[2])) if city else None


def _order_by_zone(timezone: str | None, first: float, second: float) -> str:
    """The order that puts a point far nearer to the city of its time zone, if either does."""
    if not (city := _city_of(timezone)):
        return ""
    km = distance_km(np.array([[first, second], [second, first]]), city)
    return "lat_lng" if 3 * km[0] < km[1] else "lng_lat" if 3 * km[1] < km[0] else ""


def _system(proposal: Proposal, places: tuple[str, ...]) -> str | None:
    """The system that the columns' names state, or else a column that holds nothing else, or the file's notes."""
    table, layout = proposal.table, proposal.layout()
    names = [column.name for place in places for column in columns_of(layout, place)]
    named = {system for name in names for system in proposal.said(name) if system in _SYSTEMS}
    if not named:
        constants = [table.samples(name)[0] for name in proposal.free("text") if len(set(table.samples(name))) == 1]
        text = " ".join([*constants, table.remarks])
        words = re.findall(r"(?i)gcj|bd.?09|wgs|(?:高德|腾讯|百度|火星)(?=坐标|地图)", text)
        named = {system for word in words for system in meanings(word) if system in _SYSTEMS}
    if len(named) > 1:
        answers = {f"If it is {system}": proposal.reading.advice("coordinates", system) for system in sorted(named)}
        raise proposal.table.question(names[0], "the file names more than one system of coordinates", answers)
    return next(iter(named), None)
