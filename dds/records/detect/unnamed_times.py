"""The roles of times whose names say nothing, where the values leave no doubt. The rest are asked about."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from dds.records.detect.proposal import FEW, known, typical
from dds.records.detect.time_evidence import Evidence
from dds.records.layout import CHAIN, ORDER_TIMES

_TIME, _DUE, _MATCH, _ARRIVAL, _PICKUP, _DROPOFF, _CANCEL = ORDER_TIMES
_SHORTEST_APPROACH_S = 90  # as a rule; an offer is accepted, and a driver sets out, sooner than this

Roles = dict[str, str]  # role → column


def proven_roles(evidence: Evidence, named: Roles, spare: dict[str, bool], open_roles: set[str]) -> Roles:
    """More roles for the `spare` columns. One that is marked False gets none, but counts as a rival."""
    roles, placed = dict(named), named[_TIME]

    def fitting(test: Callable[[str], object]) -> list[str]:
        return [name for name in spare if name not in roles.values() and test(name)]

    def take(slots: tuple[str, ...], names: list[str], test: Callable[[Evidence, Roles], bool] | None = None) -> None:
        if len(names) == len(slots) and all(map(spare.get, names)) and open_roles - roles.keys() >= {*slots}:
            found = dict(zip(slots, names, strict=True))
            roles.update(found if not test or test(evidence, roles | found) else {})

    def always(earlier: str, later: str) -> bool:
        return bool(len(gaps_s := known(evidence.gap_s(earlier, later))) >= FEW and np.mean(gaps_s < -60) < 0.02)

    starts = [next(roles[role] for role in CHAIN[-2::-1] if role in roles), *spare]

    def ends_ride(name: str) -> bool:
        return always(starts[0], name) and any(always(x, name) and evidence.is_ride(x, name) for x in starts)

    take((_DROPOFF,), fitting(ends_ride))
    if not (dropoff := roles.get(_DROPOFF)):
        return {}
    take((_DUE,), fitting(lambda name: evidence.is_booking(placed, name, dropoff) and evidence.is_round(placed, name)))
    ended = evidence.filled(dropoff)
    for earlier, later in pairwise([role for role in CHAIN if role in roles]):
        common = fitting(lambda name: evidence.filled(name)[ended].mean() > 0.5)
        between = [name for name in common if always(roles[earlier], name) and always(name, roles[later])]
        between.sort(key=lambda name: typical(evidence.gap_s(placed, name)))
        take(CHAIN[CHAIN.index(earlier) + 1 : CHAIN.index(later)], between, _is_natural)
    ends = fitting(lambda name: always(placed, name) and evidence.filled(name)[ended].mean() < 0.01)
    take((_CANCEL,), [name for name in ends if typical(evidence.gap_s(placed, name)) < 1800])
    return {role: name for role, name in roles.items() if role not in named}


def _is_natural(evidence: Evidence, roles: Roles) -> bool:
    """Whether the approach is the longest step before the ride, and lost orders fall away before and during it.

    Every lost order would have the time of its first offer, and every matched one that of a promised arrival.
    """
    steps = [(roles[a], roles[b]) if a in roles and b in roles else None for a, b in pairwise(CHAIN)]
    search_s, approach_s, handover_s = (typical(evidence.gap_s(*step)) if step else np.nan for step in steps[:3])
    if approach_s < max(_SHORTEST_APPROACH_S, np.nan_to_num([search_s, handover_s]).max()):
        return False
    lost = ~np.all([evidence.filled(roles[role]) for role in CHAIN[2:] if role in roles], axis=0)
    for earlier, later in filter(None, steps[:2]):
        rows = lost & evidence.filled(earlier)
        if rows.sum() < 3 or evidence.filled(later)[rows].mean() > 0.8:
            return False
    return not (steps[2] and evidence.is_ride(*steps[2])) and (not steps[3] or bool(evidence.is_ride(*steps[3])))
