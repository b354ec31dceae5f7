"""A night with the same past as another, and a future drawn from the forecast."""

from dataclasses import replace

import numpy as np

from dds.arrays import Ints
from dds.kernel.view import View
from dds.scenario.demand import Requests, complete, draw_patience_s
from dds.scenario.night import Night
from dds.scenario.orders_and_shifts import Orders, Shifts, with_new_ids
from dds.scenario.streams import Streams


def forked_night(night: Night, view: View, arrived: int, started: int, seed: int) -> Night:
    """`arrived` orders and `started` shifts are in the past. They keep their rows, and the drivers their ids."""
    streams = Streams(seed, night.rules.start, "fork")
    orders = Orders.join([_past(night, view, arrived, streams), _future(night, view, streams)])
    shifts = _shifts(night, view.now_s, started, streams)
    extra = int(shifts.driver.max(initial=-1)) + 1 - len(night.driver_ids)
    ids = with_new_ids(night.driver_ids, max(extra, 0))
    return replace(night, orders=orders, shifts=shifts, driver_ids=ids, streams=streams, fleet_streams=streams)


def _past(night: Night, view: View, arrived: int, streams: Streams) -> Orders:
    """The orders that have arrived, with what their customers have yet to decide drawn anew."""
    past, streams = night.orders.take(slice(arrived)), replace(streams, past="fork/present")
    patience_s = past.patience_s.copy()
    patience_s[view.orders.id] = draw_patience_s(night.rules, np.maximum(view.orders.waited_s, 0), streams)
    return replace(past, patience_s=patience_s, cancel_draw=streams.rng("cancelling").random(arrived))


def _future(night: Night, view: View, streams: Streams) -> Orders:
    rules = night.rules
    drawn = night.history.forecast.futures(view, rules.duration_s, 1, streams.rng("orders"))
    ids = with_new_ids(night.orders.id, len(drawn))[len(night.orders) :]
    ids[len(drawn) - len(view.booked) :] = night.orders.id[view.booked.id]
    # Where durations are recorded, so are those of the trips that the forecast copies.
    recorded = len(night.orders) > 2 * night.orders.follows_traffic.sum()
    requests = Requests(
        id=ids,
        due_s=drawn.due_s,
        origin=drawn.origin,
        destination=drawn.destination,
        trip_s=drawn.trip_s if recorded else np.nan,
        fare=drawn.fare,
        lead_s=drawn.due_s - drawn.placed_s,
        holds_handover=drawn.service_s < drawn.trip_s + rules.dropoff_handover_s + rules.pickup_handover_s / 2,
    )
    return complete(requests, rules, night.city, None, streams)


def _shifts(night: Night, now_s: float, started: int, streams: Streams) -> Shifts:
    """As many shifts as are still to come, but those of past nights. With none there, the roster stands."""
    shifts = night.shifts.take(np.argsort(night.shifts.start_s, kind="stable"))
    begun, count = shifts.take(slice(started)), len(shifts) - started
    usual = Shifts.join([shifts.take(slice(0)), *(past.shifts for past in night.history.forecast.nights)])
    coming: Ints = (usual.start_s > now_s if started else usual.start_s >= now_s).nonzero()[0]
    if not (count and len(coming)):
        return shifts
    drawn = usual.take(streams.rng("shifts").choice(coming, count))
    unseen = np.setdiff1d(np.arange(len(night.driver_ids) + count), begun.driver)[:count]
    return Shifts.join([begun, replace(drawn, driver=unseen)])
