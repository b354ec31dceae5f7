"""Runs that failed, summed up in a few lines."""

from dataclasses import dataclass

_MOST_CAUSES = 5


@dataclass(frozen=True)
class Failure:
    setting: str
    strategy: str
    start: str
    seed: int
    training_seed: int | None
    cause: str
    details: str


def summarise(failures: list[Failure]) -> list[str]:
    """A line for each of the first few causes of each strategy, naming the first run that it struck."""
    causes: dict[str, dict[str, list[Failure]]] = {}
    for failure in failures:
        causes.setdefault(failure.strategy, {}).setdefault(failure.cause, []).append(failure)
    lines = []
    for strategy, by_cause in causes.items():
        groups = list(by_cause.values())
        for first, *rest in groups[:_MOST_CAUSES]:
            more = f" and {len(rest):,} more" * bool(rest)
            lines.append(f"{strategy} failed on {first.setting}, {first.start}, seed {first.seed}{more}: {first.cause}")
        if others := sum(map(len, groups[_MOST_CAUSES:])):
            lines.append(f"{strategy} failed {others:,} more times, for other causes")
    return lines
