"""`city.roads`."""

import networkx
import numpy as np
import pytest
import shapely
from maps import DATE_LINE, HANGZHOU, PENTAGON, Map, street_grid

import dds
from dds.space import road_travel


@pytest.fixture
def town(tmp_path):
    return Map(tmp_path)


def two_banks(*bridges):
    """A grid of streets, parted along y = 0 but for the given edges."""
    grid = street_grid(12, 0.2)
    grid.remove_edges_from([(a, b) for a, b in grid.edges if a[1] * b[1] < 0])
    grid.add_edges_from(bridges)
    return grid


def one_way_grid(rng, count):
    grid = street_grid(count, 0.2)
    for a, b in list(grid.to_undirected().edges):
        grid.edges[a, b]["length"] = grid.edges[b, a]["length"] = rng.uniform(200.1, 290)
        if rng.random() < 0.3:
            grid.remove_edge(*((a, b) if rng.random() < 0.5 else (b, a)))
    return grid.subgraph(max(networkx.strongly_connected_components(grid), key=len)).copy()


def tables(town, grid):
    """Our km from each junction to each, and networkx's."""
    points = town.points(list(grid))
    city = town.load({"roads": town.graphml(grid)}).city
    return city.travel_km(points[:, None], points), networkx.floyd_warshall_numpy(grid, weight="length") / 1000


@pytest.mark.parametrize(("seed", "center"), list(enumerate([HANGZHOU, PENTAGON, DATE_LINE])))
def test_between_junctions_the_distance_is_the_shortest_path(seed, center, tmp_path):
    np.testing.assert_allclose(*tables(Map(tmp_path, center), one_way_grid(np.random.default_rng(seed), 10)), atol=1e-5)


def test_a_network_too_large_for_the_tables_is_thinned(town, monkeypatch):
    monkeypatch.setattr(road_travel, "MOST_NODES", 100)
    grid = one_way_grid(np.random.default_rng(0), 20)
    km, expected = tables(town, grid)
    assert np.median(np.abs(km - expected)[expected > 1] / expected[expected > 1]) < 0.05
    a = np.array(list(grid))[::10]
    np.testing.assert_allclose(town.ride({"roads": town.graphml(grid)}, a, -a)[:, -1], -a, atol=1e-6)


@pytest.mark.parametrize("jitter_km", [0, 0.005])
def test_drivers_keep_to_the_streets_and_arrive_on_time(town, jitter_km):
    bridge = (1.1, -0.1), (1.1, 0.1)
    grid = two_banks(bridge, bridge[::-1])
    stated, a = {"roads": town.graphml(grid)}, np.array(list(grid))[::5]
    b = a * (1, -1)
    tracks = town.ride(stated, a, b, jitter_km)
    streets = shapely.MultiLineString(list(grid.edges))
    assert shapely.distance(streets, shapely.points(tracks[:, :200].reshape(-1, 2))).max() < 0.015
    arrival = (np.linalg.norm(tracks - b[:, None], axis=2) < 0.01).argmax(axis=1)
    np.testing.assert_allclose(arrival * 15 / 360, 2 * (1.1 - a[:, 0] + np.abs(a[:, 1])), atol=0.05 + 40 * jitter_km)


def test_a_one_way_bridge_is_crossed_one_way(town):
    city = town.load({"roads": town.graphml(two_banks(((1.1, -0.1), (1.1, 0.1))))}).city
    south, north = town.points([(0.1, -0.1), (0.1, 0.1)])
    assert city.travel_km([south, north], [north, south]) == pytest.approx([2.2, np.inf])


def test_banks_that_no_road_joins_are_never_matched(town):
    places = [[{"at": town.points((0.1, y)).tolist()}] for y in (-0.1, 0.1)]
    fleet = {"orders": {"count": 50, "origins": places[0]}, "drivers": {"count": 5, "places": places[1]}}
    assert dds.simulate(town.load({"roads": town.graphml(two_banks())}, **fleet), "hotspot").scores["served"] == 0


def test_stubs_and_scraps_trap_nobody(town):
    grid = street_grid(15, 0.2)
    grid.add_edges_from([((0, 0), (0.1, 0.1)), ((0.5, 0.5), (0.51, 0.51)), ((0.51, 0.51), (0.5, 0.5))])
    points = town.points([(0.1, 0.1), (0.5, 0.5), (-1, -1)])
    assert np.isfinite(town.load({"roads": town.graphml(grid)}).city.travel_km(points[:, None], points)).all()


