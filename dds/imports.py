"""Importing large libraries quickly."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_MANY_MODULES = 100


@contextmanager
def importing_libraries() -> Iterator[None]:
    """Keep the garbage collector off what the block imports, which it would walk again and again, and at the exit.

    This changes the whole process, so it is only for those that DDS owns: its command and its workers.
    """
    count, was_enabled = len(sys.modules), gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if len(sys.modules) > count + _MANY_MODULES:
            gc.freeze()
        if was_enabled:
            gc.enable()
