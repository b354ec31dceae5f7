"""Lines 2 to 7 of Algorithm 1: play nights with the actors, and turn them into what the buffer keeps."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

import dds
from dds import agents
from dds.arrays import Bools, Floats, Ints, Table
from dds.strategies.rld3 import interaction
from dds.strategies.rld3.encoder import encode
from dds.strategies.rld3.episodes import outcomes, play_together, step_count
from dds.strategies.rld3.groups import Fleet
from dds.strategies.rld3.policy import Policy, scaled
from dds.strategies.rld3.settings import RLD3


@dataclass(frozen=True, eq=False)
class Rows(Table):
    """A row for each idle driver at each decision."""

    driver: Ints
    network: Ints
    observation: Floats
    potential: Floats
    allowed: Bools
    move_cost: Floats
    action: Ints


@dataclass(frozen=True, eq=False)
class Episode:
    rows: Rows
    decision: Ints
    following: Ints
    """The same driver's next row, or -1 where the idle spell ends."""
    reward: Floats
    own: Floats
    """For each row, the scaled observation, and then whatever else only that driver's critic sees."""
    shared: Floats
    """For each decision, what every critic sees."""


class Rollout:
    def __init__(self, settings: RLD3, fleet: Fleet, policy: Policy) -> None:
        self.settings, self.fleet, self.policy = settings, fleet, policy
        self.decision_count = -(-step_count(settings.history.rules) // settings.steps)
        self.own_size = agents.OBSERVATION_SIZE + agents.ACTION_COUNT * (settings.others == "neighbours")
        others_size = {
            "groups": policy.grouping.count * agents.ACTION_COUNT,
            "everyone": fleet.size * (agents.OBSERVATION_SIZE + agents.ACTION_COUNT),
        }
        self.shared_size = others_size.get(settings.others, 0) + 2 * 3 * settings.clusters

    def play(self, nights: list[dds.Night], at_random: bool) -> Iterator[tuple[dds.Result, Episode | None]]:
        """Each night's result, and its episode unless no driver was ever idle."""
        steps = self.settings.steps
        logs: list[dict[int, tuple[Rows, Ints]]] = [{} for _ in nights]

        def decide(decision: int, views: dict[int, dds.View]) -> list[dds.Moves]:
            moves = []
            for (number, view), rows in zip(views.items(), self._act(list(views.values()), at_random), strict=True):
                logs[number][decision] = rows, view.orders.id
                moves.append(agents.moves(view, rows.action, steps))
            return moves

        for simulation, log in zip(play_together(nights, steps, decide), logs, strict=True):
            yield simulation.result(), self._episode(simulation, log) if log else None

    def _act(self, views: list[dds.View], at_random: bool) -> Iterator[Rows]:
        observations, potentials = zip(*map(agents.survey, views), strict=True)
        allowed = [agents.mask(view, self.settings.steps) for view in views]
        networks = [self.policy.grouping.of(view) for view in views]
        together = np.concatenate(observations), np.concatenate(allowed), np.concatenate(networks)
        actions, end = self.policy.sample(*together, at_random=at_random), 0
        for i, view in enumerate(views):
            own, end = actions[end : end + len(networks[i])], end + len(networks[i])
            cost = self.fleet.move_cost(view)
            yield Rows(view.drivers.id, networks[i], observations[i], potentials[i], allowed[i], cost, own)

    def _episode(self, simulation: dds.Simulation, log: dict[int, tuple[Rows, Ints]]) -> Episode:
        settings = self.settings
        parts, waiting = zip(*log.values(), strict=True)
        rows = Rows.join(list(parts))
        decision = np.repeat(list(log), [len(part.driver) for part in parts])
        matched, following = outcomes(simulation, settings.steps, decision, rows.driver)
        starts = self._starts(decision)
        own = seen = scaled(rows.observation, self.policy.unit_km)
        position_km = rows.observation[:, [agents.EAST_KM, agents.NORTH_KM]].astype(float, order="C")

        shared = []
        if settings.others == "groups":
            groups = rows.network, self.policy.grouping.count
            window = settings.window // settings.steps
            shared.append(interaction.group_actions(starts, rows.driver, rows.action, following, *groups, window))
        elif settings.others == "everyone":
            shared.append(interaction.everyone(starts, rows.driver, seen, rows.action, self.fleet.size))
        elif settings.others == "neighbours":
            own = np.column_stack([seen, interaction.neighbour_actions(starts, position_km, rows.action)])
        origin_km = simulation.night.city.to_plane(simulation.night.orders.origin)[np.concatenate(waiting)]
        order_starts = self._starts(np.repeat(list(log), [len(ids) for ids in waiting]))
        shared += [self._encoded(origin_km, order_starts), self._encoded(position_km, starts)]
        flat = np.column_stack([part.reshape(self.decision_count, -1) for part in shared])
        return Episode(rows, decision, following, self._reward(rows, matched, following), own, flat)

    def _reward(self, rows: Rows, matched: Bools, following: Ints) -> Floats:
        """Eq. 2. An action that is held pays its cost, and earns its potential, for each of its steps."""
        settings = self.settings
        pull = np.where(following >= 0, rows.potential[following], 0) * settings.potential * settings.potential_weight
        cost = rows.move_cost * settings.cost_weight
        return agents.reward_of(matched, settings.steps * pull, rows.action, settings.steps * cost)

    def _starts(self, decision: Ints) -> Ints:
        return np.searchsorted(decision, np.arange(self.decision_count + 1))

    def _encoded(self, points_km: Floats, starts: Ints) -> Floats:
        codes = encode(points_km / (2 * self.policy.unit_km), starts, self.settings.clusters)
        codes[..., 2] = np.log1p(codes[..., 2]) / 2
        return codes
