"""Which nights an environment plays."""

from collections.abc import Sequence
from functools import cached_property
from os import PathLike
from typing import Any, Literal, get_args

import numpy as np

from dds.envs.option_checks import check_choice
from dds.errors import InputError
from dds.scenario.load import load
from dds.scenario.night import History, Night
from dds.scenario.scenario import Scenario

Source = Scenario | History | str | PathLike[str]
Which = Literal["training", "validation", "history", "unseen"]
Seeds = int | Sequence[int | None] | None


class Nights:
    """A seed names a night. Each later episode without one draws its night from that seed."""

    def __init__(self, source: Source, which: Which, count: int) -> None:
        check_choice("nights", which, get_args(Which))
        whole: Scenario | History = source if isinstance(source, Scenario | History) else load(source)
        self._source, self._history = whole, whole if isinstance(whole, History) else whole.history()
        self.city, self.rules = self._history.city, self._history.rules
        if which != "unseen":
            self._history.require()
            self._source = self._history if which == "history" else getattr(self._history, which)
        elif isinstance(source, History):
            raise InputError("a history has no unseen nights; give the scenario")
        self._rngs: list[np.random.Generator | int | None] = [None] * count

    def __getitem__(self, seed: int) -> Night:
        if isinstance(self._source, History):
            return self._source.night(seed)
        return self._source.night(seed, self._source.starts[seed % len(self._source.starts)])

    @cached_property
    def first(self) -> Night:
        return self[0]

    @cached_property
    def most(self) -> tuple[int, int]:
        """The most orders and the most drivers that any of its days has."""

        def count() -> tuple[int, int]:
            nights = map(self.__getitem__, range(len(set(self._source.starts))))
            orders, drivers = zip(*((len(night.orders), len(night.driver_ids)) for night in nights), strict=True)
            return max(orders), max(drivers)

        return self._source.once(Nights, count) if isinstance(self._source, History) else count()

    @property
    def for_training(self) -> "Nights":
        """The training nights of the same scenario, or these where it has no history."""
        return Nights(self._history, "training", 1) if self._history.starts else self

    def next(self, seed: Seeds) -> list[Night]:
        """A night for each environment. Given one seed, the i-th takes `seed + i`."""
        count = len(self._rngs)
        seeds: Any = [None] * count if seed is None else seed
        seeds = range(seeds, seeds + count) if _is_seed(seeds) else seeds
        if np.ndim(seeds) != 1 or len(seeds) != count or not all(each is None or _is_seed(each) for each in seeds):
            raise InputError(f"a seed is a whole number from 0, or a list of {count} of them, not {seed!r:.80}")
        nights = []
        for env, each in enumerate(seeds):
            if each is None:
                rng = self._rngs[env] = np.random.default_rng(self._rngs[env])  # a generator is given back as it is
                nights.append(self[int(rng.integers(2**31))])
            else:
                self._rngs[env] = int(each)
                nights.append(self[int(each)])
        return nights


def _is_seed(seed: object) -> bool:
    return isinstance(seed, int | np.integer) and bool(seed >= 0)
