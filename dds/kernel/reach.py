"""Which idle drivers are within reach of which waiting orders, found through a grid so that cost follows the answer."""

import math

import numpy as np

from dds.arrays import Floats, Ints, Record, Records
from dds.compiled import compiled
from dds.kernel.state import IDLE, NONE, PAIR, Grid, Market
from dds.space.sphere import EARTH_KM, Spot, chord_squared, sine
from dds.space.travel import travel_km

SLACK_KM = 1e-9  # distances this close are equal: rounding must not decide a limit or a tie
_FEW_PAIRS = 300  # of orders and idle drivers; looking at them all is quicker than sorting the drivers


@compiled(inner=True, allocates=False)
def chord_of(km: float) -> float:
    """The chord of the unit sphere that a straight line of `km` has, with slack."""
    angle = (km + SLACK_KM) / (2 * EARTH_KM)
    return 2 * sine(angle) if angle < math.pi / 2 else 2.0


@compiled(inner=True, allocates=False)
def pickup_km(market: Market, origin: Spot, driver: int, chord: float) -> float:
    """The travel distance from a driver to an origin; infinite beyond `chord`, or out of reach in another way."""
    spot = market.drivers[driver].spot
    if chord_squared(spot, origin) > chord * chord or (market.same_cell and spot.cell != origin.cell):
        return math.inf
    return travel_km(market.factor, market.extra_km, spot, origin)


@compiled
def each_pickup_km(market: Market, places: Ints, drivers: Ints) -> Floats:
    """`pickup_km` within the radius, for places in the waiting list and rows of the drivers."""
    km, chord = np.empty(len(places)), chord_of(market.radius_km)
    for i in range(len(km)):
        km[i] = pickup_km(market, market.origins[market.waiting[places[i]].order], drivers[i], chord)
    return km


@compiled(inner=True, allocates=False)
def is_barred(market: Market, entry: Record, driver: int) -> bool:
    """Whether a decline keeps a pair apart: their own for ever, and one with somebody else for this decision."""
    if entry.declined_s == market.now_s or market.drivers[driver].declined_s == market.now_s:
        return True
    row = entry.last_decline
    while row != NONE and market.log[row].driver != driver:
        row = market.log[row].earlier
    return row != NONE


@compiled(inner=True, allocates=False)
def fill(grid: Grid, market: Market) -> int:
    """Sort the idle drivers near any waiting order into squares, and count them; none if no order needs any.

    The squares lie on two axes of the unit vectors. Dropping the third only shortens distances. A few drivers are left
    unsorted, and the frame then has no columns.
    """
    frame, origins, drivers, first = grid.frame[0], market.origins, market.drivers, grid.first
    hopeful = idle = 0
    for entry in market.waiting:
        hopeful += not entry.unreached
    if not hopeful:
        return 0
    for row in range(len(drivers)):  # with no branch to mispredict
        grid.movers[idle] = row
        idle += drivers[row].status == IDLE
    frame.columns = 0
    for slot in range(idle):
        row = grid.movers[slot]
        candidate, spot = (grid.candidates if hopeful * idle <= _FEW_PAIRS else grid.idle)[slot], drivers[row].spot
        candidate.x, candidate.y, candidate.z, candidate.driver, candidate.square = spot.x, spot.y, spot.z, row, 0
        grid.slot[row] = slot
    if hopeful * idle <= _FEW_PAIRS:
        frame.count = frame.free = idle
        return idle

    oldest = origins[market.waiting[0].order]
    frame.u, frame.v = (0, 1) if abs(oldest.z) > 0.57 else (0, 2) if abs(oldest.y) > 0.57 else (1, 2)
    low_u, low_v, high_u, high_v = 1.0, 1.0, -1.0, -1.0
    for entry in market.waiting:
        u, v = _axes(frame, origins[entry.order])
        low_u, high_u, low_v, high_v = min(low_u, u), max(high_u, u), min(low_v, v), max(high_v, v)
    margin = 1.001 * chord_of(market.radius_km)
    frame.low_u, frame.low_v = low_u - margin, low_v - margin
    width, height = high_u + margin - frame.low_u, high_v + margin - frame.low_v
    frame.size = max(width, height) / math.sqrt(idle + 1)
    frame.columns, frame.lines = int(width / frame.size) + 1, int(height / frame.size) + 1

    squares = frame.columns * frame.lines
    for square in range(squares + 2):
        first[square] = 0
    for candidate in grid.idle[:idle]:
        x, y = _place(frame, candidate)
        candidate.square = NONE
        if 0 <= x < frame.columns and 0 <= y < frame.lines:
            candidate.square = int(y) * frame.columns + int(x)
            first[candidate.square + 2] += 1
    for square in range(squares):
        first[square + 2] += first[square + 1]
    for candidate in grid.idle[:idle]:
        if candidate.square != NONE:
            grid.slot[candidate.driver] = first[candidate.square + 1]
            grid.candidates[first[candidate.square + 1]] = candidate
            first[candidate.square + 1] += 1
    frame.count = frame.free = first[squares + 1]
    return frame.count


