"""Small trip files and scenarios, written for one test."""

from uuid import uuid4

from dds.records.layout import Reading
from dds.records.read import read_trips
from dds.scenario.file_keys import TableFile
from dds.scenario.load import load

HEADER = "time,origin_lat,origin_lng,destination_lat,destination_lng"
PLACES = "30.25,120.17,30.3,120.2"


def write(folder, text, suffix=".csv"):
    path = folder / f"{uuid4().hex[:8]}{suffix}"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def read(folder, text, zones=None, timezone=None, asks=False, **layout):
    reading = Reading("orders", TableFile(**layout).layout(), timezone, asks)
    return read_trips([write(folder, text)], reading, zones)


def at(*times, more=""):
    """A file with the same trip at each time. A time may bring the values of `more` columns after a bar."""
    rows = [f"{time},{PLACES}{',' * bool(more)}{values}" for time, _, values in (str(t).partition("|") for t in times)]
    return "\n".join([HEADER + "," * bool(more) + more, *rows])


def replay(folder, trips, top="", orders="", drivers=None):
    """Load a scenario of these trips. `orders` adds keys, and `drivers` is the text of a driver file."""
    fleet = f"file: {write(folder, drivers)}" if drivers else "count: 1"
    text = f"orders: {{file: {write(folder, trips)}, {orders}}}\ndrivers:\n  {fleet}\n{top}"
    return load(write(folder, text, ".yaml"))


def dirt(source):
    """The rows at fault, by reason."""
    return {each.reason: each.rows for each in source.dirt}
