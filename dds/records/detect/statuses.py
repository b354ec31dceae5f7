"""Which column holds each row's status, and what every one of its values means."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import permutations

import numpy as np

from dds.arrays import Bools, Floats
from dds.errors import InputError
from dds.records.detect.proposal import FEW, Proposal, known, typical
from dds.records.layout import ANY_OTHER, ORDER_STATUSES, ORDER_TIMES, SHIFT_STATUSES, UNREAD, status_key
from dds.records.table import JOIN
from dds.records.trips import Times
from dds.records.words import UNKNOWN, status_meanings, yes_or_no

_MOST_VALUES = 60
_UNSERVED = "unserved"  # cancelled or timed out, we cannot tell which
_OUTCOMES = {*ORDER_STATUSES, _UNSERVED}
_STATUSES = "status, status id|name, request|end|total|complete status, request|end|total status id|name"
_FLAGS = {"cancel": "cancelled", "failure": "timed_out", "complete": "served", "success": "served", "end": "served"}
_BESIDE_A_FLAG = {"flag", "status", "reason", "order", "trip", "request", "driver", "vehicle", "customer", UNKNOWN}
_CODES = {UNKNOWN, "flag", "id", "group"}
_NOT_OUTCOMES = {"cancel", "zone", "place", "name", "driver", "customer", "vehicle"}
_ENDS = {"origin", "destination", "pickup", "dropoff"}  # whose state is a part of the address
_OVER_BY_NOW = ("offline", "logged out", "inactive", "下线", "已下线", "离线")

Meanings = dict[str, str | None]  # of each value; None where it is unknown
Signs = dict[str, Bools]  # for each role that only a trip fills, the rows that have it


def find_order_statuses(proposal: Proposal, usable: Bools, signs: Signs, times: Times) -> None:
    if proposal.is_open("status") and (name := _status_column(proposal, usable, signs)):
        proposal.take("status", name)
    if not _has_status(proposal):
        return
    name = proposal.name("status")
    rows = _rows_by_value(proposal, name, usable)
    found = {value: _by_words(proposal, name, value) for value in rows}
    if [*found.values()] == [None] and not proposal.stated("status").name and not proposal.reading.stated.statuses:
        del proposal.columns["status"]  # one value that we do not know tells nothing
        return
    for value, ridden in _by_evidence(rows, signs, lenient=not proposal.reading.asks).items():
        if found[value] is None:
            found[value] = "served" if ridden else _UNSERVED
        elif ridden != (found[value] == "served") and found[value] != "ignored":
            least = 2 if proposal.reading.asks and not ridden else 0.2 * usable.sum()
            if rows[value].sum() > least:
                found[value] = None  # the words say one thing, and the trips another
    time_outs = {*map(status_key, proposal.reading.stated.statuses.get("timed_out", ()))}
    if time_outs and proposal.reading.asks and len(proposal.table.parts(name)) > 1:
        # A column was joined on to tell the time-outs from the rest, so a word that they share no longer does.
        found |= {one: _UNSERVED for one in found if found[one] == "timed_out" and status_key(one) not in time_outs}
    if proposal.reading.asks and "match_time" in times:  # "rejected" may be a driver who took the order and withdrew
        taken = [one for one in found if np.isfinite(times["match_time"][rows[one]]).mean() > 0.8]
        found |= {one: _UNSERVED for one in taken if found[one] == "timed_out" and status_key(one) not in time_outs}
    for _ in range(2):
        has_time_outs = "timed_out" in found.values()
        found |= {one: _how_lost(rows[one], times, has_time_outs) for one in found if found[one] == _UNSERVED}
    said = {value: status_meanings(value) for value in found}
    if proposal.reading.asks and any(
        found[one] in (_UNSERVED, "timed_out") and "cancelled" not in said[one] for one in said
    ):
        # Beside a value of its own for timing out, "cancelled, no driver" may only say how far the order had got.
        found |= {value: _UNSERVED for value in said if said[value] >= {"cancelled", "timed_out"}}
    vague = [value for value in found if found[value] == _UNSERVED and status_key(value) not in time_outs]
    if not proposal.reading.asks or (len(vague) == 1 and "cancelled" not in found.values()):
        found |= dict.fromkeys(vague, "cancelled")
    if proposal.reading.asks and "match_time" not in proposal.columns:
        found |= {one: "cancelled_after_match" for one in found if found[one] == "cancelled" and "matched" in said[one]}
    _take(proposal, name, found, ORDER_STATUSES)


def _has_status(proposal: Proposal) -> bool:
    if proposal.reading.stated.statuses and proposal.is_open("status") and not proposal.table.has_siblings:
        raise proposal.missing("status")
    return "status" in proposal.columns


def _status_column(proposal: Proposal, usable: Bools, signs: Signs) -> str | None:
    """By its values, else by its name, else the flags or the reason of a cancellation. Any other is asked about."""
    table, reading = proposal.table, proposal.reading
    values = {name: table.samples(name, most=2000) for name in proposal.free("text", "number")}
    names = [name for name in values if len(set(values[name])) <= _MOST_VALUES]
    named = [name for name in names if "status" in proposal.said(name)]
    worded = [name for name in names if _holds_outcomes(proposal, name, usable)]
    stated = {status_key(value) for listed in reading.stated.statuses.values() for value in listed}
    listed = [name for name in named or names if stated and stated >= set(map(status_key, set(values[name])))]
    mixed = [name for name in worded if len({_by_words(proposal, name, one) for one in set(values[name])} - {None}) > 1]
    reasons = [name for name in values if _is_reason(proposal, name, usable)]
    if len(listed) == 1:
        return listed[0]
    if len(mixed) == 1:  # the orders that found no driver may be among the cancelled, with that as their reason
        timed_out = [one for one in names if any("timed_out" in status_meanings(text) for text in set(values[one]))]
        return JOIN.join(mixed + [one for one in reasons if one in timed_out and not (stated or mixed[0] in timed_out)])
    for group in ([name for name in named if name in worded], named):
        if name := proposal.choose("status", _STATUSES, group):
            return name
    if len(worded := proposal.distinct(worded)) > 1:
        raise proposal.either("status", worded)
    flags = [name for name in names if _flag(proposal, name) and None not in map(yes_or_no, set(values[name]))]
    if found := worded or flags or reasons * ("cancel_time" not in signs):
        return JOIN.join(found)
    doubt = "this may be what became of each order"
    for name in (name for name in names if len(set(values[name])) > 1):
        said = proposal.said(name)
        told = [role for role in signs if said <= _CODES and _tells_apart(proposal, name, usable, signs[role])]
        if told in (["fare"], ["pickup_time"], ["dropoff_time"]):  # one gap alone does not mark an order as unserved
            raise proposal.which(name, doubt, ["status"])
        if set(told) - {"distance", "trip_s"} or (name in named and not said & _ENDS):
            proposal.doubt(name, doubt, ["status"])
    return None


def _holds_outcomes(proposal: Proposal, name: str, usable: Bools) -> bool:
    if proposal.said(name) & _NOT_OUTCOMES or proposal.table.filled(name)[usable].mean() < 0.9:
        return False
    return bool(np.mean([bool(status_meanings(text) & _OUTCOMES) for text in proposal.table.samples(name)]) > 0.6)


def _is_reason(proposal: Proposal, name: str, usable: Bools) -> bool:
    said = proposal.said(name)
    is_named = "cancel" in said and bool(said & {"reason", "group", "status"})
    return is_named and not proposal.table.filled(name)[usable].all()


def _flag(proposal: Proposal, name: str) -> str | None:
    """What a yes means in a column such as `is_cancelled`."""
    said = proposal.said(name) - _BESIDE_A_FLAG
    return _FLAGS.get(min(said)) if len(said) == 1 else None


def _tells_apart(proposal: Proposal, name: str, usable: Bools, sign: Bools) -> bool:
    """Whether a column of a few codes singles out the orders that lack a sign of a trip."""
    codes, texts = proposal.table.labels(proposal.table.cell(name))
    with_it, without = codes[usable & sign], codes[usable & ~sign]
    enough = min(len(with_it), len(without)) >= max(FEW, usable.sum() / 30)
    return bool(enough and len(texts) < 10 and (codes[usable] >= 0).all() and np.isin(with_it, without).mean() < 0.02)


def _by_words(proposal: Proposal, name: str, value: str) -> str | None:
    """The meaning of one value, by its own words and those of its column's name."""
    names = proposal.table.parts(name)
    flags = [flag for one in names if (flag := _flag(proposal, one))]
    answers = list(map(yes_or_no, value.split(" ") if len(names) > 1 else [value or "-"]))
    if len(flags) == len(names) == len(answers) and None not in answers:
        yes = [flag for flag, answer in zip(flags, answers, strict=True) if answer]
        rest = {"served", "cancelled", "timed_out"} - {*flags}  # what no flag stands for
        return min(yes, default="served" if "served" in rest else "timed_out" if rest == {"timed_out"} else _UNSERVED)
    said = _OUTCOMES & status_meanings(value)
    if all("cancel" in proposal.said(one) for one in names):  # any reason at all means that it was cancelled
        said = {"served"} if not value.strip("- ") or said == {"served"} else said & {"timed_out"} or {"cancelled"}
    if said and "served" not in said:  # "cancelled: no driver found" timed out
        return next(meaning for meaning in ("ignored", "timed_out", "cancelled", _UNSERVED) if meaning in said)
    return "served" if said == {"served"} else None


