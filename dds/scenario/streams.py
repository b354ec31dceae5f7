"""Random streams, for common random numbers: changing one part of a night leaves the others' draws as they were."""

import hashlib
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache

import numpy as np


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
        """A fresh generator for one part: `default_rng` of its key, which NumPy reads sooner as an array."""
        return np.random.Generator(np.random.PCG64(np.frombuffer(self._digest(part, index)[::-1], "<u4")))

    def pinned(self, seed: int | None) -> "Streams":
        """The draws of a part that has a `seed` of its own: the same in every run."""
        return self if seed is None else replace(self, seed=seed, start=None, past="")

    def _digest(self, part: str, index: int) -> bytes:
        return hashlib.sha256(f"{self.past}/{self.seed}/{_text_of(self.start)}/{part}/{index}".encode()).digest()[:16]


_text_of = lru_cache(maxsize=1024)(str)
