"""The tight bound: a Lagrangian relaxation in which each shift finds its own best schedule.

Each order has a price, which a shift pays for serving it, and any number of shifts may serve it. For any prices of at
least 0, their sum and the shifts' best totals add up to a bound. The incremental subgradient method looks for the
lowest: it changes the prices after each shift, so that the shifts do not all rush to the same orders.
"""

import math
from typing import NamedTuple

import numpy as np

from dds.analysis.relaxed_night import SLACK_S, Hindsight, Terms, free_at, lightest_traffic, next_decision
from dds.arrays import Floats, Ints, Record, Records, record
from dds.compiled import compiled
from dds.kernel.compiled_curves import DECLINING, chance_at
from dds.kernel.transitions import decline_draw
from dds.space.sphere import straight_km

_EFFORT = 7e9  # jobs looked at, over all rounds. It stands for time, so that the result is the same on any machine
_TIMING_EFFORT = 6  # of working out when a job would end
_FEWEST_ROUNDS, _MOST_ROUNDS = 20, 300
_MOST_LABELS, _MOST_DISTANCES = 2e7, 1e7
_FIRST_STEP, _LAST_STEP = 0.2, 0.004  # in mean gains
_NONE = -1

# The best way found to be free at a job's destination at some decision. `search` numbers the one that made it.
_LABEL = record(value=float, search=np.int32, came_from=np.int32, following=np.int32)


class _Search(NamedTuple):
    pickup_km: Floats
    """To each job's origin, from each job's destination and then from each shift's start."""
    soonest: Ints
    """By job, the first decision at which any driver could be free after it."""
    labels: Records
    """By job and then by decision."""
    first_label: Ints
    """By decision; each label names the one following."""
    at_soonest: Floats
    """By job, the value of its label at the soonest decision."""
    extended: Floats
    """By job, the greatest value of its labels that have been extended."""


def schedule_bound(night: Hindsight, gain: Floats, km_price: float, prices: Floats) -> float:
    """A bound on the jobs' `gain` less the price of empty km, from first `prices`; infinite for too large a night."""
    count, shifts, decisions = len(night.jobs), len(night.shifts), int(night.shifts["last"].max()) + 2
    if count * decisions > _MOST_LABELS or count * (count + shifts) > _MOST_DISTANCES:
        return math.inf
    labels, first_label = np.zeros(count * decisions, _LABEL), np.empty(decisions, np.intp)
    search = _Search(*_tables(night), labels, first_label, np.empty(count), np.empty(count))
    best, progress, searches, rng = math.inf, 0.0, 0, np.random.default_rng(0)

    def one_round(prices: Floats, step: float) -> tuple[float, int]:
        nonlocal searches
        searches += shifts
        turns = rng.permutation(shifts)
        return _round(night, search, turns, searches, gain, km_price, prices, step, _EFFORT / _FEWEST_ROUNDS)

    prices = np.minimum(prices, 0.7 * gain)
    mean_prices, checks = prices.copy(), [1.0, 0.9, 0.75, 0.5]
    while checks:
        total, effort = one_round(prices, gain.mean() * _FIRST_STEP * (_LAST_STEP / _FIRST_STEP) ** progress)
        mean_prices += 0.2 * (prices - mean_prices)
        progress += max(effort / _EFFORT, 1 / _MOST_ROUNDS)
        if total == math.inf:
            break
        if progress >= checks[-1]:
            checks.pop()
            best = min(best, one_round(mean_prices, 0.0)[0] + mean_prices.sum())
    return best


@compiled
def _tables(night: Hindsight) -> tuple[Floats, Ints]:
    jobs, shifts, terms = night
    pickup_km, soonest = np.zeros((len(jobs) + len(shifts), len(jobs))), np.empty(len(jobs), np.intp)
    for job in range(len(jobs)):
        soonest[job] = free_at(terms, jobs[job], jobs[job].first, 0.0)
        for row in range(len(jobs)):
            pickup_km[row, job] = terms.km_factor * straight_km(jobs[row].destination, jobs[job].origin)
        for row in range(len(shifts)):
            if not shifts[row].anywhere:
                pickup_km[len(jobs) + row, job] = terms.km_factor * straight_km(shifts[row].start, jobs[job].origin)
    return pickup_km, soonest