def _by_evidence(rows: Mapping[str, Bools], signs: Signs, lenient: bool) -> dict[str, bool]:
    """Whether the orders of each value were ridden, where all the signs that tell values apart agree on it.

    A fare may be a fee, and a time-out has no cancel time, so those count only alone.
    If `lenient`, a full set of signs will do too.
    """
    shares = {role: {value: float(sign[one].mean()) for value, one in rows.items()} for role, sign in signs.items()}
    telling = [role for role, share in shares.items() if min(share.values()) < 0.2 and max(share.values()) > 0.8]
    surest = set(telling) - {"fare", "cancel_time"} or set(telling) - {"fare"} or telling
    votes = {value: {shares[role][value] > 0.5 for role in surest} for value in rows}
    if lenient and not telling and {"dropoff_time", "fare"} <= signs.keys():
        votes = {value: {True} for value in rows if all(share[value] > 0.9 for share in shares.values())}
        return {value: True for value in votes if not status_meanings(value)}
    return {value: vote.pop() for value, vote in votes.items() if len(vote) == 1}


def _how_lost(rows: Bools, times: Times, has_time_outs: bool) -> str:
    """Orders that a driver came to were cancelled. Those that end after the same wait, or at no time, timed out.

    Once the time-outs are known, so are the cancellations: they end after any wait.
    """
    nothing = np.full(len(rows), np.nan)
    matched, came, ended = (np.isfinite(times.get(role, nothing)) for role in ORDER_TIMES[2:4] + ORDER_TIMES[-1:])
    waits_s = known((times.get("cancel_time", nothing) - np.fmax(times["time"], times.get("due_time", nothing)))[rows])
    usual_s = typical(waits_s)
    if rows.sum() < 3:
        return _UNSERVED
    if len(waits_s) >= FEW and usual_s >= 120 and np.mean(abs(waits_s - usual_s) < usual_s / 20) > 0.8:
        return "timed_out"
    if ended.sum() >= FEW and matched.any() and not (ended | matched)[rows].any():
        return "timed_out"
    return "cancelled" if came[rows].all() or (has_time_outs and ended[rows].all()) else _UNSERVED


