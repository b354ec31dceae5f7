"""The largest inputs that DDS accepts. Each is well above what a large city brings."""

from numbers import Integral

from dds.errors import InputError

YAML_BYTES = 500_000
YAML_VALUES = 100_000  # counted with aliases expanded
ROWS = 30_000_000  # in all the trip files of a scenario
COLUMNS = 2000
TABLE_BYTES = 20_000_000_000  # in those files, once unpacked
WORKBOOK_BYTES = 2_000_000_000  # in one, once unpacked
ORDERS = 5_000_000  # in one run
DRIVERS = 500_000
CELLS = 250_000
JUNCTIONS = 300_000  # of a road network
SHORE_CORNERS = 3000  # once the shores are smoothed
MAP_RADIUS_KM = 1000
MAP_BYTES = 1_000_000_000  # in one GeoJSON or GraphML file
DURATION_S = 1000 * 86_400
DECISIONS = 2_000_000  # in one run
RUNS = 1_000_000  # in one batch
TRIALS = 2000  # in one search
MODEL_BYTES = 4_000_000_000


def check_whole(name: str, value: object, least: int) -> None:
    """Refuse an argument that is not a whole number from `least`."""
    if not (isinstance(value, Integral) and int(value) >= least):
        raise InputError(f"{name} is a whole number from {least}, not {value!r}")


def check(count: float, limit: int, what: str, advice: str) -> None:
    """Refuse `count` of `what` when it is past its limit."""
    if count > limit:
        raise InputError(f"{count:,.0f} {what} is past the limit of {limit:,}; {advice}")
