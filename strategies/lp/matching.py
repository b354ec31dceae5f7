"""How a zone planner matches where offers can fall through or orders are booked."""

import numpy as np

import dds
from dds.arrays import Floats
from dds.strategies.lp.zones import ZoneMap
from dds.strategies.match_by_value import best_matches

# In orders. A job's length of time costs so much outright, and so many of a driver's usual shadow price.
_LEAD_PRICE, _LEAD_SHARE, _TRIP_SHARE = 0.1, 0.35, 0.3
_LEAVING_SHARE, _ARRIVING_SHARE = 0.2, 0.15  # of the shadow prices of the driver's zone and of the destination's
_HASTE_PRICE = 0.1  # of using up an order that could still wait for a nearer driver
_MOST_PRICE = 1.5
_BOOKING_MARGIN_S = 180.0  # a booking is held until its nearest driver would be only so early


def can_fail(rules: dds.Rules) -> bool:
    return bool(rules.cancel_after_match) or any(rules.decline_by_group)


def weighed_matches(view: dds.View, zones: ZoneMap, prices: Floats) -> dds.Matches | None:
    """The assignment of most expected orders, less the drivers' time. `prices` are a driver's, by zone."""
    orders, drivers, rules, prices = view.orders, view.drivers, view.rules, prices.clip(0, _MOST_PRICE)
    usual = np.average(prices, weights=zones.order_count)
    leaving, arriving = prices[zones.of_cell[drivers.cell]], prices[zones.of_cell[orders.destination_cell]] - usual
    time_left = (1 - orders.waited_s / max(rules.max_wait_s, 1e-9)).clip(0, 1)

    def gain(pairs: dds.Pairs) -> Floats:
        order, trip_s = pairs.order, orders.service_s[pairs.order]
        time_cost = (_LEAD_PRICE + _LEAD_SHARE * usual) * (pairs.job_s - trip_s)
        time_cost += _TRIP_SHARE * usual * trip_s * (drivers.shift_left_s[pairs.driver] > pairs.job_s)
        net = 1 - time_cost / zones.job_s - _LEAVING_SHARE * leaving[pairs.driver] + _ARRIVING_SHARE * arriving[order]
        accepted = rules.success(pairs.pickup_s, np.zeros(len(pairs)), drivers.group[pairs.driver])
        nearest_s = np.full(len(orders), np.inf)
        np.minimum.at(nearest_s, order, pairs.pickup_s)
        is_early = nearest_s + _BOOKING_MARGIN_S < -orders.waited_s
        return np.where(is_early[order], -np.inf, pairs.success * net - _HASTE_PRICE * accepted * time_left[order])

    return best_matches(view, gain)
