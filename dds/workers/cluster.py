"""Running jobs on a Dask cluster.

Each Dask thread hands its jobs to a worker process of ours, so time limits, crashes and threads are dealt with
as on one machine, and no strategy can bring a Dask worker down.
"""

import logging
import threading
import time
import warnings
from collections.abc import Callable
from functools import cache, cached_property
from typing import Any
from uuid import uuid4
from weakref import WeakKeyDictionary

from dds.errors import InputError
from dds.version import VERSION
from dds.workers.pool import AHEAD, Job, Pool, Shared
from dds.workers.worker import Call, Failed, Worker

_CONNECT_S = 10
_LOOK_EVERY_S = 2
_IDLE_S = 10  # nobody tells a machine that a batch is over, since its command may have been killed


class ClusterPool(Pool):
    shares_files = False

    def __init__(self, address: str, say: Callable[[str], None]) -> None:
        self._address, self._say, self._id = address, say, uuid4().hex
        self._sent = WeakKeyDictionary[Shared, Any]()
        self._threads: int | None = None
        self._looked_s = 0.0

    def close(self) -> None:
        if client := vars(self).pop("_client", None):
            # Closing a client that is trying to reconnect logs a traceback, which would bury our message.
            log = logging.getLogger("distributed.client")
            was_disabled, log.disabled = log.disabled, True
            try:
                client.close()
            finally:
                log.disabled = was_disabled

    @cached_property
    def _client(self) -> Any:
        try:
            from distributed import Client
        except ImportError:
            raise InputError("--cluster needs Dask: in the DDS checkout, run pip install '.[cluster]'") from None
        try:
            return Client(self._address, timeout=_CONNECT_S, set_as_default=False)  # type: ignore[no-untyped-call]
        except (OSError, ValueError, TypeError) as error:
            raise InputError(f"no Dask scheduler answers at {self._address}: {error}") from error

    def _room(self) -> int:
        """Workers may come and go during a batch."""
        client = self._client
        if self._threads is None or time.monotonic() - self._looked_s >= _LOOK_EVERY_S:
            try:
                threads = sum(client.nthreads().values())
            except Exception as error:
                raise self._lost() from error
            if not threads and self._threads != 0:
                self._say(f"The scheduler at {self._address} has no workers; waiting for some.")
            self._threads, self._looked_s = threads, time.monotonic()
        return max(AHEAD * self._threads, 1)

    def _submit(self, job: Job) -> Any:
        call, needed = job.packed()
        return self._client.submit(_play, self._id, VERSION, tuple(call), *map(self._send, needed), pure=False)

    def _send(self, shared: Shared) -> Any:
        """As a task and not as scattered data, so that the scheduler can send it again when a worker is lost."""
        if shared not in self._sent:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                self._sent[shared] = self._client.submit(bytes, shared.pickled, pure=False)
        return self._sent[shared]

    def _outcome(self, future: Any) -> Any:
        if future.cancelled():
            raise self._lost()
        return super()._outcome(future)

    def _lost(self) -> InputError:
        return InputError(
            f"the scheduler at {self._address} is gone. Finished runs are kept, and the same command resumes"
        )


# What follows runs in a Dask worker.

_idle: dict[Worker, tuple[str, float]] = {}
"""The pool that each idle process serves, and since when it has been idle."""
_lock = threading.Lock()


def _play(pool: str, version: str, packed: tuple[Any, ...], *values: bytes) -> Any:
    from distributed import get_worker

    if version != VERSION:
        return Failed(f"a worker has DDS {VERSION}, and this batch needs {version}; install the same on all machines")
    call, dask = Call(*packed), get_worker()
    task = dask.state.tasks[dask.get_current_task()]  # the scheduler cancels it when its client has gone
    with _lock:
        worker = next((each for each, (owner, _) in _idle.items() if owner == pool), None) or Worker()
        _idle.pop(worker, None)
        _start_ending_idle_workers()
    try:
        return worker.call(call, dict(zip(call.keys, values, strict=True)), lambda: task.state != "cancelled")
    finally:
        with _lock:
            _idle[worker] = pool, time.monotonic()


@cache
def _start_ending_idle_workers() -> None:
    def watch() -> None:
        while True:
            time.sleep(1)
            with _lock:
                for worker in [each for each, (_, since_s) in _idle.items() if time.monotonic() - since_s > _IDLE_S]:
                    del _idle[worker]
                    worker.kill()

    threading.Thread(target=watch, daemon=True).start()
