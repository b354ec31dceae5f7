"""The kernel's loops are compiled when they are first used, and kept on disk for every later process."""

from collections.abc import Callable
from functools import cache

from dds.compiled import is_cached
from dds.kernel import transitions
from dds.plugins.simulate import simulate


def compile_if_new(say: Callable[[str], None]) -> None:
    """After an install, compile here and say so, before every worker would do it in silence."""
    if not is_cached(transitions.match_by_circles):
        say("Compiling the simulator, once for this installation...")
        warm_up()


@cache
def warm_up() -> None:
    """Load or compile the loops of matching and moving."""
    simulate("night-city", "hotspot")
