"""One known night in random layouts, with names in no language: each is read right, once its questions are answered."""

import re
from datetime import timedelta

import numpy as np
import pytest
from exports import as_csv, cell, make_night, rows_of
from trip_files import read

from dds.errors import InputError

NIGHT = make_night(150)
for turn, order in enumerate(NIGHT):
    order["driver"] = order["driver"] and 300 + turn * 7 % 23
EVENTS = {"due": "due_time", "match": "match_time", "arrival": "driver_arrival_time", "pickup": "pickup_time"}
EVENTS |= {"dropoff": "dropoff_time", "cancel": "cancel_time"}
FIELDS = {"match": "match_s", "arrival": "driver_arrival_s", "pickup": "pickup_s", "dropoff": "dropoff_s"}
FIELDS |= {"cancel": "cancel_s", "trip": "trip_s", "km": "distance_km", "fare": "fare", "quote": "quoted_wait_s"}
CLEAR = {"placed": "request_time", "due": "scheduled_for", "match": "accepted", "arrival": "driver_arrived"}
CLEAR |= {"pickup": "trip_start", "dropoff": "trip_end", "cancel": "cancelled", "trip": "duration", "km": "distance"}
CLEAR |= {"fare": "price", "quote": "eta", "driver": "driver_id", "outcome": "status"}
PLACES = {"pickup_lat": "olat", "pickup_lng": "olng", "dropoff_lat": "dlat", "dropoff_lng": "dlng"}
OUTCOMES = ("served", "cancelled", "timed_out")


def since_due_s(order, event):
    return order[event] and (order[event] - order["due"]).total_seconds()


def make_layout(rng):
    """For each fact that the file has: its column's name, its cells, and the true answer to a question about it."""

    def word():
        return "".join(rng.choice(list("qjzvkw")) + rng.choice(list("äöy")) for _ in range(3))

    def pick(options):
        return options[rng.integers(len(options))]

    def scaled(key, role, units):
        unit, size = pick([*units.items()])
        return cell(key, lambda value: round(value / size, 3 if size >= 1 else None)), role, {"unit": unit}

    spelling = pick(["%Y-%m-%d %H:%M:%S", "%d.%m.%Y %H:%M:%S", "%m/%d/%Y %I:%M:%S %p"])
    facts = {"placed": (cell("placed", spelling), "time", {}), "driver": ("driver", "driver", {})}
    facts |= {event: (cell(event, spelling), role, {}) for event, role in EVENTS.items()}
    facts["due"] = cell(pick(["due", "booked"]), spelling), "due_time", {}
    facts["trip"] = scaled("trip", "trip_s", {"s": 1, "min": 60, "ms": 0.001})
    facts["km"] = scaled("km", "distance", {"km": 1, "mi": 1.609344, "m": 0.001})
    facts["fare"] = scaled("fare", "fare", {"whole": 1, "cent": 0.01})
    facts["quote"] = scaled("quote", "quoted_wait_s", {"s": 1, "min": 60})
    codes = dict(zip(OUTCOMES, pick([("1", "2", "3"), (word(), word(), word())]), strict=True))
    facts["outcome"] = cell("outcome", codes.get), "status", {}
    kept = [key for key in facts if key in ("placed", "due", "outcome") or rng.random() < 0.65]
    unknown = pick([0.15, 0.5, 1])
    names = {key: word() if rng.random() < unknown else CLEAR[key] for key in kept}
    for event in ("match", "arrival", "cancel"):
        if event in names and rng.random() < 0.4:
            unit, size = pick([("s", 1), ("min", 60)])
            waits = [since_due_s(order, event) for order in NIGHT]
            wait = cell("id", lambda at, waits=waits, size=size: waits[at - 70_000] and waits[at - 70_000] / size)
            names[event], facts[event] = word(), (wait, EVENTS[event], {"format": "wait", "unit": unit})
    others = {word(): cell("id", lambda number: number % 3), word(): cell("placed", lambda at: at - timedelta(90))}
    return {key: (names[key], *facts[key]) for key in kept}, others, codes


def answered(folder, facts, others, codes):
    """The trips, from a user who says nothing about a column until a question names it."""
    columns = [*PLACES.items(), *others.items(), *((name, cells) for name, cells, _, _ in facts.values())]
    text, stated = as_csv(rows_of(NIGHT, dict(columns))), {"columns": {}, "ignore": [], "statuses": {}}
    while True:
        try:
            return read(folder, text, asks=True, **stated).rows
        except InputError as error:
            before, words = repr(stated), set(re.findall(r"\w+", str(error).partition("The columns are")[0]))
            stated["ignore"] = [name for name in others if name in words or name in stated["ignore"]]
            for name, _, role, details in facts.values():
                if name in words:
                    stated["columns"][role] = {"name": name, **details}
            if "what is meant by" in str(error):
                stated["statuses"] = {meaning: [code] for meaning, code in codes.items()}
            assert repr(stated) != before, f"a question that cannot be answered: {error}"


@pytest.mark.parametrize("seed", range(12))
def test_a_layout_is_read_right_or_asked_about(tmp_path, seed):
    facts, others, codes = make_layout(np.random.default_rng(seed))
    trips = answered(tmp_path, facts, others, codes)
    assert trips.lead_s.tolist() == [-since_due_s(order, "placed") for order in NIGHT]
    assert [OUTCOMES[outcome] for outcome in trips.outcome] == [order["outcome"] for order in NIGHT]
    for key in facts.keys() & FIELDS.keys():
        truth = [since_due_s(order, key) if key in EVENTS else order[key] for order in NIGHT]
        np.testing.assert_allclose(getattr(trips, FIELDS[key]), np.array(truth, float), atol=0.06, err_msg=key)
    if "driver" in facts:
        assert trips.driver.tolist() == [str(order["driver"] or "") for order in NIGHT]
