"""Between drivers and zones: the idle drivers as a program's supply, and its flows as their moves."""

import numpy as np

import dds
from dds.strategies.zone_map import Array, ZoneMap, central_rows

_NOWHERE = -1
NEAR = 0.5
SLACK = 1.0
CHASE = 1


class Supply:
    """The idle drivers at one plan. A zone's central driver stands for all in it who can move."""

    def __init__(self, view: dds.View, zones: ZoneMap, ignores_moves: Array) -> None:
        self._view, self._zones, drivers = view, zones, view.drivers
        range_km = np.minimum(drivers.mileage_left_km, drivers.shift_left_s / 3600 * drivers.speed_kmh)
        movable = (range_km > 1e-6) & ~ignores_moves
        self._rows = rows = movable.nonzero()[0]
        self._zone, self._position = zones.of_cell[drivers.cell[rows]], drivers.position[rows]
        # A ride need only bring its driver in reach.
        self._range_km = range_km[rows] + (0 if view.rules.same_cell else SLACK * view.rules.radius_km * view.rules.detour)
        self.idle = np.bincount(self._zone, minlength=len(zones))
        """By zone, the drivers who can move."""
        self.fixed = zones.total(drivers.cell[~movable])
        """By zone, the drivers who cannot."""
        self.km, self.ride_s = self._rides()
        """By arc, the ride from the source's central driver, or else its site, to the sink's site."""
        furthest_km = np.zeros(len(zones))
        np.maximum.at(furthest_km, self._zone, self._range_km)
        self.too_far = (self.km > furthest_km[zones.source]) & (self.idle[zones.source] > 0) & ~zones.is_loop
        """By arc, whether it is past the mileage or the shift that its source's drivers have left."""

    def moves(self, flows: Array) -> dds.Moves:
        """Send so many drivers along each arc. One who is on the way and in no flow stops."""
        target = self._view.drivers.target[self._rows]
        moving = ~np.isnan(target[:, 0])
        heading = np.full(len(target), _NOWHERE)
        heading[moving] = self._zones.of_cell[self._view.city.cell_of(target[moving])]
        sink, km = self._share_out(whole(flows), heading)

        to, sent = self._position.copy(), sink != _NOWHERE
        going = sent & (sink == heading)
        off_site = (km > NEAR * self._view.rules.radius_km) & (self._zones.parts[sink] == 1)
        starts = sent & ~going & ((sink != self._zone) | off_site)
        to[going], to[starts] = target[going], self._zones.places(sink[starts], self._view.rng)
        if len(self._view.orders):
            self._aim_at_backlog(to, sink, km)
        changed = moving | (to != self._position).any(axis=1)
        return dds.Moves(self._view.drivers.id[self._rows[changed]], to=to[changed])

    def _rides(self) -> tuple[Array, Array]:
        view, zones = self._view, self._zones
        central = np.zeros(len(zones), np.intp)
        central[self.idle > 0] = central_rows(view.city, self._position, self._zone)
        used = self.idle[zones.source] > 0
        driver = central[zones.source[used]]
        own_km = view.city.travel_km(self._position[driver], zones.sites[zones.sink[used]])
        km, speed_kmh = zones.arc_km.copy(), np.full(len(used), view.rules.empty_speed_kmh)
        km[used] = np.where(np.isfinite(own_km), own_km, km[used])
        speed_kmh[used] = view.drivers.speed_kmh[self._rows[driver]]
        return km, km / speed_kmh * 3600

    def _share_out(self, flows: Array, heading: Array) -> tuple[Array, Array]:
        """Each driver's sink and the km to its site. A flow takes those on their way already, then the nearest.

        The flows out of a zone choose in turn, the one that stays last, and all zones go at once.
        """
        zones, zone = self._zones, self._zone
        sink, km = np.full(len(zone), _NOWHERE), np.zeros(len(zone))
        arcs = flows.nonzero()[0]
        arcs = arcs[np.lexsort((zones.is_loop[arcs], zones.source[arcs]))]
        turns = _places_in_line(zones.source[arcs])
        for turn in range(turns.max(initial=-1) + 1):
            arc_of_zone = np.full(len(zones), _NOWHERE)
            arc_of_zone[zones.source[arcs[turns == turn]]] = arcs[turns == turn]
            rows = ((sink == _NOWHERE) & (arc_of_zone[zone] != _NOWHERE)).nonzero()[0]
            arc = arc_of_zone[zone[rows]]
            ride_km = self._view.city.travel_km(self._position[rows], zones.sites[zones.sink[arc]])
            line = np.lexsort((ride_km, heading[rows] != zones.sink[arc], arc))
            line = line[(np.isfinite(ride_km) & (ride_km <= self._range_km[rows]) | zones.is_loop[arc])[line]]
            line = line[_places_in_line(arc[line]) < flows[arc[line]]]
            sink[rows[line]], km[rows[line]] = zones.sink[arc[line]], ride_km[line]
        return sink, km

    def _aim_at_backlog(self, to: Array, sink: Array, km: Array) -> None:
        """A zone's site may have its waiting orders out of reach, so its nearest drivers ride to the oldest ones."""
        orders = self._view.orders
        zone = self._zones.of_cell[orders.origin_cell]
        queue = zone.argsort(kind="stable")
        rows = np.lexsort((km, sink))
        first, end = (zone[queue].searchsorted(sink[rows], side) for side in ("left", "right"))
        place = first + _places_in_line(sink[rows])
        rows, origin = rows[place < end], orders.origin[queue[place[place < end]]]
        ok = np.isfinite(self._view.city.travel_km(self._position[rows], origin))
        if not CHASE:
            ok &= (self._zones.parts[sink[rows]] > 1) | (sink[rows] == self._zone[rows])
        to[rows[ok]] = origin[ok]


def whole(flows: Array) -> Array:
    """Round flows so that no driver is lost: ten of 0.3 make three, and 0.99999 makes one."""
    return np.diff(np.floor(np.maximum(flows, 0).cumsum() + 0.5), prepend=0).astype(np.intp)


def _places_in_line(keys: Array) -> Array:
    """For sorted keys, how many equal ones come before each."""
    return np.arange(len(keys)) - keys.searchsorted(keys)
