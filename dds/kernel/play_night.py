"""Playing a whole night under one strategy."""

from collections.abc import Callable
from time import perf_counter

from dds.errors import RuleError
from dds.kernel.decisions import NO_MATCHES
from dds.kernel.result import Result
from dds.kernel.simulation import Simulation
from dds.kernel.strategy import Strategy, halves, overrides, recorded


def play(
    simulation: Simulation,
    strategy: Strategy,
    name: str | None = None,
    watch: Callable[[Simulation], None] | None = None,
) -> Result:
    """Play with a fresh copy of `strategy`, which errors call `name`. `watch` sees each decision before it is made.

    A simulation that stands at a decision goes on from there.
    """
    history = simulation.night.history
    began_s = perf_counter()
    ready = strategy.ready_for(history)
    matcher, mover = halves(ready)
    strategy_s = perf_counter() - began_s
    own_matching, own_moves = overrides(matcher, "match"), overrides(mover, "reposition")
    resuming = simulation.deciding
    try:
        while (own_matching or own_moves or watch) and (resuming or simulation.advance()):
            resuming = False
            if watch:
                watch(simulation)
            if not simulation.matched:
                matches = None
                if own_matching:
                    began_s = perf_counter()
                    matches = matcher.match(simulation.view())
                    strategy_s += perf_counter() - began_s
                    matches = NO_MATCHES if matches is None else matches
                simulation.match(matches)
            if own_moves and simulation.repositioning:
                began_s = perf_counter()
                moves = mover.reposition(simulation.view())
                strategy_s += perf_counter() - began_s
                simulation.move(moves)
    except RuleError as error:
        raise RuleError(f"{name or strategy!s} broke a rule at {simulation.now_s:.10g} s: {error}") from None
    return simulation.result(strategy_s, recorded(ready) | ({"cheating": 1} if history.cheating else {}))
