"""What a verdict is made of: the lead, and the reasons for caution. Each holds plain values, and words for them."""

import math
from dataclasses import dataclass
from typing import Any

from dds.kernel.scores import SCORES
from dds.results import wording
from dds.results.stats import Interval

ASSUMED_CANCELLING = (
    "This rests on an assumed curve of how often customers cancel after a match; "
    "set `orders.cancel_after_match` to your own."
)
_MOST_NAMED = 3


def direction(score: str) -> int:
    """−1 where less is better. A score with no better way ranks highest first."""
    return -1 if score in SCORES and SCORES[score].better < 0 else 1


@dataclass(frozen=True)
class Lead:
    """How much better one strategy is than another, night by night. Below 0 is worse, whichever way the score runs."""

    leader: str
    rival: str
    score: str
    difference: Interval
    percent: Interval
    """Of the rival's mean."""

    @property
    def is_clear(self) -> bool:
        """Whether the interval leaves out 0, on either side."""
        return self.difference.excludes_zero

    @property
    def suits_percent(self) -> bool:
        """A percentage of a small and uncertain mean can blur a difference that is clear, so the difference decides."""
        return not math.isnan(self.percent.value) and self.percent.excludes_zero == self.is_clear

    def gain(self, in_percent: bool = True) -> tuple[Interval, str]:
        """As it is shown, with its suffix: in percent where that can be, but a share in points."""
        factor, suffix, _ = wording.unit_of(self.score)
        if in_percent and suffix != "%" and not math.isnan(self.percent.value):
            return self.percent, "%"
        return self.difference.times(factor), " points" if suffix == "%" else suffix

    def size(self) -> tuple[str, bool, str]:
        """`9.1%`, whether the leader's mean is the higher, and the interval of that size."""
        gain, suffix = self.gain(self.suits_percent)
        sign, digits = -1 if gain.value < 0 else 1, wording.decimals(gain)
        span = wording.span(gain.times(sign), digits)
        return f"{abs(gain.value):,.{digits}f}{suffix}", sign * direction(self.score) > 0, span

    def text(self) -> str:
        size, is_higher, span = self.size()
        if verb := wording.VERBS.get(self.score):
            claim = f"{self.leader} {verb} {size} {'more' if is_higher else 'less'} than {self.rival}"
        else:
            side = "above" if is_higher else "below"
            claim = f"{self.leader} is {size} {side} {self.rival} in {wording.label_of(self.score)}"
        return claim + ", which may be chance" * (self.difference.low <= 0 <= self.difference.high) + f" ({span})"


@dataclass(frozen=True)
class Outcome:
    """How the leader fares under one version of the scenario."""

    number: int
    """The version's place in `uncertain`, from 1."""
    assumption: str
    """In words that follow "if"."""
    changes: dict[str, Any]
    mean: Interval
    """The leader's own."""
    value: float
    """Its lead over the rival who does best there, in the doubt's `unit`. With no rival, its own mean."""
    over_baseline: float
    """Likewise, over the first strategy; NaN if that is the leader."""
    lead: Lead | None
    """Over that rival, with its interval."""
    holds: bool

    @property
    def is_overturned(self) -> bool:
        """Whether a rival is ahead, and the interval, if there is one, leaves out a tie."""
        return bool(self.lead and self.lead.difference.value < 0 and not self.lead.difference.high >= 0)


