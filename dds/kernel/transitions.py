"""The rules of the model, as transitions of the state. A scheduler calls them, and holds no rule of its own.

A scheduler starts from `post_pending`. For each decision it `fire`s every event that is due before it, calling `halt`
first when the duration ends, then `open_decision`, `settle`, `find_cells` if pairs must share a cell, one way of
matching, `steer` and `close_decision`. After the last decision it fires what is left. Unless it says otherwise, a
transition that returns a count has put that many events in the outbox. The few steps that need Python are in
`between_transitions.py`.
"""

import math

import numpy as np

from dds.arrays import Ints, Points, Record
from dds.compiled import compiled
from dds.kernel import compiled_matchers, log, reach
from dds.kernel.clock import ARRIVAL, DECISION, GIVE_UP, JOB_END, PHASES, SHIFT_END, SHIFT_START, tick
from dds.kernel.compiled_curves import CANCELLING, DECLINING, EMPTY_TRAFFIC, chance_at, factor_at, trip_times
from dds.kernel.reach import SLACK_KM
from dds.kernel.state import BUSY, IDLE, NONE, OFFLINE, Market, State
from dds.space.cell_locator import Locator, locate
from dds.space.compiled_city import Region, keep_inside
from dds.space.position_en_route import Ways, along, node_of
from dds.space.sphere import EARTH_KM, UNKNOWN_CELL, Spot, Spots, chord_squared, set_point
from dds.space.travel import travel_km

_MOST_FREED = 16  # in a step; past this, searching for every order costs less than noting whom each driver can reach
_FEW_WAITING = 40  # orders; past this, placing a driver costs less than measuring the way to each of them

transition = compiled(allocates=False, forceinline=True)
part = compiled(inner=True, allocates=False)


# Events


@transition
def fire(state: State, ways: Ways | None, code: int) -> int:
    """Carry out one event of the outbox."""
    row, kind = code // PHASES, code % PHASES
    state.progress[0].posted = 0
    if kind == ARRIVAL:
        _arrive(state, row)
    elif kind == JOB_END:
        _end_job(state, ways, row)
    elif kind == GIVE_UP:
        _give_up(state, row)
    elif kind == SHIFT_START:
        _start_shift(state, row)
    else:
        _end_shift(state, ways, row)
    return state.progress[0].posted


@transition
def post_pending(state: State) -> int:
    """Post every event that the state is waiting for, so that a scheduler can start from any state."""
    progress = state.progress[0]
    progress.posted = 0
    _post_arrival(state)
    _post_shift_start(state)
    _post_shift_end(state)
    for row in range(len(state.drivers)):
        if state.drivers[row].status == BUSY:
            _post(state, state.duties[row].end_tick, JOB_END, row)
    for entry in state.waiting[: progress.waiting]:
        if entry.give_up_posted and not entry.gone:
            _post_give_up(state, entry)
    return progress.posted


@part
def _arrive(state: State, row: int) -> None:
    progress, order = state.progress[0], state.orders[row]
    entry = state.waiting[progress.waiting]
    entry.order, entry.last_decline, entry.declined_s = row, NONE, math.nan
    entry.gone = entry.passed_by = entry.unreached = entry.give_up_posted = False
    progress.waiting, progress.arrived = progress.waiting + 1, row + 1
    # Most orders are matched at their first decision, so one that will surely see it is posted only if it outlasts it.
    if order.deadline_s < order.arrived_s + 1.001 * state.terms[0].step_s:
        _post_give_up(state, entry)
    _post_arrival(state)


@part
def _give_up(state: State, order: int) -> None:
    place = place_of(state, order)
    if place != NONE:
        state.waiting[place].gone = True
        state.progress[0].gone += 1
        kind = log.PASSED_BY if state.waiting[place].passed_by else log.UNREACHED
        _log(state, kind, state.orders[order].deadline_s, order, NONE, math.nan)


@part
def _start_shift(state: State, row: int) -> None:
    shift = state.shifts[row]
    driver, duty = state.drivers[shift.driver], state.duties[shift.driver]
    driver.group, driver.speed_kmh, driver.move_cost = shift.group, shift.speed_kmh, shift.move_cost
    driver.shift_end_s, driver.mileage_limit_km, driver.moved_km = shift.end_s, shift.mileage_limit_km, 0.0
    duty.on_shift, duty.shift, duty.logged_km = True, row, 0.0
    if driver.status != BUSY:  # else the last shift's job is still under way, and ends somewhere else
        driver.spot = shift.spot
        _become_idle(state, shift.driver, shift.start_s)
    state.progress[0].started += 1
    _post_shift_start(state)


