"""What a search is after, as people write it."""

import re
from collections.abc import Iterable

from dds.errors import InputError, suggest
from dds.kernel.scores import SCORES
from dds.results.search import Goal, Limit
from dds.scenario.curves import read_share
from dds.scenario.units import KM, SECONDS, read_quantity
from dds.search.space import Axis

_LIMIT = re.compile(r"\s*(\w+)\s*(>=?|<=?|≥|≤)\s*(\S.*?)\s*")
_NUMBER = re.compile(r"-?(\d+\.?\d*|\.\d+)(e[-+]?\d\d?)?")
_UNITS = {"s": (SECONDS, "300 or 5 min"), "km": (KM, "2 or 800 m")}


def read_goal(maximize: str | None, minimize: str | None, limits: Iterable[str], axes: list[Axis]) -> Goal:
    if not (objective := maximize or minimize) or (maximize and minimize):
        raise InputError("name one score to maximize or to minimize, such as --maximize profit")
    known = [*SCORES, *(axis.key for axis in axes if axis.numbers)]
    if objective not in known:
        raise InputError(f"{objective} is neither a score nor a varied number; {suggest(objective, known)}")
    return Goal(objective, bool(maximize), list(dict.fromkeys(map(_read_limit, limits))))


def _read_limit(text: str) -> Limit:
    if not (match := _LIMIT.fullmatch(text)):
        raise InputError(f'{text} is not a limit; write each by itself and in quotes, like "on_time_rate>=90%"')
    score, sign, bound = match.groups()
    if score not in SCORES:
        raise InputError(f"{text}: {score} is not a score; {suggest(score, SCORES)}")
    try:
        return Limit(score, sign[0] in ">≥", _read_bound(bound, SCORES[score].unit))
    except ValueError as error:
        raise InputError(f"{text}: {error}") from None


def _read_bound(text: str, unit: str) -> float:
    """A bare number is in the score's own unit."""
    if unit == "share":
        return read_share(text)
    if _NUMBER.fullmatch(text):
        return float(text)
    if unit not in _UNITS:
        raise ValueError(f"{text} is not a plain number, such as 12000")
    return read_quantity(text, *_UNITS[unit])
