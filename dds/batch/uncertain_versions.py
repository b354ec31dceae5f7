"""The entries of a scenario's `uncertain`: other versions of the city, under which a batch tries its verdict again."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from dds.errors import InputError, suggest
from dds.plugins.spec import Spec
from dds.plugins.strategy_entries import checked, names_in
from dds.scenario.scenario import Scenario
from dds.scenario.to_settings import validate
from dds.scenario.yaml_document import Document, flattened

FIXED_KEYS = {"name", "extends", "strategies", "seeds", "sweep", "uncertain", "nights", "start"}


@dataclass(frozen=True)
class Version:
    number: int
    """Its place in the list, from 1."""
    changes: dict[str, Any]
    """By dotted key, or by `label:option` for a strategy's."""
    where: str

    @property
    def keys(self) -> dict[str, Any]:
        return {key: value for key, value in self.changes.items() if ":" not in key}

    def among(self, labels: Iterable[str]) -> "Version":
        """Without the options of other strategies than these."""
        kept = {"", *labels}
        return replace(self, changes={key: v for key, v in self.changes.items() if key.rpartition(":")[0] in kept})

    def scenario(self, main: Scenario) -> Scenario:
        with self._placed():
            return main.version(self.keys) if self.keys else main

    def strategy(self, spec: Spec) -> Spec:
        """A learner keeps its model, which was trained on the main scenario: nobody would know the other."""
        own = {key.rpartition(":")[2]: v for key, v in self.changes.items() if key.rpartition(":")[0] == spec.label}
        with self._placed():
            return (
                replace(checked(replace(spec, where="", train=None).with_options(own)), train=spec.train)
                if own
                else spec
            )

    def check(self, main: Scenario, strategies: list[Spec], in_full: bool) -> None:
        """Reading a scenario's data takes far longer than checking its keys."""
        if in_full:
            self.scenario(main)
            for spec in strategies:
                self.strategy(spec)
        else:
            with self._placed():
                validate(main.document.changed(self.keys))

    @contextmanager
    def _placed(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(f"{self.where}{error}") from error


def versions_in(document: Document, strategies: list[Spec]) -> list[Version]:
    """Every entry, with each `name:option` given to the strategies of that name which do not pin the option."""
    versions = []
    for index, entry in enumerate(document.values.get("uncertain", [])):
        changes: dict[str, Any] = {}
        for key, value in flattened(entry).items():
            name, _, option = key.rpartition(":")
            meant = (spec for spec in strategies if spec.label == name or _is_of(spec, name, option))
            changes |= {f"{spec.label}:{option}": value for spec in meant} if name else {key: value}
        versions.append(Version(index + 1, changes, f"{document.where('uncertain', index)}: uncertain: "))
    return versions


def distinct(versions: Iterable[Version]) -> list[Version]:
    """Without those that change nothing or repeat another, which would pad the count in which a lead holds."""
    kept: list[Version] = []
    for version in versions:
        if version.changes and all(version.changes != other.changes for other in kept):
            kept.append(version)
    return kept


def check_names(document: Document, strategies: list[Spec]) -> None:
    """A file that extends another may drop the strategies that the other's versions name."""
    entries = document.values.get("uncertain", [])
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        example = "a list with a mapping for each version, such as [{orders.patience: 4 min}]"
        raise InputError(f"{document.where('uncertain')}: uncertain: write it as {example}")
    names = names_in(document) | {spec.label for spec in strategies}
    is_inherited = "strategies" in document.values and document.file("strategies") != document.file("uncertain")
    for index, entry in enumerate(entries):
        where = f"{document.where('uncertain', index)}: uncertain: "
        for key in flattened(entry):
            name = key.rpartition(":")[0]
            if not name and key.partition(".")[0] in FIXED_KEYS:
                advice = '; write a strategy\'s option as "name:option"' * key.startswith("strategies")
                raise InputError(f"{where}a version cannot change {key}{advice}")
            if name and not is_inherited and not any(f"{each}:".startswith(f"{name}:") for each in names):
                raise InputError(f"{where}{key}: the scenario has no strategy {name}; {suggest(name, names)}")


def _is_of(spec: Spec, name: str, option: str) -> bool:
    return spec.label.startswith(f"{name}:") and option not in spec.pinned