@compiled(inner=True, allocates=False)
def take(grid: Grid, driver: int) -> None:
    """Leave a driver out of later searches."""
    grid.candidates[grid.slot[driver]].square = NONE
    grid.frame[0].free -= 1


@compiled(inner=True, allocates=False)
def near(grid: Grid, market: Market, place: int, radius_km: float, wanted: int, first_km: float) -> int:
    """Put at least the `wanted` nearest free drivers within `radius_km` of a waiting order in `found`, and count them.

    The circle widens as needed, from `first_km` at the least. The order is marked as passed by if any driver is in
    reach, which counts only if it is lost, and as unreached if none is.
    """
    frame, entry, found = grid.frame[0], market.waiting[place], grid.found
    if entry.unreached or (entry.passed_by and not frame.free):
        return 0
    origin = market.origins[entry.order]
    circle_km, x, y, chord_in_reach = radius_km, 0.0, 0.0, chord_of(market.radius_km)
    if frame.columns:
        x, y = _place(frame, origin)
        circle_km = radius_km if wanted >= frame.count else min(radius_km, max(frame.size * EARTH_KM / 2, first_km))
    while True:
        chord, count, least = chord_of(circle_km), 0, math.inf
        # A driver inside the circle is surely nearer than those outside only if its way does not bend much.
        sure_km, span = market.factor * circle_km if circle_km < radius_km else math.inf, 0.0
        if frame.columns:
            span = chord / frame.size
        low, high = (max(int(y - span), 0), min(int(y + span) + 1, frame.lines)) if frame.columns else (0, 1)
        for line in range(low, high):
            begin, end = _slots(grid, line, x, y, span) if frame.columns else (0, frame.count)
            for slot in range(begin, end):
                candidate = grid.candidates[slot]
                gap, taken = chord_squared(candidate, origin), candidate.square == NONE
                least = min(least, gap)
                if gap > chord * chord or (taken and entry.passed_by):
                    continue
                driver = int(candidate.driver)
                km = pickup_km(market, origin, driver, chord)
                entry.passed_by |= km < math.inf
                if km < sure_km and not taken and not is_barred(market, entry, driver):
                    found[count].entry, found[count].driver, found[count].km = place, driver, km
                    count += 1
        if count >= wanted or circle_km >= radius_km:
            saw_all = circle_km >= market.radius_km or not frame.columns
            entry.unreached = saw_all and least > chord_in_reach * chord_in_reach
            return count
        circle_km = min(2 * circle_km, radius_km)


@compiled(inner=True, allocates=False)
def _slots(grid: Grid, line: int, x: float, y: float, span: float) -> tuple[int, int]:
    """The candidates in one line of squares that a circle round (x, y) touches."""
    columns, off = grid.frame[0].columns, max(line - y, y - line - 1, 0.0)
    half = math.sqrt(max(span * span - off * off, 0.0)) + 1e-6
    left, right = max(int(x - half), 0), min(int(x + half) + 1, columns)
    return int(grid.first[line * columns + left]), int(grid.first[line * columns + right])


