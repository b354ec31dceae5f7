"""The Gymnasium environment: one agent, who sees and steers the whole fleet by zone."""

from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import ArrayLike

from dds.arrays import Floats, Ints
from dds.envs.episode import Episode, Nights, Source, Which, box_like
from dds.errors import InputError, RuleError
from dds.kernel.decisions import Moves
from dds.kernel.log import Event
from dds.kernel.result import Result
from dds.kernel.view import View
from dds.space.zones import Zones

RECENT_S = 1800.0


def observe_zones(view: View, zones: Zones) -> Floats:
    """Five rows with a column per zone.

    Waiting orders; idle drivers who are there or heading there; busy drivers whose job ends there; orders of
    the last 30 minutes; and the share of the duration gone.
    """
    placed = [zones.of_cell[view.orders.origin_cell], _heading_for(view, zones), zones.of_cell[view.busy.free_cell]]
    placed.append(zones.of_cell[view.recent(RECENT_S).origin_cell])
    counts = [np.bincount(each, minlength=len(zones)) for each in placed]
    return np.array([*counts, np.full(len(zones), view.now_s / view.rules.duration_s)])


@dataclass(frozen=True)
class Interval:
    """What happened from one action to the next. The intervals of an episode add up to its scores."""

    before: View
    after: View
    served: int
    income: float
    reposition_km: float
    """Of the whole fleet."""


@dataclass(frozen=True)
class FleetControls:
    """Between a view and the agent: the same in the environment and in `as_strategy`."""

    zone_km: float
    decisions: int
    observation: Callable[[View, Zones], ArrayLike]

    def observe(self, view: View) -> Floats:
        return np.array(self.observation(view, view.city.zones(self.zone_km)), np.float32)

    def moves(self, view: View, action: ArrayLike) -> Moves | None:
        """Spread the idle drivers in proportion to a weight for each zone, by the shortest rides first."""
        zones, weights = view.city.zones(self.zone_km), np.asarray(action, float)
        if weights.shape != (len(zones),) or not np.isfinite(weights).all():
            raise RuleError(f"an action is a finite weight for each of the {len(zones)} zones, not {action!r:.80}")
        weights = weights.clip(min=0)
        if not (weights.any() and len(view.drivers)):
            return None
        zone = _heading_for(view, zones)
        spare = np.bincount(zone, minlength=len(zones)) - _apportion(len(zone), weights)
        sources, sinks = (spare > 0).nonzero()[0], (spare < 0).nonzero()[0]
        km = view.city.travel_km(zones.centers[sources, None], zones.centers[sinks])
        rows, turns = np.argsort(zone, kind="stable"), np.argsort(km, axis=None, kind="stable")
        next_row, left = np.searchsorted(zone[rows], np.arange(len(zones))).tolist(), spare.tolist()
        target = np.full(len(zone), -1)
        source_turns, sink_turns = np.unravel_index(turns[: np.isfinite(km).sum()], np.maximum(km.shape, 1))
        for source, sink in zip(sources[source_turns].tolist(), sinks[sink_turns].tolist(), strict=True):
            if count := min(left[source], -left[sink]):
                target[rows[next_row[source] : next_row[source] + count]] = sink
                next_row[source] += count
                left[source], left[sink] = left[source] - count, left[sink] + count
        return Moves(view.drivers.id[target >= 0], zones.centers[target[target >= 0]])


class FleetEnv(gymnasium.Env[Any, Any]):
    """An action is a weight for each zone, and idle drivers are spread in that proportion; all zeros moves nobody.

    The agent acts about `every_s` seconds. Zones are `zone_km` wide, by default the matching radius.
    `observation(view, zones)` gives any array, and `reward(interval)` a number: by default the orders served.
    The clock ends an episode, so it is truncated and never terminated.
    """

    _logged: int
    _km: float

    def __init__(
        self,
        scenario: Source,
        nights: Which = "history",
        observation: Callable[[View, Zones], ArrayLike] = observe_zones,
        reward: Callable[[Interval], float] = attrgetter("served"),
        zone_km: float | None = None,
        every_s: float = 300.0,
        render_mode: None = None,
    ) -> None:
        if not every_s > 0 or render_mode:
            raise InputError("every_s must be above 0, and there is no render_mode")
        self.nights, self._reward = Nights(scenario, nights), reward
        self._begin(Episode(self.nights[0]))
        view = self._episode.view
        zone_km = zone_km or max(view.rules.radius_km, view.city.edge_km)
        self.controls = FleetControls(zone_km, max(round(every_s / view.rules.step_s), 1), observation)
        self.zones = view.city.zones(zone_km)
        self.observation_space = box_like(self.controls.observe(view))
        self.action_space = gymnasium.spaces.Box(0, 1, (len(self.zones),), np.float32)

    @property
    def result(self) -> Result | None:
        """The night's result, once the episode is over."""
        return self._episode.result

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Floats, dict[str, Any]]:
        super().reset(seed=seed)
        self._begin(Episode(self.nights.next(seed)))
        return self.controls.observe(self._episode.view), {}

    def step(self, action: ArrayLike) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        episode, before = self._episode, self._episode.view
        episode.step(self.controls.moves(before, action), self.controls.decisions)
        simulation = episode.simulation
        # An order counts when it is matched, and is taken back if it is cancelled after all.
        events, km = simulation.log[self._logged :], simulation.reposition_km
        sign = (events["kind"] == Event.MATCHED).astype(int) - (events["kind"] == Event.CANCELLED)
        income = float(simulation.night.orders.fare[events["order"][sign != 0]] @ sign[sign != 0])
        reward = self._reward(Interval(before, episode.view, int(sign.sum()), income, km - self._km))
        self._logged, self._km = len(simulation.log), km
        return self.controls.observe(episode.view), float(reward), False, bool(episode.result), episode.info()

    def _begin(self, episode: Episode) -> None:
        self._episode, self._logged, self._km = episode, 0, 0.0


def _heading_for(view: View, zones: Zones) -> Ints:
    """The zone of each idle driver's target, or else of the driver."""
    cells, riding = view.drivers.cell.copy(), ~np.isnan(view.drivers.target[:, 0])
    cells[riding] = view.city.cell_of(view.drivers.target[riding])
    return zones.of_cell[cells]


def _apportion(count: int, weights: Floats) -> Ints:
    """Whole numbers in proportion to the weights that add up to `count`, by largest remainder."""
    exact = count * weights / weights.sum()
    whole = exact.astype(np.intp)
    whole[np.argsort(whole - exact, kind="stable")[: count - whole.sum()]] += 1
    return whole
