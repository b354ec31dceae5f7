"""Sharing rows out among threads. Compiled code holds no lock, and this starts far sooner than numba's `prange`."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import TypeVar

Done = TypeVar("Done")


def share(work: Callable[[int, int, int], Done], count: int, threads: int) -> list[Done]:
    """Call `work(thread, first, last)` for an equal part of `count` rows on each thread, the caller's among them."""
    if threads == 1:
        return [work(0, 0, count)]
    pool = _pool(threads - 1, os.getpid())
    others = [pool.submit(work, i, count * i // threads, count * (i + 1) // threads) for i in range(1, threads)]
    try:
        return [work(0, 0, count // threads), *(other.result() for other in others)]
    except BaseException:
        wait(others)
        raise


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _pool(workers: int, process: int) -> ThreadPoolExecutor:
    """A forked process has none of its parent's threads, so it gets a pool of its own."""
    return ThreadPoolExecutor(workers)
