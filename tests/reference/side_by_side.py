"""One strategy, written once for each simulator. Both note what they are shown at each decision."""

import contextlib
import dataclasses
import functools
import itertools
import random
import tempfile
from pathlib import Path

import numpy as np
from reference import plain, plain_matching
from reference.random_nights import MARKET, RandomNight

import dds
from dds.kernel.transitions import decline_draw


@functools.cache
def random_night(seed, attempt):
    """A night, and the same as DDS loads it. Of six seeds, two have every rule on, three a mix and one none."""
    rng = random.Random(f"{seed} {attempt}")
    mix = rng.sample(MARKET, rng.randint(1, len(MARKET) - 1))
    night = RandomNight(rng, [MARKET, MARKET, mix, mix, mix, []][seed % 6])
    with tempfile.TemporaryDirectory() as folder:
        return night, night.load(Path(folder)).night(seed)


@functools.cache
def play(seed, matcher, moves):
    """Play the seed's first night without a tie: the plain play, DDS's result, and what DDS showed its strategy.

    With the AB-circle and no moves DDS plays the built-in `stay`, which notes nothing.
    """
    insist, moving = matcher == "insist", moves == "moving"
    for attempt in itertools.count():
        night, drawn = random_night(seed, attempt)
        with contextlib.suppress(plain.TieError):
            expected = PlainPlay(night, with_draws(night, drawn), insist, moving)
            break
    if not insist and not moving:
        return expected, dds.simulate(drawn, "stay"), None
    seen = {}
    return expected, dds.simulate(drawn, watcher(night, insist, moving, seen)), seen


def decline_draws(drawn, order_row):
    key = np.uint64(drawn.streams.key("declining") % 2**64)
    return {driver: decline_draw(key, order_row, row) for row, driver in enumerate(drawn.driver_ids)}


def with_draws(night, drawn):
    """The night's order rows, with what DDS left to chance. An order that DDS dropped gets no draws."""
    rows = {row["id"]: row | {"cancel_draw": None, "decline_draws": None} for row in night.orders}
    for number, order in enumerate(drawn.orders.id):
        rows[order] |= {"cancel_draw": drawn.orders.cancel_draw[number], "decline_draws": decline_draws(drawn, number)}
        if "patience" in night.market and rows[order]["patience_s"] is None:
            rows[order]["patience_s"] = drawn.orders.patience_s[number]
    return list(rows.values())


class PlainPlay:
    """A night played by the plain simulator.

    `seen` maps (time, table of the view, ids) to numbers. `moves` holds a copy of each moving driver at each
    decision, as (time, driver, the target sent then, whether the driver has just declined).
    """

    def __init__(self, night, order_rows, insist, moving):
        self.night, self.rules, self.insist, self.moving = night, night.rules, insist, moving
        self.orders = plain.read_orders(self.rules, order_rows)
        self.drivers = plain.read_drivers(self.rules, night.drivers)
        self.seen, self.moves, self.offered = {}, [], []
        plain.simulate(self.rules, self.orders, self.drivers, self.match, self.reposition)

    def match(self, now_s, waiting, idle):
        if waiting or now_s < self.rules.duration_s:
            self.seen |= {(now_s, *key): values for key, values in self.view(now_s, waiting, idle)}
        pairs = (plain_matching.insist if self.insist else plain_matching.ab_circle)(self.rules, waiting, idle)
        self.offered = [driver for _, driver in pairs]
        return pairs

    def reposition(self, now_s, waiting, idle):
        self.seen |= {(now_s, "still idle", one.row): [len(waiting)] for one in idle}
        positions = {one.row: one.position for one in idle if self.moving}
        targets = self.night.targets(now_s, [order.origin for order in waiting], positions)
        self.moves += [
            (now_s, dataclasses.replace(one), targets.get(one.row), one in self.offered) for one in idle if one.target
        ]
        return targets

    def view(self, now_s, waiting, idle):
        rules = self.rules
        yield ("traffic",), [rules.factor(rules.empty_traffic, now_s)]
        for row, order in enumerate(self.orders):
            if order in waiting:
                yield ("waiting", row), [order.arrived_s, order.due_s, now_s - order.due_s]
            elif order.placed_s <= now_s < order.arrived_s:
                yield ("booked", row), [order.placed_s, order.due_s, *order.origin]
        for one in self.drivers:
            if one in idle:
                left = one.shift["limit_km"] - one.shift_km, one.shift["end"] - now_s
                yield ("idle", one.row), [*one.position, one.shift["kmh"], *left]
            elif now_s < one.free_s:
                job = one.jobs[-1]
                yield ("busy", one.row), [*job.destination, job.offer.freed_s - now_s]
        for order in waiting:
            for one in idle:
                if plain.within(rules, order, one) and one.id not in order.declined_by:
                    plan = plain.Offer(rules, order, one, now_s)
                    success = (1 - plan.decline_chance) * (1 - plan.cancel_chance)
                    values = [plan.pickup_km, plan.pickup_s, plan.quoted_s, success, plan.freed_s - now_s]
                    yield ("pair", self.orders.index(order), one.row), values


def watcher(night, insist, moving, seen):
    class Watcher(dds.Strategy):
        def match(self, view):
            if len(view.orders) or view.now_s < view.rules.duration_s:
                seen.update({(view.now_s, *key): values for key, values in entries(view)})
            return offer_to_nearest(view) if insist else dds.ab_circle(view)

        def reposition(self, view):
            idle = view.drivers
            seen.update({(view.now_s, "still idle", one): [len(view.orders)] for one in idle.id.tolist()})
            positions = dict(zip(idle.id.tolist(), idle.position.tolist(), strict=True)) if moving else {}
            targets = night.targets(view.now_s, view.orders.origin.tolist(), positions)
            return dds.Moves(list(targets), to=list(targets.values())) if targets else None

    return Watcher()


def entries(view):
    orders, booked, idle, busy, pairs = view.orders, view.booked, view.drivers, view.busy, view.pairs()
    yield ("traffic",), [view.traffic]
    for table, keys, columns in [
        ("waiting", [orders.id], [orders.arrived_s, orders.due_s, orders.waited_s]),
        ("booked", [booked.id], [booked.placed_s, booked.due_s, *booked.origin.T]),
        ("idle", [idle.id], [*idle.position.T, idle.speed_kmh, idle.mileage_left_km, idle.shift_left_s]),
        ("busy", [busy.id], [*busy.free_at.T, busy.free_in_s]),
        (
            "pair",
            [orders.id[pairs.order], idle.id[pairs.driver]],
            [pairs.pickup_km, pairs.pickup_s, pairs.quoted_s, pairs.success, pairs.job_s],
        ),
    ]:
        for key, values in zip(np.transpose(keys).tolist(), np.transpose(columns).tolist(), strict=True):
            yield (table, *key), values


def offer_to_nearest(view):
    """Offer each order, oldest first, to the nearest driver in reach, even one who has declined it."""
    orders, idle, matches = view.orders, view.drivers, {}
    away_km = view.city.straight_km(orders.origin[:, None], idle.position)
    same_cell = orders.origin_cell[:, None] == idle.cell
    reach = same_cell if view.rules.same_cell else away_km <= view.rules.radius_km + 1e-9
    for row, order in enumerate(orders.id):
        if reach[row].any():
            driver = np.argmax(reach[row] & (away_km[row] < away_km[row, reach[row]].min() + 1e-9))
            matches[order], reach[:, driver] = idle.id[driver], False
    return dds.Matches(list(matches), list(matches.values()))
