"""Playing a whole night under one strategy."""

from collections.abc import Callable
from time import perf_counter

import numpy as np

from dds.errors import RuleError
from dds.kernel.decisions import Matches
from dds.kernel.result import Result
from dds.kernel.simulation import Simulation
from dds.kernel.strategy import Strategy, halves, overrides

_NO_MATCHES = Matches(np.arange(0), np.arange(0))


def play(
    simulation: Simulation,
    strategy: Strategy,
    name: str | None = None,
    watch: Callable[[Simulation], None] | None = None,
) -> Result:
    """Play with a fresh copy of `strategy`, which errors call `name`. `watch` sees each decision before it is made."""
    history = simulation.night.history
    began_s = perf_counter()
    matcher, mover = halves(strategy.ready_for(history))
    strategy_s = perf_counter() - began_s
    own_matching, own_moves = overrides(matcher, "match"), overrides(mover, "reposition")
    try:
        while simulation.advance():
            if watch:
                watch(simulation)
            matches = None
            if own_matching:
                began_s = perf_counter()
                matches = matcher.match(simulation.view())
                strategy_s += perf_counter() - began_s
                matches = _NO_MATCHES if matches is None else matches
            simulation.match(matches)
            if own_moves and simulation.repositioning:
                began_s = perf_counter()
                moves = mover.reposition(simulation.view())
                strategy_s += perf_counter() - began_s
                simulation.move(moves)
    except RuleError as error:
        raise RuleError(f"{name or strategy!s} broke a rule at {simulation.now_s:.10g} s: {error}") from None
    return simulation.result(strategy_s)
