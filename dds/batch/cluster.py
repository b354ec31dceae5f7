"""A batch on a Dask cluster.

Each Dask thread hands its jobs to a worker process of ours, so time limits, crashes and threads are dealt with
as on one machine, and no strategy can bring a Dask worker down.
"""

import logging
import pickle
import threading
import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any
from uuid import uuid4

from dds.batch.serving import Failed, Job, Parcel, packed
from dds.batch.workers import Tag, Tell, Worker
from dds.errors import InputError
from dds.version import VERSION

_CONNECT_S = 10
_AHEAD = 3  # jobs that wait for each thread of the cluster
_LOOK_EVERY_S = 2
_ABANDONED_S = 60


class ClusterPool:
    shares_files = False

    def __init__(self, address: str, say: Callable[[str], None]) -> None:
        self._address, self._say, self._batch = address, say, uuid4().hex
        self._client: Any = None
        self._threads: dict[str, int] | None = None
        self._looked_s = 0.0

    def parcel(self, key: str, value: Any, first: Any = None) -> Parcel:
        """A task and not scattered data, so that the scheduler can send it again when a worker is lost."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return Parcel(key, self._connected().submit(bytes, packed(value, first), pure=False))

    def run(self, jobs: Iterable[tuple[Tag, Job]], tell: Tell) -> Iterator[list[tuple[Tag, Any]]]:
        waiting, tags, homes = iter(jobs), dict[Any, Tag](), dict[Any, str | None]()
        ended: SimpleQueue[Any] = SimpleQueue()
        while True:
            threads, load = self._thread_counts(), Counter(homes.values())
            for tag, job in islice(waiting, max(_AHEAD * sum(threads.values()) - len(tags), not tags)):
                # Left to itself, Dask would heap the jobs on the worker that holds the parcels.
                home = min(threads, key=lambda address: load[address] / threads[address], default=None)
                future = self._submit(job, home)
                tags[future], homes[future] = tag, home
                load[home] += 1
                future.add_done_callback(ended.put)
            if not tags:
                return
            with suppress(Empty):
                burst = [ended.get(timeout=_LOOK_EVERY_S), *(ended.get() for _ in range(ended.qsize()))]
                for future in burst:
                    del homes[future]
                yield [(tags.pop(future), self._outcome(future)) for future in burst]

    def close(self) -> None:
        if client := self._client:
            self._client = None
            with suppress(Exception):  # the scheduler may be gone
                if client.status == "running":
                    client.run(_release, self._batch, on_error="ignore")
            # Closing a client that is trying to reconnect logs a traceback, which would bury our message.
            log = logging.getLogger("distributed.client")
            was_disabled, log.disabled = log.disabled, True
            try:
                client.close()
            finally:
                log.disabled = was_disabled

    def _connected(self) -> Any:
        if self._client is None:
            try:
                from distributed import Client
            except ImportError:
                raise InputError("--cluster needs Dask: in the DDS checkout, run pip install '.[cluster]'") from None
            try:
                self._client = Client(self._address, timeout=_CONNECT_S, set_as_default=False)  # type: ignore[no-untyped-call]
            except (OSError, ValueError, TypeError) as error:
                raise InputError(f"no Dask scheduler answers at {self._address}: {error}") from error
        return self._client

    def _submit(self, job: Job, home: str | None) -> Any:
        bare = pickle.dumps(replace(job, parcels=tuple(Parcel(parcel.key, None) for parcel in job.parcels)))
        contents = [parcel.content for parcel in job.parcels]
        place = {"workers": [home], "allow_other_workers": True} if home else {}
        return self._client.submit(_work, self._batch, VERSION, bare, *contents, pure=False, **place)

    def _outcome(self, future: Any) -> Any:
        if future.cancelled():
            raise self._lost()
        try:
            return future.result()
        except Exception as error:
            return Failed.of(error)

    def _thread_counts(self) -> dict[str, int]:
        """By worker. Workers may come and go during a batch."""
        client = self._connected()
        if self._threads is None or time.monotonic() - self._looked_s >= _LOOK_EVERY_S:
            try:
                threads = dict(client.nthreads())
            except Exception as error:
                raise self._lost() from error
            if not threads and self._threads != {}:
                self._say(f"The scheduler at {self._address} has no workers; waiting for some.")
            self._threads, self._looked_s = threads, time.monotonic()
        return self._threads

    def _lost(self) -> InputError:
        return InputError(
            f"the scheduler at {self._address} is gone. Finished runs are kept, and the same command resumes"
        )


# What follows runs in a Dask worker. It knows each of our processes there: its batch, and since when it is idle.
_processes: dict[Worker, tuple[str, float | None]] = {}
_lock = threading.Lock()


def _work(batch: str, version: str, pickled: bytes, *contents: bytes) -> Any:
    if version != VERSION:
        return Failed(f"a worker has DDS {VERSION}, and this batch needs {version}; install the same on all machines")
    job: Job = pickle.loads(pickled)
    parcels = tuple(Parcel(parcel.key, content) for parcel, content in zip(job.parcels, contents, strict=True))
    with _lock:
        idle = [each for each, (owner, since_s) in _processes.items() if owner == batch and since_s is not None]
        worker = idle[0] if idle else Worker()
        _processes[worker] = batch, None
    _release(None)
    try:
        return worker.run(replace(job, parcels=parcels))
    finally:
        with _lock:
            if worker in _processes:
                _processes[worker] = batch, time.monotonic()


def _release(batch: str | None) -> None:
    """End the processes of a batch that is over, and those that a killed client left idle."""
    with _lock:
        for worker, (owner, since_s) in list(_processes.items()):
            if owner == batch or (since_s is not None and time.monotonic() - since_s > _ABANDONED_S):
                del _processes[worker]
                worker.close()
