"""Reading a file of zones, and finding which of its fields holds the ids that the trips use."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import shapely

from dds.errors import InputError, suggest
from dds.records.column_readers import name_of
from dds.records.detect.places import find_places
from dds.records.detect.proposal import Proposal
from dds.records.file_formats import opened, parts_of
from dds.records.layout import Layout, Reading
from dds.records.places import columns_of, read_place
from dds.records.table import Table
from dds.records.words import UNKNOWN, meanings
from dds.records.zones import Zones, zone_key, zones_of

_FEATURE_ID = "feature.id"  # the name of a GeoJSON Feature's own id, beside its properties

Fields = dict[str, list[str]]
Spelling = Callable[[object], str]


def read_zones(path: Path, trips: Table, layout: Layout) -> Zones | None:
    """Read GeoJSON or a table of centres, if the trips name zones."""
    names = [name for end in ("origin", "destination") if (name := name_of(layout, f"{end}_zone"))]
    if not names:
        return None
    fields, shapes = read_fields(path, trips.reading.stated.encoding, zone_key)
    used = {zone_key(text) for name in names for text in trips.labels(trips.cell(name))[1]}
    try:
        return zones_of(fields[_id_field(fields, used, names[0], trips.reading)], shapes)
    except InputError as error:
        raise InputError(f"in {path}, {error}") from None


def read_fields(path: Path, encoding: str | None, spelling: Spelling) -> tuple[Fields, list[shapely.Geometry]]:
    """Each field's text for each zone, and the zones' shapes or centres."""
    is_geojson = path.suffix.lower() in (".geojson", ".json")
    return _read_features(path, spelling) if is_geojson else _read_centers(path, encoding, spelling)


def _read_features(path: Path, spelling: Spelling) -> tuple[Fields, list[shapely.Geometry]]:
    from dds.space.geojson import read_shapes

    features = read_shapes(path, id_as=_FEATURE_ID)
    names = dict.fromkeys(name for properties, _ in features for name in properties)
    fields = {name: [spelling(properties.get(name)) for properties, _ in features] for name in names}
    return fields, [shape for _, shape in features]


def _read_centers(path: Path, encoding: str | None, spelling: Spelling) -> tuple[Fields, list[shapely.Geometry]]:
    reading = Reading("drivers", Layout(encoding=encoding))  # like a driver, a zone has one position
    with parts_of(path, reading) as parts, opened(parts[0]) as (db, source):
        proposal = Proposal(table := Table(path.name, reading, db, source))
        proposal.load(everything=True)
        try:
            find_places(proposal, ("position",))
        except InputError:
            raise InputError(f"{path}: a table of zones needs an id, and columns lat and lng for each centre") from None
        centers, taken = read_place(table, proposal.layout(), "position"), columns_of(proposal.layout(), "position")
        known = ~np.isnan(centers[:, 0])
        names = [name for name in table.names if name not in [column.name for column in taken]]
        fields = {name: list(table.texts(name, spelling)[known]) for name in names}
        return fields, list(shapely.points(centers[known, ::-1]))


def _id_field(fields: Fields, used: set[str], column: str, reading: Reading) -> str:
    if stated := name_of(reading.stated, "zone_id"):
        if stated not in fields and (stated != "id" or _FEATURE_ID not in fields):
            raise InputError(f"there is no field {stated}, given for zone_id; {suggest(stated, fields)}")
        return stated if stated in fields else _FEATURE_ID
    hits = {name: len(used.intersection(ids)) for name, ids in fields.items()}
    most = max(hits.values(), default=0)
    if not most:
        raise InputError(f"no field holds the ids in column {column}, such as {min(used, default='')}")
    # A running number such as OBJECTID may cover as many ids by chance, so the name decides among the good.
    words = meanings(column) - {"id", UNKNOWN} | {"zone"}
    fits = {name: (len(meanings(name) & words), hits[name]) for name in fields if hits[name] >= 0.9 * most}
    best = [name for name, fit in fits.items() if fit == max(fits.values())]
    if any(fields[name] != fields[best[0]] for name in best):
        raise InputError(
            f"the id of a zone could be {' or '.join(best)}; to choose, {reading.column_advice('zone_id', best[0])}"
        )
    return best[0]
