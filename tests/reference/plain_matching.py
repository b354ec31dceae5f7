"""The plain simulator's matchers, by brute force."""

from reference.plain import MICROMETRE_KM, TieError, km, within


def ab_circle(rules, waiting, idle):
    def allowed(order, driver, *limit_km):
        return driver.id not in order.declined_by and within(rules, order, driver, *limit_km)

    pairs = nearest_each(waiting, idle, lambda order, driver: allowed(order, driver, rules.inner_km))
    taken = [one for pair in pairs for one in pair]
    rest, free = ([one for one in side if one not in taken] for side in (waiting, idle))
    options = [
        (-len(chosen), sum(km(order.origin, driver.position) for order, driver in chosen), chosen)
        for chosen in assignments(rest, free, allowed)
    ]
    best, *others = sorted(options, key=lambda option: option[:2])
    if others and others[0][0] == best[0] and others[0][1] < best[1] + MICROMETRE_KM:
        raise TieError
    return pairs + best[2]


def insist(rules, waiting, idle):
    """Offer each order to the nearest driver in reach, even one who has declined it."""
    return nearest_each(waiting, idle, lambda order, driver: within(rules, order, driver))


def nearest_each(waiting, idle, allowed):
    """Orders, oldest first, each take the nearest free driver. A tie goes to the lower row."""
    pairs, free = [], list(idle)
    for order in waiting:
        near = [(km(order.origin, one.position), one) for one in free if allowed(order, one)]
        if near:
            least_km = min(away_km for away_km, _ in near)
            driver = next(one for away_km, one in near if away_km < least_km + MICROMETRE_KM)
            pairs.append((order, driver))
            free.remove(driver)
    return pairs


def assignments(orders, drivers, allowed):
    """Every way to give some of the orders a driver each."""
    if not orders:
        yield []
        return
    yield from assignments(orders[1:], drivers, allowed)
    for driver in drivers:
        if allowed(orders[0], driver):
            for others in assignments(orders[1:], [one for one in drivers if one is not driver], allowed):
                yield [(orders[0], driver), *others]
