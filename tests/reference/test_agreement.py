"""DDS against the plain simulator, on random small nights."""

import itertools
from collections import Counter

import numpy as np
import pytest
from reference import plain_scores
from reference.side_by_side import play
from reference.situations import situations

NIGHTS = list(itertools.product(range(48), ["ab-circle", "insist"], ["still", "moving"]))
ORDER_COLUMNS = [
    *["placed_s", "due_s", "arrived_s", "matched_s", "quoted_s", "picked_up_s", "trip_start_s", "dropped_off_s"],
    *["gave_up_s", "pickup_km", "trip_km", "fare"],
]


def close_to(expected):
    return pytest.approx(expected, rel=0, abs=1e-6, nan_ok=True)


@pytest.mark.parametrize(("seed", "matcher", "moves"), NIGHTS)
def test_every_order_driver_view_and_score_agrees(seed, matcher, moves):
    expected, result, seen = play(seed, matcher, moves)

    assert list(result.orders.id) == [order.id for order in expected.orders]
    names = result.orders[["outcome", "reason", "driver"]].astype(object)
    names = names.where(names.notna(), None).to_numpy().tolist()
    assert names == [[order.outcome, order.reason, order.driver] for order in expected.orders]
    assert list(result.orders.declines) == [len(order.declined_by) for order in expected.orders]
    for column in ORDER_COLUMNS:
        assert list(result.orders[column]) == close_to([getattr(order, column) for order in expected.orders]), column
    served = [order for order in expected.orders if order.outcome == "served"]
    trips_s = result.orders.trip_s[result.orders.outcome == "served"]
    assert list(trips_s) == close_to([order.dropped_off_s - order.trip_start_s for order in served])

    if seen is not None:
        assert seen.keys() == expected.seen.keys()
        for table in {key[1] for key in seen}:
            keys = [key for key in seen if key[1] == table]
            values = [[one[key] for key in keys] for one in (seen, expected.seen)]
            np.testing.assert_allclose(*values, rtol=0, atol=1e-8 if table == "idle" else 1e-6, err_msg=table)

    assert list(result.drivers.id) == [driver.id for driver in expected.drivers]
    scores = plain_scores.scores(expected.rules, expected.orders, expected.drivers)
    assert scores.keys() == result.scores.keys() - {"strategy_s", "run_s"}
    for driver, row in zip(expected.drivers, result.drivers.to_dict("records"), strict=True):
        totals = plain_scores.totals(expected.rules, driver)
        assert {name: row[name] for name in totals} == close_to(totals), driver.id
    assert {name: result.scores[name] for name in scores} == close_to(scores)


def test_each_situation_comes_up_on_several_nights():
    nights = Counter()
    for night in NIGHTS:
        found = list(situations(play(*night)[0]))
        nights.update({name: 0 for name, _ in found} | {name: 1 for name, came_up in found if came_up})
    assert {"paid the guarantee", "declined on a move", "cancelled on the way"} <= nights.keys()
    assert not {name: count for name, count in nights.items() if count < 5}
