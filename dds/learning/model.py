"""The model file: arrays and JSON in a NumPy archive, read without running any code."""

import io
import json
import zipfile
import zlib
from dataclasses import dataclass, field
from functools import lru_cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from dds import limits
from dds.errors import InputError, suggest
from dds.files import write_atomically
from dds.kernel.options import option_types
from dds.scenario.history import History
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

    def check_fits(self, strategy: str, history: History) -> None:
        """Refuse another strategy or another city."""
        if self.about["strategy"] != strategy:
            raise InputError(f"{self.name} was trained for {self.about['strategy']}, not for {strategy}")
        here, there = describe_city(history.city), self.about["city"]
        if here["cells"] != there["cells"]:
            raise InputError(
                f"{self.name} was trained for another city: {self.about['scenario']} has {there['words']}, "
                f"and this scenario has {here['words']}; train a model for it with `dds train`"
            )

    def options_for(self, strategy: type) -> dict[str, Any]:
        return {name: value for name, value in self.about["options"].items() if name in option_types(strategy)}


@lru_cache(maxsize=4)
def describe_city(city: City) -> dict[str, Any]:
    lat, lng = city.center
    return {
        "cells": zlib.crc32(" ".join(city.cells).encode()),
        "words": f"{len(city.cells)} cells of resolution {city.resolution} around {lat:.2f}, {lng:.2f}",
    }


def write_model(path: Path, model: Model) -> None:
    arrays = {name: value for name, value in model.checkpoint.items() if isinstance(value, np.ndarray)}
    values = {name: value for name, value in model.checkpoint.items() if name not in arrays}
    header = {
        "format": FORMAT,
        "dds": VERSION,
        "about": model.about,
        "values": values,
        "arrays": list(arrays),
    }
    buffer = io.BytesIO()
    try:
        text = json.dumps(header, default=lambda value: value.tolist()).encode()
        named: dict[str, Any] = {f"array{i}": array for i, array in enumerate(arrays.values())}
        np.savez(buffer, allow_pickle=False, **{_HEADER: np.frombuffer(text, np.uint8)} | named)
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(f"a checkpoint may hold only numeric arrays and JSON values: {error}") from error
    write_atomically(path, buffer.getvalue())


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
            arrays = {name: archive[f"array{i}"] for i, name in enumerate(header["arrays"])}
            return Model(header["values"] | arrays, header["about"], str(path))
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
