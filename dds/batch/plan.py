"""What a batch will run: scenarios × swept settings × strategies × starts × seeds, all checked before any run."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property, lru_cache
from itertools import chain, count, product
from os import PathLike
from typing import Any
from uuid import uuid4

from dds import limits
from dds.batch.uncertain_versions import Version, check_names, distinct, versions_in
from dds.calibrate.long_pickups import recorded_limit_s
from dds.errors import InputError
from dds.plugins import run_keys
from dds.plugins.spec import Spec
from dds.plugins.strategy_entries import strategies_of
from dds.scenario.load import load_document
from dds.scenario.scenario import Scenario
from dds.scenario.seeds import DEFAULT_SEEDS, read_seeds
from dds.scenario.yaml_document import Document
from dds.space.city import City
from dds.user_code.file_reads import file_digest
from dds.workers.pool import Shared
from dds.workers.progress import Progress

Source = Scenario | str | PathLike[str]
BATCH_KEYS = {"strategies": "-s", "seeds": "--seeds", "sweep": "--set"}
_NOT_SWEPT = BATCH_KEYS | {"name": "a file", "extends": "a file"}
_VERSION_NIGHTS = 4


@dataclass(frozen=True, eq=False)
class Experiment:
    """One scenario of a batch, with what the command or the file asks for it."""

    name: str
    document: Document
    strategies: list[Spec]
    seeds: list[int]
    sweep: dict[str, list[Any]]
    as_written: Document
    """`document` with its own strategies, seeds and sweep."""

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
    starts: list[datetime]
    seeds: list[int]
    versions: list[Version]
    keeps_replay: bool = False
    """Whether its first night is recorded for the report's replay."""

    @property
    def label(self) -> str:
        swept = ", ".join(f"{key}={value}" for key, value in self.changes.items())
        return self.experiment.name + f" ({swept})" * bool(swept)

    @property
    def run_count(self) -> int:
        return len(self.starts) * len(self.seeds) * len(self.strategies)

    @cached_property
    def pickup_limit_s(self) -> float | None:
        return recorded_limit_s(self.scenario)

    @property
    def version_seeds(self) -> list[int]:
        """The first of its seeds that give one night of each recorded day, or else four generated nights."""
        seeds = [*self.seeds, *range(self.seeds[-1] + 1, self.seeds[-1] + _VERSION_NIGHTS)]
        settings = self.scenario.settings
        if settings.nights == "history" and (settings.orders.file or settings.history):
            days = len(self.scenario.history().starts) or 1
            return sorted({seed % days: seed for seed in reversed(self.seeds)}.values())
        return seeds[: 1 if settings.orders.file else math.ceil(_VERSION_NIGHTS / len(self.starts))]

    def under(self, version: Version, labels: list[str]) -> "PlannedSetting":
        """This setting as a version has it, for some of its strategies."""
        scenario = version.scenario(self.scenario)
        strategies = [version.strategy(spec) for spec in self.strategies if spec.label in labels]
        own = {
            "key": run_keys.of_scenario(scenario),
            "seeds": self.version_seeds,
            "versions": [],
            "keeps_replay": False,
        }
        return replace(self, scenario=scenario, strategies=strategies, **own)  # type: ignore[arg-type]

    def start_key(self, start: datetime) -> str:
        """With a seed and a strategy's key, this fixes a run."""
        return run_keys.fingerprint(run_keys.of_simulator(), self.key, self.scenario.settings.nights, str(start))


