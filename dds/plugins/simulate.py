"""One run, from Python."""

import copy
from datetime import datetime
from os import PathLike

from dds.errors import InputError
from dds.kernel.play_night import play
from dds.kernel.result import Result
from dds.kernel.simulation import Simulation
from dds.kernel.strategy import Strategy
from dds.plugins.find import find
from dds.scenario.forecast import Forecast
from dds.scenario.night import Night
from dds.scenario.replaced_forecast import ForecastChoice
from dds.scenario.scenario import Scenario


def simulate(
    scenario: Scenario | Night | Simulation | str | PathLike[str],
    strategy: str | Strategy | type[Strategy] = "stay",
    seed: int | None = None,
    start: datetime | str | None = None,
    forecast: str | type[Forecast] | None = None,
) -> Result:
    """Play one night and return its `Result`.

    `scenario` is a name, a path or a `Scenario`; `seed` (0 by default) and `start` (its first) pick the night. It may
    also be a `Night`, or a `Simulation`, of which a copy is played on. `strategy` is a name as on the command line, a
    class or an instance. `forecast` replaces the scenario's, and may be a subclass of `Forecast`.
    """
    if not isinstance(scenario, Simulation):
        simulation = Simulation(scenario, seed, start)
        if forecast is not None:
            simulation = Simulation(ForecastChoice.read(forecast).given_to(simulation.night))
    elif seed is None and start is None and forecast is None:
        simulation = copy.copy(scenario)
    else:
        raise InputError("a simulation is under way, so it takes no seed, start or forecast; its `fork` takes a seed")
    if isinstance(strategy, Strategy):
        return play(simulation, strategy)
    with find(strategy).built() as built:
        return play(simulation, built, strategy if isinstance(strategy, str) else None)
