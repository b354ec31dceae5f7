"""Playing training nights in step with each other, so that one pass through a network serves them all."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

import dds
from dds.arrays import Bools, Ints

_DRIVERS_TOGETHER = 5000  # past this, stepping nights together saves no time and costs memory

Decide = Callable[[int, dict[int, dds.View]], list[dds.Moves]]
"""From the decision's number and some nights' views, the moves for each."""


def held_steps(hold_s: float, rules: dds.Rules) -> int:
    """The whole steps that an action lasts."""
    return max(round(min(hold_s, rules.duration_s) / rules.step_s), 1)


def step_count(rules: dds.Rules) -> int:
    return int(np.ceil(rules.duration_s / rules.step_s))


def nights_together(history: dds.History, episodes: range, explore: int) -> Iterator[tuple[list[dds.Night], bool]]:
    """The episodes' nights, in lists that can be played together, and whether those are among the first `explore`."""
    nights: list[dds.Night] = []
    for episode in episodes:
        nights.append(history.night(episode))
        full = sum(len(night.driver_ids) for night in nights) >= _DRIVERS_TOGETHER
        if full or episode + 1 in (episodes.stop, explore):
            yield nights, episode < explore
            nights = []


def play_together(nights: Sequence[dds.Night], steps: int, decide: Decide) -> list[dds.Simulation]:
    """Play nights to their ends. Every `steps` steps, `decide` gets a view of each that has idle drivers."""
    simulations = [dds.Simulation(night) for night in nights]
    for step in range(step_count(nights[0].rules)):
        views = {}
        for number, simulation in enumerate(simulations):
            if simulation.advance():
                simulation.match()
                if step % steps == 0 and len((view := simulation.view()).drivers):
                    views[number] = view
        if views:
            for number, moves in zip(views, decide(step // steps, views), strict=True):
                simulations[number].move(moves)
    return simulations


def outcomes(simulation: dds.Simulation, steps: int, decision: Ints, driver: Ints) -> tuple[Bools, Ints]:
    """For rows of idle drivers, sorted by decision and driver: who is matched by the next decision, and the next row.

    The next row is -1 where the idle spell ends, by a match or with the shift or the night.
    """
    night = simulation.night
    fleet_size = len(night.driver_ids)
    jobs = simulation.log[simulation.log["kind"] == dds.Event.MATCHED]
    taken, matched_s = jobs["driver"], jobs["time_s"]
    decision_before = (np.round(matched_s / night.rules.step_s) - 1) // steps
    keys = decision * fleet_size + driver
    matched = np.isin(keys, (decision_before * fleet_size + taken).astype(np.intp))
    following = np.searchsorted(keys, keys + fleet_size)
    goes_on = ~matched & (keys.take(following, mode="clip") == keys + fleet_size)
    return matched, np.where(goes_on, following, -1)


def unit_km(city: dds.City) -> float:
    """The distance that a network sees as 1: about a quarter of the city's radius."""
    return max(float(city.to_plane(city.centers).std()) / 2, city.edge_km)
