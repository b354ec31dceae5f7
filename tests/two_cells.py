"""A world of two cells and three 10-minute steps, small enough to solve by hand."""

from stories import at, night, order, shift

from dds.strategies.spacetime import Grid

A, B = 0, 10  # km east
RULES = {"step": "10 min", "duration": "30 min", "matching__radius": "cell", "orders__max_wait": "5 min"}
TRIPS = [(0, A, B, 4), (0, A, A, 6), (1, B, A, 10), (1, A, A, 2), (2, A, A, 12)]  # step, from, to, fare


def two_cells(drivers, trips=TRIPS):
    """The night with so many drivers in A, its grid, and the zones of A and B."""
    orders = [order(600 * step, start, end, 600, fare) for step, start, end, fare in trips]
    made = night(orders, [shift(A)] * drivers, **RULES)
    return made, Grid.over(made.city, made.rules), *made.city.cell_of([at(A), at(B)])
