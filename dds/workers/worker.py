"""One worker process. A job that raises, hangs or kills it costs that job and no other.

loky starts the process: a fresh interpreter that never imports the caller's script, which so needs no `__main__` guard.
Jobs go over a plain pipe, and not through a library's pool. A death breaks a whole loky pool, and a pool for each
worker took a batch from 0.7 to 1.1 ms a run. pebble never finishes a job whose process exits with status 0.

This module imports nothing heavy, so that a worker is tied to its parent at once.
"""

import gc
import io
import math
import multiprocessing.resource_tracker
import os
import pickle
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from enum import IntEnum
from functools import cache
from multiprocessing.connection import Connection, wait
from typing import Any, NamedTuple

from dds.imports import importing_libraries
from dds.user_code.tracebacks import error_line

_ONE_THREAD = dict.fromkeys(
    [f"{name}_NUM_THREADS" for name in ("OMP", "OPENBLAS", "MKL", "NUMBA", "NUMEXPR")] + ["VECLIB_MAXIMUM_THREADS"], "1"
)
_KILL = getattr(signal, "SIGKILL", signal.SIGTERM)
_starting = threading.Lock()


class Failed(NamedTuple):
    """The outcome of a job that did not finish. The cause is one line."""

    cause: str
    details: str = ""

    @classmethod
    def of(cls, error: BaseException) -> "Failed":
        return cls(error_line(error), "".join(traceback.format_exception(error)))


class Call(NamedTuple):
    """A job as a worker gets it: `function(*values of slots, *arguments)`. `work` is a pickle of those three."""

    work: bytes
    keys: dict[str, str]
    """The key of the value that each slot must hold."""
    timeout_s: float | None


class _Lacking(str):
    """A worker asks for the value of this slot."""


class _Clock(IntEnum):
    """A worker says whether its time counts. It does not while loading and compiling, and these can nest."""

    STOP = -1
    GO = 1


class Worker:
    """The process starts when it is first needed, and again after it has ended."""

    def __init__(self) -> None:
        self._process: Any = None

    def call(self, call: Call, values: Mapping[str, bytes], wanted: Callable[[], bool]) -> Any:
        """The job's result, or `Failed`. `values` has each slot's pickle. A job that is not `wanted` is ended."""
        if not (self._process and self._process.is_alive()):
            self._start()
        clock, left_s = 0, call.timeout_s or math.inf
        with suppress(EOFError, OSError):
            self._pipe.send(call)
            while left_s > 0 and wanted():
                began_s = time.monotonic()
                has_news = self._pipe.poll(min(left_s, 1))
                left_s -= (time.monotonic() - began_s) * (clock > 0)
                if not has_news:
                    if not self._process.is_alive():  # a process that it forked can keep the pipe open
                        break
                elif isinstance(news := self._pipe.recv(), _Lacking):
                    self._pipe.send_bytes(values[news])
                elif isinstance(news, _Clock):
                    clock += news
                else:
                    return news
        if left_s <= 0:
            self.kill()
            return Failed(f"it was still running after {call.timeout_s:g} s, and was stopped")
        self._process.join(1 if wanted() else 0)
        self.kill()
        return Failed(_cause_of_death(self._process.exitcode or 0))

    def kill(self) -> None:
        """Any thread may call this."""
        if self._process and self._process.is_alive():
            with suppress(OSError):
                os.kill(self._process.pid, _KILL)
            self._process.join()

    def _start(self) -> None:
        from loky.backend.process import LokyProcess

        (self._pipe, pipe), (lifeline, self._lifeline) = multiprocessing.Pipe(), multiprocessing.Pipe(duplex=False)
        process = LokyProcess(target=_serve, args=(pipe, lifeline), daemon=True, env=_ONE_THREAD)
        with pipe, lifeline, _safe_start():
            process.start()
        self._process = process


def _cause_of_death(status: int) -> str:
    if status >= 0:
        return f"its worker process exited with status {status}"
    advice = "; did it run out of memory?" * (-status == _KILL)
    return f"its worker process was killed by signal {-status} ({signal.strsignal(-status)}){advice}"


@contextmanager
def _safe_start() -> Iterator[None]:
    """Start a process that imports nothing from the working folder and is deaf to Ctrl-C, also from a daemon."""
    from loky.backend import resource_tracker

    with _starting, ExitStack() as undo:
        if "PYTHONSAFEPATH" not in os.environ:
            os.environ["PYTHONSAFEPATH"] = "1"
            undo.callback(os.environ.pop, "PYTHONSAFEPATH")
        if (this := multiprocessing.current_process()).daemon:  # as a Dask worker is
            this.daemon = False
            undo.callback(setattr, this, "daemon", True)
        if os.name == "posix":
            resource_tracker.ensure_running()  # loky would start these two itself, and each would unblock SIGINT
            multiprocessing.resource_tracker.ensure_running()
            blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            undo.callback(signal.pthread_sigmask, signal.SIG_SETMASK, blocked)
        yield


# What follows runs in the worker.

_slots: dict[str, tuple[str, Any]] = {}
"""The key and the value that each slot holds."""


def _serve(pipe: Connection, lifeline: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _end_with(lifeline)
    os.environ.pop("PYTHONSAFEPATH", None)
    multiprocessing.current_process().daemon = False  # a strategy may start processes of its own
    os.dup2(2, 1)  # what it prints goes to stderr
    sys.stdout = sys.stderr
    with suppress(EOFError, OSError):
        while True:
            call = pipe.recv()
            try:
                pipe.send(_perform(call, pipe))
            except BaseException as error:
                pipe.send(Failed.of(error))
            _freeze_libraries()


def _end_with(lifeline: Connection) -> None:
    """End as soon as the parent, which holds the other end of this pipe, has gone."""

    def watch() -> None:
        wait([lifeline])
        os._exit(0)

    threading.Thread(target=watch, daemon=True).start()
    if sys.platform == "linux":  # SIGIO ends it even where C code never lets that thread run
        import fcntl

        fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)


def _perform(call: Call, pipe: Connection) -> Any:
    lacking = [slot for slot, key in call.keys.items() if slot not in _slots or _slots[slot][0] != key]
    for slot in lacking:
        _slots.pop(slot, None)
    with importing_libraries():
        for slot in lacking:
            pipe.send(_Lacking(slot))
            _slots[slot] = call.keys[slot], _Unpickler(io.BytesIO(pipe.recv_bytes())).load()
        function, slots, arguments = pickle.loads(call.work)
    with _timed(pipe) if call.timeout_s else nullcontext():
        return function(*(_slots[slot][1] for slot in slots), *arguments)


class _Unpickler(pickle.Unpickler):
    def persistent_load(self, slot: str) -> Any:
        return _slots[slot][1]


@contextmanager
def _timed(pipe: Connection) -> Iterator[None]:
    from numba.core import event

    from dds.plugins.precompile import warm_up

    class Compiling(event.Listener):
        def on_start(self, event: object) -> None:
            pipe.send(_Clock.STOP)

        def on_end(self, event: object) -> None:
            pipe.send(_Clock.GO)

    warm_up()
    with event.install_listener("numba:compiler_lock", Compiling()):
        pipe.send(_Clock.GO)
        yield


@cache
def _freeze_libraries() -> None:
    """Keep the garbage collector off what the first job has loaded, such as numba's compiler."""
    gc.collect()
    gc.freeze()