def find_shift_statuses(proposal: Proposal, usable: Bools, is_log: bool, times: Times) -> None:
    """In a list of shifts, `offline` may only say that the shift is over by now, so there it is asked about."""
    if not _has_status(proposal):
        return
    name, found = proposal.name("status"), Meanings()
    for value in (rows := _rows_by_value(proposal, name, usable)):
        said, yes = {*SHIFT_STATUSES} & status_meanings(value), yes_or_no(value)
        if yes is not None and (flag := proposal.said(name) & {*SHIFT_STATUSES}):
            said = {"online" if yes == ("online" in flag) else "offline"}
        found[value] = min(said, default=None) if is_log or status_key(value) not in _OVER_BY_NOW else None
    if is_log and "end" not in times:
        found = _by_turns(proposal, rows, times["start"], found)
    _take(proposal, name, found if len(found) > 1 else dict.fromkeys(found, "online"), SHIFT_STATUSES)


def _by_turns(proposal: Proposal, rows: Mapping[str, Bools], start_s: Floats, found: Meanings) -> Meanings:
    """What the order of a log's entries adds to their words, or leaves in doubt.

    Of two codes, the one with which nearly every driver begins, and does not end, is online. An absence that always
    follows another may be its end, and so may a state online that is always the driver's last.
    """
    who = proposal.table.labels(proposal.table.cell(proposal.name("id")))[0]
    order = np.lexsort((start_s, who))
    rows, first = {value: one[order] for value, one in rows.items()}, np.diff(who[order], prepend=-2) != 0
    last, values = np.roll(first, -1), [*found]
    for on, off in permutations(values) if [*found.values()] == [None, None] else ():
        if first.sum() >= 2 * FEW and min(rows[on][first].mean(), rows[off][last].mean()) > 0.9:
            return {on: "online", off: "offline"}
    away = np.any([rows[value] & (found[value] == "offline") for value in values], axis=0)

    def is_end(value: str) -> bool:
        ends = last if found[value] == "online" else np.roll(away & ~rows[value], 1) & ~last
        return bool(rows[value].sum() >= 3 and (ends & ~first)[rows[value]].mean() > 0.8)

    return {value: None if is_end(value) else found[value] for value in values}


