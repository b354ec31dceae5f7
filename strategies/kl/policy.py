"""The network Q(state, order), and matching by it. Playing takes NumPy alone."""

import math
import operator
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

import dds
from dds.arrays import Floats, Ints
from dds.strategies.spacetime import DAY_S, Grid

WIDTH = 48
NUMBERS = 16
Inputs = tuple[NDArray[np.float32], Ints]
"""A row for each action: `NUMBERS` numbers, and the indexes (source zone, destination zone, period it ends in)."""


def outlook(
    weights: Mapping[str, Any], numbers: Any, indexes: Any, rows: Callable[[Any, Any], Any] = operator.getitem
) -> Any:
    """The network: what a driver is worth once each action ends, so that Q = fare + γ^length × outlook.

    It takes arrays or tensors. Its last layer gives an income per period, and the last number says how many
    discounted periods are left to earn it in.
    """
    hidden = numbers[:, :-1] @ weights["numbers"]
    for column, name in enumerate(("source", "destination", "end")):
        hidden += rows(weights[name], indexes[:, column])
    hidden = (hidden.clip(min=0) @ weights["hidden"] + weights["hidden_bias"]).clip(min=0)
    return (hidden @ weights["out"] + weights["out_bias"]) * numbers[:, -1]


@dataclass(eq=False)
class Policy:
    """Values are in mean fares, so one temperature and one λ suit any currency."""

    grid: Grid
    place: Floats
    """Each zone's (east, north), in standard deviations of the demand."""
    mean_fare: float
    discount: float
    temperature: float
    weights: dict[str, NDArray[np.float32]]
    refuse: bool
    """Whether a driver may wait in place of taking an order that is worth less."""

    @classmethod
    def untrained(
        cls, history: dds.History, discount: float, temperature: float, seed: int, refuse: bool = False
    ) -> Self:
        city, grid = history.city, Grid.over(history.city, history.rules)
        orders = [night.orders for night in history.nights(3)]
        fares = np.concatenate([each.fare for each in orders])
        ends = [points for each in orders for points in (each.origin, each.destination)]
        demand = city.to_plane(np.concatenate([[city.center], *ends]))
        place = np.zeros((grid.zones, 2))
        np.add.at(place, grid.zone_of_cell, city.to_plane(city.centers))
        place = place / np.bincount(grid.zone_of_cell)[:, None] - demand.mean(axis=0)
        place /= max(float(demand.std(axis=0).max()), city.edge_km)
        mean_fare = float(fares.mean()) if fares.any() else 1.0
        weights = _first_weights(grid, np.random.default_rng(seed))
        return cls(grid, place, mean_fare, discount, temperature, weights, refuse)

    @classmethod
    def of_checkpoint(cls, checkpoint: dict[str, Any], temperature: float, refuse: bool) -> Self:
        weights = {name.removeprefix("q/"): array for name, array in checkpoint.items() if name.startswith("q/")}
        place, mean_fare, discount = (checkpoint[name] for name in ("place", "mean_fare", "discount"))
        return cls(Grid.of_checkpoint(checkpoint), place, mean_fare, discount, temperature, weights, refuse)

    def checkpoint(self) -> dict[str, Any]:
        weights = {f"q/{name}": array for name, array in self.weights.items()}
        settings = {"place": self.place, "mean_fare": self.mean_fare, "discount": self.discount, "refuse": self.refuse}
        return asdict(self.grid) | settings | weights

    def match(self, view: dds.View, inputs: Inputs | None = None) -> dds.Matches | None:
        """Drivers draw orders without replacement, with chances in proportion to exp(Q / temperature).

        Adding Gumbel noise to each order and taking the best is that draw, for all drivers at once.
        """
        if not (len(view.orders) and len(view.drivers)):
            return None
        ahead = outlook(self.weights, *(inputs or self.inputs(view))).astype(float)
        fare = view.orders.fare / self.mean_fare + self.temperature * view.rng.gumbel(size=len(view.orders))

        def worth(order: Ints, length: Floats) -> Floats:
            return np.asarray(fare[order] + self.discount**length * ahead[order])

        return self.grid.match(view, worth, self.discount * ahead[len(view.orders) :], self.refuse)

    def inputs(self, view: dds.View) -> Inputs:
        """The actions at a decision: each waiting order, and then waiting for a period in each zone."""
        grid, orders, now = self.grid, view.orders, self.grid.now(view)
        zones, count = np.arange(grid.zones), len(orders)
        source = np.concatenate([grid.zone_of_cell[orders.origin_cell], zones])
        destination = np.concatenate([grid.zone_of_cell[orders.destination_cell], zones])
        length = np.concatenate([grid.length(orders.service_s, view.rules), np.ones(grid.zones)])
        end = grid.period(now + length)
        angle = 2 * math.pi * (grid.clock_s + now * grid.period_s) / DAY_S
        numbers = np.zeros((len(source), NUMBERS), np.float32)
        numbers[:, :8] = self._states(view, source[:count], destination[:count])[source]
        numbers[:, 8:10] = math.sin(angle), math.cos(angle)
        numbers[:, 10:12] = self.place[destination]
        numbers[:, 12] = np.log1p(length)
        numbers[:count, 13] = np.log1p(orders.fare / self.mean_fare)
        numbers[count:, 14] = 1
        numbers[:, 15] = (1 - self.discount ** (grid.periods - end)) / (1 - self.discount)
        return numbers, np.column_stack([source, destination, end])

    def _states(self, view: dds.View, source: Ints, destination: Ints) -> Floats:
        """For each zone: its place, idle drivers, waiting orders, and their destinations' mean and spread."""
        waiting = np.bincount(source, minlength=self.grid.zones)
        moments = np.zeros((self.grid.zones, 4))
        ends = self.place[destination]
        np.add.at(moments, source, np.hstack([ends, ends**2]) / waiting[source, None])
        spread = np.sqrt(np.maximum(moments[:, 2:] - moments[:, :2] ** 2, 0))
        counts = np.log1p([self.grid.count(view.drivers.cell), waiting]).T
        return np.hstack([self.place, counts, moments[:, :2], spread])


def _first_weights(grid: Grid, rng: np.random.Generator) -> dict[str, NDArray[np.float32]]:
    """Every outlook starts at 0, so the first policy goes by the fare."""
    weights = {
        "numbers": rng.normal(0, 0.5 / math.sqrt(NUMBERS), (NUMBERS - 1, WIDTH)),
        "source": np.zeros((grid.zones, WIDTH)),
        "destination": np.zeros((grid.zones, WIDTH)),
        "end": np.zeros((grid.periods + 1, WIDTH)),
        "hidden": rng.normal(0, 1 / math.sqrt(WIDTH), (WIDTH, WIDTH)),
        "hidden_bias": np.zeros(WIDTH),
        "out": np.zeros(WIDTH),
        "out_bias": np.zeros(1),
    }
    return {name: array.astype(np.float32) for name, array in weights.items()}
