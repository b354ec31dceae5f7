"""What a strategy returns, and the checks that each answer passes before the kernel acts on it."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dds.arrays import Ints, Points
from dds.errors import RuleError
from dds.kernel.view import View


@dataclass(frozen=True, slots=True)
class Matches:
    """Pair each order with the driver at the same place in the other list. Both hold ids, not rows."""

    order_ids: ArrayLike
    driver_ids: ArrayLike


@dataclass(frozen=True, slots=True)
class Moves:
    """Send idle drivers `to` one point, or to a point each.

    Drivers left out keep their targets, and one sent to its own position stops.
    """

    driver_ids: ArrayLike
    to: ArrayLike


NO_MATCHES = Matches(np.arange(0), np.arange(0))


def checked_matches(matches: Any) -> tuple[Ints, Ints]:
    """The order and driver ids, if they pair up and none comes twice."""
    if not isinstance(matches, Matches):
        raise RuleError(f"match must return dds.Matches, not {type(matches).__name__}")
    orders, drivers = _ids(matches.order_ids, "order"), _ids(matches.driver_ids, "driver")
    if len(orders) != len(drivers):
        raise RuleError(
            f"Matches needs one driver for each order, but has {len(orders)} orders and {len(drivers)} drivers"
        )
    _check_once(orders, "order", "matched")
    _check_once(drivers, "driver", "matched")
    return orders, drivers


def check_matchable(view: View, orders: Ints, drivers: Ints) -> None:
    """Refuse an order that is not waiting, a driver who is not idle, and a pair that is out of reach."""
    if strays := orders[~np.isin(orders, view.orders.id)].tolist():
        raise RuleError(f"order {_listed(strays)} is not waiting; only ids in view.orders.id can be matched")
    check_idle(view, drivers, "matched")
    order_rows, driver_rows = view.orders.rows(orders), view.drivers.rows(drivers)
    for row in np.isinf(view.pickup_km(order_rows, driver_rows)).nonzero()[0]:
        apart_km = view.city.straight_km(view.orders.origin[order_rows[row]], view.drivers.position[driver_rows[row]])
        reach = "in one cell" if view.rules.same_cell else f"within the radius of {view.rules.radius_km:g} km"
        raise RuleError(
            f"order {orders[row]} and driver {drivers[row]}, {apart_km:.3f} km apart, are out of reach; "
            f"a pair must be {reach} and joined by a path, as those of view.pairs() are"
        )


def check_idle(view: View, drivers: Ints, verb: str) -> None:
    if strays := drivers[~np.isin(drivers, view.drivers.id)].tolist():
        raise RuleError(f"driver {_listed(strays)} is not idle; only ids in view.drivers.id can be {verb}")


def checked_moves(moves: Any) -> tuple[Ints, Points]:
    """The driver ids and a target for each, if each comes once and is sent to a real place."""
    if not isinstance(moves, Moves):
        raise RuleError(f"reposition must return dds.Moves or None, not {type(moves).__name__}")
    drivers = _ids(moves.driver_ids, "driver")
    targets = np.empty((len(drivers), 2))
    if not len(drivers):
        return drivers, targets
    _check_once(drivers, "driver", "moved")
    try:
        given = np.asarray(moves.to, dtype=float)
        targets[:] = given if given.shape[-1:] == (2,) else ()
    except (TypeError, ValueError):
        raise RuleError(
            f"`to` must be one (latitude, longitude), or one for each of {len(drivers)} drivers, not {moves.to!r:.80}"
        ) from None
    on_earth = np.abs(targets) <= _BOUNDS
    if not on_earth.all():
        bad = ~on_earth.all(axis=1)
        swapped = (np.abs(targets[bad][0, ::-1]) <= _BOUNDS).all()
        raise RuleError(
            f"driver {_listed(drivers[bad].tolist())} is sent to {targets[bad][0].tolist()}; "
            f"a target must be a finite (latitude, longitude){'; are they swapped?' if swapped else ', never NaN'}"
        )
    return drivers, targets


def check_targets(targets: Points) -> Points:
    """An array of targets in which NaN is no move, if the others are real places."""
    if not ((np.abs(targets) <= _BOUNDS).all(axis=-1) | np.isnan(targets).all(axis=-1)).all():
        raise RuleError("a target must be a finite (latitude, longitude), or two NaNs; are they swapped?")
    return targets


_BOUNDS = np.array([90.0, 360.0])


def _ids(values: Any, kind: str) -> Ints:
    """Ids from any collection of whole numbers."""
    with suppress(TypeError, ValueError):
        ids = np.asarray(values)
        if ids.dtype.kind == "O":
            ids = np.array(list(values))
        whole = ids.dtype.kind in "iu" or (ids.dtype.kind == "f" and np.isfinite(ids).all() and not (ids % 1).any())
        if not ids.size or (whole and ids.ndim <= 1):
            return ids.astype(np.intp).ravel()
    raise RuleError(f"{kind} ids must be a flat list of integers from view.{kind}s.id, not {values!r:.80}")


def _check_once(ids: Ints, kind: str, verb: str) -> None:
    if len(ids) > 1 and len(set(ids.tolist())) < len(ids):
        twice = [each for each, count in Counter(ids.tolist()).items() if count > 1]
        raise RuleError(f"{kind} {_listed(twice)} is {verb} twice; each {kind} may appear once in a decision")


def _listed(ids: list[int]) -> str:
    others = ", ".join(map(str, ids[1:5])) + (", ..." if len(ids) > 5 else "")
    return f"{ids[0]} (also {others})" if others else str(ids[0])
