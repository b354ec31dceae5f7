"""Which nights a search tunes on, and which it keeps unseen to confirm its winner.

With generated orders, it tunes on seeds near a million and confirms on seeds from 0. With recorded days and at least
half as many of history, it tunes on the latest days of history and confirms on the evaluated ones. Otherwise it splits
the days in half, and a single day is confirmed with other draws.
"""

import math
from dataclasses import dataclass
from itertools import count, islice
from typing import Any

from dds.errors import InputError
from dds.results.wording import counted
from dds.scenario.scenario import Scenario
from dds.scenario.seeds import read_seeds

_RUN_OFF_FACTOR = 4
_CONFIRMING_NIGHTS = 20
_FAR_SEED = 1_000_000  # so that a later `dds run` plays none of the search's nights


@dataclass(frozen=True)
class Nights:
    changes: dict[str, Any]
    """The keys of the scenario that choose the days."""
    seeds: list[int]


@dataclass(frozen=True)
class Split:
    trial: Nights
    run_off: Nights
    """The trials' nights, and more of their kind."""
    unseen: Nights
    about: str
    """How they are kept apart, in a sentence."""


def split_nights(scenario: Scenario, nights: int, seeds: Any) -> Split:
    """Each trial gets about so many `nights`. The `seeds` are those of the confirmation."""
    settings, starts, past = scenario.settings, list(map(str, scenario.starts)), scenario.history().starts
    tuning: dict[str, Any] = {}
    unseen: dict[str, Any] = {"nights": None}
    if (settings.orders.file or settings.nights == "history") and len(past) >= max(len(starts) // 2, 1):
        tuning = {"nights": "history", "start": starts[:1]}
        about = f"The search played history ({counted(len(past), 'day')}), and never an evaluated night."
    elif settings.orders.file and len(starts) > 1:
        half = len(starts) // 2
        tuning, unseen = unseen | {"start": sorted(starts)[:half]}, unseen | {"start": sorted(starts)[half:]}
        about = f"The search played the first {counted(half, 'day')}, and the confirmation the rest."
    elif settings.orders.file or settings.orders.seed is not None:
        about = "The scenario has one night of orders, so only the draws were unseen, and other days may differ."
    else:
        about = "The search played nights of the same kind, under other seeds."

    enough = math.ceil(_CONFIRMING_NIGHTS / len(unseen.get("start", starts)))
    try:
        confirming = read_seeds(enough if seeds is None else seeds)
    except InputError as error:
        raise InputError(f"seeds: {error}") from None
    # Seed n of history plays day n, round and round, so counting down from a multiple begins with the latest days.
    taken, per_start = set(confirming), math.ceil(nights / len(tuning.get("start", starts)))
    far = (seed for seed in count(_FAR_SEED * max(len(past), 1) - 1, -1) if seed not in taken)
    free = list(islice(far, per_start * _RUN_OFF_FACTOR))
    return Split(
        Nights(tuning, sorted(free[:per_start])), Nights(tuning, sorted(free)), Nights(unseen, confirming), about
    )
