"""The first screen: what to do, what it gains over today, what it costs, and how far to trust that."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from dds.report.table_numbers import Figure, Figures
from dds.report.words import number
from dds.results.search import BEST, Limit, Search, as_sentence
from dds.results.verdict import Doubt
from dds.results.wording import assignments, counted, decimals, exact_decimals, listed

WEIGHED = (
    *("served", "on_time_rate", "profit", "income", "wait_mean_s", "long_trip_rate", "cancelled_after_match"),
    *("pay", "empty_km", "overtime_s", "home_km", "income_gini"),
)
"""The scores that may be listed as gains and costs, the most telling first."""
_MOST_GAINS = 5


class Change(NamedTuple):
    text: str
    detail: str


class Check(NamedTuple):
    """`bad` is a reason to try the advice out before taking it, and `open` is a question that was not settled."""

    mark: Literal["good", "open", "bad"]
    title: str
    text: str


class Evidence(NamedTuple):
    """What the advice rests on, beside the runs."""

    fit: dict[str, Any] | None = None
    """The record beside the simulation."""
    search: Search | None = None
    of_settings: bool = False
    """Whether the rows are settings of one strategy, of which none is known to be today's."""
    scenario: str = ""
    """The baseline's. The `fit` may be that of one which it extends."""


@dataclass
class Advice:
    action: str
    reason: str = ""
    candidate: str = ""
    """The best of the rows that are not the baseline."""
    baseline: str = ""
    gains: list[Change] = field(default_factory=list)
    costs: list[Change] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)


def advise(figures: Figures, score: str, evidence: Evidence) -> Advice:
    comparison = figures.comparison
    if score not in figures.wordings or not (contenders := comparison.contenders(score)):
        return Advice(
            "There is nothing to compare.", comparison.headline(score if comparison.has_column(score) else None)
        )
    baseline, wording, doubt = comparison.strategies[0], figures.wordings[score], comparison.doubt(score)
    checks = [_versions(figures, doubt), _record(figures, evidence), *_cautions(figures, score, evidence.search)]
    if len(contenders) == 1 or baseline not in contenders:
        mean = figures.of(contenders[0], score)
        level = " ".join(filter(None, [wording.number(mean.mean.value), mean.error, wording.unit]))
        action = f"There is no {'other strategy' if len(comparison.strategies) == 1 else 'baseline'} to compare with."
        return Advice(action, f"{wording.name} with {contenders[0]}: {level}.", contenders[0], checks=checks)

    candidate, *others = [each for each in comparison.ranking(score) if each != baseline]
    if evidence.search:
        checks[:1] = *_search_checks(figures, evidence.search), _limits_in_versions(evidence.search) or checks[0]
    elif contenders[0] != baseline and contenders[1] != baseline:
        checks.insert(0, _runner_up(figures, score, candidate, others[0]))
    checks.insert(0, _chance(figures, score, candidate))
    action = _action(figures, score, [candidate, *others[:1]], checks, evidence)
    advice = Advice(action, _reason(figures, score, candidate, evidence), candidate, baseline, checks=checks)
    stand_in = [] if "empty_km" in figures.wordings else ["reposition_km"]  # format 1 has no empty_km
    weighed = [key for key in dict.fromkeys([score, *WEIGHED, *stand_in]) if key in figures.wordings]
    for side, changes in ("better", advice.gains), ("worse", advice.costs):
        changes += [
            _change(figures, key, candidate, baseline) for key in weighed if figures.of(candidate, key).side == side
        ]
    del advice.gains[_MOST_GAINS:]
    if contenders[0] == candidate and others:
        for lead in (each for each in comparison.trade_offs(score) if each.rival != baseline):
            if lead.score in figures.wordings:
                change = _change(figures, lead.score, candidate, lead.rival)
                advice.costs.append(change._replace(text=f"{change.text} against {lead.rival}"))
    return advice


