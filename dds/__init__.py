"""DDS, the dispatch simulator. Each name is imported when first used, so that `dds --help` stays quick."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dds.version import VERSION

if TYPE_CHECKING:
    from dds import envs as envs
    from dds.analysis.bound import bound as bound
    from dds.batch.evaluate import RunsFailed as RunsFailed
    from dds.batch.evaluate import evaluate as evaluate
    from dds.batch.train import train as train
    from dds.errors import InputError as InputError
    from dds.errors import RuleError as RuleError
    from dds.kernel.decisions import Matches as Matches
    from dds.kernel.decisions import Moves as Moves
    from dds.kernel.log import Event as Event
    from dds.kernel.make_view import make_view as make_view
    from dds.kernel.matching_algorithms import ab_circle as ab_circle
    from dds.kernel.matching_algorithms import assign as assign
    from dds.kernel.matching_algorithms import best_pairs as best_pairs
    from dds.kernel.matching_algorithms import closest_first as closest_first
    from dds.kernel.matching_algorithms import greedy as greedy
    from dds.kernel.matching_algorithms import least_distance as least_distance
    from dds.kernel.result import Result as Result
    from dds.kernel.simulation import Simulation as Simulation
    from dds.kernel.strategy import Strategy as Strategy
    from dds.kernel.vector import VectorSimulation as VectorSimulation
    from dds.kernel.view import View as View
    from dds.kernel.view_tables import Pairs as Pairs
    from dds.learning import agents as agents
    from dds.learning.learner import Learner as Learner
    from dds.live.dispatcher import Dispatcher as Dispatcher
    from dds.plugins.conformance import check_strategy as check_strategy
    from dds.plugins.simulate import simulate as simulate
    from dds.results.results import Results as Results
    from dds.scenario.forecast import Forecast as Forecast
    from dds.scenario.load import load as load
    from dds.scenario.night import History as History
    from dds.scenario.night import Night as Night
    from dds.scenario.rules import Rules as Rules
    from dds.scenario.scenario import Scenario as Scenario
    from dds.scenario.units import Distance as Distance
    from dds.scenario.units import Duration as Duration
    from dds.search.optimize import optimize as optimize
    from dds.space.city import City as City

__version__ = VERSION
_HOMES = {
    "City": "space.city",
    "Dispatcher": "live.dispatcher",
    "Distance": "scenario.units",
    "Duration": "scenario.units",
    "Event": "kernel.log",
    "Forecast": "scenario.forecast",
    "History": "scenario.night",
    "InputError": "errors",
    "Learner": "learning.learner",
    "Matches": "kernel.decisions",
    "Moves": "kernel.decisions",
    "Night": "scenario.night",
    "Pairs": "kernel.view_tables",
    "Result": "kernel.result",
    "Results": "results.results",
    "RuleError": "errors",
    "Rules": "scenario.rules",
    "RunsFailed": "batch.evaluate",
    "Scenario": "scenario.scenario",
    "Simulation": "kernel.simulation",
    "Strategy": "kernel.strategy",
    "VectorSimulation": "kernel.vector",
    "View": "kernel.view",
    "ab_circle": "kernel.matching_algorithms",
    "agents": "learning.agents",
    "assign": "kernel.matching_algorithms",
    "best_pairs": "kernel.matching_algorithms",
    "bound": "analysis.bound",
    "check_strategy": "plugins.conformance",
    "closest_first": "kernel.matching_algorithms",
    "envs": "envs",
    "evaluate": "batch.evaluate",
    "greedy": "kernel.matching_algorithms",
    "least_distance": "kernel.matching_algorithms",
    "load": "scenario.load",
    "make_view": "kernel.make_view",
    "optimize": "search.optimize",
    "simulate": "plugins.simulate",
    "train": "batch.train",
}
__all__ = list(_HOMES)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


if not TYPE_CHECKING:  # a type checker must still report a misspelt name

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'dds' has no attribute {name!r}")
        home = import_module(f"dds.{_HOMES[name]}")
        globals()[name] = home if name in ("agents", "envs") else getattr(home, name)
        return globals()[name]