@part
def _end_shift(state: State, ways: Ways | None, row: int) -> None:
    driver, duty = state.drivers[row], state.duties[row]
    if duty.moving:
        _ride(state, ways, row, driver.shift_end_s)
    if driver.status == IDLE:
        _end_spell(state, row, driver.shift_end_s)
        driver.status = OFFLINE
    duty.on_shift = False
    _log(state, log.SHIFT_ENDED, driver.shift_end_s, NONE, row, math.nan)
    state.progress[0].ended += 1
    _post_shift_end(state)


@part
def _end_job(state: State, ways: Ways | None, row: int) -> None:
    driver, duty = state.drivers[row], state.duties[row]
    if duty.cancelled:
        km = _follow(ways, duty.leg, duty.end_s, math.inf, driver.spot)
        _log(state, log.CANCELLED, duty.end_s, duty.order, row, km)
    else:
        _log(state, log.SERVED, duty.trip_start_s, duty.order, row, math.nan).until_s = duty.dropoff_s
    driver.status = OFFLINE
    if duty.on_shift:
        _become_idle(state, row, duty.end_s)


@part
def _become_idle(state: State, row: int, time_s: float) -> None:
    progress, driver, chord = state.progress[0], state.drivers[row], state.terms[0].chord
    driver.status, driver.free_s = IDLE, time_s
    state.duties[row].spells += 1
    progress.freed, progress.spells = progress.freed + 1, max(progress.spells, state.duties[row].spells)
    if progress.freed == _MOST_FREED:
        _forget_reach(state)
    elif progress.freed < _MOST_FREED:
        for entry in state.waiting[: progress.waiting]:
            entry.unreached &= chord_squared(driver.spot, state.origins[entry.order]) > chord * chord


@part
def _forget_reach(state: State) -> None:
    for entry in state.waiting[: state.progress[0].waiting]:
        entry.unreached = False


@part
def _end_spell(state: State, row: int, time_s: float) -> None:
    driver, duty = state.drivers[row], state.duties[row]
    _stop(state, row)
    if driver.moved_km > duty.logged_km:
        _log(state, log.MOVED, time_s, NONE, row, driver.moved_km - duty.logged_km)
        duty.logged_km = driver.moved_km


# Decisions


@transition
def open_decision(state: State, now_s: float) -> int:
    """Begin the decision at `now_s`, and count the orders that wait."""
    progress = state.progress[0]
    progress.now_s, progress.tick, progress.freed = now_s, tick(now_s, DECISION), 0
    progress.arrived_before, progress.arrived_now = progress.arrived_now, progress.arrived
    _drop_gone(state)
    return progress.waiting


@transition
def close_decision(state: State) -> int:
    """Post the giving up of the orders that have outlasted their first decision."""
    progress = state.progress[0]
    progress.posted, place = 0, progress.waiting - 1
    while place >= 0 and state.waiting[place].order >= progress.arrived_before:
        if not state.waiting[place].give_up_posted:
            _post_give_up(state, state.waiting[place])
        place -= 1
    return progress.posted


@transition
def next_busy_decision(state: State, decision: int, next_tick: int) -> int:
    """After the AB-circle, the first decision from this one at which it can have work, given the next event's tick."""
    progress, terms = state.progress[0], state.terms[0]
    if progress.waiting and (progress.moving or progress.declined_s == progress.now_s):
        return decision
    return max(decision, math.ceil(min(next_tick / (PHASES * 1e9), terms.duration_s) / terms.step_s - 1e-6))


@transition
def match_by_circles(state: State) -> int:
    """Offer the AB-circle's matches. The log must have a spare row for each waiting order."""
    return _offer_chosen(
        state, compiled_matchers.ab_circle(state.grid, market_of(state), state.terms[0].inner_radius_km)
    )


@transition
def match_pairs(state: State, orders: Ints, drivers: Ints) -> int:
    """Offer each order to the driver at the same place, or return −1 and do nothing if a rule forbids any pair.

    The log must have a spare row for each waiting order.
    """
    market, grid, chord = market_of(state), state.grid, reach.chord_of(state.terms[0].radius_km)
    if len(orders) > len(state.drivers):
        return -1
    for i in range(len(orders)):
        pair = grid.chosen[i]
        pair.entry, pair.driver = place_of(state, orders[i]), drivers[i]
        if pair.entry == NONE or not 0 <= pair.driver < len(state.drivers) or state.drivers[pair.driver].status != IDLE:
            return -1
        pair.km = reach.pickup_km(market, state.origins[orders[i]], pair.driver, chord)
        if pair.km == math.inf:
            return -1
    for i in range(len(orders)):
        state.waiting[grid.chosen[i].entry].passed_by = True
    reach.mark_passed_by(grid, market)
    return _offer_chosen(state, len(orders))


