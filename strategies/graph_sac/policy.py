"""The actor: a graph convolution over the zones, and a Dirichlet distribution of the idle drivers' shares."""

import math
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

import dds
from dds import envs
from dds.arrays import Floats, Points
from dds.strategies.graph_sac import GraphSAC
from dds.strategies.rl.networks import MLP, from_arrays, one_thread, seeded, to_arrays

FEATURES, HORIZONS_S = ("idle", "waiting", "due", "forecast", "revenue", "time"), (600.0, 1800.0)
IDLE, FORECAST, REVENUE, ROWS = 0, 5, slice(6, 8), 9
_MOST_ZONES = 200
_CANDIDATES, _SAMPLE = 50, 500  # of a zone's past origins, in finding its busiest spot
_CONCENTRATION, _FLOOR = 3.0, 0.02  # of the first guess: a mean zone's, and what every zone is counted to have
_MOST_LOG = 3.0  # of the factor by which the network scales it


class Policy(envs.Policy):
    """`layout` has the zones' width, the point in each that drivers are sent to, and the unit of each row."""

    def __init__(self, settings: GraphSAC, layout: dict[str, Any], generator: torch.Generator) -> None:
        self.layout, city, every_s = layout, settings.history.city, settings.steps * settings.history.rules.step_s
        self.options = {"zone_km": layout["zone_km"], "points": layout["points"], "every_s": every_s}
        self.options |= {"features": FEATURES, "horizons_s": HORIZONS_S, "flow": "cheapest", "scaled": False}
        """Of the `fleet` environment."""
        vars(self)["controls"] = envs.FleetControls(**self.options)
        zones = city.zones(layout["zone_km"])
        joined = np.eye(len(zones), dtype=np.float32)
        joined[*city.adjacent(zones.of_cell)] = 1
        self._neighbours = torch.tensor(joined / joined.sum(axis=1, keepdims=True), device=generator.device)
        self._units = torch.tensor(layout["units"], dtype=torch.float32, device=generator.device)
        self.actor = MLP([3 * ROWS, settings.hidden, settings.hidden, 1], generator)

    @classmethod
    def saved(cls, checkpoint: dict[str, Any], settings: GraphSAC) -> Self:
        """A checkpoint's policy, on the CPU."""
        policy = cls(settings, checkpoint["layout"], seeded(0))
        from_arrays({"actor": policy.actor}, checkpoint)
        return policy

    def checkpoint(self) -> dict[str, Any]:
        return to_arrays({"actor": self.actor}) | {"layout": self.layout}

    @torch.inference_mode()
    def act(self, observation: Floats) -> Floats:
        """The distribution's mean, but for a factor, for one night or for many."""
        with one_thread():
            return self.concentration(self.counts(observation))[0].cpu().numpy()

    def counts(self, observation: Floats) -> Tensor:
        """As (..., zones, rows), in units that make them near 1."""
        return torch.tensor(observation, device=self._units.device).mT / self._units

    def convolved(self, nodes: Tensor) -> Tensor:
        """Each zone's numbers, beside their means over the zone with its neighbours, and over the city."""
        return torch.cat([nodes, self._neighbours @ nodes, nodes.mean(-2, keepdim=True).expand_as(nodes)], -1)

    def concentration(self, counts: Tensor) -> tuple[Tensor, Tensor]:
        """The Dirichlet's parameters, and the network's output, which scales a first guess.

        The guess is in proportion to the idle drivers and the orders to come. From even shares, some trainings would
        starve a busy zone for good, since a share near 0 has no gradient.
        """
        guess = counts[..., IDLE] + counts[..., FORECAST] + _FLOOR
        output: Tensor = self.actor(self.convolved(counts.log1p()))[..., 0]
        factor = (_MOST_LOG * (output / _MOST_LOG).tanh()).exp()
        return _CONCENTRATION * factor * guess / guess.mean(-1, keepdim=True), output


def layout_of(history: dds.History, zone_km: float) -> dict[str, Any]:
    city, past = history.city, history.forecast
    area_km2 = 2.6 * city.edge_km**2 * len(city.cells)
    zone_km = zone_km or max(history.rules.radius_km, city.edge_km, math.sqrt(area_km2 / _MOST_ZONES))
    zones = city.zones(zone_km)
    points, zone = zones.centers.copy(), zones.of_cell[past.origin_cell]
    for number in np.unique(zone):
        points[number] = _busiest(past.orders.origin[zone == number], city, history.rules.radius_km)
    units = np.full(ROWS, max(len(history.night(0).driver_ids) / len(zones), 1.0))
    units[REVENUE] *= past.orders.fare.mean() if past.orders.fare.any() else 1
    units[-1] = 1
    return {"zone_km": zone_km, "points": points, "units": units}


def _busiest(origins: Points, city: dds.City, radius_km: float) -> Floats:
    """The origin that has the most others near it. A zone's centre may have none of them in reach."""
    candidates, sample = (origins[:: max(len(origins) // most, 1)] for most in (_CANDIDATES, _SAMPLE))
    nearness = np.maximum(radius_km - city.straight_km(candidates[:, None], sample), 0)
    return np.asarray(candidates[nearness.sum(axis=1).argmax()])
