"""Deep dispatching's Q-network: what it is fed, and how it sends drivers one after another."""

from typing import Any, Self

import numpy as np
import torch

import dds
from dds.arrays import Floats, Ints, Points
from dds.compiled import compiled
from dds.strategies.rl.networks import MLP, from_arrays, one_thread, seeded, to_arrays
from dds.strategies.rl.off_policy_base import unit_km

TARGETS = 7
"""The driver's own zone, which means staying, and the six nearest."""
FEATURES = 17
_RINGS = 2  # counts are taken within one matching radius of a zone, and within two
_MOST_ZONES = 1500
_AHEAD = 64  # drivers of a night whose choices are guessed at once


class ZoneMap:
    """The zones, and which are near which."""

    def __init__(self, city: dds.City, size_km: float) -> None:
        self.zones = city.zones(size_km)
        centers = self.zones.centers
        km = city.straight_km(centers[:, None], centers)
        self.targets: Ints = km.argsort(axis=1, kind="stable").take(range(TARGETS), axis=1, mode="clip")
        self.near: Floats = np.stack([km <= 2 * ring * size_km for ring in range(1, _RINGS + 1)], 2).astype(np.float32)
        self.place: Floats = city.to_plane(centers) / unit_km(city)

    def around(self, count: int, nights: Any, cells: Ints, weights: Floats | None = None) -> Floats:
        """For each of `count` nights, each zone and each ring, the total of the things in these nights and cells."""
        size = len(self.zones)
        in_zone = np.bincount((nights * size + self.zones.of_cell[cells]).ravel(), weights, count * size)
        return (in_zone.astype(np.float32).reshape(count, size) @ self.near.reshape(size, -1)).reshape(count, size, -1)


def zone_size_km(history: dds.History) -> float:
    """Half the matching radius, unless that makes too many zones."""
    city = history.city
    area_km2 = 2.6 * city.edge_km**2 * len(city.cells)
    return max(history.rules.radius_km / 2, 1.7 * city.edge_km, float(np.sqrt(area_km2 / _MOST_ZONES)))


