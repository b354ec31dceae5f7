"""Deep dispatching's Q-network: what it is fed, and how it sends drivers one after another."""

from typing import Any, Self

import numpy as np
import torch

import dds
from dds.arrays import Floats, Ints
from dds.strategies.networks import MLP, from_arrays, one_thread, seeded, to_arrays
from dds.strategies.rld3.episodes import unit_km

TARGETS = 7
"""The driver's own zone, which means staying, and the six nearest."""
FEATURES = 17
_RINGS = 2  # counts are taken within one matching radius of a zone, and within two
_MOST_ZONES = 1500


class ZoneMap:
    """The zones, and which are near which."""

    def __init__(self, city: dds.City, size_km: float) -> None:
        self.zones = city.zones(size_km)
        centers = self.zones.centers
        km = city.straight_km(centers[:, None], centers)
        self.targets: Ints = km.argsort(axis=1, kind="stable").take(range(TARGETS), axis=1, mode="clip")
        self.near: Floats = np.stack([km <= 2 * ring * size_km for ring in range(1, _RINGS + 1)], 2).astype(np.float32)
        self.place: Floats = city.to_plane(centers) / unit_km(city)

    def around(self, cells: Ints, weights: Floats | None = None) -> Floats:
        """For each zone and ring, the total of the things in these cells."""
        in_zone = np.bincount(self.zones.of_cell[cells], weights, len(self.zones)).astype(np.float32)
        return np.tensordot(in_zone, self.near, 1)


def zone_size_km(history: dds.History) -> float:
    """Half the matching radius, unless that makes too many zones."""
    city = history.city
    area_km2 = 2.6 * city.edge_km**2 * len(city.cells)
    return max(history.rules.radius_km / 2, 1.7 * city.edge_km, float(np.sqrt(area_km2 / _MOST_ZONES)))


class ZonePolicy:
    def __init__(
        self, history: dds.History, size_km: float, horizon_s: float, hidden: int, generator: torch.Generator
    ) -> None:
        self.forecast, self.size_km, self.horizon_s, self.generator = history.forecast, size_km, horizon_s, generator
        self.map = history.once((ZoneMap, size_km), lambda: ZoneMap(history.city, size_km))
        self.q = MLP([FEATURES, hidden, hidden, 1], generator)
        self._near = torch.from_numpy(self.map.near).to(generator.device)

    @classmethod
    def saved(cls, checkpoint: dict[str, Any], history: dds.History, horizon_s: float, hidden: int) -> Self:
        """A checkpoint's policy, on the CPU."""
        policy = cls(history, checkpoint["zone_km"], horizon_s, hidden, seeded(0))
        from_arrays({"q": policy.q}, checkpoint)
        return policy

    def checkpoint(self) -> dict[str, Any]:
        return to_arrays({"q": self.q}) | {"zone_km": self.size_km}

    def act(self, view: dds.View) -> dds.Moves:
        with one_thread():
            return self.moves(view, self.choose([view])[0][1])

    def moves(self, view: dds.View, choices: Ints) -> dds.Moves:
        drivers, zones = view.drivers, self.map.zones
        centers = zones.centers[self.map.targets[zones.of_cell[drivers.cell], choices]]
        return dds.Moves(drivers.id, np.where(choices[:, None] > 0, centers, drivers.position))

    @torch.inference_mode()
    def choose(self, views: list[dds.View], epsilon: float = 0.0) -> list[tuple[Floats, Ints]]:
        """For each view: what was seen, as (drivers, targets, features), and each driver's choice of target.

        The views take their turns side by side. A driver's choice moves it in the supply that later ones see.
        """
        sizes, device = [len(view.drivers) for view in views], self.generator.device
        fixed = np.zeros((max(sizes), len(views), TARGETS, FEATURES), np.float32)
        zones = np.zeros(fixed.shape[:3], np.int64)
        for i, view in enumerate(views):
            zones[: sizes[i], i] = self.map.targets[self.map.zones.of_cell[view.drivers.cell]]
            fixed[: sizes[i], i] = self._features(view, zones[: sizes[i], i])
        supplies = np.stack([self.map.around(view.drivers.cell) for view in views])
        seen, targets, supply = (torch.from_numpy(array).to(device) for array in (fixed, zones, supplies))
        # Noise that dwarfs every value makes a choice random.
        noise = torch.rand((*zones.shape[:2], TARGETS + 1), generator=self.generator, device=device)
        noise = 1e6 * noise[..., 1:] * (noise[..., :1] < epsilon)
        choices = []
        for features, target, shake in zip(seen, targets, noise, strict=True):
            supply -= self._near[target[:, 0]]
            features[..., :_RINGS] = supply.gather(1, target[..., None].expand(-1, -1, _RINGS)).clamp_(min=0).log1p_()
            choices.append((self.q(features)[..., 0] + shake).argmax(1, keepdim=True))
            supply += self._near[target.gather(1, choices[-1])[:, 0]]
        chosen, fixed = torch.cat(choices, 1).cpu().numpy(), seen.cpu().numpy()
        return [(fixed[:size, i], chosen[i, :size]) for i, size in enumerate(sizes)]

    def _features(self, view: dds.View, targets: Ints) -> Floats:
        """All but the idle supply, which takes the first columns when the driver's turn comes."""
        drivers, busy, cells = view.drivers, view.busy, np.arange(len(view.city.cells))
        counts = [
            self.map.around(busy.free_cell[busy.free_in_s < self.horizon_s / 2]),
            self.map.around(view.orders.origin_cell),
            self.map.around(cells, self.forecast.expected(view, self.horizon_s)),
        ]
        of_zone = np.column_stack([np.zeros_like(counts[0]), *np.log1p(counts), self.map.place])
        km = view.city.straight_km(drivers.position[:, None], self.map.zones.centers[targets])
        own: list[Any] = [
            km / self.size_km,
            np.arange(TARGETS) > 0,
            4 * view.now_s / view.rules.duration_s - 2,
            drivers.speed_kmh[:, None] / view.rules.empty_speed_kmh,
            np.log1p(drivers.move_cost)[:, None],
            np.minimum(drivers.mileage_left_km / (8 * self.size_km), 1)[:, None],
            np.minimum(drivers.shift_left_s / 3600, 1)[:, None],
        ]
        return np.concatenate([of_zone[targets], np.stack(np.broadcast_arrays(*own), 2)], 2)
