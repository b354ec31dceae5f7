"""Worker processes. A job that raises, hangs or kills its process costs that job and no other.

A worker is a fresh interpreter that never imports the caller's script, so a script needs no `__main__` guard.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from queue import Queue
from typing import Any, Protocol, TypeVar

from dds.batch.serving import Failed, Job, Parcel, packed

Tag = TypeVar("Tag")
Tell = Callable[[Any, Any], None]

_AHEAD = 8  # jobs that wait for each worker
_ONE_THREAD = dict.fromkeys(
    [f"{name}_NUM_THREADS" for name in ("OMP", "OPENBLAS", "MKL", "NUMBA", "NUMEXPR")] + ["VECLIB_MAXIMUM_THREADS"], "1"
)
# Ctrl-C reaches the whole process group, and is the parent's to deal with.
_BOOT = (
    "import signal, sys; signal.signal(signal.SIGINT, signal.SIG_IGN); sys.path[:] = sys.argv[1:]; "
    "from dds.batch.serving import serve; serve()"
)


class Pool(Protocol):
    shares_files: bool

    def parcel(self, key: str, value: Any, first: Any = None) -> Parcel:
        """Wrap something for jobs whose first parcel is `first`."""

    def run(self, jobs: Iterable[tuple[Tag, Job]], tell: Tell) -> Iterator[list[tuple[Tag, Any]]]:
        """Yield what has ended since the last yield: each job's value, or `Failed`. Jobs are drawn as needed."""

    def close(self) -> None:
        """Stop all work at once."""


class Worker:
    """One process, started when it is first needed and again after it dies."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._held: dict[str, list[str]] = {}
        """The parcels that the process has, each with those that came before it in its job."""
        self._lock, self._closed = threading.Lock(), False

    def run(self, job: Job, tell: Callable[[Any], None] = lambda news: None) -> Any:
        process, late = self._started(), threading.Event()
        assert process.stdin and process.stdout
        keys = [parcel.key for parcel in job.parcels]
        self._held = {key: before for key, before in self._held.items() if _still_wanted(key, before, keys)}
        kept = set(self._held)
        news = {parcel.key: parcel.content for parcel in job.parcels if parcel.key not in kept}
        self._held |= {key: keys[:at] for at, key in enumerate(keys)}
        timer = threading.Timer(job.timeout_s, lambda: _expire(process, late)) if job.timeout_s else None
        try:
            pickle.dump(pickle.dumps((job.work, keys, kept, news, job.arguments, bool(timer))), process.stdin)
            process.stdin.flush()
            while (message := pickle.load(process.stdout))[0] != "end":
                if message[0] == "news":
                    tell(message[1])
                elif timer:
                    timer.start()
            return message[1]
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            if late.is_set():
                return Failed(f"it was still running after {job.timeout_s:g} s, and was stopped")
            return Failed(_obituary(process.wait()))
        finally:
            if timer and timer.is_alive():
                timer.cancel()
                timer.join()
            if late.is_set():
                process.wait()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._end()

    def _started(self) -> subprocess.Popen[bytes]:
        with self._lock:
            if self._closed:
                raise InterruptedError("the batch is over")
            if self._process is None or self._process.poll() is not None:
                self._end()
                command = [sys.executable, "-c", _BOOT, *map(str, sys.path)]
                pipe = subprocess.PIPE
                self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, env=os.environ | _ONE_THREAD)
            return self._process

    def _end(self) -> None:
        if self._process:
            self._process.kill()
            with suppress(OSError), self._process:  # closes the pipes, and waits
                self._process, self._held = None, {}


def _still_wanted(key: str, before: list[str], keys: list[str]) -> bool:
    """One city and one setting at a time, with all the strategies that have played it."""
    return before == keys[:-1] or [*before, key] == keys[: len(before) + 1]


def _expire(process: subprocess.Popen[bytes], late: threading.Event) -> None:
    late.set()
    process.kill()


def _obituary(status: int) -> str:
    if status >= 0:
        return f"its worker process exited with status {status}"
    advice = "; did it run out of memory?" if -status == signal.SIGKILL else ""
    return f"its worker process was killed by signal {-status} ({signal.strsignal(-status)}){advice}"


class LocalPool:
    """Workers on this machine. A thread feeds each one, so none waits while a result is being saved."""

    shares_files = True

    def __init__(self, count: int) -> None:
        self._workers = [Worker() for _ in range(count)]

    def parcel(self, key: str, value: Any, first: Any = None) -> Parcel:
        return Parcel(key, packed(value, first))

    def run(self, jobs: Iterable[tuple[Tag, Job]], tell: Tell) -> Iterator[list[tuple[Tag, Any]]]:
        waiting = iter(jobs)
        todo: Queue[tuple[Tag, Job] | None] = Queue()
        ended: Queue[tuple[Tag, Any]] = Queue()
        for worker in self._workers:
            threading.Thread(target=_feed, args=(worker, todo, ended, tell), daemon=True).start()
        try:
            open_count = 0
            while True:
                for job in islice(waiting, _AHEAD * len(self._workers) - open_count):
                    todo.put(job)
                    open_count += 1
                if not open_count:
                    return
                burst = [ended.get(), *(ended.get() for _ in range(ended.qsize()))]
                open_count -= len(burst)
                yield burst
        finally:
            for _ in self._workers:
                todo.put(None)

    def close(self) -> None:
        for worker in self._workers:
            worker.close()


def _feed(worker: Worker, todo: Queue[tuple[Tag, Job] | None], ended: Queue[tuple[Tag, Any]], tell: Tell) -> None:
    for tag, job in iter(todo.get, None):
        try:
            ended.put((tag, worker.run(job, partial(tell, tag))))
        except Exception as error:
            ended.put((tag, Failed.of(error)))


class InProcess:
    """No worker at all: a debugger works, and nothing is pickled."""

    shares_files = True

    def parcel(self, key: str, value: Any, first: Any = None) -> Parcel:
        return Parcel(key, value)

    def run(self, jobs: Iterable[tuple[Tag, Job]], tell: Tell) -> Iterator[list[tuple[Tag, Any]]]:
        for tag, job in jobs:
            try:
                outcome = job.work(partial(tell, tag), *(parcel.content for parcel in job.parcels), *job.arguments)
            except Exception as error:
                outcome = Failed.of(error)
            yield [(tag, outcome)]

    def close(self) -> None:
        pass


def core_count() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
