"""Seeds as people write them."""

import re
from collections.abc import Iterable
from numbers import Integral
from typing import Any

from dds import limits
from dds.errors import InputError

DEFAULT_SEEDS = 10
_LARGEST = 2**63 - 1


def read_seeds(value: Any) -> list[int]:
    """`20` is seeds 0 to 19, `1000..1019` is a range with both ends, and `3,7` or a list names each. Sorted."""
    if isinstance(value, str) and "," in value:
        spans = [_span(item, value) for item in value.strip("[] ").split(",") if item.strip()]
    elif isinstance(value, range) and value.step == 1 and 0 <= value.start < value.stop <= _LARGEST:
        spans = [value]
    elif isinstance(value, Iterable) and not isinstance(value, str | dict):
        spans = [_span(item, value) for item in value]
    else:
        span = _span(value, value)
        spans = [span if ".." in str(value) else range(span.start)]
    limits.check(sum(map(len, spans)), limits.RUNS, "seeds", "ask for fewer")
    if not (seeds := sorted({seed for span in spans for seed in span})):
        raise InputError(f"{value!r} gives no seed; write a count such as 20, or a range such as 1000..1019")
    return seeds


def _span(item: Any, whole: Any) -> range:
    match = re.fullmatch(r"\s*(\d{1,19})\s*(?:\.\.\s*(\d{1,19})\s*)?", str(item))
    if not match or not isinstance(item, str | Integral) or max(map(int, match.groups("0"))) >= _LARGEST:
        raise InputError(f"{whole!r:.60} is not a count such as 20, a range such as 1000..1019, or a list of seeds")
    return range(int(match[1]), int(match[2] or match[1]) + 1)
