"""The kernel's loops are compiled when they are first used, and kept on disk for every later process."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

from dds.kernel import reach
from dds.plugins.simulate import simulate


def compile_if_new(say: Callable[[str], None]) -> None:
    """After an install, compile here and say so, before every worker would do it in silence."""
    search: Any = reach.search
    written_s = Path(reach.__file__).stat().st_mtime
    indexes = partial(Path(search.stats.cache_path).glob, "reach.search-*.nbi")
    if not any(index.stat().st_mtime >= written_s for index in indexes()):
        say("Compiling the simulator, once for this installation...")
        warm_up()
        for index in indexes():
            index.touch()  # numba leaves it as it is when the same source is installed again


@cache
def warm_up() -> None:
    """Load or compile the loops of matching and moving."""
    simulate("night-city", "hotspot")
