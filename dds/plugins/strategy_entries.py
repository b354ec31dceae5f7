"""The strategies of a batch, from `-s`, from the entries of a scenario's `strategies`, or from Python."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import count, product
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from dds.errors import InputError, suggest
from dds.files import resolved
from dds.kernel.strategy import Strategy
from dds.learning.learner import Learner
from dds.learning.model import bundled_models
from dds.plugins import run_keys
from dds.plugins.find import find_all, joined, option_text
from dds.plugins.spec import Spec
from dds.scenario.seeds import read_seeds
from dds.scenario.to_settings import problem
from dds.scenario.value_types import OneOrMore
from dds.scenario.yaml_document import Document

DEFAULT_STRATEGIES = ("stay", "hotspot", "lookahead")


class Train(BaseModel):
    """How a learner with no model is trained."""

    model_config = ConfigDict(extra="forbid", frozen=True)
    episodes: int | None = Field(None, ge=1, strict=True)
    seeds: Annotated[list[int], BeforeValidator(read_seeds)] = [0]
    keep: Literal["best", "last"] = "best"


class Entry(BaseModel):
    """An entry written as a mapping. Its other keys are the strategy's options."""

    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)
    use: Any
    name: str | None = Field(None, min_length=1)
    sweep: dict[str, Annotated[list[Any], OneOrMore, Field(min_length=1)]] = {}
    train: Train | None = None


def strategies_of(document: Document, given: Iterable[Any] | None) -> list[Spec]:
    """Those that are `given`, else the scenario's own, checked and each with a label of its own.

    A given name may be that of one of the scenario's entries. One that repeats another in every way counts once.
    """
    listed = _listed(document)
    named = {str(item["name"]): index for index, item in enumerate(listed) if isinstance(item, dict) and "name" in item}

    def from_file(index: int) -> list[Spec]:
        where = f"{document.where('strategies', index)}: strategies: "
        try:
            specs = [replace(spec, where=where) for spec in _read(listed[index], document.folder("strategies"))]
        except InputError as error:
            raise InputError(f"{where}{error}") from error
        return _pinned(specs) if len(specs) > 1 or index in named.values() else specs

    specs = [] if given else [spec for index in range(len(listed)) for spec in from_file(index)]
    for item in given or (() if listed else DEFAULT_STRATEGIES):
        specs += from_file(named[item]) if isinstance(item, str) and item in named else _pinned(_read(item, Path()))
    return _labelled_apart(map(checked, specs))


def names_in(document: Document) -> set[str]:
    """What a scenario calls its strategies, found without loading them."""
    items = _listed(document) or DEFAULT_STRATEGIES
    return {str(item.get("name", item.get("use")) if isinstance(item, dict) else item) for item in items}


def checked(spec: Spec) -> Spec:
    """Build it once, to find its faults. It gains its models and keys, and a `train` if it still lacks a model."""
    try:
        spec = spec.with_halves(_checked_half)
        untrained = any(half.needs_training() for half in spec.halves)
        if spec.train and not untrained:
            raise InputError("`train` is for a learner with no model, and this has nothing to train")
    except InputError as error:
        raise InputError(f"{spec.where}{spec.label}: {error}") from error
    except Exception as error:
        raise InputError(f"{spec.where}{spec.label}: it cannot be made: {type(error).__name__}: {error}") from error
    return replace(spec, train=(spec.train or Train()) if untrained else None)


def _listed(document: Document) -> list[Any]:
    listed = document.values.get("strategies", [])
    return listed if isinstance(listed, list) else [listed]


def _pinned(specs: list[Spec]) -> list[Spec]:
    return [replace(spec, pinned=frozenset(re.findall(r":\s*(\w+)\s*=", spec.label))) for spec in specs]


def _checked_half(half: Spec) -> Spec:
    with half.built() as strategy:
        half = run_keys.with_key(half, strategy)
        if not isinstance(strategy, Learner):
            return half
        strategy.check_installed()
        return run_keys.with_model(half, model) if (model := strategy.trained_model()) else half


def _labelled_apart(specs: Iterable[Spec]) -> list[Spec]:
    def identity(spec: Spec) -> object:
        return run_keys.of_strategy(spec), spec.train

    by_label: dict[str, Spec] = {}
    for spec in specs:
        label, numbers = spec.label, count(2)
        while identity(by_label.setdefault(spec.label, spec)) != identity(spec):
            if not isinstance(spec.halves[0].source, Strategy):
                raise InputError(f"{spec.where}two different strategies are called {label}; give each a `name`")
            spec = replace(spec, label=f"{label} ({next(numbers)})")
    return list(by_label.values())


def _read(item: Any, folder: Path) -> list[Spec]:
    if not isinstance(item, Mapping):
        return [_with_model_in(folder, spec) for spec in find_all(item, folder)]
    entry = _validated(item)
    fixed = entry.model_extra or {}
    if both := sorted(fixed.keys() & entry.sweep.keys()):
        raise InputError(f"{both[0]} is both set and swept")
    if isinstance(entry.use, list):
        used = joined([_read(half, folder) for half in entry.use], entry.name or "use")
    else:
        used = find_all(entry.use, folder)
    specs = []
    for spec, values in product(used, product(*entry.sweep.values())):
        swept = dict(zip(entry.sweep, values, strict=True))
        label = spec.label + option_text(fixed | swept)
        if entry.name:
            label = entry.name + f" ({spec.label})" * (len(used) > 1) + option_text(swept)
        specs.append(replace(_with_model_in(folder, spec.with_options(fixed | swept)), label=label, train=entry.train))
    return specs


def _validated(item: Mapping[str, Any]) -> Entry:
    try:
        return Entry.model_validate(item)
    except ValidationError as error:
        fault = error.errors()[0]
    key = ".".join(map(str, fault["loc"]))
    if fault["type"] == "missing":
        raise InputError("an entry with options names its strategy with `use`: {use: mpc, horizon: 45 min}")
    if fault["type"] == "extra_forbidden":
        raise InputError(f"{key} is not a setting; {suggest(str(fault['loc'][-1]), Train.model_fields)}")
    raise InputError(f"{key}: {problem(fault)}")


def _with_model_in(folder: Path, spec: Spec) -> Spec:
    """A model that a scenario names lies relative to that file."""

    def anchored(half: Spec) -> Spec:
        if isinstance(model := half.options.get("model"), str) and half.is_learner():
            path = resolved(folder, model)
            if path.is_file() or model not in bundled_models():
                return half.with_options({"model": str(path)})
        return half

    return spec.with_halves(anchored)
