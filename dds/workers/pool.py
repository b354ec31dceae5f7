"""Running jobs on this machine's cores, or in this process. A pool serves any number of batches, and any function."""

import io
import os
import pickle
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any, Self, TypeVar
from uuid import uuid4

from dds.workers.worker import Call, Failed, Worker

Tag = TypeVar("Tag")

AHEAD = 8  # jobs that wait for each worker
_WAKE_S = 0.2  # on Windows, Ctrl-C is noticed only between waits


@dataclass(eq=False)
class Shared:
    """A large argument of many jobs. A worker is sent it once, and keeps it until another comes for its `slot`."""

    slot: str
    value: Any
    key: str = field(default_factory=lambda: uuid4().hex)
    """Equal keys promise equal values."""
    part: "Shared | None" = None
    """Something in `value` that other values hold too, such as a scenario's city. It is sent by itself."""

    @cached_property
    def pickled(self) -> bytes:
        part = self.part

        class Pickler(pickle.Pickler):
            def persistent_id(self, item: Any) -> str | None:
                return part.slot if part and item is part.value else None

        buffer = io.BytesIO()
        Pickler(buffer, pickle.HIGHEST_PROTOCOL).dump(self.value)
        return buffer.getvalue()


@dataclass(frozen=True)
class Job:
    """`function(*shared values, *arguments)`. A worker must be able to import the function."""

    function: Callable[..., Any]
    shared: tuple[Shared, ...] = ()
    arguments: tuple[Any, ...] = ()
    timeout_s: float | None = None

    def packed(self) -> tuple[Call, list[Shared]]:
        """What a worker is sent, and all that it may ask for."""
        needed = [each for shared in self.shared for each in (shared.part, shared) if each]
        work = pickle.dumps((self.function, [each.slot for each in self.shared], self.arguments))
        return Call(work, {each.slot: each.key for each in needed}, self.timeout_s), needed


class Pool:
    """The base class runs jobs in this process: a debugger works and nothing is pickled, but no time limit holds."""

    shares_files = True

    def run(self, jobs: Iterable[tuple[Tag, Job]]) -> Iterator[list[tuple[Tag, Any]]]:
        """Yield, several times a second, what has ended since the last yield: each job's result, or `Failed`.

        Jobs are drawn only as they are needed.
        """
        waiting, tags, ended = iter(jobs), dict[Any, Tag](), SimpleQueue[Any]()
        while True:
            for tag, job in islice(waiting, max(self._room() - len(tags), 0)):
                tags[future := self._submit(job)] = tag
                future.add_done_callback(ended.put)
            if not tags:
                return
            futures = []
            with suppress(Empty):
                futures = [ended.get(timeout=_WAKE_S), *(ended.get() for _ in range(ended.qsize()))]
            yield [(tags.pop(future), self._outcome(future)) for future in futures]

    def close(self) -> None:
        """Stop all work at once."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _room(self) -> int:
        return 1

    def _submit(self, job: Job) -> Any:
        future = Future[Any]()
        try:
            future.set_result(job.function(*(each.value for each in job.shared), *job.arguments))
        except Exception as error:
            future.set_result(Failed.of(error))
        return future

    def _outcome(self, future: Any) -> Any:
        try:
            return future.result()
        except Exception as error:
            return Failed.of(error)


class LocalPool(Pool):
    """Up to `count` workers, by default one for each core. Each has a thread that feeds it."""

    def __init__(self, count: int | None = None) -> None:
        self._count, self._own, self._workers = count or core_count(), threading.local(), list[Worker]()
        self._threads, self._closed = ThreadPoolExecutor(self._count), False

    def close(self) -> None:
        self._closed = True
        for worker in self._workers:
            worker.kill()
        self._threads.shutdown(cancel_futures=True)

    def _room(self) -> int:
        return AHEAD * self._count

    def _submit(self, job: Job) -> Any:
        call, needed = job.packed()
        return self._threads.submit(self._call, call, {each.slot: each.pickled for each in needed})

    def _call(self, call: Call, values: dict[str, bytes]) -> Any:
        if not hasattr(self._own, "worker"):
            self._own.worker = Worker()
            self._workers.append(self._own.worker)
        return None if self._closed else self._own.worker.call(call, values, wanted=lambda: not self._closed)


def core_count() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
