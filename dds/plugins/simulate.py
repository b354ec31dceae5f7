"""One run, from Python."""

from datetime import datetime
from os import PathLike

from dds.kernel.play import play
from dds.kernel.result import Result
from dds.kernel.simulation import Simulation
from dds.kernel.strategy import Strategy
from dds.plugins.find import resolve
from dds.scenario.night import Night
from dds.scenario.scenario import Scenario


def simulate(
    scenario: Scenario | Night | str | PathLike[str],
    strategy: str | Strategy | type[Strategy] = "stay",
    seed: int = 0,
    start: datetime | str | None = None,
) -> Result:
    """Play one night: a scenario's, for a seed and one of its starts (by default the first), or a given one."""
    player = resolve(strategy)
    return play(Simulation(scenario, seed, start), player, strategy if isinstance(strategy, str) else None)
