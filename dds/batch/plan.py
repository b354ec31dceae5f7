"""What a batch will run: scenarios × swept settings × strategies × starts × seeds, all checked before any run."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import chain, count, product
from os import PathLike
from typing import Any

from dds import limits
from dds.batch import fingerprints
from dds.batch.entries import entries_of
from dds.batch.fingerprints import FileHashes, fingerprint
from dds.batch.players import Player, entrants_of
from dds.batch.seeds import DEFAULT_SEEDS, read_seeds
from dds.errors import InputError
from dds.scenario.document import Document
from dds.scenario.load import load_document
from dds.scenario.scenario import Scenario

Source = Scenario | str | PathLike[str]
_NOT_SWEPT = {"strategies": "-s", "seeds": "--seeds", "sweep": "--set", "name": "a file", "extends": "a file"}


@dataclass(frozen=True)
class Stage:
    """One scenario with one choice of the swept values, and who plays it."""

    name: str
    changes: dict[str, Any]
    """The swept values, as the tables show them."""
    scenario: Scenario
    key: str
    sha256: dict[str, str]
    """Of each file that the scenario has read."""
    seeds: list[int]
    players: list[Player]
    leads: bool
    """Whether it is its scenario's first, whose first night is kept for the replay."""

    @property
    def label(self) -> str:
        swept = ", ".join(f"{key}={value}" for key, value in self.changes.items())
        return f"{self.name} ({swept})" if swept else self.name

    @property
    def run_count(self) -> int:
        return len(self.scenario.starts) * len(self.seeds) * len(self.players)

    @property
    def first_night(self) -> tuple[datetime, int]:
        return self.scenario.starts[0], self.seeds[0]

    def stands_for_label(self, player: Player) -> bool:
        """Whether it is the first of a strategy's training seeds."""
        return player is next(each for each in self.players if each.label == player.label)

    def world(self, start: datetime) -> str:
        return fingerprint(self.key, self.scenario.settings.nights, str(start))


def make_plan(
    sources: Sequence[Source],
    strategies: Sequence[Any] | None = None,
    seeds: Any = None,
    sweep: Mapping[str, Sequence[Any]] | None = None,
    stored: bool = True,
) -> list[Stage]:
    """`strategies` and `seeds` replace each scenario's own, and `sweep` adds to its own.

    Runs that are not `stored` need no fingerprint of the scenario's files, which may be gone by now.
    """
    plan, hashes, names, total = list[Stage](), FileHashes(), set[str](), 0
    for source, document in _distinct(sources):
        name = _unique_name(source, document, names)
        entries, own_seeds = entries_of(document, strategies), _seeds(document, seeds)
        swept = _sweep(document, sweep or {})
        _check_size(total + math.prod(map(len, swept.values())) * len(entries) * len(own_seeds))
        entrants = entrants_of(entries, hashes)
        for index, values in enumerate(product(*swept.values())):
            changes = dict(zip(swept, values, strict=True))
            # What is stored is keyed by the files as they are now, so they are read again.
            scenario = source if isinstance(source, Scenario) and not (changes or stored) else _load(document, changes)
            key = (
                fingerprints.of_scenario(scenario, hashes) if stored else fingerprint(name, changes | {"nights": None})
            )
            files = chain.from_iterable(fingerprints.data_files(scenario).values() if stored else [])
            sha256 = {str(path): hashes[path] for path in files}
            players = [player for entrant in entrants for player in entrant.players(scenario, key)]
            shown = {dotted: _shown(value) for dotted, value in changes.items()}
            plan.append(Stage(name, shown, scenario, key, sha256, own_seeds, players, leads=not index))
            _check_size(total := total + plan[-1].run_count)
    return plan


def _unique_name(source: Source, document: Document, taken: set[str]) -> str:
    """A scenario whose name is taken goes by its path, or else by a number."""
    name = str(document.values.get("name"))
    names = chain([name], [] if isinstance(source, Scenario) else [str(source)], (f"{name} ({n})" for n in count(2)))
    name = next(each for each in names if each not in taken)
    taken.add(name)
    return name


def _distinct(sources: Sequence[Source]) -> list[tuple[Source, Document]]:
    found: list[tuple[Source, Document]] = []
    for source in sources:
        document = source.document if isinstance(source, Scenario) else load_document(source)
        if all(document.values != other.values for _, other in found):
            found.append((source, document))
    if not found:
        raise InputError("a batch needs a scenario, such as night-city")
    return found


def _load(document: Document, changes: dict[str, Any]) -> Scenario:
    changed = document.changed(changes)
    return Scenario(replace(changed, values={key: value for key, value in changed.values.items() if key != "sweep"}))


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
