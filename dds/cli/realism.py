"""Can the simulator be believed? The outcomes that a file records, beside the simulated ones."""

from dataclasses import dataclass
from datetime import datetime

import click
import numpy as np

from dds.arrays import Bools, Floats, Ints, Table
from dds.plugins.simulate import simulate
from dds.records import clocks
from dds.records.trips import CANCELLED, SERVED
from dds.scenario.replay import Replay
from dds.scenario.scenario import Scenario

_OUTCOME_COLUMNS = {"match_time", "driver_arrival_time", "pickup_time", "cancel_time", "status"}
_STRATEGY = "hotspot"
_ENOUGH_ORDERS = 5000  # a small file is simulated with more seeds
_MOST_SEEDS = 5


@dataclass(frozen=True, eq=False)
class Outcomes(Table):
    """A row per order. A wait is NaN where there is none."""

    hour: Ints
    served: Bools
    cancelled: Bools
    match_wait_s: Floats
    pickup_wait_s: Floats

    def figures(self) -> dict[str, str]:
        return {
            "response rate": _mean(self.served, "{:.1%}"),
            "cancelled": _mean(self.cancelled, "{:.1%}"),
            "wait for a match": _mean(self.match_wait_s / 60, "{:.1f} min"),
            "wait for pickup": _mean(self.pickup_wait_s / 60, "{:.1f} min"),
        }


def show_realism(scenario: Scenario, replay: Replay) -> None:
    """Print both, overall and by hour of the day, if the file records any outcome."""
    if not _OUTCOME_COLUMNS & {
        role for role, one in replay.layout.columns.items() if one != replay.layout.columns["time"]
    }:
        click.echo("\nThe file records no cancellations or waits, so there are none to compare with.")
        return
    recorded = Outcomes.join([_recorded(scenario, replay, start) for start in scenario.starts])
    if not len(recorded):
        return
    seeds = min(_MOST_SEEDS, _ENOUGH_ORDERS // len(recorded) + 1)
    simulated = Outcomes.join([_simulated(scenario, start, seed) for start in scenario.starts for seed in range(seeds)])
    click.echo(f"\nRecorded and simulated ({_STRATEGY}, {seeds} seed{'s' * (seeds > 1)}; waits are means)")
    for line in [
        *_table(recorded, simulated, scenario.starts[0].hour),
        *_cautions(scenario, recorded),
    ]:
        click.echo(f"  {line}")


def _recorded(scenario: Scenario, replay: Replay, start: datetime) -> Outcomes:
    trips = replay.recorded(start)
    hour = _hours(scenario, start, trips.time_s)
    came_s = np.where(np.isnan(trips.driver_arrival_s), trips.pickup_s, trips.driver_arrival_s)
    served, cancelled = trips.outcome == SERVED, trips.outcome == CANCELLED
    return Outcomes(hour, served, cancelled, np.maximum(trips.match_s, 0), np.maximum(came_s, 0))


def _simulated(scenario: Scenario, start: datetime, seed: int) -> Outcomes:
    orders = simulate(scenario, _STRATEGY, seed=seed, start=start).orders
    due_s = orders["due_s"].to_numpy()
    served, cancelled = ((orders["outcome"] == outcome).to_numpy() for outcome in ("served", "cancelled"))
    waits_s = (np.maximum(orders[column].to_numpy() - due_s, 0) for column in ("matched_s", "picked_up_s"))
    return Outcomes(_hours(scenario, start, due_s), served, cancelled, *waits_s)


def _hours(scenario: Scenario, start: datetime, due_s: Floats) -> Ints:
    """The hour that the local clock showed when each order was due."""
    timezone = scenario.settings.timezone
    minutes, which = np.unique((clocks.unix_s(start, timezone) + due_s) // 60, return_inverse=True)
    return np.array([clocks.local(minute * 60, timezone).hour for minute in minutes], int)[which]


def _table(recorded: Outcomes, simulated: Outcomes, first_hour: int) -> list[str]:
    shown = [name for name, figure in recorded.figures().items() if figure != "-"]
    hours = sorted(set(recorded.hour.tolist()), key=lambda hour: (hour - first_hour) % 24)
    groups = {"all": (recorded, simulated)}
    groups |= {
        f"{hour:02}:00": (recorded.take(recorded.hour == hour), simulated.take(simulated.hour == hour))
        for hour in hours
    }
    lines = [
        " " * 14 + "".join(f"{name:>22}" for name in shown),
        "hour    orders" + "   recorded  simulated" * len(shown),
    ]
    for label, sides in groups.items():
        figures = [side.figures() for side in sides]
        cells = "".join(f"{side[name]:>11}" for name in shown for side in figures)
        lines.append(f"{label:<5}{len(sides[0]):>9,}{cells}")
    return lines


def _cautions(scenario: Scenario, recorded: Outcomes) -> list[str]:
    """Why the two sides might differ although the simulator is right."""
    settings = scenario.settings
    cautions = []
    if recorded.served.all():
        cautions += ["Every recorded order was served: the file may leave out those that were not."]
    if not scenario.roster:
        cautions += ["The fleet is generated, not recorded: vary drivers.count until the two sides agree."]
    if settings.orders.scale != 1 or settings.orders.sample is not None or settings.drivers.extra:
        cautions += ["orders.scale, orders.sample and drivers.extra change only the simulated side."]
    return cautions


def _mean(values: Floats | Bools, style: str) -> str:
    known = values[~np.isnan(values)]
    return style.format(known.mean()) if len(known) else "-"