def _action(figures: Figures, score: str, best: list[str], checks: list[Check], evidence: Evidence) -> str:
    candidate, second = best[0], best[-1]
    comparison, figure, search = figures.comparison, figures.of(candidate, score), evidence.search
    baseline, doubted = comparison.strategies[0], any(check.mark == "bad" for check in checks)
    if comparison.cheats:
        return "Do not act on this: the forecast knew the future."
    if search:
        values = assignments(search.best)
        if not search.meets_limits:
            return "No setting is shown to meet the limits."
        objective = search.goal.objective
        gains = objective not in figures.wordings or figures.of(BEST, objective).side == "better"
        if not (gains or search.goal.missed(comparison, baseline)):
            return f"Keep {baseline}: the search found nothing clearly better."
        return f"Test {values} on a small scale first." if doubted else f"Use {values}."
    if not figure.wording.better:
        return f"{comparison.ranking(score)[0]} is highest in {figure.wording.name}."
    if math.isnan(figure.difference.low):
        return "Run more nights before you decide."
    # A swept value, such as the customers' patience, may not be ours to choose.
    if figure.side == "better":
        either = figures.of(second, score).side == "better" and figures.of(candidate, score, second).side != "better"
        names = " or ".join(best if either else best[:1])
        if evidence.of_settings:
            return f"{names} does best{', but there are doubts' * doubted}."
        return f"Test {names} on a small scale first." if doubted else f"Switch to {names}."
    if evidence.of_settings:
        return f"{baseline} does best." if figure.side == "worse" else f"No setting is clearly better than {baseline}."
    if figure.side == "worse":
        return f"Keep {baseline}: nothing tested does better."
    return f"Keep {baseline} for now: nothing is clearly better."


def _reason(figures: Figures, score: str, candidate: str, evidence: Evidence) -> str:
    baseline, figure = figures.comparison.strategies[0], figures.of(candidate, score)
    before, after = (figure.wording.amount(figures.of(each, score).mean.value) for each in (baseline, candidate))
    size = _change(figures, score, candidate, baseline).text + f" ({figure.relative})" * bool(figure.relative)
    stands = not evidence.of_settings and baseline != "today" and baseline == next(iter(figures.comparison.planned))
    today = f" As the first one listed, {baseline} stands for today's dispatch." * stands
    if evidence.search and (missed := evidence.search.goal.missed(figures.comparison, baseline)):
        today = f" But {baseline} misses a limit: {_in_words(figures, missed)}."
    if evidence.search and evidence.search.baseline_caution:
        today += f" {evidence.search.baseline_caution}"
    return f"{size}: from {before} with {baseline} to {after} with {candidate}.{today}"


def _change(figures: Figures, score: str, row: str, against: str) -> Change:
    return change_of(figures.of(row, score, against), figures.of(against, score).mean.value)


def change_of(figure: Figure, before: float) -> Change:
    wording, value = figure.wording, figure.difference.value
    size = f"{'up' if value > 0 else 'down'} {figure.change.lstrip('+−')} {wording.unit_of_change}".strip()
    detail = f"from {wording.amount(before)} to {wording.amount(figure.mean.value)}"
    return Change(
        f"{wording.name} {size if value else 'unchanged'}", detail + f" ({figure.relative})" * bool(figure.relative)
    )


def _chance(figures: Figures, score: str, candidate: str) -> Check:
    figure, basis = figures.of(candidate, score), figures.comparison.scope[0]
    if not figure.span:
        return Check("open", "It may be chance.", basis)
    interval = f"The 95% interval of the difference is {figure.span} {figure.wording.unit_of_change}".strip()
    if figure.difference.excludes_zero:
        return Check("good", "Chance is an unlikely cause.", f"{interval}. {basis}")
    return Check("open", "It may be chance.", f"{interval}. {basis}")


def _runner_up(figures: Figures, score: str, leader: str, second: str) -> Check:
    figure, change = figures.of(leader, score, second), _change(figures, score, leader, second)
    text = change.text + f" (95% interval {figure.span})" * bool(figure.span) + "."
    if figure.side == "better":
        return Check("good", f"It clearly beats the runner-up, {second}.", text)
    return Check("open", f"{second} may be as good.", text)