@compiled(inner=True, allocates=False)
def mark_passed_by(grid: Grid, market: Market) -> None:
    """Mark each waiting order that has an idle driver in reach."""
    filled = False
    for place in range(len(market.waiting)):
        if not (market.waiting[place].passed_by or market.waiting[place].unreached):
            if not (filled or fill(grid, market)):
                return
            filled = True
            near(grid, market, place, market.radius_km, 1, 0.0)


@compiled(inner=True, allocates=False)
def nearest_of(found: Records, count: int, slack_km: float) -> int:
    """The row of the shortest pickup. Within `slack_km`, a tie goes to the lower driver."""
    best = 0
    for i in range(1, count):
        gain_km = found[best].km - found[i].km
        if gain_km > slack_km or (gain_km >= -slack_km and found[i].driver < found[best].driver):
            best = i
    return best


@compiled(inner=True, allocates=False)
def thin(found: Records, count: int, wanted: int, turn: int) -> int:
    """Keep the `wanted` nearest of a crowd, and up to as many again, in their order.

    Of drivers at one distance, each `turn` keeps others, so that a crowd of orders does not all get the same few.
    """
    low_km, high_km, below, tied = math.inf, 0.0, 0, count
    for i in range(count):
        low_km, high_km = min(low_km, found[i].km), max(high_km, found[i].km)
    while below + tied > 2 * wanted and high_km > low_km:  # bisect; `tied` lie from low_km to high_km
        middle_km, within, under_km, over_km = (low_km + high_km) / 2, 0, low_km, high_km
        middle_km = middle_km if middle_km < high_km else low_km  # between neighbouring floats
        for i in range(count):
            km = found[i].km
            within += km <= middle_km
            under_km, over_km = (max(under_km, km), over_km) if km <= middle_km else (under_km, min(over_km, km))
        if within >= wanted:
            high_km, tied = under_km, within - below
        else:
            low_km, below, tied = over_km, within, below + tied - within
    kept, rank = 0, (tied - turn % tied) % tied
    for i in range(count):
        is_tied = low_km <= found[i].km <= high_km
        if found[i].km < low_km or (is_tied and rank % tied < 2 * wanted - below):
            found[kept] = found[i]
            kept += 1
        rank += is_tied
    return kept


@compiled(inner=True)
def extended(pairs: Records, size: int, found: Records, count: int) -> Records:
    """`pairs` with `count` rows of `found` after its first `size`, in a larger array if need be."""
    if size + count > len(pairs):
        grown = np.empty(2 * (size + count), PAIR)
        for i in range(size):
            grown[i] = pairs[i]
        pairs = grown
    for i in range(count):
        pairs[size + i] = found[i]
    return pairs


@compiled
def all_pairs(grid: Grid, market: Market, wanted: int) -> Records:
    """Each waiting order with the idle drivers in its reach: all of them, or at least its `wanted` nearest."""
    pairs, size = np.empty(len(market.waiting), PAIR), 0
    if fill(grid, market):
        for place in range(len(market.waiting)):
            count = near(grid, market, place, market.radius_km, wanted, 0.0)
            if count > 8 * wanted + 64:
                count = thin(grid.found, count, wanted, place)
            pairs = extended(pairs, size, grid.found, count)
            size += count
    return pairs[:size]


@compiled(inner=True, allocates=False)
def _axes(frame: Record, spot: Spot) -> tuple[float, float]:
    return spot.y if frame.u else spot.x, spot.y if frame.v == 1 else spot.z


@compiled(inner=True, allocates=False)
def _place(frame: Record, spot: Spot) -> tuple[float, float]:
    """Where a spot lies, in squares."""
    u, v = _axes(frame, spot)
    return (u - frame.low_u) / frame.size, (v - frame.low_v) / frame.size
