"""Reading a store of format 1, in the terms of today's."""

import json
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

_RENAMED = {"worlds": "starts", "players": "strategies"}


def runs(old: sqlite3.Connection) -> Iterator[tuple[Any, str, dict[str, Any], dict[str, Any] | None]]:
    """Each run's key, scores, digest and replay. A damaged run is left out."""
    key = "world, player, seed"
    query = f"SELECT {key}, CAST(scores AS BLOB), digest, replay FROM runs LEFT JOIN replays USING ({key})"
    for *run, scores, digest, replay in old.execute(query):
        with suppress(ValueError):
            if arrays := _arrays(digest):
                yield run, json.dumps(json.loads(scores)), arrays, _arrays(replay)


def failures(old: sqlite3.Connection) -> list[Any]:
    """Those of the latest batch: each run's key in three parts, its cause and its traceback."""
    return old.execute("SELECT world, player, seed, cause, details FROM failures").fetchall()


def notes(old: sqlite3.Connection) -> tuple[dict[str, Any] | None, dict[str, Any]]:
    """The manifest of the latest batch, which is the only one that format 1 kept, and the other notes."""
    try:
        notes = {name: json.loads(value) for name, value in old.execute("SELECT name, value FROM notes")}
    except ValueError as error:
        raise sqlite3.DatabaseError(error) from error
    notes["outputs"] = ["batch.json", "runs.csv", "summary.csv", "report.html"]
    notes["outputs"] += ["failures.csv"] * bool(notes.pop("failures.csv", False))
    if manifest := notes.pop("batch", None):
        settings = [{_RENAMED.get(key, key): value for key, value in each.items()} for each in manifest["settings"]]
        manifest |= {"settings": settings, "maps": [each["facts"]["map"] for each in settings]}
        for index, setting in enumerate(settings):
            setting["facts"]["map"] = index
    return manifest, notes


def _arrays(packed: bytes | None) -> dict[str, Any] | None:
    """They were deflated: a line of JSON with each array's name, type and shape, then their bytes."""
    with suppress(zlib.error, ValueError, TypeError):
        header, _, body = zlib.decompress(packed or b"").partition(b"\n")
        arrays, offset = {}, 0
        for name, dtype, shape in json.loads(header):
            arrays[name] = np.frombuffer(body, dtype, int(np.prod(shape)), offset).reshape(shape)
            offset += arrays[name].nbytes
        return arrays
    return None
