"""The class that every strategy extends."""

import copy
from collections.abc import Mapping
from numbers import Integral, Real
from types import MappingProxyType
from typing import Any, Self

import numpy as np

from dds.errors import RuleError
from dds.kernel.decisions import Matches, Moves
from dds.kernel.matching_algorithms import ab_circle
from dds.kernel.scores import RUN_COLUMNS, SCORES
from dds.kernel.strategy_options import checked_option, option_types
from dds.kernel.view import View
from dds.scenario.night import History


class Strategy:
    """The base of every strategy. Override any of `prepare`, `match` and `reposition`.

    A public, annotated class attribute with a default is an option, and values are checked against its annotation. A
    `dds.Duration` is typed with a unit and held in seconds, and a `dds.Distance` in km; write their defaults as plain
    numbers. `a + b` takes a's matching and b's repositioning.
    """

    _recorded: Mapping[str, float] = MappingProxyType({})

    def __init__(self, **options: Any) -> None:
        for name, value in options.items():
            setattr(self, name, checked_option(type(self), name, value))

    def prepare(self, history: History) -> None:
        """Called once before the run."""

    def match(self, view: View) -> Matches | None:
        """Called at every decision. Return `Matches`, or None for none. By default, the AB-circle."""
        return ab_circle(view)

    def reposition(self, view: View) -> Moves | None:
        """Called after matching, until the duration ends. Return `Moves`, or None, the default."""
        return None

    def record(self, **numbers: float) -> None:
        """Report numbers of your own as columns of runs.csv. The last value of each name holds."""
        for name, number in numbers.items():
            if name in SCORES or name in RUN_COLUMNS:
                raise RuleError(f"{name} is a column of the results already; record it under another name")
            if not isinstance(number, Real | np.bool_):
                raise RuleError(f"record takes a number, but {name} is {number!r:.80}")
        recorded = {name: int(n) if isinstance(n, Integral) else float(n) for name, n in numbers.items()}
        self._recorded = {**self._recorded, **recorded}

    def __add__(self, other: "Strategy") -> "Combined":
        return Combined(self, other) if isinstance(other, Strategy) else NotImplemented

    def __repr__(self) -> str:
        options = (f"{name}={vars(self)[name]!r}" for name in option_types(type(self)) if name in vars(self))
        return f"{type(self).__name__}({', '.join(options)})"

    def fresh_copy(self) -> Self:
        """A copy of this one's state, and of any option's mutable default. Other class attributes stay shared."""
        fresh = copy.deepcopy(self)
        for name in option_types(type(self)).keys() - vars(fresh).keys():
            if isinstance(default := getattr(self, name), list | dict | set | np.ndarray):
                setattr(fresh, name, copy.deepcopy(default))
        return fresh

    def ready_for(self, history: History) -> Self:
        """A fresh copy, prepared for one run."""
        ready = self.fresh_copy()
        ready.prepare(history)
        return ready

    def as_half(self, matches: bool) -> "Strategy":
        """The part of a ready strategy that plays in `a + b`: as a if it `matches`, and otherwise as b."""
        return halves(self)[not matches]


class Combined(Strategy):
    """`a + b`: a's matching with b's repositioning."""

    def __init__(self, matcher: Strategy, mover: Strategy) -> None:
        self.matcher, self.mover = halves(matcher)[0], halves(mover)[1]

    def __repr__(self) -> str:
        return f"{self.matcher!r} + {self.mover!r}"

    def prepare(self, history: History) -> None:
        self.matcher = self.matcher.ready_for(history).as_half(matches=True)
        self.mover = self.mover.ready_for(history).as_half(matches=False)

    def match(self, view: View) -> Matches | None:
        return self.matcher.match(view)

    def reposition(self, view: View) -> Moves | None:
        return self.mover.reposition(view)


def halves(strategy: Strategy) -> tuple[Strategy, Strategy]:
    """Who matches and who repositions."""
    return (strategy.matcher, strategy.mover) if isinstance(strategy, Combined) else (strategy, strategy)


def recorded(strategy: Strategy) -> dict[str, float]:
    """What a strategy, or each half of one, has passed to `record`."""
    return {name: number for half in halves(strategy) for name, number in half._recorded.items()}


def overrides(strategy: Strategy, method: str) -> bool:
    return getattr(getattr(strategy, method), "__func__", None) is not getattr(Strategy, method)