@compiled
def _round(
    night: Hindsight,
    search: _Search,
    turns: Ints,
    number: int,
    gain: Floats,
    km_price: float,
    prices: Floats,
    step: float,
    most_effort: float,
) -> tuple[float, int]:
    """Find each shift's best schedule in turn, and move `prices` a `step` after each. Gives their total and the effort.

    The total is infinite past `most_effort`. `number` is above that of every earlier search.
    """
    total, effort = 0.0, 0
    for row in turns:
        label, spent = _longest_path(night, search, row, number + row, gain - prices, km_price, most_effort - effort)
        effort += spent + 4 * len(prices) + len(search.first_label)
        if effort > most_effort:
            return math.inf, effort
        total += search.labels[label].value if label != _NONE else 0.0
        visits = np.zeros(len(prices))
        while label != _NONE:
            visits[label // len(search.first_label)] += 1
            label = search.labels[label].came_from
        for job in range(len(prices)):
            prices[job] = max(prices[job] + step * (min(visits[job], 2.0) - 1 / len(turns)), 0.0)
    return total, effort


@compiled(allocates=False)
def _longest_path(
    night: Hindsight, search: _Search, row: int, number: int, reward: Floats, km_price: float, most_effort: float
) -> tuple[int, int]:
    """The last label of one shift's best schedule, or _NONE if that is to do nothing; and the effort.

    Labels are extended in order of time, and one is dropped if its job was done earlier for as much.
    """
    jobs, shifts, terms = night
    pickup_km, soonest, labels, first_label, at_soonest, extended = search
    shift, decisions, best, best_label = shifts[row], len(first_label), 0.0, _NONE
    effort, begin, end = 0, 0, len(jobs)
    first_label[:], at_soonest[:], extended[:] = _NONE, -math.inf, -math.inf
    while end and jobs[end - 1].first > shift.last:
        end -= 1
    for now in range(shift.first, shift.last + 1):
        while begin < end and jobs[begin].last < now:
            begin += 1
        label, starting = first_label[now], now == shift.first
        while (starting or label != _NONE) and effort <= most_effort:
            place, value = (len(jobs) + row, 0.0) if starting else (label // decisions, labels[label].value)
            if starting or value > extended[place]:
                if not starting:
                    extended[place] = value
                effort += end - begin
                for job in range(begin, end):
                    worth = value + reward[job] - km_price * pickup_km[place, job]
                    if worth <= at_soonest[job] or job == place:
                        continue
                    effort += _TIMING_EFFORT
                    free = _free_after(terms, shift, jobs[job], now, pickup_km[place, job])
                    if free == _NONE:
                        continue
                    if free == soonest[job] or soonest[job] > shift.last:
                        at_soonest[job] = worth
                    free = min(free, shift.last + 1)
                    reached = labels[job * decisions + free]
                    if reached.search != number:
                        reached.search, reached.value = number, -math.inf
                        reached.following, first_label[free] = first_label[free], job * decisions + free
                    if worth > reached.value:
                        reached.value, reached.came_from = worth, label
                    if worth > best:
                        best, best_label = worth, job * decisions + free
            label, starting = _NONE if starting else labels[label].following, False
    return best_label, effort


@compiled(inner=True, allocates=False)
def _free_after(terms: Terms, shift: Record, job: Record, now: int, km: float) -> int:
    """When a driver who is free `now`, `km` from a job's origin, is next free after serving it; or _NONE."""
    last = min(job.last, shift.last)
    s_per_km = 3600 / (shift.speed_kmh * lightest_traffic(terms, now, last))
    reached_s = now * terms.step_s + km * s_per_km
    matched = max(max(now, job.first), next_decision(terms, reached_s - job.reach_km * s_per_km))
    if matched > last or reached_s > job.latest_s:
        return _NONE
    # A driver declines least who has ridden towards the origin until the last moment.
    declining = chance_at(terms.curves, DECLINING + shift.group, reached_s - last * terms.step_s - SLACK_S)
    if declining and decline_draw(terms.decline_key, job.order, shift.driver) < declining:
        return _NONE
    return free_at(terms, job, matched, reached_s)
