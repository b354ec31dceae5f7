"""A learning curve as an offline page."""

import math
from pathlib import Path

from dds.report.html_file import pack, write_document


def write_curve(path: Path, curve: list[dict[str, float]], title: str) -> None:
    """Plot each key against `episode`, a panel each. A missing or infinite value leaves a gap."""
    names = dict.fromkeys(name for row in curve for name in row if name != "episode")
    panels = [{"name": name, "values": [_finite(row.get(name)) for row in curve]} for name in names]
    data = {"title": title, "episodes": [float(row["episode"]) for row in curve], "panels": panels}
    write_document(path, title, "curve.html", ["curve"], {"data": pack(data)})


def _finite(value: float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None
