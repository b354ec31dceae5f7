"""The model file: arrays and JSON in a NumPy archive, read without running any code.

The entry `dds.json` holds UTF-8 JSON. `format` is 1, and `dds` the version that wrote it. `about` says what it was
trained for: `strategy`, `options`, `scenario`, `city`, the recorded `days`, `seed`, `episode`, and the `curve`.
`values` is the checkpoint, where `{"array": 3}` stands for the entry `array3`, `{"tuple": [...]}` for a tuple, and
`{"dict": [[key, value], ...]}` for a dict.
"""

import io
import json
import zipfile
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import lru_cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dds import limits
from dds.errors import InputError, suggest
from dds.files import write_atomically
from dds.kernel.strategy_options import checked_option, option_types
from dds.scenario.night import History
from dds.space.city import City
from dds.version import VERSION

FORMAT = 1
Checkpoint = dict[str, Any]
_HEADER = "dds.json"


@dataclass(frozen=True, eq=False)
class Model:
    checkpoint: Checkpoint
    about: dict[str, Any]
    """What it was trained for: `strategy`, `options`, `scenario`, `city`, `seed`, `episode`, and its `curve`."""
    name: str = field(default="the model")

    def __deepcopy__(self, memo: object) -> "Model":
        return self

    def playable(self) -> "Model":
        """Without what is kept only for resuming, which can be large."""
        return replace(self, checkpoint={k: v for k, v in self.checkpoint.items() if not k.startswith("resume/")})

    def check_fits(self, strategy: str, history: History) -> None:
        """Refuse another strategy, another city, or a recorded day that it has learnt from."""
        if self.about["strategy"] != strategy:
            raise InputError(f"{self.name} was trained for {self.about['strategy']}, not for {strategy}")
        here, there = describe_city(history.city), self.about["city"]
        if here["cells"] != there["cells"]:
            raise InputError(
                f"{self.name} was trained for another city: it knows {there['words']}, "
                f"and this scenario has {here['words']}; train a model for it with `dds train`"
            )
        start = history.rules.start
        for day in map(datetime.fromisoformat, [] if history.of_past_night else self.about.get("days", [])):
            if abs((day - start).total_seconds()) < history.rules.duration_s and start not in history.starts:
                raise InputError(
                    f"{self.name} was trained on the orders of {day}, so the run of {start} would flatter it; "
                    "evaluate a later day, or train it again on this scenario"
                )

    def options_for(self, strategy: type) -> dict[str, Any]:
        """The options that it was trained with, each in its own type again."""
        options = {name: value for name, value in self.about["options"].items() if name in option_types(strategy)}
        for name, value in options.items():
            with suppress(InputError):  # a quantity is kept as a bare number, and that is its value
                options[name] = checked_option(strategy, name, value)
        return options


@lru_cache(maxsize=4)
def describe_city(city: City) -> dict[str, Any]:
    lat, lng = city.center
    return {
        "cells": zlib.crc32(" ".join(city.cells).encode()),
        "words": f"{len(city.cells)} cells of resolution {city.resolution} around {lat:.2f}, {lng:.2f}",
    }


def write_model(path: Path, model: Model) -> None:
    arrays: list[NDArray[Any]] = []
    values = {}
    for name, value in model.checkpoint.items():
        try:
            values[name] = _to_json(value, arrays)
        except TypeError as error:
            raise InputError(f"the checkpoint's {name!r} holds {error}; only arrays and plain values fit") from None
    header = {"format": FORMAT, "dds": VERSION, "about": model.about, "values": values}
    entries: dict[str, Any] = {f"array{number}": array for number, array in enumerate(arrays)}
    entries[_HEADER] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    buffer = io.BytesIO()
    np.savez(buffer, **entries)
    write_atomically(path, buffer.getvalue())


def _to_json(value: Any, arrays: list[NDArray[Any]]) -> Any:
    """JSON has no arrays or tuples, and only text for keys, so each of those becomes an object that names its kind."""
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        arrays.append(value)
        return {"array": len(arrays) - 1}
    if isinstance(value, dict):
        return {"dict": [[_to_json(part, arrays) for part in pair] for pair in value.items()]}
    if isinstance(value, list | tuple):
        items = [_to_json(item, arrays) for item in value]
        return {"tuple": items} if isinstance(value, tuple) else items
    plain = value.item() if isinstance(value, np.generic) else value
    if not isinstance(plain, int | float | str | None):
        raise TypeError(f"a {type(value).__name__}" + " of objects" * isinstance(value, np.ndarray))
    return plain


def _from_json(value: Any, archive: Mapping[str, Any]) -> Any:
    match value:
        case {"array": number}:
            return archive[f"array{number}"]
        case {"dict": pairs}:
            return dict(_from_json(pairs, archive))
        case {"tuple": items}:
            return tuple(_from_json(items, archive))
        case list():
            return [_from_json(item, archive) for item in value]
    return value


def bundled_models() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(str(files("dds.scenarios"))).glob("models/*.npz"))}


def read_model(path: Path) -> Model:
    """Read a model file, or a bundled model by name."""
    if not path.is_file():
        if str(path) not in (known := bundled_models()):
            raise InputError(f"{path} is neither a model file nor a bundled model; {suggest(path.name, known)}")
        path = known[str(path)]
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            size = sum(entry.file_size for entry in zipfile.ZipFile(file).infolist())
            limits.check(size, limits.MODEL_BYTES, f"bytes in {path}", "it is not a model that DDS wrote")
            header = json.loads(archive[_HEADER].tobytes())
            if header["format"] > FORMAT:
                raise InputError(f"{path} was written by DDS {header['dds']}; upgrade DDS to read it")
            checkpoint = {name: _from_json(value, archive) for name, value in header["values"].items()}
            return Model(checkpoint, header["about"], str(path))
    except InputError:
        raise
    except (
        OSError,
        EOFError,
        KeyError,
        TypeError,
        ValueError,
        RuntimeError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise InputError(f"{path} is damaged, or is not a DDS model ({error})") from error
