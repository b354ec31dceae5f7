"""A scenario, a strategy and what may vary in them, all checked before any run."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from dds.batch.plan import BATCH_KEYS, Experiment, PlannedSetting, Source, plan_setting, read_experiment
from dds.batch.uncertain_versions import FIXED_KEYS
from dds.errors import InputError, suggest
from dds.plugins.spec import Spec
from dds.plugins.strategy_entries import checked
from dds.scenario.load import load_document
from dds.scenario.scenario import Scenario
from dds.scenario.to_settings import validate
from dds.scenario.yaml_document import Document
from dds.search.nights import Nights
from dds.search.space import Axis, Point, read_axis


@dataclass(frozen=True)
class Problem:
    base: Experiment
    """With one strategy, and no sweep."""
    axes: list[Axis]

    def values(self, point: Point) -> dict[str, Any]:
        return {axis.key: axis.values[at] for axis, at in zip(self.axes, point, strict=True)}

    def experiment(self, values: Mapping[str, Any]) -> Experiment:
        """No version in `uncertain` changes a value that the search has chosen."""
        spec, document = self.base.strategies[0], self.base.document
        options = {key.rpartition(":")[2]: value for key, value in values.items() if ":" in key}
        if options:
            tuned = replace(spec, train=None, where="", pinned=spec.pinned | options.keys()).with_options(options)
            spec = replace(tuned := checked(tuned), train=tuned.train and (spec.train or tuned.train))
            document = document.without_doubt_of({f"{spec.label}:{name}": None for name in options})
        document = document.changed({key: value for key, value in values.items() if ":" not in key})
        return replace(self.base, document=document, strategies=[spec])

    def setting(self, values: Mapping[str, Any], nights: Nights, name: str) -> PlannedSetting:
        experiment = self.experiment(values)
        document = experiment.document.changed(nights.changes)
        return plan_setting(
            replace(experiment, name=name, document=document, seeds=nights.seeds), {}, Scenario(document)
        )

    def without_versions(self) -> "Problem":
        document = self.base.document.extended(Document({"uncertain": None}))
        return replace(self, base=replace(self.base, document=document))

    def check(self, values: Mapping[str, Any]) -> None:
        validate(self.experiment(values).document)


def read_problem(source: Source, strategy: Any, vary: Mapping[str, Any], changes: Mapping[str, Any]) -> Problem:
    """With no `strategy`, it is the one whose options are varied, or else the scenario's first."""
    if not vary:
        raise InputError("name something to vary, such as --vary matching.radius=1km..8km")
    for key in [*vary, *changes]:
        if key in vary and key in changes:
            raise InputError(f"{key} is both set and varied")
        if ":" not in key and key.partition(".")[0] in (FIXED_KEYS if key in vary else BATCH_KEYS):
            advice = "; write an option as name:option" * key.startswith("strategies")
            raise InputError(f"a search cannot change {key}{advice}")
    document = (source.document if isinstance(source, Scenario) else load_document(source)).changed(changes)
    named = next((key.rpartition(":")[0] for key in vary if ":" in key), None)
    given = [each for each in (strategy, named) if each is not None][:1]
    base = read_experiment(str(document.values.get("name")), document, given, None, {})
    if given and len(base.strategies) > 1:
        raise InputError(f"{given[0]} sweeps an option; search it with --vary, such as --vary mpc:horizon=30min,45min")
    problem = Problem(replace(base, strategies=base.strategies[:1], sweep={}), [])
    _check_options([key for key in vary if ":" in key], base.strategies[0])
    axes = [read_axis(key, values, partial(_takes, problem, key)) for key, values in vary.items()]
    lowest = {axis.key: axis.values[0] for axis in axes}
    for axis in axes:
        for value in [axis.values[0], axis.values[-1]] if axis.is_range else axis.values:
            problem.check(lowest | {axis.key: value})
    return replace(problem, axes=axes)


def _takes(problem: Problem, key: str, value: Any) -> bool:
    """Whether a key accepts a value. It is asked of a fraction, to tell whether a range holds only whole numbers.

    Nothing checks the options of a generator or a forecast, so those are taken to refuse it.
    """
    try:
        problem.check({key: value})
    except InputError:
        return False
    return ".options." not in key


def _check_options(keys: list[str], spec: Spec) -> None:
    """A strategy goes by its label, or by the name of either half, with or without its options."""
    labels = [spec.label, *(half.label for half in spec.halves)]
    labels += [getattr(half.source, "name", half.label) for half in spec.halves]
    names, seen = {*labels, *(label.partition(":")[0] for label in labels)}, set[str]()
    for key in keys:
        name, _, option = key.rpartition(":")
        if name not in names:
            raise InputError(f"{key}: the search plays {spec.label}, and not {name}; {suggest(name, names)}")
        if option in spec.pinned | seen:
            raise InputError(f"{key}: {option} is given twice; keep only its range")
        seen.add(option)
