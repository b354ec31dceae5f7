"""A strategy as it enters a batch: checked, fingerprinted, and with its models read or still to be trained."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import count
from pathlib import Path
from typing import Any

from dds.batch import fingerprints
from dds.batch.entries import Entry, Train
from dds.batch.fingerprints import FileHashes, fingerprint
from dds.errors import InputError
from dds.kernel.strategy import Strategy
from dds.learning.learner import Learner
from dds.learning.model import Model
from dds.learning.training import last_path
from dds.plugins.find import Part, joined
from dds.plugins.objects import Given
from dds.scenario.scenario import Scenario


@dataclass(frozen=True)
class Half:
    """A whole strategy, or one side of `a+b`."""

    part: Part | Given
    key: str
    installed: str
    """The fingerprint of the source that a worker imports for itself."""
    model: Model | None = None

    @cached_property
    def model_key(self) -> str | None:
        return fingerprints.of_model(self.model)

    def build(self) -> Strategy:
        strategy = self.part.build()
        return strategy.with_model(self.model) if self.model and isinstance(strategy, Learner) else strategy

    def __reduce__(self) -> tuple[Any, ...]:
        return _received, (self.part, self.key, self.installed, self.model)


def _received(part: Part | Given, key: str, installed: str, model: Model | None) -> Half:
    if isinstance(part, Part) and _installed_here(part.kind()) != installed:
        raise InputError(
            f"a worker found other source for {part.plugin.name} than the batch began with: "
            "it was edited meanwhile, or that machine has another version"
        )
    return Half(part, key, installed, model)


_installed_here: Callable[[type], str] = cache(fingerprints.of_installed)


@dataclass(frozen=True)
class Lesson:
    """One training. Its `name` holds a fingerprint, so batches that share a folder share the model."""

    name: str
    half: Half
    episodes: int
    seed: int
    keep: str

    @property
    def files(self) -> dict[str, Path]:
        best = Path(f"{self.name}.npz")
        return {"best": best, "last": last_path(best)}


@dataclass(frozen=True)
class Player:
    label: str
    halves: tuple[Half, ...]
    lessons: dict[int, Lesson] = field(default_factory=dict)
    """For each half that came with no model, by its place."""
    training_seed: int | None = None

    @cached_property
    def key(self) -> str:
        """Changes with the source, the options and the weights. Until there are weights, the lesson stands in."""
        awaited = [] if self.ready else [[lesson.name, lesson.keep] for lesson in self.lessons.values()]
        return fingerprint([[half.key, half.model_key] for half in self.halves], awaited)

    @property
    def ready(self) -> bool:
        return all(self.halves[at].model for at in self.lessons)

    @cached_property
    def strategy(self) -> Strategy:
        return joined([half.build() for half in self.halves])


class Entrant:
    """An entry, with its source and its models read once for all settings."""

    def __init__(self, entry: Entry, hashes: FileHashes) -> None:
        self.entry, self.label = entry, entry.choice.label
        with self._blamed():
            self._built = [_built(part) for part in entry.choice.parts]
            self._halves = tuple(_half(*pair, hashes) for pair in zip(entry.choice.parts, self._built, strict=True))
            self._untrained = {
                at: each
                for at, each in enumerate(self._built)
                if isinstance(each, Learner) and not self._halves[at].model
            }
            if entry.train and not self._untrained:
                raise InputError("`train` is for a learner with no model, and this has nothing to train")
        self._train = entry.train or Train()
        self.identity = [Player(self.label, self._halves).key, self._train]

    def players(self, scenario: Scenario, scenario_key: str) -> list[Player]:
        """One for each training seed."""
        with self._blamed():
            for half, strategy in zip(self._halves, self._built, strict=True):
                if half.model:
                    half.model.check_fits(type(strategy).__name__, scenario.history())
            if not self._untrained:
                return [Player(self.label, self._halves)]
            scenario.history().require()
        return [
            Player(self.label, self._halves, {at: self._lesson(at, scenario_key, seed) for at in self._untrained}, seed)
            for seed in self._train.seeds
        ]

    def _lesson(self, at: int, scenario_key: str, seed: int) -> Lesson:
        learner, half = self._untrained[at], self._halves[at]
        episodes = self._train.episodes or learner.default_episodes
        key = fingerprint(half.key, scenario_key, episodes, seed)
        name = f"{slug(type(learner).__name__).lower()}-seed{seed}-{key[:16]}"
        return Lesson(name, half, episodes, seed, self._train.keep)

    @contextmanager
    def _blamed(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(f"{self.entry.where}{self.label}: {error}") from error


def entrants_of(entries: list[Entry], hashes: FileHashes) -> list[Entrant]:
    """Each has a label of its own. An entry that repeats another in every way counts once."""
    by_label: dict[str, Entrant] = {}
    for entry in entries:
        entrant, numbers = Entrant(entry, hashes), count(2)
        while by_label.setdefault(entrant.label, entrant).identity != entrant.identity:
            if not isinstance(entry.choice.parts[0], Given):
                raise InputError(
                    f"{entry.where}two different strategies are called {entrant.label}; give each a `name`"
                )
            entrant.label = f"{entry.choice.label} ({next(numbers)})"
    return list(by_label.values())


def _built(part: Part | Given) -> Strategy:
    try:
        return part.build()
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"it cannot be made: {type(error).__name__}: {error}") from error


def _half(part: Part | Given, strategy: Strategy, hashes: FileHashes) -> Half:
    model = None
    if isinstance(strategy, Learner):
        strategy.check_installed()
        model = strategy.trained_model()
    installed = fingerprints.of_installed(type(strategy))
    return Half(
        part,
        fingerprint(installed, fingerprints.of_half(part, strategy, hashes)),
        installed,
        model and model.playable(),
    )


def slug(text: str) -> str:
    """A name from a user, made safe as part of a file's name."""
    return re.sub(r"[^A-Za-z0-9]+", "-", text).strip("-")[:40] or "x"
