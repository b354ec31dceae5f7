"""Reading GeoJSON."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from shapely.geometry import shape

from dds import limits
from dds.arrays import Floats
from dds.errors import InputError

Feature = tuple[dict[str, Any], shapely.Geometry]


def read_shapes(path: Path, id_as: str = "id") -> list[Feature]:
    """The properties and geometry of each feature that has a geometry, with x longitude and y latitude.

    The file may hold a FeatureCollection, one Feature, or a bare geometry. A Feature's own id joins its properties
    under the name `id_as`.
    """
    features = []
    for number, item in enumerate(_items(path), 1):
        try:
            geometry = item["geometry"] if item["type"] == "Feature" else item
            if geometry is not None:
                own_id = {id_as: item["id"]} if "id" in item else {}
                features.append((own_id | dict(item.get("properties") or {}), shapely.force_2d(shape(geometry))))
        except (AttributeError, LookupError, TypeError, ValueError, shapely.errors.ShapelyError) as error:
            raise InputError(f"{path}: feature {number} is not a GeoJSON geometry ({error})") from None
    features = [feature for feature in features if not feature[1].is_empty]
    if not features:
        raise InputError(f"{path}: there is no geometry in it")
    check_degrees(path, shapely.get_coordinates([geometry for _, geometry in features]))
    return features


def check_degrees(path: Path, xy: Floats) -> None:
    """Refuse rows that cannot be a longitude and a latitude. A longitude may run on past 180."""
    if np.isnan(xy).any():
        raise InputError(f"{path}: a coordinate is not a number")
    x, y = xy[np.abs(xy).argmax(axis=0), [0, 1]]
    if abs(x) <= 360 and abs(y) <= 90:
        return
    if abs(x) <= 90 and abs(y) <= 180:
        raise InputError(f"{path}: {y:g} is not a latitude; are they swapped? Longitude comes first here")
    raise InputError(f"{path}: ({x:.0f}, {y:.0f}) is not in degrees; export it in WGS 84 (EPSG:4326)")


def check_file(path: Path) -> None:
    """Refuse a map that is missing or too large."""
    if not path.is_file():
        raise InputError(f"{path}: {'this is a folder' if path.is_dir() else 'there is no such file'}")
    limits.check(path.stat().st_size, limits.MAP_BYTES, f"bytes in {path}", "cut it down to the city")


def _items(path: Path) -> list[Any]:
    check_file(path)
    try:
        content = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: this is not GeoJSON in UTF-8 ({error})") from None
    if not isinstance(content, dict) or "type" not in content:
        raise InputError(f'{path}: this is JSON but not GeoJSON, which has a "type" at its top')
    items = content.get("features") if content["type"] == "FeatureCollection" else [content]
    return items if isinstance(items, list) else []
