"""Spreading the idle drivers over the zones, in proportion to a weight for each."""

import math
from typing import NamedTuple

import numpy as np

from dds.arrays import Floats, Ints, Points, Records
from dds.compiled import compiled
from dds.envs.zone_observations import bound_for, new_spot
from dds.kernel.reach import SLACK_KM
from dds.kernel.state import IDLE, NONE, Market
from dds.kernel.vector_view import Present
from dds.space.compiled_city import Region
from dds.space.sphere import Spots
from dds.space.travel import travel_km


class Map(NamedTuple):
    zone_of_cell: Ints
    centers: Spots
    factor: float
    extra_km: Floats


def spread(present: Present, zone_km: float, points: Points, weights: Floats, cheapest: bool) -> Points:
    """Targets by night and driver, among the zones' `points`, for contiguous weights from 0 by night and zone.

    Those on their way count. The shortest rides are filled first or, with `cheapest`, the total distance is the least.
    """
    city, zones = present.city, present.city.zones(zone_km)
    where = Map(zones.of_cell, city.travel.spots(points), float(city.travel.factor), city.travel.extra_km)
    zone, targets = (
        np.empty(present.markets.drivers.shape, np.intp),
        np.full((*present.markets.drivers.shape, 2), np.nan),
    )
    present.each(_spread, city.region, where, weights, cheapest, zone, targets, scratch=new_spot)
    return targets


@compiled(allocates=False)
def _spread(
    markets: Market,
    counts: Ints,
    first: int,
    last: int,
    scratch: Spots,
    region: Region,
    where: Map,
    weights: Floats,
    cheapest: bool,
    zone: Ints,
    targets: Points,
) -> None:
    for night in range(first, last):
        drivers: Records = markets.drivers[night]
        for row in range(len(drivers)):
            idle = drivers[row].status == IDLE
            zone[night, row] = where.zone_of_cell[bound_for(region, drivers[row], scratch[0])] if idle else NONE
        _send(where, zone[night], weights[night], cheapest, targets[night])


@compiled
def _send(where: Map, zone: Ints, weights: Floats, cheapest: bool, targets: Points) -> None:
    spare, head, following = np.zeros(len(weights), np.intp), np.full(len(weights), NONE), np.empty(len(zone), np.intp)
    for row in range(len(zone) - 1, -1, -1):  # chain each zone's drivers, the lowest first
        if zone[row] != NONE:
            spare[zone[row]] += 1
            following[row], head[zone[row]] = head[zone[row]], row
    if not (spare.any() and weights.any()):
        return
    _take_shares(spare, weights)
    sources, sinks = (spare > 0).nonzero()[0], (spare < 0).nonzero()[0]
    km, supply, demand = np.empty((len(sources), len(sinks))), np.empty_like(sources), np.empty_like(sinks)
    for source in range(len(sources)):
        supply[source] = spare[sources[source]]
        for sink in range(len(sinks)):
            ends = where.centers[sources[source]], where.centers[sinks[sink]]
            km[source, sink], demand[sink] = travel_km(where.factor, where.extra_km, *ends), -spare[sinks[sink]]
    flow = cheapest_flow(km, supply, demand) if cheapest else _shortest_first(km, supply, demand)
    for source in range(len(sources)):
        row = head[sources[source]]
        while row != NONE:
            sink = NONE
            for each in range(len(sinks)):
                if flow[source, each] and (sink == NONE or km[source, each] < km[source, sink]):
                    sink = each
            if sink == NONE:
                break
            targets[row, 0], targets[row, 1] = where.centers[sinks[sink]].lat, where.centers[sinks[sink]].lng
            flow[source, sink], row = flow[source, sink] - 1, following[row]


@compiled(inner=True)
def _take_shares(spare: Ints, weights: Floats) -> None:
    """Subtract whole numbers in proportion to the weights, by largest remainder, so that the sum is 0."""
    count, total, remainder = spare.sum(), weights.sum(), np.empty(len(weights))
    for zone in range(len(weights)):
        exact = count * weights[zone] / total
        spare[zone], remainder[zone] = spare[zone] - int(exact), exact - int(exact)
    for _ in range(spare.sum()):
        zone = int(remainder.argmax())
        spare[zone], remainder[zone] = spare[zone] - 1, -1


@compiled(inner=True)
def _shortest_first(km: Floats, supply: Ints, demand: Ints) -> Ints:
    """A tie goes to the lower source, and then to the lower sink."""
    flow, nearest = np.zeros(km.shape, np.intp), np.full(len(supply), NONE)
    while True:
        best, least_km = NONE, math.inf
        for source in range(len(supply)):
            if supply[source] and (nearest[source] == NONE or not demand[nearest[source]]):
                nearest[source] = _nearest_open(km[source], demand)
                supply[source] *= nearest[source] != NONE
            if supply[source] and km[source, nearest[source]] < least_km:
                best, least_km = source, km[source, nearest[source]]
        if best == NONE:
            return flow
        sink = nearest[best]
        count = flow[best, sink] = min(supply[best], demand[sink])
        supply[best], demand[sink] = supply[best] - count, demand[sink] - count


@compiled
def cheapest_flow(km: Floats, supply: Ints, demand: Ints) -> Ints:
    """The largest flow from sources to sinks and, among those, the shortest, by successive shortest paths.

    It uses up `supply` and `demand`. A solver takes longer to call than a small city takes here in all.
    """
    flow, to_source, to_sink = np.zeros(km.shape, np.intp), np.empty(len(supply)), np.empty(len(demand))
    via_sink, via_source = np.empty_like(supply), np.empty_like(demand)
    while True:
        to_sink[:], via_sink[:], changed = math.inf, NONE, True
        for source in range(len(supply)):
            to_source[source] = 0 if supply[source] else math.inf
        while changed:  # Bellman and Ford's method; a ride that is planned can be taken back
            changed = False
            for source in range(len(supply)):
                for sink in range(len(demand)):
                    if flow[source, sink] and to_sink[sink] - km[source, sink] < to_source[source] - SLACK_KM:
                        to_source[source], via_sink[source], changed = to_sink[sink] - km[source, sink], sink, True
                    if to_source[source] + km[source, sink] < to_sink[sink] - SLACK_KM:
                        to_sink[sink], via_source[sink], changed = to_source[source] + km[source, sink], source, True
        end = _nearest_open(to_sink, demand)
        if end == NONE:
            return flow
        count, source = demand[end], via_source[end]
        while via_sink[source] != NONE:
            count, source = min(count, flow[source, via_sink[source]]), via_source[via_sink[source]]
        count, sink = min(count, supply[source]), end
        supply[source], demand[end] = supply[source] - count, demand[end] - count
        while sink != NONE:
            source = via_source[sink]
            flow[source, sink], sink = flow[source, sink] + count, via_sink[source]
            if sink != NONE:
                flow[source, sink] -= count


@compiled(inner=True, allocates=False)
def _nearest_open(km: Floats, demand: Ints) -> int:
    nearest, least_km = NONE, math.inf
    for sink in range(len(demand)):
        if demand[sink] and km[sink] < least_km:
            nearest, least_km = sink, km[sink]
    return nearest