@part
def _offer_chosen(state: State, count: int) -> int:
    state.progress[0].posted = 0
    for i in range(count):
        _offer(state, state.grid.chosen[i])
    _drop_gone(state)
    return state.progress[0].posted


@part
def _offer(state: State, pair: Record) -> None:
    progress, terms, row = state.progress[0], state.terms[0], pair.driver
    now_s, entry, driver, duty = progress.now_s, state.waiting[pair.entry], state.drivers[row], state.duties[row]
    order, speed_kmh = state.orders[entry.order], driver.speed_kmh * factor_at(state.curves, EMPTY_TRAFFIC, now_s)
    ride_s = pair.km / speed_kmh * 3600
    declining = chance_at(state.curves, DECLINING + driver.group, ride_s)
    if reach.is_barred(market_of(state), entry, row) or decline_draw(terms.decline_key, entry.order, row) < declining:
        _log(state, log.DECLINED, now_s, entry.order, row, pair.km).earlier = entry.last_decline
        entry.last_decline, entry.declined_s, driver.declined_s = progress.logged - 1, now_s, now_s
        progress.spare_log, progress.declined_s = progress.spare_log - 1, now_s
        return

    _end_spell(state, row, now_s)
    _begin_leg(duty.leg, driver.spot, state.origins[entry.order], now_s, pair.km, speed_kmh)
    duty.order, duty.reached_s = entry.order, now_s + ride_s
    _log(state, log.MATCHED, now_s, entry.order, row, pair.km).until_s = duty.reached_s
    duty.trip_start_s, duty.dropoff_s = trip_times(
        state.curves, duty.reached_s, order.due_s, order.handover_s, order.trip_s, order.follows_traffic
    )
    driver.status, driver.spot, driver.free_s = BUSY, order.destination, duty.dropoff_s + terms.dropoff_handover_s
    entry.gone, progress.gone = True, progress.gone + 1
    _draw_cancellation(state, row)
    _post(state, duty.end_tick, JOB_END, row)


@part
def _draw_cancellation(state: State, row: int) -> None:
    """Settle how a job ends, and when. One that ends at its own match frees its driver for the next decision."""
    duty = state.duties[row]
    order = state.orders[duty.order]
    duty.cancelled = order.cancel_draw < chance_at(state.curves, CANCELLING, max(duty.reached_s - order.due_s, 0.0))
    duty.end_s = _cancel_s(state, duty) if duty.cancelled else state.drivers[row].free_s
    duty.end_tick = max(tick(duty.end_s, JOB_END), state.progress[0].tick + 1)


@part
def _cancel_s(state: State, duty: Record) -> float:
    return min(duty.leg.start_s + state.terms[0].cancel_delay_s, duty.reached_s)


@transition
def redraw_cancellations(state: State) -> None:
    """After the orders' draws have changed, settle anew each job whose customer could still cancel."""
    progress = state.progress[0]
    for row in range(len(state.drivers)):
        duty = state.duties[row]
        undecided = tick(_cancel_s(state, duty), JOB_END) > progress.tick or duty.leg.start_s == progress.now_s
        if state.drivers[row].status == BUSY and undecided:
            _draw_cancellation(state, row)


@transition
def decline_draw(key: int, order: int, driver: int) -> float:
    """A pair's own uniform draw, by the SplitMix64 generator."""
    bits = np.uint64(key) + ((np.uint64(order) << np.uint64(32)) | np.uint64(driver)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) / 2.0**53


@part
def place_of(state: State, order: int) -> int:
    """Where an order stands in the waiting list, or NONE."""
    low, high = 0, state.progress[0].waiting
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if state.waiting[middle].order < order else (low, middle)
    found = low < state.progress[0].waiting and state.waiting[low].order == order and not state.waiting[low].gone
    return low if found else NONE


@part
def market_of(state: State) -> Market:
    terms, progress = state.terms[0], state.progress[0]
    return Market(
        progress.now_s,
        terms.radius_km,
        terms.same_cell,
        terms.factor,
        state.extra_km,
        state.origins,
        state.waiting[: progress.waiting],
        state.drivers,
        state.log,
    )


@part
def _drop_gone(state: State) -> None:
    progress, kept = state.progress[0], 0
    if progress.gone:
        for place in range(progress.waiting):
            if not state.waiting[place].gone:
                state.waiting[kept] = state.waiting[place]
                kept += 1
        progress.waiting, progress.gone = kept, 0


# Legs


