"""A strategy as it enters a batch: checked, fingerprinted, and with its models read or still to be trained."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from dds.batch import fingerprints
from dds.batch.entries import Entry, Train
from dds.batch.fingerprints import FileHashes, fingerprint
from dds.batch.objects import Given
from dds.batch.plugins import Part, joined
from dds.errors import InputError
from dds.kernel.strategy import Strategy
from dds.learning.learner import Learner
from dds.learning.model import Model
from dds.learning.training import last_path
from dds.scenario.scenario import Scenario


@dataclass(frozen=True)
class Lesson:
    """One training. Its `name` holds a fingerprint, so batches that share a folder share the model."""

    name: str
    part: Part | Given
    episodes: int
    seed: int

    def file(self, keep: str = "best") -> str:
        best = Path(f"{self.name}.npz")
        return str(best if keep == "best" else last_path(best))


@dataclass(frozen=True)
class Half:
    """A whole strategy, or one side of `a+b`."""

    part: Part | Given
    key: str
    model: Model | None = None
    lesson: Lesson | None = None

    def build(self) -> Strategy:
        strategy = self.part.build()
        return strategy.with_model(self.model) if self.model and isinstance(strategy, Learner) else strategy


@dataclass(frozen=True)
class Player:
    label: str
    halves: tuple[Half, ...]
    training_seed: int | None = None
    keep: str = "best"

    @cached_property
    def key(self) -> str:
        """Changes with the source, the options and the weights. A model yet to be trained has its lesson's name."""
        return fingerprint(
            [
                [half.key, fingerprints.of_model(half.model) or (half.lesson and half.lesson.name)]
                for half in self.halves
            ]
        )

    @property
    def lessons(self) -> list[Lesson]:
        return [half.lesson for half in self.halves if half.lesson]

    @property
    def ready(self) -> bool:
        return all(half.model for half in self.halves if half.lesson)

    @cached_property
    def strategy(self) -> Strategy:
        return joined([half.build() for half in self.halves])


def players_of(entries: list[Entry], scenario: Scenario, scenario_key: str, hashes: FileHashes) -> list[Player]:
    """A player for each entry and training seed. An entry that repeats another in every way counts once."""
    by_label: dict[str, list[Player]] = {}
    for entry in entries:
        try:
            players = _players(entry, scenario, scenario_key, hashes)
        except InputError as error:
            raise InputError(f"{entry.where}{entry.choice.label}: {error}") from error
        label = entry.choice.label
        while label in by_label and _identity(by_label[label]) != _identity(players):
            if not isinstance(entry.choice.parts[0], Given):
                raise InputError(f"{entry.where}two different strategies are called {label}; give each its own `name`")
            label = f"{entry.choice.label} ({len(by_label) + 1})"
        by_label[label] = [replace(player, label=label) for player in players]
    return [player for players in by_label.values() for player in players]


def _identity(players: list[Player]) -> list[tuple[str, str]]:
    return [(player.key, player.keep) for player in players]


def _players(entry: Entry, scenario: Scenario, scenario_key: str, hashes: FileHashes) -> list[Player]:
    built = [_built(part) for part in entry.choice.parts]
    halves = [
        Half(part, fingerprints.of_half(part, strategy, hashes), _model(strategy, scenario))
        for part, strategy in zip(entry.choice.parts, built, strict=True)
    ]
    untrained = {at: each for at, each in enumerate(built) if isinstance(each, Learner) and not halves[at].model}
    if not untrained:
        if entry.train:
            raise InputError("`train` is for a learner with no model, and this has nothing to train")
        return [Player(entry.choice.label, tuple(halves))]
    scenario.history().night(0)  # says how to give some history, if there is none
    train, players = entry.train or Train(), []
    for seed in train.seeds:
        for at, learner in untrained.items():
            episodes = train.episodes or learner.default_episodes
            key = fingerprint(halves[at].key, scenario_key, episodes, seed)
            name = f"{slug(type(learner).__name__).lower()}-seed{seed}-{key[:16]}"
            halves[at] = replace(halves[at], lesson=Lesson(name, halves[at].part, episodes, seed))
        players.append(Player(entry.choice.label, tuple(halves), seed, train.keep))
    return players


def _built(part: Part | Given) -> Strategy:
    try:
        return part.build()
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"it cannot be made: {type(error).__name__}: {error}") from error


def _model(strategy: Strategy, scenario: Scenario) -> Model | None:
    if not isinstance(strategy, Learner):
        return None
    strategy.check_installed()
    if model := strategy.trained_model():
        model.check_fits(type(strategy).__name__, scenario.history())
    return model


def slug(text: str) -> str:
    """A name from a user, made safe as part of a file's name."""
    return re.sub(r"[^A-Za-z0-9]+", "-", text).strip("-")[:40] or "x"