def make_plan(
    sources: Sequence[Source],
    strategies: Sequence[Any] | None = None,
    seeds: Any = None,
    sweep: Mapping[str, Sequence[Any]] | None = None,
    stored: bool = True,
    progress: Progress | None = None,
    uncertain: bool = True,
) -> list[PlannedSetting]:
    """`strategies` and `seeds` replace each scenario's own, and `sweep` adds to its own.

    Runs that are not `stored` need no key from the scenario's files, which may be gone by now. They have no
    `uncertain` versions either, since nothing could show those.
    """
    experiments: dict[Experiment, Source] = {}
    for source, document in _distinct(sources):
        name = _unique_name(source, document, {each.name for each in experiments})
        if not (uncertain and stored):
            document = document.extended(Document({"uncertain": None}))
        experiments[read_experiment(name, document, strategies, seeds, sweep or {})] = source
    _check_size(sum(each.setting_count * len(each.strategies) * len(each.seeds) for each in experiments))

    plan, run_count, total = [], 0, sum(each.setting_count for each in experiments)
    with (progress or Progress(shown=False)).counting("Checking settings", total) as advance:
        for experiment, source in experiments.items():
            for setting in _settings(experiment, source, stored):
                plan.append(setting)
                nights = len(setting.versions) * len(setting.starts) * len(setting.version_seeds)
                _check_size(run_count := run_count + setting.run_count + nights * min(len(setting.strategies), 3))
                advance(1)
    return plan


def read_experiment(
    name: str, document: Document, strategies: Sequence[Any] | None, seeds: Any, sweep: Mapping[str, Sequence[Any]]
) -> Experiment:
    specs = strategies_of(document, strategies)
    check_names(document, specs)
    return Experiment(
        name, _without_batch_keys(document), specs, _seeds(document, seeds), _sweep(document, sweep), document
    )


def plan_setting(experiment: Experiment, changes: dict[str, Any], scenario: Scenario, key: str = "") -> PlannedSetting:
    """`scenario` is the experiment's with `changes`. Given a `key`, its files are not looked at."""
    files = chain.from_iterable([] if key else run_keys.data_files(scenario).values())
    return PlannedSetting(
        experiment,
        {dotted: as_cell(value) for dotted, value in changes.items()},
        scenario,
        key or run_keys.of_scenario(scenario),
        {str(path): file_digest(path) for path in files},
        [each for spec in experiment.strategies for each in _for_each_training_seed(spec, scenario)],
        scenario.starts,
        experiment.seeds,
        distinct(versions_in(scenario.document, experiment.strategies)),
    )


def shared_scenario(setting: PlannedSetting) -> Shared:
    """A setting's scenario as a job's argument. A city with a map is large, and settings may share it."""
    scenario = setting.scenario
    return Shared("scenario", scenario, f"{setting.key} {scenario.settings.nights}", _shared_city(scenario.city))


@lru_cache(maxsize=1)
def _shared_city(city: City) -> Shared:
    return Shared("city", city)


def _settings(experiment: Experiment, source: Source, stored: bool) -> Iterator[PlannedSetting]:
    unstored = uuid4().hex
    for index, values in enumerate(product(*experiment.sweep.values())):
        changes = dict(zip(experiment.sweep, values, strict=True))
        if isinstance(source, Scenario) and not (changes or stored):
            scenario = source
        else:  # what is stored is keyed by the files as they are now, so they are read again
            scenario = Scenario(experiment.document.changed(changes))
        key = "" if stored else run_keys.fingerprint(unstored, changes | {"nights": None})
        setting = plan_setting(experiment, changes, scenario, key)
        for version in setting.versions:
            version.check(scenario, experiment.strategies, in_full=not index)
        yield replace(setting, keeps_replay=True) if stored and not index else setting


def _for_each_training_seed(spec: Spec, scenario: Scenario) -> list[Spec]:
    """Check that a strategy fits a scenario, and repeat it for each of its training seeds."""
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
    values = {key: value for key, value in document.values.items() if key not in BATCH_KEYS}
    sources = {
        key: line for key, line in document.sources.items() if len(key) < 3 or key[0] not in {*BATCH_KEYS, "uncertain"}
    }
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
        swept[key] = list({as_cell(value): value for value in listed}.values())
        if not swept[key]:
            raise InputError(f"{where}{key} is swept over no values")
    return swept


def as_cell(value: Any) -> int | float | str:
    """A swept value as a cell of a table."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, bool | list | tuple | dict | None):
        return json.dumps(value, ensure_ascii=False, default=str)
    return value if isinstance(value, int | float) else str(value)


def _check_size(runs: int) -> None:
    limits.check(runs, limits.RUNS, "runs in one batch", "use fewer seeds or swept values")