@transition
def steer(state: State, ways: Ways | None, region: Region | None, drivers: Ints, targets: Points) -> None:
    """Send settled drivers to targets. It passes over NaN, and over a driver who is not idle or does not heed moves.

    With no `region`, the targets are known to be in the city. There must be a compliance draw for every spell so far.
    """
    movers, sources, ends, count = state.grid.movers, state.grid.ends[0], state.grid.ends[1], 0
    for i in range(len(drivers)):
        if not math.isnan(targets[i, 0]) and state.drivers[drivers[i]].status == IDLE and _heeds(state, drivers[i]):
            movers[count], sources[count] = drivers[i], state.drivers[drivers[i]].spot
            set_point(ends[count], targets[i, 0], targets[i, 1])
            count += 1
    if region is not None:
        keep_inside(region, sources[:count], ends[:count])
    traffic = factor_at(state.curves, EMPTY_TRAFFIC, state.progress[0].now_s)
    for i in range(count):
        if ways is not None:
            ends[i].node = node_of(ways.catchments, ends[i])
        _send(state, movers[i], ends[i], traffic)
    state.progress[0].settled_s = state.progress[0].now_s


@part
def _heeds(state: State, row: int) -> bool:
    """A driver's k-th idle spell has the same draw under every strategy."""
    duty, sure = state.duties[row], not state.terms[0].some_ignore
    return sure or state.compliance_draws[duty.spells - 1, row] < state.shifts[duty.shift].compliance


@part
def _send(state: State, row: int, target: Spot, traffic: float) -> None:
    """Begin a leg, if the target is new. A driver who is there already, or cannot go, stops."""
    progress, driver, duty = state.progress[0], state.drivers[row], state.duties[row]
    if driver.target_lat == target.lat and driver.target_lng == target.lng:
        return
    _stop(state, row)
    km = travel_km(state.terms[0].factor, state.extra_km, driver.spot, target)
    if SLACK_KM < km < math.inf and driver.mileage_limit_km - driver.moved_km > SLACK_KM:
        _begin_leg(duty.leg, driver.spot, target, progress.now_s, km, driver.speed_kmh * traffic)
        duty.moving, duty.moved_before_km, progress.moving = True, driver.moved_km, progress.moving + 1
        driver.target_lat, driver.target_lng = target.lat, target.lng
        driver.target_s = progress.now_s + km / duty.leg.speed_kmh * 3600


@transition
def settle(state: State, ways: Ways | None, everyone: bool) -> int:
    """Bring the moving drivers up to the present, and count those who ride on.

    Without `everyone`, those far from all waiting orders may be left where they were. No match depends on that.
    """
    progress = state.progress[0]
    if progress.moving and progress.settled_s != progress.now_s:
        # Placing a driver again at the same time would lose the cell that H3 has just been asked for.
        everyone = everyone or state.terms[0].same_cell or ways is not None or progress.waiting > _FEW_WAITING
        if everyone:
            progress.settled_s = progress.now_s
        _forget_reach(state)
        for row in range(len(state.duties)):
            if state.duties[row].moving and (everyone or not _rides_far_off(state, row)):
                _ride(state, ways, row, progress.now_s)
    return progress.moving


@part
def _rides_far_off(state: State, row: int) -> bool:
    """Whether a driver on a straight leg is still on it, and has been out of all orders' reach since last placed."""
    progress, terms, driver, duty = state.progress[0], state.terms[0], state.drivers[row], state.duties[row]
    km = duty.leg.speed_kmh * (progress.now_s - duty.leg.start_s) / 3600
    far = km < min(duty.leg.km, driver.mileage_limit_km - duty.moved_before_km) - 2 * SLACK_KM
    chord = terms.chord + (duty.moved_before_km + km - driver.moved_km) / (terms.factor * EARTH_KM)
    for entry in state.waiting[: progress.waiting]:
        far &= chord_squared(driver.spot, state.origins[entry.order]) > chord * chord
    return far


@transition
def find_cells(state: State, locator: Locator) -> int:
    """Where pairs must share a cell, find the settled idle drivers'. Count those on an edge, who are left to H3.

    That is not rare: the line from a cell's centre to one two rings away runs along an edge.
    """
    unsure = 0
    for driver in state.drivers:
        if driver.spot.cell == UNKNOWN_CELL and driver.status == IDLE:
            cell, on_edge = locate(locator, driver.spot)
            driver.spot.cell, unsure = UNKNOWN_CELL if on_edge else cell, unsure + on_edge
    return unsure


@transition
def halt(state: State, ways: Ways | None) -> None:
    """Stop all repositioning where the end of the duration finds it."""
    _forget_reach(state)
    for row in range(len(state.duties)):
        if state.duties[row].moving:
            _ride(state, ways, row, state.terms[0].duration_s)
        _end_spell(state, row, state.terms[0].duration_s)


