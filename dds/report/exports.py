"""A batch's summary and map as files for other programs."""

import json
from pathlib import Path
from typing import Any

from dds.errors import InputError
from dds.files import write_atomically
from dds.report.contents import Contents
from dds.results.results import Results
from dds.results.safe_csv import as_csv


def export(results: Results, path: Path) -> None:
    """Write a summary (.md, .tex), the map (.geojson), or the sliced table of that name. No file is replaced."""
    if path.exists():
        raise InputError(f"{path} exists already; remove it, or choose another name")
    if (kind := path.suffix.lower()) in (".md", ".tex"):
        contents = Contents(results)
        choices = {contents.decided(setting): setting for setting in contents.settings}
        summaries = (contents.summary(setting, results.score) for setting in choices.values())
        texts = (each.markdown() if kind == ".md" else each.latex() for each in summaries)
        content = "\n".join(texts).encode(errors="replace")
    elif kind == ".geojson":
        content = json.dumps({"type": "FeatureCollection", "features": _features(results)}).encode()
    elif kind == ".csv" and path.stem in results.sliced:
        content = as_csv(results.sliced[path.stem].round(6))
    else:
        tables = ", ".join(f"{name}.csv" for name in results.sliced)
        raise InputError(f"{path}: DDS exports a summary as .md or .tex, the map as .geojson, and {tables}")
    write_atomically(path, content)


def _features(results: Results) -> list[dict[str, Any]]:
    """One for each row of by_area.csv."""
    maps = {results.slices(setting).areas for setting in results.settings}
    rings = {cell: ring for areas in maps for cell, ring in zip(areas.cells, areas.rings, strict=True)}
    return [
        {"type": "Feature", "geometry": {"type": "Polygon", "coordinates": [rings[row["area"]]]}, "properties": row}
        for row in json.loads(results.sliced["by_area"].to_json(orient="records", double_precision=6))
    ]
