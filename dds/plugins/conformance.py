"""Putting a strategy through the nights that most often break one."""

import inspect
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path

import numpy as np

from dds.errors import InputError, RuleError
from dds.kernel.play_night import play
from dds.kernel.result import Result
from dds.kernel.simulation import Simulation
from dds.kernel.strategy import Strategy, halves, overrides
from dds.learning.learner import Learner
from dds.learning.model import read_model
from dds.learning.training import train
from dds.plugins.find import find
from dds.scenario.load import load
from dds.scenario.night import Night
from dds.scenario.scenario import Scenario
from dds.user_code.tracebacks import error_line


@dataclass(frozen=True)
class Finding:
    case: str
    fault: str | None


def check_strategy(strategy: str | Strategy | type[Strategy], scenario: Scenario | None = None) -> None:
    """Play a strategy through `dds check`'s nights, in `scenario` or `night-city`; raise `RuleError` if any fails."""
    if faults := [f"{each.case}: {each.fault}" for each in findings(strategy, scenario) if each.fault]:
        raise RuleError("\n".join(faults))


def findings(strategy: str | Strategy | type[Strategy], scenario: Scenario | None = None) -> Iterator[Finding]:
    """Try each case, on variations of a night of `scenario` (by default night-city)."""
    scenario = scenario or load("night-city")
    with find(strategy).built() as built:
        yield from _try_cases(built, strategy if isinstance(strategy, str) else None, scenario)


def _try_cases(strategy: Strategy, name: str | None, scenario: Scenario) -> Iterator[Finding]:
    if fault := _misdeclared(halves(strategy)[0]) or _misdeclared(halves(strategy)[1]):
        yield Finding("its methods", fault)
        return
    strategy, night = _trained(strategy, scenario), scenario.night()
    first: Result | None = None
    for case, make in _CASES.items():
        try:
            result = play(Simulation(make(night)), strategy, name)
            if case == _REPEATED and first and not _same(first, result):
                raise RuleError(
                    "the same night gave another result; draw random numbers from view.rng only, "
                    "and keep state on self, not in the class or the module"
                )
            first = first or (result if case == _ORDINARY else None)
            yield Finding(case, None)
        except InputError:
            raise
        except Exception as error:
            yield Finding(case, error_line(error))


def _misdeclared(strategy: Strategy) -> str | None:
    """A method that DDS would never call, or could not."""
    own = [name for name in dir(strategy) if not hasattr(Strategy, name) and callable(getattr(type(strategy), name, 0))]
    inert = not (overrides(strategy, "match") or overrides(strategy, "reposition"))
    for method, argument in {"prepare": "history", "match": "view", "reposition": "view"}.items():
        if inert and (close := get_close_matches(method, own, 1, 0.7)):
            return f"{close[0]} is never called, so this plays as `stay`; did you mean {method}?"
        try:
            inspect.signature(getattr(strategy, method)).bind(None)
        except TypeError:
            return f"write `def {method}(self, {argument})`"
    return None


def _crowded(night: Night) -> Night:
    """Every order comes at once, at the one point where every driver stands."""
    orders, shifts, point = night.orders.take(slice(300)), night.shifts, night.city.centers[0]
    here = np.tile(point, (len(orders), 1))
    orders = replace(orders, arrived_s=np.zeros(len(orders)), origin=here, destination=here)
    first = shifts.take(np.unique(shifts.driver, return_index=True)[1])
    shifts = replace(first, start_s=np.zeros(len(first)), position=np.tile(point, (len(first), 1)))
    return replace(night, orders=orders, shifts=shifts)


def _outside(night: Night) -> Night:
    """Every trip ends beyond the city's edge."""
    away_km = night.city.straight_km(night.city.centers, night.city.center).max() + 3 * night.city.edge_km
    beyond = np.tile(night.city.offset(night.city.center, away_km, 0), (len(night.orders), 1))
    return replace(night, orders=replace(night.orders, destination=beyond))


_ORDINARY, _REPEATED = "an ordinary night", "the first night again"
_CASES: dict[str, Callable[[Night], Night]] = {
    _ORDINARY: lambda night: night,
    "no orders": lambda night: replace(night, orders=night.orders.take(slice(0))),
    "no drivers": lambda night: replace(night, shifts=night.shifts.take(slice(0)), driver_ids=night.driver_ids[:0]),
    "a crowd at one point": _crowded,
    "trips that end outside the city": _outside,
    "no history": lambda night: replace(night, history=replace(night.history.redrawn("none"), starts=[])),
    _REPEATED: lambda night: night,
}


def _trained(strategy: Strategy, scenario: Scenario) -> Strategy:
    """Give each learner that lacks a model one of a single episode."""
    matcher, mover = halves(strategy)
    if matcher is not mover:
        return _trained(matcher, scenario) + _trained(mover, scenario)
    if not isinstance(strategy, Learner) or strategy.trained_model():
        return strategy
    with tempfile.TemporaryDirectory() as folder:
        return strategy.with_model(read_model(train(strategy, scenario, Path(folder, "model.npz"), episodes=1)))


def _same(one: Result, other: Result) -> bool:
    return bool(one.orders.equals(other.orders) and one.drivers.equals(other.drivers))