def _search_checks(figures: Figures, search: Search) -> list[Check]:
    tried = f"It chose among {counted(len(search.trials), 'setting')} on other nights."
    if not search.goal.limits:
        return [Check("good", "These nights were new to the search.", tried)]
    limits = f"They are: {_in_words(figures, search.goal.limits)}. {tried}"
    if not search.meets_limits:
        return [Check("bad", "The limits are not met.", limits)]
    if search.goal.missed(search.comparison, BEST):
        return [Check("open", "The limits are narrowly missed here, which may be chance.", limits)]
    return [Check("good", "The limits are met on nights new to the search.", limits)]


def _limits_in_versions(search: Search) -> Check | None:
    held, missed = search.limits_in_versions()
    if not held:
        return None
    title = f"The limits hold in {held}."
    return Check("bad" if missed else "good", title, missed)


def _in_words(figures: Figures, limits: list[Limit]) -> str:
    def text(limit: Limit) -> str:
        if not (wording := figures.wordings.get(limit.score)):
            return str(limit)
        value = limit.bound * wording.scale
        digits = exact_decimals(value, wording.digits if abs(value) < 1000 else 0)
        bound = f"{number(value, digits)} {wording.unit}".replace(" %", "%").strip()
        return f"{wording.name.lower()} at {'least' if limit.at_least else 'most'} {bound}"

    return listed(map(text, limits))


def _versions(figures: Figures, doubt: Doubt | None) -> Check:
    if doubt is None:
        if figures.comparison.version_count:
            return Check("open", "Other assumptions are untested here.", "Only the batch's own leaders played them.")
        return Check("open", "Other assumptions are untested.", "List other versions of the city under `uncertain`.")
    count, lines = len(doubt.outcomes), doubt.lines()
    if not doubt.rivals:
        return Check("open", "It depends on the assumptions.", " ".join(lines))
    held, over, span, reasons = doubt.held, "", (doubt.low, doubt.high), lines[1:2]
    if not doubt.is_clear:
        if doubt.baseline not in doubt.rivals[1:]:
            return Check("open" if doubt.low > 0 else "bad", "It depends on the assumptions.", " ".join(lines[:2]))
        # Level with the runner-up, the leader has only its lead over the baseline to lose.
        held, over = sum(each.over_baseline > 0 for each in doubt.outcomes), f" over {doubt.baseline}"
        span = doubt.baseline_low, doubt.baseline_high
    title = f"The lead of {doubt.leader}{over} holds in {held} of {counted(count, 'other version')} of this city."
    ends = (number(end, decimals(span), signed=True) + doubt.unit for end in span)
    text = " ".join([f"There it is {' to '.join(dict.fromkeys(ends))}.", *reasons])
    if held == count:
        return Check("good" if count == figures.comparison.version_count else "open", title, text)
    return Check("open" if doubt.baseline_low > 0 else "bad", title, text)


def _record(figures: Figures, evidence: Evidence) -> Check:
    if (fit := evidence.fit) is None:
        if figures.comparison.recorded:
            return Check("open", "The model is not checked against a record.", "That takes recorded outcomes.")
        return Check("open", "The orders are made up.", "There is no record to check the model against.")
    title, _, text = fit["verdict"].partition(": ")
    mark: Any = {True: "good", False: "bad", None: "open"}[fit["good"]]
    title = title.replace("The fit", "The fit to the record").rstrip(".")
    if (fitted := fit.get("scenario", evidence.scenario)) != evidence.scenario:
        text = f"{text} That is with the values in {fitted}, which {evidence.scenario} extends.".strip()
    return Check(mark, f"{title}.", text[:1].upper() + text[1:])


def _cautions(figures: Figures, score: str, search: Search | None) -> list[Check]:
    comparison, checks = figures.comparison, []
    if (first := next(iter(comparison.planned))) not in comparison.strategies:
        checks.append(Check("bad", "The baseline is missing.", f"{first} finished too few nights to be compared."))
    if long_pickups := (search.winner_alone if search else comparison).long_pickups(score):
        checks.append(Check("bad", "It relies on very long pickups.", as_sentence(long_pickups.text())))
    if comparison.assumes_cancelling:
        text = "How often customers cancel after a match was not given in `orders.cancel_after_match`."
        checks.append(Check("open", "Cancelling is assumed.", text))
    return checks
