"""From the keys of a scenario that name files to what those files hold."""

import glob
from contextlib import suppress
from pathlib import Path

from dds.errors import InputError, suggest
from dds.records.layout import Reading
from dds.records.read import TripFiles, read_trips
from dds.scenario.file_keys import TableFile, TripFile
from dds.scenario.schema import Settings


def paths_of(source: TableFile, key: str) -> list[Path]:
    """The files that a path, glob or list names, each once, and those of a glob in order of name."""
    paths: list[Path] = []
    for pattern in source.file or []:
        # The folders that exist are taken as written, whatever brackets their names hold.
        folder = next((parent for parent in pattern.absolute().parents if parent.is_dir()), pattern)
        rest = str(pattern.absolute().relative_to(folder))
        found = [rest] if pattern.exists() else sorted(glob.glob(rest, root_dir=folder, recursive=True))  # noqa: PTH207
        if not found:
            nearby = [path.name for path in folder.iterdir() if path.suffix.lower() == pattern.suffix.lower()]
            advice = f"; {suggest(pattern.name, nearby[:200])}" if nearby else ""
            raise InputError(f"{key}.file: there is no file {pattern}{advice}")
        paths += [folder / name for name in found]
    return list(dict.fromkeys(paths))


def reading_of(source: TableFile, key: str, timezone: str | None) -> Reading:
    return Reading(key, source.layout(), timezone)


def open_trips(source: TripFile, key: str, timezone: str | None) -> TripFiles:
    if source.zones and not source.zones.is_file():
        raise InputError(f"{key}.zones: {source.zones} is {'a folder' if source.zones.is_dir() else 'missing'}")
    return read_trips(paths_of(source, key), reading_of(source, key, timezone), source.zones)


def open_history(settings: Settings) -> TripFiles:
    """A history file with no settings of its own is read as the orders are, if that works."""
    source = settings.history
    assert source is not None
    if source.model_fields_set == {"file"} and settings.orders.file:
        like_orders = settings.orders.model_copy(update={"file": source.file})
        for attempt in (like_orders, like_orders.model_copy(update={"columns": {}, "statuses": {}, "sheet": []})):
            with suppress(InputError):
                return open_trips(attempt, "history", settings.timezone)
    return open_trips(source, "history", settings.timezone)
