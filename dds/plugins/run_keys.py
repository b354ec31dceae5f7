"""Keys: short hashes of all that a run is known beforehand to depend on. They follow content, not where files lie."""

import hashlib
import json
import os
import platform
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib import metadata
from importlib.metadata import EntryPoint
from pathlib import Path
from typing import Any

import numpy as np

from dds.kernel.strategy import Strategy
from dds.kernel.strategy_options import option_values
from dds.learning.learner import Learner
from dds.learning.model import Model
from dds.plugins import pickling
from dds.plugins.spec import Spec
from dds.scenario.file_keys import TableFile
from dds.scenario.generated_demand import Scripted
from dds.scenario.scenario import Scenario
from dds.user_code.dependencies import CORE_LIBRARIES, Code
from dds.user_code.file_reads import file_digest
from dds.user_code.importing import UserFile
from dds.version import VERSION

_NOT_PLAYED = {"name", "description", "strategies", "seeds", "sweep", "uncertain"}
_NOT_SIMULATOR = {"cli", "report", "search", "strategies", "scenarios"}


def fingerprint(*values: Any) -> str:
    text = json.dumps([VERSION, *values], default=_plain)
    return hashlib.sha256(text.encode()).hexdigest()[:24]


@cache
def versions() -> dict[str, str]:
    """Of Python and the core libraries."""
    found = {"python": platform.python_version()}
    for name in CORE_LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found


@cache
def of_simulator() -> str:
    """Of the core libraries' versions and DDS's own source, which an install from git changes within a version."""
    root = Path(__file__).parents[1]
    files = [path for path in root.rglob("*.py") if path.relative_to(root).parts[0] not in _NOT_SIMULATOR]
    return fingerprint(versions(), list(map(file_digest, sorted(files))))


def of_scenario(scenario: Scenario) -> str:
    """Of its settings and data, but for `nights`: all of it that a trained model depends on."""
    values = scenario.settings.model_dump(exclude=_NOT_PLAYED | {"nights"})
    for dotted, paths in data_files(scenario).items():
        section, key = dotted.split(".")
        values[section][key] = list(map(file_digest, paths))
    if generator := generator_of(scenario):
        values["orders"]["generator"] = [
            str(scenario.settings.orders.generator).split(":")[-1],
            _of_code(generator.code),
        ]
    if forecast := scenario.forecast.file:
        values["forecast"]["use"] = [scenario.forecast.use, _of_code(forecast.code)]
    values["forecast"]["options"] = _with_files(values["forecast"]["options"])
    values["orders"]["options"] = _with_files(values["orders"]["options"])
    told, rules = (each(scenario.starts[0]) for each in (scenario.believed_rules, scenario.rules))
    if told is not rules:  # it is a version
        values["believed"] = [told.cancel_after_match, told.decline_by_group]
    return fingerprint(values)


def data_files(scenario: Scenario) -> dict[str, list[Path]]:
    """The files that a scenario has read, by the key that names them."""
    settings, files = scenario.settings, dict[str, list[Path]]()
    for section in ("city", "orders", "drivers", "history"):
        values = getattr(settings, section)
        files |= {f"{section}.{key}": [value] for key, value in values or [] if isinstance(value, Path)}
        if isinstance(values, TableFile) and values.file:
            from dds.scenario.open_files import paths_of

            files[f"{section}.file"] = paths_of(values, section)
    if generator := generator_of(scenario):
        files["orders.generator"] = [generator.path]
    return files


def generator_of(scenario: Scenario) -> UserFile | None:
    return scenario.demand.file if isinstance(scenario.demand, Scripted) else None


def user_files(scenario: Scenario) -> list[UserFile]:
    """The user's code that a scenario runs: its generator and its forecast."""
    return [file for file in (generator_of(scenario), scenario.forecast.file) if file]


def with_key(half: Spec, strategy: Strategy) -> Spec:
    """Give a single strategy the key of its code and options. `45min` is `45 min`, and a default may be stated."""
    options = option_values(strategy)
    options |= {name: int(value) for name, value in options.items() if type(value) is float and value.is_integer()}
    if isinstance(strategy, Learner) and options.pop("model"):
        options = {name: value for name, value in options.items() if name in vars(strategy)}  # the rest are the model's
    if isinstance(half.source, UserFile):
        name, code = half.class_name or type(strategy).__qualname__, half.source.code
    elif isinstance(half.source, EntryPoint):
        name, code = half.source.value, Code().follow([half.source.module], package=half.source.module.split(".")[0])
    else:
        name, code = pickling.describe(strategy)
    return replace(half, code=code, key=fingerprint(name, _of_code(code), _with_files(dict(sorted(options.items())))))


def with_model(half: Spec, model: Model) -> Spec:
    model, about = model.playable(), [model.about.get(name) for name in ("options", "city", "days")]
    return replace(half, model=model, key=fingerprint(half.key, model.checkpoint, about))


def of_strategy(spec: Spec) -> str:
    return fingerprint([half.key for half in spec.halves])


def of_training(learner: Spec, scenario: Scenario) -> str:
    return fingerprint(learner.key, of_scenario(scenario))


def _of_code(code: Code) -> list[Any]:
    """Its source, its libraries, and the environment variables that it names."""
    sources = {name: hashlib.sha256(text).hexdigest() for name, (_, text) in (code.local | code.installed).items()}
    variables = {name: os.environ[name] for name in code.strings & os.environ.keys() if len(name) > 1}
    return [sorted(each.items()) for each in (sources, code.libraries, variables)]


def _with_files(value: Any) -> Any:
    """An option that names files, alone or in a list or mapping, stands for what is in them."""
    if isinstance(value, Mapping):
        return [[repr(key), _with_files(item)] for key, item in value.items()]
    if isinstance(value, list | tuple):
        return list(map(_with_files, value))
    if isinstance(value, str | Path) and os.path.isfile(value):  # noqa: PTH113 (pathlib's raises for a long text)
        return [str(value), file_digest(value)]
    return value


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return [value.dtype.str, value.shape, hashlib.sha256(value.tobytes()).hexdigest()]
    if isinstance(value, set | frozenset):
        return sorted(repr(_with_files(item)) for item in value)
    return re.sub(r" at 0x[0-9a-fA-F]+", "", repr(value))