@transition
def whereabouts(state: State, ways: Ways | None, rows: Ints, out: Spots) -> None:
    """Set `out` to where some settled drivers are now, on a job or not."""
    now_s = state.progress[0].now_s
    for i in range(len(rows)):
        driver, duty = state.drivers[rows[i]], state.duties[rows[i]]
        out[i] = driver.spot
        if driver.status == BUSY and now_s <= duty.trip_start_s:
            _follow(ways, duty.leg, now_s, math.inf, out[i])
        elif driver.status == BUSY and now_s < duty.dropoff_s:
            share = (now_s - duty.trip_start_s) / (duty.dropoff_s - duty.trip_start_s)
            along(ways, duty.leg.end, driver.spot, share, out[i])


@part
def _ride(state: State, ways: Ways | None, row: int, time_s: float) -> None:
    """Bring a moving driver to `time_s`, and stop one who arrives or reaches the mileage limit."""
    driver, duty = state.drivers[row], state.duties[row]
    allowed_km = driver.mileage_limit_km - duty.moved_before_km
    km = _follow(ways, duty.leg, min(time_s, state.terms[0].duration_s), allowed_km, driver.spot)
    driver.moved_km = min(duty.moved_before_km + km, driver.mileage_limit_km)
    if km >= min(duty.leg.km, allowed_km) - SLACK_KM:
        _stop(state, row)


@part
def _follow(ways: Ways | None, leg: Record, time_s: float, most_km: float, out: Spot) -> float:
    """Set `out` to the point of a leg at `time_s`, and return the km to there."""
    km = min(min(leg.speed_kmh * (time_s - leg.start_s) / 3600, leg.km), most_km)
    if km >= leg.km - SLACK_KM:
        end = leg.end
        out.lat, out.lng, out.x, out.y, out.z = end.lat, end.lng, end.x, end.y, end.z
        out.cell, out.node = end.cell, end.node
    else:
        along(ways, leg.start, leg.end, km / leg.km, out)
    return km


@part
def _begin_leg(leg: Record, start: Spot, end: Spot, start_s: float, km: float, speed_kmh: float) -> None:
    leg.start, leg.end, leg.start_s, leg.km, leg.speed_kmh = start, end, start_s, km, speed_kmh


@part
def _stop(state: State, row: int) -> None:
    driver, duty = state.drivers[row], state.duties[row]
    if duty.moving:
        duty.moving, driver.target_lat, driver.target_lng, driver.target_s = False, math.nan, math.nan, math.nan
        state.progress[0].moving -= 1


# The outbox and the log


@part
def _post(state: State, when: int, kind: int, row: int) -> None:
    progress, outbox = state.progress[0], state.outbox
    outbox[progress.posted, 0], outbox[progress.posted, 1] = when, row * PHASES + kind
    progress.posted += 1


@part
def _post_arrival(state: State) -> None:
    """Each arrival posts the next, which keeps the scheduler's queue short. So do shifts' starts and ends."""
    row = state.progress[0].arrived
    if row < len(state.orders):
        _post(state, tick(state.orders[row].arrived_s, ARRIVAL), ARRIVAL, row)


@part
def _post_shift_start(state: State) -> None:
    row = state.progress[0].started
    if row < len(state.shifts):
        _post(state, tick(state.shifts[row].start_s, SHIFT_START), SHIFT_START, row)


@part
def _post_shift_end(state: State) -> None:
    """A shift with no end of its own ends at the clock's last tick."""
    if state.progress[0].ended < len(state.shifts):
        shift = state.shifts[state.shifts[state.progress[0].ended].ending]
        _post(state, tick(shift.end_s, SHIFT_END), SHIFT_END, shift.driver)


@part
def _post_give_up(state: State, entry: Record) -> None:
    entry.give_up_posted = True
    _post(state, tick(state.orders[entry.order].deadline_s, GIVE_UP), GIVE_UP, entry.order)


@part
def _log(state: State, kind: int, time_s: float, order: int, driver: int, km: float) -> Record:
    event = state.log[state.progress[0].logged]
    state.progress[0].logged += 1
    event.kind, event.time_s, event.until_s, event.km = kind, time_s, time_s, km
    event.order, event.driver, event.shift, event.earlier = order, driver, NONE, NONE
    event.lat = event.lng = math.nan
    if driver != NONE:
        event.shift = state.duties[driver].shift
        event.lat, event.lng = state.drivers[driver].spot.lat, state.drivers[driver].spot.lng
    return event
