"""The strategies of a batch, from what was typed, listed in a scenario, or passed from Python."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from dds.batch.seeds import read_seeds
from dds.errors import InputError, suggest
from dds.files import resolved
from dds.kernel.options import option_types
from dds.kernel.strategy import Combined, Strategy, halves
from dds.learning.learner import Learner
from dds.learning.model import bundled_models
from dds.plugins.find import Choice, Part, parse
from dds.plugins.objects import Given
from dds.scenario.document import Document
from dds.scenario.validate import problem
from dds.scenario.values import OneOrMore

DEFAULT_STRATEGIES = ("stay", "hotspot", "lookahead")


class Train(BaseModel):
    """How a learner with no model is trained."""

    model_config = ConfigDict(extra="forbid", frozen=True)
    episodes: int | None = Field(None, ge=1, strict=True)
    seeds: Annotated[list[int], BeforeValidator(read_seeds)] = [0]
    keep: Literal["best", "last"] = "best"


class _Listed(BaseModel):
    """An entry written as a mapping. Its other keys are the strategy's options."""

    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)
    use: Any
    name: str | None = Field(None, min_length=1)
    sweep: dict[str, Annotated[list[Any], OneOrMore, Field(min_length=1)]] = {}
    train: Train | None = None


@dataclass(frozen=True)
class Entry:
    choice: Choice
    train: Train | None = None
    where: str = ""
    """What begins a message about it: its file and line, if it has one."""


def entries_of(document: Document, given: Iterable[Any] | None) -> list[Entry]:
    """Those that are `given`, else the scenario's own. A given name may be that of one of the scenario's entries."""
    listed = document.values.get("strategies", [])
    listed = listed if isinstance(listed, list) else [listed]

    def from_file(index: int) -> list[Entry]:
        where = f"{document.where('strategies', index)}: strategies: "
        try:
            return [replace(each, where=where) for each in _read(listed[index], document.folder("strategies"))]
        except InputError as error:
            raise InputError(f"{where}{error}") from error

    if not given and listed:
        return [entry for index in range(len(listed)) for entry in from_file(index)]
    named = {str(item["name"]): index for index, item in enumerate(listed) if isinstance(item, dict) and "name" in item}
    entries = []
    for item in given or DEFAULT_STRATEGIES:
        entries += from_file(named[item]) if isinstance(item, str) and item in named else _read(item, None)
    return entries


def _read(item: Any, folder: Path | None) -> list[Entry]:
    if not isinstance(item, Mapping):
        return [Entry(_anchored(choice, folder)) for choice in _choices(item, folder)]
    listed = _validated(item)
    fixed = listed.model_extra or {}
    if both := sorted(fixed.keys() & listed.sweep.keys()):
        raise InputError(f"{both[0]} is both set and swept")
    choices, entries = _choices(listed.use, folder), []
    for choice, values in product(choices, product(*listed.sweep.values())):
        swept = dict(zip(listed.sweep, values, strict=True))
        label = choice.label if not listed.name else listed.name + f" ({choice.label})" * (len(choices) > 1)
        label += "".join(f":{key}={value}" for key, value in (swept if listed.name else fixed | swept).items())
        entries.append(Entry(_anchored(Choice(label, _with_options(choice, fixed | swept)), folder), listed.train))
    return entries


def _validated(item: Mapping[str, Any]) -> _Listed:
    try:
        return _Listed.model_validate(item)
    except ValidationError as error:
        fault = error.errors()[0]
    key = ".".join(map(str, fault["loc"]))
    if fault["type"] == "missing":
        raise InputError("an entry with options names its strategy with `use`: {use: mpc, horizon: 45 min}")
    if fault["type"] == "extra_forbidden":
        raise InputError(f"{key} is not a setting; {suggest(str(fault['loc'][-1]), Train.model_fields)}")
    raise InputError(f"{key}: {problem(fault)}")


def _choices(item: Any, folder: Path | None) -> list[Choice]:
    if isinstance(item, str | Path):
        return parse(str(item), folder)
    if isinstance(item, type) and issubclass(item, Strategy):
        return [Choice(item.__name__, (Given(item()),))]
    if not isinstance(item, Strategy):
        raise InputError(f"{item!r} is not a strategy; give a name, a .py file, or a subclass of dds.Strategy")
    both = halves(item) if isinstance(item, Combined) else [item]
    return [Choice(repr(item), tuple(map(Given, both)))]


def _with_options(choice: Choice, options: dict[str, Any]) -> tuple[Part | Given, ...]:
    """Of `a+b`, the half that has an option gets it."""
    parts = list(choice.parts)
    for key, value in options.items():
        owners = [at for at, part in enumerate(parts) if key in option_types(part.kind())]
        if len(owners) > 1:
            raise InputError(f"both halves of {choice.label} have {key}; give it to one, as in a:{key}={value}+b")
        at = owners[0] if owners else len(parts) - 1
        parts[at] = parts[at].with_options({key: value})
    return tuple(parts)


def _anchored(choice: Choice, folder: Path | None) -> Choice:
    """A model named in a scenario lies relative to that file."""
    parts = list(choice.parts)
    for at, part in enumerate(parts):
        if isinstance(part, Part) and isinstance(model := part.options.get("model"), str):
            path = resolved(folder or Path(), model)
            if issubclass(part.kind(), Learner) and (path.is_file() or model not in bundled_models()):
                parts[at] = part.with_options({"model": str(path)})
    return Choice(choice.label, tuple(parts))
