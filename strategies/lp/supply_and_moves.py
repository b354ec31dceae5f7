"""Between drivers and zones: the idle drivers as a program's supply, and its flows as their moves."""

import numpy as np

import dds
from dds.arrays import Bools, Floats, Ints, Points
from dds.strategies.lp.matching import can_fail
from dds.strategies.lp.zones import ZoneMap, central_rows

_NO_ZONE = -1
# In radii: a driver who stands so near the zone's site does not ride to it. Where a long pickup can fail, nearer.
_NEAR_ENOUGH, _NEAR_AND_SURE = 0.7, 0.3


class Supply:
    """The idle drivers at one plan. A zone's central driver stands for all in it who can move."""

    def __init__(self, view: dds.View, zones: ZoneMap, ignores_moves: Bools) -> None:
        self._view, self._zones, drivers = view, zones, view.drivers
        range_km = np.minimum(drivers.mileage_left_km, drivers.shift_left_s / 3600 * drivers.speed_kmh * view.traffic)
        movable = (range_km > 1e-6) & ~ignores_moves
        self._rows = rows = movable.nonzero()[0]
        self._zone = zones.of_cell[drivers.cell[rows]]
        self._position, self._target = drivers.position[rows], drivers.target[rows]
        self._range_km = range_km[rows] + zones.reach_km
        self.idle = np.bincount(self._zone, minlength=len(zones))
        """By zone, the drivers who can move."""
        self.fixed = zones.total(drivers.cell[~movable])
        """By zone, the drivers who cannot."""
        km, speed_kmh = self._rides()
        self.ride_s = km / (speed_kmh * view.traffic) * 3600
        """By arc, the ride from the tail's central driver, or else its site, to the head's site."""
        furthest_km = np.zeros(len(zones))
        np.maximum.at(furthest_km, self._zone, self._range_km)
        self.too_far = (km > furthest_km[zones.tail]) & (self.idle[zones.tail] > 0) & ~zones.is_loop
        """By arc, whether it is past the mileage or the shift that its tail's drivers have left."""

    def moves(self, flows: Floats) -> dds.Moves:
        """Send so many drivers along each arc. One who is on the way and in no flow stops."""
        view, zones, moving = self._view, self._zones, ~np.isnan(self._target[:, 0])
        bound_for = np.full(len(moving), _NO_ZONE)
        bound_for[moving] = zones.of_cell[view.city.cell_of(self._target[moving])]
        head, km = self._allocate(round_flows(flows), bound_for)

        to, sent = self._position.copy(), head != _NO_ZONE
        going = sent & (head == bound_for)
        near_km = (_NEAR_AND_SURE if can_fail(view.rules) else _NEAR_ENOUGH) * view.rules.radius_km
        off_site = (km > near_km) & np.isfinite(km) & (zones.parts[head] == 1)
        starts = sent & ~going & ((head != self._zone) | off_site)
        to[going], to[starts] = self._target[going], zones.places(head[starts], view.rng)
        if len(view.orders):
            self._aim_at_backlog(to, head, km)
        changed = moving | (to != self._position).any(axis=1)
        return dds.Moves(view.drivers.id[self._rows[changed]], to=to[changed])

    def _rides(self) -> tuple[Floats, Floats]:
        """The km and the speed along each arc."""
        view, zones = self._view, self._zones
        central = np.zeros(len(zones), np.intp)
        central[self.idle > 0] = central_rows(view.city, self._position, self._zone)
        used = self.idle[zones.tail] > 0
        driver = central[zones.tail[used]]
        own_km = view.city.travel_km(self._position[driver], zones.sites[zones.head[used]])
        km, speed_kmh = zones.arc_km.copy(), np.full(len(used), view.rules.empty_speed_kmh)
        km[used] = np.where(np.isfinite(own_km), own_km, km[used])
        speed_kmh[used] = view.drivers.speed_kmh[self._rows[driver]]
        return km, speed_kmh

    def _allocate(self, flows: Ints, bound_for: Ints) -> tuple[Ints, Floats]:
        """Each driver's head and the km to its site. A flow takes those on their way already, then the nearest.

        The flows out of a zone choose in turn, the one that stays last, and all zones go at once.
        """
        zones, zone = self._zones, self._zone
        head, km = np.full(len(zone), _NO_ZONE), np.zeros(len(zone))
        arcs = flows.nonzero()[0]
        arcs = arcs[np.lexsort((zones.is_loop[arcs], zones.tail[arcs]))]
        turns = _rank_in_group(zones.tail[arcs])
        for turn in range(turns.max(initial=-1) + 1):
            arc_of_zone = np.full(len(zones), _NO_ZONE)
            arc_of_zone[zones.tail[arcs[turns == turn]]] = arcs[turns == turn]
            rows = ((head == _NO_ZONE) & (arc_of_zone[zone] != _NO_ZONE)).nonzero()[0]
            arc = arc_of_zone[zone[rows]]
            ride_km = self._view.city.travel_km(self._position[rows], zones.sites[zones.head[arc]])
            able = (ride_km < self._range_km[rows]) | zones.is_loop[arc]
            line = np.lexsort((ride_km, bound_for[rows] != zones.head[arc], arc))
            line = line[able[line]]
            line = line[_rank_in_group(arc[line]) < flows[arc[line]]]
            head[rows[line]], km[rows[line]] = zones.head[arc[line]], ride_km[line]
        return head, km

    def _aim_at_backlog(self, to: Points, head: Ints, km: Floats) -> None:
        """A zone's site may have its waiting orders out of reach, so its nearest drivers ride to the oldest ones."""
        orders = self._view.orders
        zone = self._zones.of_cell[orders.origin_cell]
        queue = zone.argsort(kind="stable")
        # Those who ride to an order already keep their turn, or two could swap orders for ever.
        rows = np.lexsort((km, _index_in(orders.origin[:, 0], self._target[:, 0]), head))
        place = zone[queue].searchsorted(head[rows]) + _rank_in_group(head[rows])
        needed = place < zone[queue].searchsorted(head[rows], "right")
        rows, origin = rows[needed], orders.origin[queue[place[needed]]]
        joined = np.isfinite(self._view.city.travel_km(self._position[rows], origin))
        to[rows[joined]] = origin[joined]


def round_flows(flows: Floats) -> Ints:
    """Round flows so that no driver is lost: ten of 0.3 make three, and 0.99999 makes one."""
    return np.diff(np.floor(np.maximum(flows, 0).cumsum() + 0.5), prepend=0).astype(np.intp)


def _rank_in_group(keys: Ints) -> Ints:
    """For sorted keys, how many equal ones come before each."""
    return np.arange(len(keys)) - keys.searchsorted(keys)


def _index_in(values: Floats, wanted: Floats) -> Ints:
    """Where each wanted value first comes, or `len(values)` for one that does not."""
    ranked = values.argsort(kind="stable")
    index = ranked[np.minimum(values[ranked].searchsorted(wanted), len(values) - 1)]
    return np.where(values[index] == wanted, index, len(values))