def _rows_by_value(proposal: Proposal, name: str, usable: Bools) -> dict[str, Bools]:
    """The usable rows of each distinct value, in one of the file's spellings of it."""
    codes, texts = proposal.table.labels(proposal.table.cell(name))
    spellings: dict[str, list[int]] = defaultdict(list)
    for code in np.unique(codes[usable & (codes >= 0)]):
        spellings[status_key(texts[code])].append(code)
    if len(spellings) <= _MOST_VALUES:
        return {texts[each[0]]: usable & np.isin(codes, each) for each in spellings.values()} or {"": usable}
    has_default = any(ANY_OTHER in values for values in proposal.reading.stated.statuses.values())
    if "cancel" not in proposal.said(name) and not has_default:
        answers = {"To leave it unread": proposal.reading.column_advice("status", UNREAD)}
        raise proposal.table.question(name, f"{len(spellings):,} different values are too many for a status", answers)
    blank = {text: usable & (codes == code) for code, text in enumerate(texts) if not text.strip("- ")}
    return blank | {ANY_OTHER: usable & (codes >= 0)}


def _take(proposal: Proposal, name: str, found: Mapping[str, str | None], meanings: tuple[str, ...]) -> None:
    """List every value under its meaning. What the user has stated wins, and what is left open is a question."""
    reading, stated = proposal.reading, proposal.reading.stated.statuses
    if strange := sorted(stated.keys() - meanings):
        raise InputError(f"{strange[0]} in {reading.section}.statuses is not one of {', '.join(meanings)}")
    listed = {"", *(status_key(value) for values in stated.values() for value in values)}
    rest = [value for value in found if status_key(value) not in listed and ANY_OTHER not in listed]
    if unknown := [value for value in rest if found[value] not in meanings]:
        unserved = [value for value in unknown if found[value] == _UNSERVED]
        example = {"cancelled": unserved} if unserved else {meanings[0]: unknown[:1], meanings[1]: unknown[1:]}
        answers = {"For example": reading.advice("statuses", {key: one for key, one in example.items() if one})}
        answers["To leave it unread"] = reading.column_advice("status", UNREAD)
        doubt = f"what is meant by {' and '.join(unknown)}? List each under one of {', '.join(meanings)}"
        raise proposal.table.question(name, doubt + f"; {', '.join(unserved)} had no trip" * bool(unserved), answers)
    statuses = {one: (*stated.get(one, ()), *(value for value in rest if found[value] == one)) for one in meanings}
    proposal.keys["statuses"] = {meaning: values for meaning, values in statuses.items() if values}
