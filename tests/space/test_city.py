"""Cells, zones and the sphere, against H3 and brute force."""

import pickle

import h3
import networkx
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from maps import DATE_LINE, HANGZHOU, PENTAGON

from dds import InputError
from dds.space import sphere
from dds.space.cell_locator import UNSURE, locate_all
from dds.space.cells import cells_in_circle
from dds.space.city import City
from dds.space.projection import flatten, plane_at, to_plane, unflatten
from dds.space.travel import Travel, distance_km

POLE = (89.99, 10.0)
anywhere = pytest.mark.parametrize("center", [HANGZHOU, PENTAGON, DATE_LINE, POLE])
points = st.tuples(st.floats(-89, 89), st.floats(-180, 180))
km = st.floats(-300, 300)


def round_city(center, radius_km=5, resolution=8):
    return City(cells_in_circle(center, radius_km, resolution), Travel(1.3))


def scatter(center, km, count):
    return sphere.offset(center, *np.random.default_rng(0).uniform(-km, km, (2, count)))


def h3_indexes(city, points):
    index = {cell: row for row, cell in enumerate(city.cells)}
    return np.array([index.get(h3.latlng_to_cell(*point, city.resolution), -1) for point in points.tolist()])


@given(points, points)
def test_a_straight_line_is_h3s_great_circle(a, b):
    assert distance_km(a, b) == pytest.approx(h3.great_circle_distance(a, b), abs=1e-6, rel=1e-7)


@given(points, km, km)
def test_an_offset_is_as_long_as_it_says_and_both_planes_undo_it(start, east_km, north_km):
    end = sphere.offset(start, east_km, north_km)
    assert h3.great_circle_distance(start, tuple(end)) == pytest.approx(np.hypot(east_km, north_km), abs=1e-6)
    assert to_plane(end, start) == pytest.approx([east_km, north_km], abs=1e-6)
    plane = plane_at(start)
    assert flatten(plane, end)[0] == pytest.approx([east_km, north_km], rel=0.002, abs=1e-6)
    assert distance_km(unflatten(plane, flatten(plane, end)), end) < 1e-6


@given(points, km, km, st.floats(0, 1))
def test_a_point_between_two_divides_their_distance(start, east_km, north_km, share):
    a, b, out = sphere.to_spots(np.array([start, sphere.offset(start, east_km, north_km), (0, 0)]))
    sphere.between(a, b, share, out)
    parts = [h3.great_circle_distance(end.item()[:2], out.item()[:2]) for end in (a, b)]
    assert parts == pytest.approx(np.hypot(east_km, north_km) * np.array([share, 1 - share]), abs=1e-6)


def test_distances_broadcast():
    a, b = scatter(HANGZHOU, 9, 3), scatter(PENTAGON, 9, 4)
    expected = [[1.3 * h3.great_circle_distance(tuple(one), tuple(other)) for other in b] for one in a]
    np.testing.assert_allclose(Travel(1.3).km(a[:, None], b), expected)
    assert Travel(1.3).km(a[:0, None], b).shape == (0, 4)


@anywhere
@pytest.mark.parametrize(("radius_km", "resolution"), [(0.01, 7), (3, 8), (11, 7)])
def test_a_round_city_holds_exactly_the_cells_that_touch_its_circle(center, radius_km, resolution):
    def gap_km(cell):
        return shapely.Polygon(to_plane(h3.cell_to_boundary(cell), center)).distance(shapely.Point(0, 0))

    around = h3.grid_disk(h3.latlng_to_cell(*center, resolution), 11)
    assert set(round_city(center, radius_km, resolution).cells) == {one for one in around if gap_km(one) <= radius_km}


def test_too_many_cells_are_refused_before_any_is_made():
    with pytest.raises(InputError, match=r"cells in the city.*city\.resolution"):
        cells_in_circle(HANGZHOU, 500, 13)


