"""What became of each order, in one form for the record and for a simulation, so that the two can be compared."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from dds.arrays import Bools, Floats, Ints, Points, Table
from dds.kernel.result import Result
from dds.records.trips import SERVED, Trips
from dds.space.projection import to_plane
from dds.space.travel import distance_km

_OPTIONAL = ("match_s", "arrival_s", "pickup_s", "dropoff_s", "cancel_s", "declines", "fare", "driver")
_LANDMARKS = 200


@dataclass(frozen=True, eq=False)
class Outcomes(Table):
    """A row per order. Events count from the due time, and are NaN if they never happened or were not recorded."""

    due_s: Floats
    """From the night's start."""
    booked: Bools
    origin: Points
    destination: Points
    served: Bools
    accepted: Bools
    match_s: Floats
    arrival_s: Floats
    pickup_s: Floats
    dropoff_s: Floats
    cancel_s: Floats
    declines: Floats
    fare: Floats
    driver: Floats
    """A number that holds for one night."""
    idle_s: Floats
    """From its driver's last drop-off until the match or, where matches have no times, until it was due."""
    from_km: Floats
    """The straight line from that drop-off."""

    @classmethod
    def recorded(cls, trips: Trips) -> Self:
        """Of one night's trips."""
        number = np.unique(trips.driver.astype(str), return_inverse=True)[1]
        nothing = np.full(len(trips), np.nan)
        return cls(
            trips.time_s,
            trips.lead_s > 0,
            trips.origin,
            trips.destination,
            trips.outcome == SERVED,
            trips.accepted,
            trips.match_s,
            trips.driver_arrival_s,
            trips.pickup_s,
            trips.dropoff_s,
            trips.cancel_s,
            trips.declines,
            trips.fare,
            np.where(trips.accepted & (trips.driver != ""), number, np.nan),
            nothing,
            nothing,
        ).linked()

    @classmethod
    def simulated(cls, result: Result, shown: frozenset[str]) -> Self:
        """Of a run, as a file would have it that has only the columns that are `shown`."""
        orders, served = result.night.orders, result.served
        accepted = result.matched if "accepted" in shown else served
        columns = {
            "match_s": np.where(accepted, result.matched_s - orders.due_s, np.nan),
            "arrival_s": result.picked_up_s - orders.due_s,
            "pickup_s": result.trip_start_s - orders.due_s,
            "dropoff_s": result.dropped_off_s - orders.due_s,
            "cancel_s": np.where(served, np.nan, result.ended_s - orders.due_s),
            "declines": result.declines.astype(float),
            "fare": np.where(served, orders.fare, np.nan),
            "driver": np.where(accepted, result.driver, np.nan),
        }
        nothing = np.full(len(orders), np.nan)
        known = {name: columns[name] if name in shown else nothing for name in _OPTIONAL}
        booked, ends = orders.placed_s < orders.due_s, (orders.origin, orders.destination)
        return cls(orders.due_s, booked, *ends, served, accepted, **known, idle_s=nothing, from_km=nothing).linked()

    def shown(self) -> frozenset[str]:
        """The columns that are filled in most rows where they could be; and `accepted`, if a lost order ever was."""
        could = {"cancel_s": ~self.served}
        filled = {name: np.isfinite(getattr(self, name)[could.get(name, self.served)]) for name in _OPTIONAL}
        names = {name for name, cells in filled.items() if 2 * cells.sum() > len(cells)}
        return frozenset(names | ({"accepted"} if (self.accepted & ~self.served).any() else set()))

    @property
    def reached_s(self) -> Floats:
        """When the driver came. The trip's start stands for an arrival that is not recorded."""
        return np.where(np.isnan(self.arrival_s), self.pickup_s, self.arrival_s)

    def linked(self) -> Self:
        """Fill in `idle_s` and `from_km`, by following each driver through one night."""
        taken_s = self.due_s + (self.match_s if np.isfinite(self.match_s).any() else np.where(self.booked, np.nan, 0))
        rows = np.flatnonzero(np.isfinite(self.driver))
        rows = rows[np.lexsort((np.where(np.isnan(taken_s), self.due_s, taken_s)[rows], self.driver[rows]))]
        follows = (self.driver[rows[1:]] == self.driver[rows[:-1]]) & self.served[rows[:-1]]
        last, this = rows[:-1][follows], rows[1:][follows]
        idle_s, from_km = np.full((2, len(self)), np.nan)
        idle_s[this] = taken_s[this] - (self.due_s + self.dropoff_s)[last]
        from_km[this] = distance_km(self.destination[last], self.origin[this])
        return replace(self, idle_s=idle_s, from_km=from_km)


class Remoteness:
    """How far from an origin one must go to take in a fifth of all origins. A busy place that lies apart is remote."""

    def __init__(self, origins: Points, shares: list[float]) -> None:
        """Bands are cut where these shares of `origins` are less remote."""
        rng = np.random.default_rng(0)
        landmarks = rng.permutation(origins)[:_LANDMARKS]
        self._center, self._rank = landmarks[0], len(landmarks) // 5 + 1
        self._tree = KDTree(to_plane(landmarks, self._center))
        self.edges_km: Floats = np.quantile(self.km(origins[:: len(origins) // 5000 + 1]), shares)

    def km(self, origins: Points) -> Floats:
        return self._tree.query(to_plane(origins, self._center), [self._rank])[0][:, 0]

    def band(self, origins: Points) -> Ints:
        return self.edges_km.searchsorted(self.km(origins))
