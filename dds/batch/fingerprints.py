"""Short names for all that a run depends on. They follow the content of files, and not where the files lie."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from dds.kernel.options import option_values
from dds.kernel.strategy import Strategy
from dds.learning.learner import Learner
from dds.learning.model import Model
from dds.plugins.find import Part
from dds.plugins.objects import Given
from dds.plugins.sources import module_sources
from dds.scenario.file_keys import TableFile
from dds.scenario.scenario import Scenario
from dds.version import VERSION

_NOT_PLAYED = {"name", "description", "strategies", "seeds", "sweep"}


def fingerprint(*values: Any) -> str:
    text = json.dumps([VERSION, *values], default=_plain)
    return hashlib.sha256(text.encode()).hexdigest()[:24]


class FileHashes(dict[Path, str]):
    """The SHA-256 of each file that is asked for, read once."""

    def __missing__(self, path: Path) -> str:
        with path.open("rb") as file:
            self[path] = hashlib.file_digest(file, "sha256").hexdigest()
        return self[path]


def data_files(scenario: Scenario) -> dict[str, list[Path]]:
    """The files that a scenario has read, by the key that names them."""
    settings, files = scenario.settings, dict[str, list[Path]]()
    for section in ("city", "orders", "drivers", "history"):
        values = getattr(settings, section)
        files |= {f"{section}.{key}": [value] for key, value in values or [] if isinstance(value, Path)}
        if isinstance(values, TableFile) and values.file:
            from dds.scenario.sources import paths_of

            files[f"{section}.file"] = paths_of(values, section)
    if settings.orders.generator:
        files["orders.generator"] = [Path(settings.orders.generator.rpartition(":")[0])]
    return files


def of_scenario(scenario: Scenario, hashes: FileHashes) -> str:
    """Of its settings and data, but for `nights`: all that a model trained on it depends on."""
    values = scenario.settings.model_dump(exclude=_NOT_PLAYED | {"nights"})
    for dotted, paths in data_files(scenario).items():
        section, key = dotted.split(".")
        function = values[section][key].rpartition(":")[2] if key == "generator" else None
        values[section][key] = [function, *(hashes[path] for path in paths)]
    values["orders"]["options"] = _with_files(values["orders"]["options"], hashes)
    return fingerprint(values)


def of_installed(strategy: type) -> str:
    """Of the source that a worker imports for itself: the class and its bases, but for those in plugin files."""
    modules = dict.fromkeys(base.__module__ for base in strategy.__mro__)
    return fingerprint([module_sources(name) for name in modules if not name.startswith(("dds_user_", "__main__"))])


def of_half(part: Part | Given, strategy: Strategy, hashes: FileHashes) -> str:
    """Of its own source and its options. `45min` is `45 min`, and stating a default changes nothing."""
    options = option_values(strategy)
    options |= {name: int(value) for name, value in options.items() if type(value) is float and value.is_integer()}
    if isinstance(strategy, Learner) and options.pop("model"):
        options = {name: value for name, value in options.items() if name in vars(strategy)}  # the rest are the model's
    if isinstance(part, Given):
        texts = {name: value for name, value in options.items() if isinstance(value, str | Path)}
        return fingerprint(part.fingerprint(), _with_files(texts, hashes))
    sources = list(part.plugin.file.sources().values()) if part.plugin.file else []
    if isinstance(part.plugin.target(), Strategy):  # its file may have read weights from anywhere
        sources.append(Given(strategy).fingerprint())
    return fingerprint(type(strategy).__qualname__, sources, _with_files(options, hashes))


def of_model(model: Model | None) -> str | None:
    return fingerprint(model.checkpoint, model.about["options"]) if model else None


def _with_files(options: dict[str, Any], hashes: FileHashes) -> dict[str, Any]:
    """An option that names a file stands for what is in it."""
    return {
        name: [str(value), hashes[Path(value)]] if isinstance(value, str | Path) and os.path.isfile(value) else value  # noqa: PTH113
        for name, value in sorted(options.items())
    }


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return [value.dtype.str, value.shape, hashlib.sha256(value.tobytes()).hexdigest()]
    return sorted(map(repr, value)) if isinstance(value, set | frozenset) else repr(value)
