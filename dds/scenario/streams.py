"""Random streams, for common random numbers: changing one part of a night leaves the others' draws as they were."""

import hashlib
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.random.bit_generator import ISpawnableSeedSequence

from dds.compiled import compiled


@dataclass(frozen=True)
class Streams:
    """Everything that fixes one night's draws."""

    seed: int
    start: datetime | None
    past: str = ""
    """Empty for an evaluated night. History and forks name their own streams here, which no seed can reach."""

    def key(self, part: str, index: int = 0) -> int:
        """128 bits that seed one part, the same in every process."""
        return int.from_bytes(self._digest(part, index))

    def rng(self, part: str, index: int = 0) -> np.random.Generator:
        """A fresh generator for one part, equal to `default_rng` of its key."""
        seed: Any = _Seed(self._digest(part, index))  # NumPy takes any `ISeedSequence`, but its types name only its own
        return np.random.Generator(np.random.PCG64(seed))

    def pinned(self, seed: int | None) -> "Streams":
        """The draws of a part that has a `seed` of its own: the same in every run."""
        return self if seed is None else replace(self, seed=seed, start=None, past="")

    def _digest(self, part: str, index: int) -> bytes:
        return hashlib.sha256(f"{self.past}/{self.seed}/{_text_of(self.start)}/{part}/{index}".encode()).digest()[:16]


_text_of = lru_cache(maxsize=1024)(str)


class _Seed(ISpawnableSeedSequence):
    """NumPy's `SeedSequence` of 128 bits. Its own takes four times as long to seed a generator: 6% of an episode."""

    def __init__(self, digest: bytes) -> None:
        self._digest = digest

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Any:
        words = np.empty(n_words, dtype)
        _fill_state(np.frombuffer(self._digest[::-1], "<u4"), words.view(np.uint32))
        return words

    def spawn(self, n_children: int) -> list[Any]:
        return self._parent.spawn(n_children)

    @cached_property
    def _parent(self) -> np.random.SeedSequence:
        return np.random.SeedSequence(int.from_bytes(self._digest))


@compiled
def _fill_state(entropy: Any, out: Any) -> None:
    """O'Neill's `seed_seq_fe`, with a pool of four words. NumPy keeps its results the same from release to release."""
    pool, salt = np.empty(4, np.uint32), 0x43B0D7E5
    for word in range(4):
        pool[word], salt = _hashed(int(entropy[word]), salt, 0x931E8875)
    for source in range(4):
        for word in range(4):
            if word != source:
                other, salt = _hashed(int(pool[source]), salt, 0x931E8875)
                pool[word] = _folded(0xCA01F9DD * int(pool[word]) - 0x4973F715 * other)
    salt = 0x8B51F9DD
    for word in range(len(out)):
        out[word], salt = _hashed(int(pool[word % 4]), salt, 0x58F38DED)


@compiled(inner=True)
def _hashed(word: int, salt: int, factor: int) -> tuple[int, int]:
    """A word's hash, and the next salt."""
    return _folded((word ^ salt) * (salt * factor)), salt * factor & 0xFFFFFFFF


@compiled(inner=True)
def _folded(number: int) -> int:
    word = number & 0xFFFFFFFF
    return word ^ (word >> 16)