def test_a_long_street_is_followed_along_its_drawn_line_in_both_directions(town):
    line = shapely.LineString([(0, 0), (0, 3), (1, 3), (1, 0)])
    drawn = shapely.transform(line, lambda xy: town.points(xy)[:, ::-1])
    stated = {"roads": town.graphml(networkx.Graph([((0, 0), (1, 0), {"length": "7000", "geometry": drawn.wkt})]))}
    assert town.load(stated).city.travel_km(*town.points([(1, 1), (0, 1)])) == pytest.approx(5, abs=0.3)
    tracks = town.ride(stated, [(0, 0), (1, 0)], [(1, 0), (0, 0)])
    assert shapely.distance(line, shapely.points(tracks.reshape(-1, 2))).max() < 0.11


def test_a_point_by_the_water_takes_a_road_on_its_own_bank(town):
    bridge = (1.1, -0.1), (1.1, 0.1)
    stated = {"roads": town.graphml(two_banks(bridge, bridge[::-1]))}
    quay, north = town.points([(0.1, 0.03), (0.1, 0.1)])
    assert town.load(stated).city.travel_km(quay, north) == pytest.approx(0.07)
    stated["blocked"] = town.geojson(shapely.box(-9, 0.04, 9, 0.08))
    assert town.load(stated).city.travel_km(quay, north) == pytest.approx(2.2, abs=0.15)


def test_the_city_is_where_the_roads_overlap_a_circle_or_a_boundary(town):
    roads = {"roads": town.graphml(street_grid(3, 4)), "resolution": 9}
    points = town.points([(0, 0), (2, 2), (4, 0), (6, 0)])
    assert town.load(roads).city.contains(points).tolist() == [True, True, True, False]
    assert town.load(roads | town.circle(9)).city.contains(points).tolist() == [True, True, True, False]
    assert town.load(roads | town.circle(3)).city.contains(points).tolist() == [True, True, False, False]
    boundary = {"boundary": town.geojson(shapely.box(1, -9, 9, 9))}
    assert town.load(roads | boundary).city.contains(points).tolist() == [False, True, True, False]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("</graphml>", "", "not GraphML"),
        ('attr.name="x"', 'attr.name="east"', "junction .* needs its longitude in x"),
        (">120.17", ">5120.17", "EPSG:4326"),
        (">120.17", ">20.17", "misses the city"),
        (">1234<", ">far<", "the street from .* to "),
        (">1234<", ">-5<", "its length is -5 m"),
    ],
)
def test_a_bad_network_is_refused_with_its_key_and_cause(town, old, new, message):
    path = town.folder / town.graphml(networkx.DiGraph([((0.1, 0), (0.2, 1), {"length": "1234"})]))
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(dds.InputError, match=rf"city\.roads: .*{message}"):
        town.load(town.circle(5) | {"roads": str(path)})


def test_too_many_junctions_are_refused_unread(town):
    with pytest.raises(dds.InputError, match="junctions in"):
        town.load({"roads": town.write("<node />" * (dds.limits.JUNCTIONS + 1), ".graphml")})


def test_on_real_streets_we_beat_the_straight_line(data, town):
    path, rng = data / "geo/delft.graphml", np.random.default_rng(0)
    graph = networkx.read_graphml(path)
    names = sorted(max(networkx.strongly_connected_components(graph), key=len))
    a, b = (rng.choice(names, count, replace=False) for count in (10, 100))
    streets = networkx.DiGraph()
    streets.add_weighted_edges_from(
        sorted(((u, v, float(m) / 1000) for u, v, m in graph.edges(data="length")), key=lambda edge: -edge[2])
    )
    expected = np.array(
        [
            [row[end] for end in b]
            for row in (networkx.single_source_dijkstra_path_length(streets, start) for start in a)
        ]
    )
    a, b = (np.array([[graph.nodes[name][axis] for axis in "yx"] for name in each], float) for each in (a, b))
    city = town.load({"roads": str(path)}).city
    assert np.percentile(np.abs(city.travel_km(a[:, None], b) - expected), 95) < 0.01
    assert np.median(np.abs(1.3 * city.straight_km(a[:, None], b) - expected)) > 0.2
