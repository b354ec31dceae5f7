"""What a batch will run: scenarios × swept settings × strategies × starts × seeds, all checked before any run."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import chain, count, product
from os import PathLike
from typing import Any
from uuid import uuid4

from dds import limits
from dds.batch import keys
from dds.batch.pool import Shared
from dds.batch.progress import Progress
from dds.batch.seeds import DEFAULT_SEEDS, read_seeds
from dds.batch.strategy_entries import strategies_of
from dds.errors import InputError
from dds.plugins.spec import Spec
from dds.scenario.document import Document
from dds.scenario.load import load_document
from dds.scenario.scenario import Scenario
from dds.user_code.file_reads import file_digest

Source = Scenario | str | PathLike[str]
_BATCH_KEYS = {"strategies": "-s", "seeds": "--seeds", "sweep": "--set"}
_NOT_SWEPT = _BATCH_KEYS | {"name": "a file", "extends": "a file"}


@dataclass(frozen=True, eq=False)
class Experiment:
    """One scenario of a batch, with what the command or the file asks for it."""

    name: str
    document: Document
    strategies: list[Spec]
    seeds: list[int]
    sweep: dict[str, list[Any]]

    @property
    def setting_count(self) -> int:
        return math.prod(map(len, self.sweep.values()))


@dataclass(frozen=True, eq=False)
class PlannedSetting:
    """An experiment's scenario with one choice of the swept values."""

    experiment: Experiment
    changes: dict[str, Any]
    """The swept values, as the tables show them."""
    scenario: Scenario
    key: str
    sha256: dict[str, str]
    """Of each file that the scenario has read."""
    strategies: list[Spec]
    """A learner with no model comes once for each training seed."""
    keeps_replay: bool = False
    """Whether its first night is recorded for the report's replay."""

    @property
    def label(self) -> str:
        swept = ", ".join(f"{key}={value}" for key, value in self.changes.items())
        return self.experiment.name + f" ({swept})" * bool(swept)

    @property
    def run_count(self) -> int:
        return len(self.scenario.starts) * len(self.experiment.seeds) * len(self.strategies)

    def start_key(self, start: datetime) -> str:
        """With a seed and a strategy's key, this fixes a run."""
        return keys.fingerprint(keys.of_simulator(), self.key, self.scenario.settings.nights, str(start))


def make_plan(
    sources: Sequence[Source],
    strategies: Sequence[Any] | None = None,
    seeds: Any = None,
    sweep: Mapping[str, Sequence[Any]] | None = None,
    stored: bool = True,
    progress: Progress | None = None,
) -> list[PlannedSetting]:
    """`strategies` and `seeds` replace each scenario's own, and `sweep` adds to its own.

    Runs that are not `stored` need no key from the scenario's files, which may be gone by now.
    """
    experiments: dict[Experiment, Source] = {}
    for source, document in _distinct(sources):
        name = _unique_name(source, document, {each.name for each in experiments})
        asked = strategies_of(document, strategies), _seeds(document, seeds), _sweep(document, sweep or {})
        experiments[Experiment(name, _without_batch_keys(document), *asked)] = source
    _check_size(sum(each.setting_count * len(each.strategies) * len(each.seeds) for each in experiments))

    plan, run_count, total = [], 0, sum(each.setting_count for each in experiments)
    with (progress or Progress(shown=False)).counting("Checking settings", total) as advance:
        for experiment, source in experiments.items():
            for setting in _settings(experiment, source, stored):
                plan.append(setting)
                _check_size(run_count := run_count + setting.run_count)
                advance(1)
    return plan


def shared_scenarios(settings: Iterable[PlannedSetting]) -> Iterator[Shared]:
    """Each setting's scenario as a job's argument. A city with a map is large, and settings may share it."""
    city = None
    for setting in settings:
        if not city or city.value is not setting.scenario.city:
            city = Shared("city", setting.scenario.city)
        yield Shared("scenario", setting.scenario, f"{setting.key} {setting.scenario.settings.nights}", city)


