"""Random streams, for common random numbers: changing one part of a night leaves the others' draws as they were."""

import hashlib
from dataclasses import dataclass, replace
from datetime import datetime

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
        name = f"{self.past}/{self.seed}/{self.start}/{part}/{index}"
        return int.from_bytes(hashlib.sha256(name.encode()).digest()[:16])

    def rng(self, part: str, index: int = 0) -> np.random.Generator:
        """A fresh generator for one part."""
        return np.random.default_rng(self.key(part, index))

    def pinned(self, seed: int | None) -> "Streams":
        """The draws of a part that has a `seed` of its own: the same in every run."""
        return self if seed is None else replace(self, seed=seed, start=None, past="")