@dataclass(frozen=True)
class Doubt:
    """The leader under the versions in `uncertain`. Each range is the spread of those, and no confidence interval."""

    leader: str
    rivals: list[str]
    score: str
    unit: str
    """The suffix of each lead: `%`, ` points`, or the score's own."""
    outcomes: list[Outcome]
    """The worst for the leader first."""
    held: int
    """In how many of them it stays ahead of every rival."""
    low: float
    high: float
    baseline: str
    baseline_low: float
    baseline_high: float
    is_clear: bool
    """Whether the leader is clearly ahead of the runner-up in the scenario itself. If not, it has no lead to lose."""
    unchanged: float
    """The lead over the runner-up in the scenario itself, on only the versions' nights; NaN if it did not play them."""

    def lines(self) -> list[str]:
        worst, count = self.outcomes[0], len(self.outcomes)
        versions = f"{wording.counted(count, 'other version')} of this city"
        caveat = " That is a spread of assumptions, not a confidence interval." * (count > 1)
        if not self.rivals:
            ends = " to ".join(dict.fromkeys(wording.amount(self.score, end) for end in (self.low, self.high)))
            return [f"In {versions} it is {ends}.{caveat}", *[f"It is worst if {_named(worst)}."] * (count > 1)]
        ranges = f"{self._range(self.low, self.high)} against {'the next best' if self.rivals[1:] else self.rivals[0]}"
        if self.baseline in self.rivals[1:]:
            ranges += f", and {self._range(self.baseline_low, self.baseline_high)} against {self.baseline}"
        if self.unchanged < 0:
            lead = self._range(self.unchanged, self.unchanged)
            caveat += f" Versions play only a few nights, on which it is {lead} with nothing changed."
        if not self.is_clear:
            return [f"In {versions}, {self.leader} is {ranges}.{caveat}", *self._reversals()]
        close = sorted(each.number for each in self.outcomes if not (each.holds or each.is_overturned))
        reasons = self._reversals() + ([f"It is too close to call in {_numbered(close)}."] if close else [])
        return [
            f"The lead of {self.leader} holds in {self.held} of {versions}: it is {ranges}.{caveat}",
            *(reasons or [f"It is smallest if {_named(worst)}."] * (count > 1)),
        ]

    def _reversals(self) -> list[str]:
        lost = [(each, each.lead) for each in self.outcomes if each.lead and each.is_overturned]
        opening = "It is overturned" if self.is_clear else "It falls behind"
        lines = [f"{opening} if {_named(each)}: there {lead.text()}." for each, lead in lost[:_MOST_NAMED]]
        others = sorted(each.number for each, _ in lost[_MOST_NAMED:])
        return lines + ([f"{opening} in {_numbered(others)} too."] if others else [])

    def _range(self, low: float, high: float) -> str:
        digits = wording.decimals([low, high])
        ends = dict.fromkeys(f"{end:+,.{digits}f}" + "%" * (self.unit == "%") for end in (low, high))
        return " to ".join(ends) + self.unit * (self.unit != "%")


@dataclass(frozen=True)
class LongPickups:
    """Orders served after a longer ride to the pickup than 99 in 100 recorded ones. The model of those is a guess."""

    strategy: str
    limit_s: float
    orders: float
    """In a run."""
    share: float
    """Of the orders that it serves."""

    def text(self) -> str:
        return (
            f"{self.strategy} relies on pickups of over {self.limit_s / 60:.0f} min for {self.share:.1%} of the orders "
            "that it serves. Only 1 recorded pickup in 100 took so long, so the record cannot say whether customers "
            "and drivers would accept them."
        )


def trade_off_lines(trade_offs: list[Lead]) -> list[str]:
    """A sentence for each rival that is clearly better than the leader in something."""
    losses: dict[tuple[str, str], list[str]] = {}
    for lead in trade_offs:
        size, is_higher, span = lead.size()
        loss = f"{size} {'higher' if is_higher else 'lower'} in {wording.label_of(lead.score)} ({span})"
        losses.setdefault((lead.leader, lead.rival), []).append(loss)
    return [f"But {a} is clearly worse than {b} elsewhere: {wording.listed(each)}." for (a, b), each in losses.items()]


def _numbered(versions: list[int]) -> str:
    return f"version{'s' * (len(versions) > 1)} {wording.listed(map(str, versions))}"


def _named(outcome: Outcome) -> str:
    return f"{outcome.assumption}, as in version {outcome.number}"
