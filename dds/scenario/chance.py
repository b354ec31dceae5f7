"""Random streams. Each part of a night has its own, so changing one part leaves the others as they were."""

import hashlib
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np


@dataclass(frozen=True)
class Chance:
    """Everything that fixes one night's draws."""

    seed: int
    start: datetime | None
    past: str = ""
    """Empty for an evaluated night. History names its own streams here, which no seed can reach."""

    def rng(self, part: str, index: int = 0) -> np.random.Generator:
        """A fresh generator for one part, the same in every process."""
        name = f"{self.past}/{self.seed}/{self.start}/{part}/{index}"
        return np.random.default_rng(int.from_bytes(hashlib.sha256(name.encode()).digest()[:16]))

    def pinned(self, seed: int | None) -> "Chance":
        """The draws of a part that has a `seed` of its own: the same in every run."""
        return self if seed is None else replace(self, seed=seed, start=None, past="")
