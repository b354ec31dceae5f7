"""The report of a batch. Python works out every statistic, and the page's scripts draw them."""

import re
from os import PathLike
from pathlib import Path
from typing import Any

from dds.errors import InputError
from dds.report.contents import Contents
from dds.report.html_file import fixed_bytes, pack, write_document
from dds.report.replays import pack_replays
from dds.report.setting_details import details, map_of
from dds.results.results import Results
from dds.results.setting import Setting, first_of_each_scenario

FILE = "report.html"
MOST_BYTES = 9_900_000
MOST_DETAILED = 100
"""Settings with a map and charts."""
TILES = "https://server.arcgisonline.com/ArcGIS/rest/services/World_Street_Map/MapServer/tile/{z}/{y}/{x}"
"""OpenStreetMap's own server refuses a page that is opened from a file, which sends no referrer."""
_TILES_CREDIT = "Streets: Esri, HERE, Garmin and OpenStreetMap contributors."
_SCRIPTS = (
    *("choices", "terms", "names", "advice", "scores", "slices", "cost", "sweep", "search", "hours"),
    *("tiles", "maps", "losses", "replay", "notes", "takeaways", "page"),
)
_TAGS_BYTES = 200
_REPLAYS_SHARE = 0.55  # of the room that the first screen leaves


def write_report(folder: Results | str | PathLike[str], tiles: str = TILES) -> Path:
    """Write report.html in a results folder, from what the folder holds, and return its path.

    `tiles` is the address of the street map, with `{z}`, `{x}` and `{y}`. It is loaded only when a reader asks.
    """
    server = re.match(r"https?://[A-Za-z0-9.-]+(:\d+)?(?=/)", tiles)
    if not (server and all(part in tiles for part in ("{z}", "{x}", "{y}"))):
        raise InputError(f"{tiles} is not an address of tiles, like https://maps.example.com/{{z}}/{{x}}/{{y}}.png")
    results = folder if isinstance(folder, Results) else Results.open(folder)
    contents = Contents(results)
    data = contents.for_page() | {"tiles": {"url": tiles, "credit": _TILES_CREDIT * (tiles == TILES)}}
    title = ", ".join(dict.fromkeys(setting.scenario for setting in contents.settings))
    summary = "\n".join(f"{setting.label}: {setting.verdict()}" for setting in contents.settings)
    parts = {"data": pack(data, readable_bytes=1_000_000)}
    parts |= _later_parts(
        contents, MOST_BYTES - fixed_bytes() - len(parts["data"]) - len(summary.encode(errors="replace"))
    )
    write_document(results.folder / FILE, f"{title}: DDS report", "page.html", _SCRIPTS, parts, summary, server[0])
    return results.folder / FILE


def _later_parts(contents: Contents, room: int) -> dict[str, str]:
    """The replays, and then the details of as many settings as there is room for, those that it opens on first."""
    settings, names = contents.settings, dict[int, str]()
    parts = {"replays": pack(pack_replays(settings, _REPLAYS_SHARE * room * 3 / 4))}
    room -= len(parts["replays"])
    firsts = {*first_of_each_scenario(settings), *map(contents.opening, contents.wordings)}
    played = [(index, setting) for index, setting in enumerate(settings) if setting.strategies]
    for index, setting in sorted(played, key=lambda each: each[1] not in firsts)[:MOST_DETAILED]:
        # Settings may share their map and their summary.
        slices, drawing = contents.results.slices(setting), setting.facts["map"]
        shared = {"map": id(drawing), "summaries": id(contents.decided(setting))}
        links = {kind: names.setdefault(key, f"{kind}-{len(names)}") for kind, key in shared.items()}
        new = {} if links["map"] in parts else {links["map"]: pack(map_of(drawing, slices.areas))}
        new |= {} if links["summaries"] in parts else {links["summaries"]: pack(_summaries(contents, setting))}
        room -= sum(map(len, new.values())) + _TAGS_BYTES
        choices = (pack(details(slices, by_hour) | links) for by_hour in (True, False))
        if not (packed := next((each for each in choices if len(each) <= room), None)):
            break
        parts |= new | {f"setting-{index}": packed}
        room -= len(packed)
    return parts


def _summaries(contents: Contents, setting: Setting) -> dict[str, Any]:
    summaries = {score: contents.summary(setting, score) for score in contents.wordings}
    return {score: {"md": each.markdown(), "tex": each.latex()} for score, each in summaries.items()}