@anywhere
@pytest.mark.parametrize(("radius_km", "resolution"), [(5, 8), (0.02, 13), (1500, 2)])
def test_points_are_placed_as_h3_places_them_before_and_after_the_locator_is_built(center, radius_km, resolution):
    city = round_city(center, radius_km, resolution)
    corners = np.concatenate([h3.cell_to_boundary(cell) for cell in city.cells])
    points = np.vstack([scatter(center, 1.5 * radius_km, 8000), corners, [(-center[0], center[1] - 180)]])
    expected = h3_indexes(city, points)
    for _ in range(9):
        assert (city.locate(points) == expected).all()
    assert "locator" in vars(city)
    assert (pickle.loads(pickle.dumps(city)).contains(points) == (expected >= 0)).all()


def test_the_locator_copes_with_towns_all_over_the_world():
    centers = [HANGZHOU, DATE_LINE, (40.76, -73.94), (51.5, 0), (-33.9, 18.4)]
    city = City([cell for center in centers for cell in cells_in_circle(center, 3, 8)], Travel(1.3))
    points = np.vstack([scatter(center, 5, 15_000) for center in centers])
    assert (city.locate(points) == h3_indexes(city, points)).all()


def test_the_locator_seldom_needs_h3():
    found = locate_all(round_city(HANGZHOU).locator, sphere.to_spots(scatter(HANGZHOU, 9, 50_000)))
    assert np.mean(found == UNSURE) < 1e-3


@anywhere
def test_a_point_outside_counts_to_the_nearest_cell(center):
    city, points = round_city(center), scatter(center, 20, 200)
    expected = h3_indexes(city, points)
    nearest = distance_km(points[:, None], city.centers).argmin(axis=1)
    assert (city.cell_of(points) == np.where(expected < 0, nearest, expected)).all()


@anywhere
def test_the_graph_joins_neighbours(center):
    city = round_city(center, 2)
    pairs = [(a, b) for a in range(len(city.cells)) for b in range(a)]
    expected = {(b, a) for a, b in pairs if city.cells[b] in h3.grid_disk(city.cells[a], 1)}
    assert {tuple(sorted(edge)) for edge in city.graph.edges} == expected
    assert networkx.is_connected(city.graph)
    zone = city.zones(1.5).of_cell
    touching = {(zone[a], zone[b]) for pair in expected for a, b in (pair, pair[::-1]) if zone[a] != zone[b]}
    assert set(zip(*city.adjacent(zone), strict=True)) == touching
    for a, b, km in city.graph.edges(data="km"):
        assert km == pytest.approx(
            1.3 * h3.great_circle_distance(*map(h3.cell_to_latlng, (city.cells[a], city.cells[b])))
        )


@anywhere
def test_a_target_outside_is_cut_where_its_line_leaves_the_city(center):
    city, sources, targets = round_city(center), scatter(center, 3, 50)[::-1].copy(), scatter(center, 900, 50)
    cut = city.kept_inside(sources, targets)
    assert (h3_indexes(city, cut) >= 0).all()
    np.testing.assert_allclose(distance_km(sources, cut) + distance_km(cut, targets), distance_km(sources, targets))
    ahead = np.array([to_plane(target, point) for point, target in zip(cut, targets, strict=True)])
    further = sphere.offset(cut, *(0.002 * ahead / np.linalg.norm(ahead, axis=1, keepdims=True)).T)
    assert (h3_indexes(city, further) < 0).all()


@anywhere
@pytest.mark.parametrize("size_km", [0.1, 2, 100])
def test_zones_are_compact_and_hold_their_centres(center, size_km):
    city = round_city(center)
    zones = city.zones(size_km)
    assert (zones.of_cell[city.cell_of(zones.centers)] == np.arange(len(zones))).all()
    assert distance_km(city.centers, zones.centers[zones.of_cell]).max() <= size_km
    assert zones.total(np.ones(len(city.cells))).sum() == len(city.cells)
    assert len(zones) == {0.1: len(city.cells), 2: pytest.approx(32, abs=10), 100: 1}[size_km]
