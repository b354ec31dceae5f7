import numpy as np
import pytest
from scipy.stats import chisquare

import dds
from dds.scenarios.particles import centre_path, patch


@pytest.fixture(scope="module")
def night():
    return dds.load("particles-high").night(0)


def places(night, points):
    """Each point's (column, row)."""
    cells = night.city.cell_of(patch(night.city, 10).reshape(-1, 2)).tolist()
    return np.transpose(np.divmod([cells.index(cell) for cell in night.city.cell_of(points)], 10))


def test_the_patch_is_a_square_of_neighbouring_cells(night):
    centers = patch(night.city, 10)
    cells = night.city.cell_of(centers.reshape(-1, 2)).reshape(10, 10)
    assert len(np.unique(cells)) == 100
    for grid in (cells, cells.T):
        assert all(map(night.city.graph.has_edge, grid[:-1].ravel(), grid[1:].ravel()))
    diagonals = night.city.straight_km(centers[0, [0, -1]], centers[-1, [-1, 0]])
    assert diagonals[0] == pytest.approx(diagonals[1], rel=0.2)


@pytest.mark.parametrize("drift", [1, 2, 4])
def test_the_centre_moves_by_the_drift_and_stays_inside(drift):
    path = centre_path(drift, 10, 144)
    moves = np.linalg.norm(np.diff(path, axis=0), axis=1)
    assert path.min() >= 0 and path.max() <= 9
    assert moves.max() == pytest.approx(drift)
    assert np.isclose(moves, drift).mean() > 0.4  # the rest are bounces


def test_orders_follow_the_slides(night):
    origin, destination = places(night, night.orders.origin), places(night, night.orders.destination)
    assert np.bincount((night.orders.arrived_s / 600).astype(int)).tolist() == [125] * 144
    assert night.orders.fare == pytest.approx(0.1 * np.linalg.norm(origin - destination, axis=1))
    assert chisquare(np.bincount(destination @ [10, 1])).pvalue > 0.01
    centre = np.repeat(centre_path(4, 10, 144), 125, axis=0)
    off = (origin - centre)[np.abs(centre - 4.5) < 0.5]  # far from the edges, which cut the curve off
    assert (off.mean(), off.std()) == pytest.approx((0, 2), abs=0.15)


def test_an_order_is_taken_at_once_in_its_own_cell_or_never_and_lasts_one_step(night):
    served = dds.simulate(night, "nearest").orders.query("outcome == 'served'")
    assert (served.picked_up_s == served.arrived_s).all()
    assert served.groupby("driver").matched_s.diff().min() == 600


def test_a_patch_larger_than_the_city_is_refused():
    with pytest.raises(dds.InputError, match=r"30 × 30 cells do not fit in the city; raise city\.radius"):
        dds.load("particles-low", {"orders.options.side": 30})