def _settings(experiment: Experiment, source: Source, stored: bool) -> Iterator[PlannedSetting]:
    unstored = uuid4().hex
    for index, values in enumerate(product(*experiment.sweep.values())):
        changes = dict(zip(experiment.sweep, values, strict=True))
        if isinstance(source, Scenario) and not (changes or stored):
            scenario = source
        else:  # what is stored is keyed by the files as they are now, so they are read again
            scenario = Scenario(experiment.document.changed(changes))
        key = keys.of_scenario(scenario) if stored else keys.fingerprint(unstored, changes | {"nights": None})
        files = chain.from_iterable(keys.data_files(scenario).values() if stored else [])
        sha256 = {str(path): file_digest(path) for path in files}
        strategies = [each for spec in experiment.strategies for each in _entered(spec, scenario)]
        shown = {dotted: _shown(value) for dotted, value in changes.items()}
        yield PlannedSetting(experiment, shown, scenario, key, sha256, strategies, keeps_replay=stored and not index)


def _entered(spec: Spec, scenario: Scenario) -> list[Spec]:
    """A strategy that fits a scenario, once for each of its training seeds."""
    try:
        for half in spec.halves:
            if half.model:
                with half.loaded() as kind:
                    half.model.check_fits(kind.__name__, scenario.history())
        if spec.train:
            scenario.history().require()
    except InputError as error:
        raise InputError(f"{spec.where}{spec.label}: {error}") from error
    return [replace(spec, training_seed=seed) for seed in spec.train.seeds] if spec.train else [spec]


def _without_batch_keys(document: Document) -> Document:
    """A long sweep must not be copied into each of its settings. The lines of its keys are kept, for messages."""
    values = {key: value for key, value in document.values.items() if key not in _BATCH_KEYS}
    sources = {key: line for key, line in document.sources.items() if len(key) < 3 or key[0] not in _BATCH_KEYS}
    return replace(document, values=values, sources=sources)


def _unique_name(source: Source, document: Document, taken: set[str]) -> str:
    """A scenario whose name is taken goes by its path, or else by a number."""
    name = str(document.values.get("name"))
    names = chain([name], [] if isinstance(source, Scenario) else [str(source)], (f"{name} ({n})" for n in count(2)))
    return next(each for each in names if each not in taken)


def _distinct(sources: Sequence[Source]) -> list[tuple[Source, Document]]:
    found: list[tuple[Source, Document]] = []
    for source in sources:
        document = source.document if isinstance(source, Scenario) else load_document(source)
        if all(document.values != other.values for _, other in found):
            found.append((source, document))
    if not found:
        raise InputError("a batch needs a scenario, such as night-city")
    return found


def _seeds(document: Document, given: Any) -> list[int]:
    try:
        return read_seeds(document.values.get("seeds", DEFAULT_SEEDS) if given is None else given)
    except InputError as error:
        raise InputError(f"{document.where('seeds')}: " * (given is None) + f"seeds: {error}") from None


def _sweep(document: Document, given: Mapping[str, Sequence[Any]]) -> dict[str, list[Any]]:
    own = document.values.get("sweep", {})
    if not isinstance(own, dict):
        raise InputError(f"{document.where('sweep')}: sweep: write it as {{drivers.count: [40, 50]}}")
    swept = {}
    for key, values in (own | dict(given)).items():
        where = "" if key in given else f"{document.where('sweep', key)}: sweep: "
        if key.partition(".")[0] in _NOT_SWEPT:
            raise InputError(f"{where}{key} cannot be swept; set it with {_NOT_SWEPT[key.partition('.')[0]]}")
        if isinstance(values, dict) and key not in given:
            raise InputError(f"{where}write a swept key in full, with a list: {key}.{next(iter(values), 'KEY')}: [...]")
        listed = [values] if isinstance(values, str | dict) or not hasattr(values, "__iter__") else values
        swept[key] = list({_shown(value): value for value in listed}.values())
        if not swept[key]:
            raise InputError(f"{where}{key} is swept over no values")
    return swept


def _shown(value: Any) -> int | float | str:
    """A swept value as a cell of a table."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, bool | list | tuple | dict | None):
        return json.dumps(value, ensure_ascii=False, default=str)
    return value if isinstance(value, int | float) else str(value)


def _check_size(runs: int) -> None:
    limits.check(runs, limits.RUNS, "runs in one batch", "use fewer seeds or swept values")
