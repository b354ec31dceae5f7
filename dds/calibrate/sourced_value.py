"""A value for a key of the scenario, with where it came from; and numbers as a scenario states them."""

import re
from dataclasses import dataclass
from typing import Any, Literal, get_args

Source = Literal["measured", "fitted", "GUESSED", "kept"]
MARK = re.compile(rf"(?:{'|'.join(get_args(Source))}) \([^()]*\)")
KEPT = "kept (as you stated it; delete this mark to have it fitted)"


@dataclass(frozen=True)
class Estimate:
    value: Any
    """As YAML holds it."""
    source: Source
    reason: str
    """It has no brackets."""

    @property
    def mark(self) -> str:
        """Its comment in the scenario."""
        return f"{self.source} ({self.reason})"


Estimates = dict[str, Estimate]
"""By dotted key. An option of the strategy `today` is `today:after`."""


def rounded(number: float, digits: int = 3) -> str:
    return f"{float(f'{number:.{digits}g}'):.12g}"


def duration(seconds: float) -> str:
    """To the second; from ten minutes on to ten seconds, and from two hours on to the minute."""
    grain = 60 if seconds >= 7200 else 10 if seconds >= 600 else 1
    whole = round(seconds / grain) * grain
    size, unit = next(pair for pair in ((3600, "h"), (60, "min"), (1, "s")) if whole % pair[0] == 0)
    return f"{whole // size} {unit}" if whole else "0 s"


def distance(km: float) -> str:
    return f"{rounded(km, 2)} km"


def speed(kmh: float) -> str:
    return f"{rounded(kmh)} km/h"


def percent(share: float) -> str:
    """Never `-0%`."""
    return f"{rounded(round(100 * share, 2) or 0, 2)}%"