class Policy:
    def __init__(
        self, history: dds.History, size_km: float, horizon_s: float, hidden: int, generator: torch.Generator
    ) -> None:
        self.forecast, self.size_km, self.horizon_s, self.generator = history.forecast, size_km, horizon_s, generator
        self.map = history.once((ZoneMap, size_km), lambda: ZoneMap(history.city, size_km))
        self.q = MLP([FEATURES, hidden, hidden, 1], generator)

    @classmethod
    def saved(cls, checkpoint: dict[str, Any], history: dds.History, horizon_s: float, hidden: int) -> Self:
        """A checkpoint's policy, on the CPU."""
        policy = cls(history, checkpoint["zone_km"], horizon_s, hidden, seeded(0))
        from_arrays({"q": policy.q}, checkpoint)
        return policy

    def checkpoint(self) -> dict[str, Any]:
        return to_arrays({"q": self.q}) | {"zone_km": self.size_km}

    def points(self, drivers: Any, choices: Ints) -> Points:
        """Where each idle driver's choice leads."""
        zones = self.map.zones
        centers = zones.centers[self.map.targets[zones.of_cell[drivers.cell], choices]]
        return np.where(choices[:, None] > 0, centers, drivers.position)

    def targets(self, nights: dds.VectorSimulation, drivers: Any, choices: Ints) -> Floats:
        """`points` by night and driver."""
        targets = np.full((len(nights), nights.driver_count, 2), np.nan)
        targets[drivers.night, drivers.id] = self.points(drivers, choices)
        return targets

    @torch.inference_mode()
    def choose(
        self, nights: dds.View | dds.VectorSimulation, drivers: Any, given: Ints | None = None
    ) -> tuple[Floats, Ints]:
        """What each idle driver sees, as (drivers, targets, features), and its choice: the `given` one, if not -1.

        Drivers take turns, and a choice moves its driver in the supply that later ones see. A pass through the network
        for each turn would be slow, so the next choices are guessed, and those that rest on right guesses are kept.
        """
        views = [nights] if isinstance(nights, dds.View) else list(map(nights.view, range(len(nights))))
        night, targets = _night_of(drivers), self.map.targets[self.map.zones.of_cell[drivers.cell]]
        seen, supply = self._features(nights, views, drivers, targets), self.map.around(len(views), night, drivers.cell)
        given = np.full(len(drivers), -1) if given is None else given
        choices, starts = np.maximum(given, 0), night.searchsorted(np.arange(len(views) + 1))
        turns = starts[:-1].copy(), starts[1:], supply, self.map.near, targets, choices
        with one_thread():
            while len(rows := _guess(*turns, seen)):
                values = self.q(torch.from_numpy(seen.take(rows, 0)).to(self.generator.device))
                _keep(*turns, np.where(given[rows] < 0, values[..., 0].cpu().numpy().argmax(1), given[rows]))
        return seen, choices

    def _features(
        self, nights: dds.View | dds.VectorSimulation, views: list[dds.View], drivers: Any, targets: Ints
    ) -> Floats:
        """All but the idle supply, which takes the first columns when the driver's turn comes."""
        busy, orders, city, rules, count = nights.busy, nights.orders, nights.city, nights.rules, len(views)
        expected = np.concatenate([self.forecast.expected(view, self.horizon_s) for view in views])
        soon = busy.free_in_s < self.horizon_s / 2
        counts = [
            self.map.around(count, _night_of(busy)[soon], busy.free_cell[soon]),
            self.map.around(count, _night_of(orders), orders.origin_cell),
            self.map.around(count, np.arange(count)[:, None], np.arange(len(city.cells)), expected),
        ]
        of_zone = np.zeros((count, len(self.map.zones), FEATURES), np.float32)
        of_zone[..., _RINGS : 4 * _RINGS] = np.log1p(np.concatenate(counts, 2))
        of_zone[..., 4 * _RINGS : 4 * _RINGS + 2] = self.map.place
        seen = of_zone[_night_of(drivers)[:, None], targets]
        own: list[Any] = [
            city.straight_km(drivers.position[:, None], self.map.zones.centers[targets]) / self.size_km,
            np.arange(TARGETS) > 0,
            4 * nights.now_s / rules.duration_s - 2,
            drivers.speed_kmh[:, None] / rules.empty_speed_kmh,
            np.log1p(drivers.move_cost)[:, None],
            np.minimum(drivers.mileage_left_km / (8 * self.size_km), 1)[:, None],
            np.minimum(drivers.shift_left_s / 3600, 1)[:, None],
        ]
        for column, values in enumerate(own, FEATURES - len(own)):
            seen[..., column] = values
        return seen


def _night_of(table: Any) -> Ints:
    return getattr(table, "night", np.zeros(len(table), np.intp))


@compiled
def _guess(turn: Ints, ends: Ints, supply: Floats, near: Floats, targets: Ints, choices: Ints, seen: Floats) -> Ints:
    """The rows from each night's `turn` on, with the supply that they would see if `choices` are right."""
    rows = np.empty(np.minimum(ends - turn, _AHEAD).sum(), np.intp)
    listed = 0
    for night in range(len(turn)):
        guessed = supply[night].copy()
        for row in range(turn[night], min(turn[night] + _AHEAD, ends[night])):
            for target, zone in enumerate(targets[row]):
                for ring in range(_RINGS):
                    seen[row, target, ring] = np.log1p(guessed[zone, ring] - near[targets[row, 0], zone, ring])
            _move(guessed, near, targets[row], choices[row])
            rows[listed], listed = row, listed + 1
    return rows


@compiled
def _keep(turn: Ints, ends: Ints, supply: Floats, near: Floats, targets: Ints, choices: Ints, answers: Ints) -> None:
    """Take the `answers` for `_guess`'s rows: as final up to the first that was guessed wrong, and then as guesses."""
    listed = 0
    for night in range(len(turn)):
        right = True
        for row in range(turn[night], min(turn[night] + _AHEAD, ends[night])):
            if right:
                _move(supply[night], near, targets[row], answers[listed])
                turn[night], right = row + 1, answers[listed] == choices[row]
            choices[row], listed = answers[listed], listed + 1


@compiled(inner=True)
def _move(supply: Floats, near: Floats, targets: Ints, choice: int) -> None:
    if choice:
        total, source, end = supply.ravel(), near[targets[0]].ravel(), near[targets[choice]].ravel()
        for place in range(len(total)):
            total[place] += end[place] - source[place]
