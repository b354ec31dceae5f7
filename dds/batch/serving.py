"""Inside a worker process: jobs come in on stdin and their outcomes go out on stdout, as pickles."""

import gc
import io
import os
import pickle
import sys
import threading
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from queue import SimpleQueue
from typing import Any, BinaryIO

from dds.plugins.compiling import warm_up
from dds.user_code import blame


@dataclass(frozen=True)
class Parcel:
    """Something large that many jobs use. A worker is sent its `content` once, as a pickle."""

    key: str
    content: Any


@dataclass(frozen=True)
class Job:
    """`work(tell, *parcels, *arguments)`. A worker keeps each parcel for as long as those before it stay the same."""

    work: Callable[..., Any]
    parcels: tuple[Parcel, ...]
    arguments: tuple[Any, ...] = ()
    timeout_s: float | None = None


@dataclass(frozen=True)
class Failed:
    cause: str
    details: str = ""

    @classmethod
    def of(cls, error: BaseException) -> "Failed":
        """The cause is one line, with the last place in the user's code that the error passed through."""
        return cls(blame(error), "".join(traceback.format_exception(error)))


def packed(value: Any, first: Any = None) -> bytes:
    """A parcel's content. Where `value` holds the job's `first` parcel, it only refers to it."""

    class Packer(pickle.Pickler):
        def persistent_id(self, item: Any) -> str | None:
            return "first" if item is first and first is not None else None

    buffer = io.BytesIO()
    Packer(buffer, pickle.HIGHEST_PROTOCOL).dump(value)
    return buffer.getvalue()


def _unpacked(content: bytes, shelf: dict[str, Callable[[], Any]], first: str) -> Any:
    class Unpacker(pickle.Unpickler):
        def persistent_load(self, name: Any) -> Any:
            return shelf[first]()

    return Unpacker(io.BytesIO(content)).load()


def serve() -> None:
    inbox, outbox = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what a strategy prints goes to stderr
    sys.stdout = sys.stderr
    jobs: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_listen, args=(inbox, jobs), daemon=True).start()
    shelf: dict[str, Callable[[], Any]] = {}

    def send(kind: str, value: Any = None) -> None:
        outbox.write(pickle.dumps((kind, value)))
        outbox.flush()

    while True:
        message = jobs.get()
        try:
            work, keys, kept, news, arguments, timed = pickle.loads(message)
            for key in shelf.keys() - kept:
                del shelf[key]
            shelf |= {key: cache(partial(_unpacked, news[key], shelf, keys[0])) for key in news}
            parcels = [shelf[key]() for key in keys]
            if timed:
                warm_up()  # not on the first run's clock
                send("began")
            send("end", work(partial(send, "news"), *parcels, *arguments))
        except BaseException as error:
            send("end", Failed.of(error))
        _settle()


def _listen(inbox: BinaryIO, jobs: SimpleQueue[bytes]) -> None:
    """Leave as soon as the parent has gone, even in the middle of a job."""
    try:
        while True:
            jobs.put(pickle.load(inbox))
    finally:
        os._exit(0)


@cache
def _settle() -> None:
    """Spare the garbage collector from walking the libraries' objects again and again."""
    gc.collect()
    gc.freeze()
