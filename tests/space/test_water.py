"""`city.boundary` and `city.blocked`."""

import json
import pickle

import h3
import networkx
import numpy as np
import pytest
import shapely
from maps import DATE_LINE, HANGZHOU, PENTAGON, Map, points_in, shortest_on

import dds
from dds.space import around_water
from dds.space.geojson import read_shapes
from dds.space.line_of_sight import sees, walls_of

LAKE = shapely.Point(0, 0).buffer(2, quad_segs=4)
RIVER = shapely.box(-5, -0.02, 5, 0.02)  # far narrower than a cell, and cut off at the city's rim
BRIDGE = shapely.box(3, -1, 3.01, 1)
DISC = shapely.Point(0, 0).buffer(5, quad_segs=4)
STEP_KM = 15 / 360


@pytest.fixture(autouse=True)
def small_tables(monkeypatch):
    monkeypatch.setattr(around_water, "_NODES", 1500)


@pytest.fixture
def town(tmp_path):
    return Map(tmp_path)


def random_lakes(rng):
    return shapely.union_all(
        [shapely.MultiPoint(rng.normal(at, 0.5, (5, 2))).convex_hull for at in rng.uniform(-2.5, 2.5, (7, 2))]
    )


@pytest.mark.parametrize("seed", range(3))
def test_lines_of_sight_agree_with_shapely(seed):
    rng = np.random.default_rng(seed)
    land = DISC - random_lakes(rng)
    walls, lines = walls_of(land), rng.uniform(-6, 6, (2000, 2, 2))
    crossing = shapely.intersects(land.boundary, shapely.linestrings(lines))
    assert [not sees(walls, *line.ravel()) for line in lines] == crossing.tolist()


@pytest.mark.parametrize(("seed", "center"), list(enumerate([HANGZHOU, PENTAGON, DATE_LINE, (69.65, 18.96)])))
def test_distances_agree_with_brute_force_and_nobody_gets_wet(seed, center, tmp_path):
    town, rng = Map(tmp_path, center), np.random.default_rng(seed)
    water = random_lakes(rng)
    stated = town.circle(5) | {"blocked": town.geojson(water)}
    city = town.load(stated).city
    a, b = (points_in(DISC - water.buffer(0.01), 40, rng) for _ in range(2))
    expected = 1.3 * shortest_on(DISC - water, a, b)
    km = city.travel_km(town.points(a)[:, None], town.points(b))
    np.testing.assert_allclose(km, expected, atol=0.4)
    assert np.median(np.abs(km - expected)[np.isfinite(km)]) < 0.02

    open_km = 1.3 * city.straight_km(town.points(a)[:, None], town.points(b))
    assert np.mean((km == open_km)[expected < open_km + 1e-4]) > 0.99

    tracks, joined = town.ride(stated, a, b), np.isfinite(km.diagonal())
    assert not shapely.contains_xy(water.buffer(-0.003), tracks.reshape(-1, 2)).any()
    np.testing.assert_allclose(tracks[:, -1], np.where(joined[:, None], b, a), atol=1e-6)
    riding_steps = (np.linalg.norm(tracks - b[:, None], axis=2) > 1e-6).sum(axis=1)
    assert (riding_steps == np.ceil(km.diagonal() / STEP_KM))[joined].all()


def test_a_new_target_at_every_decision_does_not_hold_a_driver_up(town):
    stated = town.circle(5) | {"blocked": town.geojson(LAKE)}
    tracks = town.ride(stated, [(-2.1, 0.1)], [(2.1, 0.1)], jitter_km=0.02)[0]
    arrival = np.argmax(np.linalg.norm(tracks - (2.1, 0.1), axis=1) < 0.05)
    assert arrival * STEP_KM == pytest.approx(
        1.3 * shortest_on(DISC - LAKE, [(-2.1, 0.1)], [(2.1, 0.1)])[0, 0], rel=0.03
    )


@pytest.mark.parametrize("resolution", [5, 9])
def test_a_narrow_river_is_crossed_at_its_bridge_whatever_the_cells(town, resolution):
    stated = town.circle(5) | {"resolution": resolution, "blocked": town.geojson(RIVER - BRIDGE)}
    x = np.linspace(-4, 2, 20)
    south, north = np.column_stack([x, x * 0 - 0.022]), np.column_stack([x, x * 0 + 0.022])
    km = town.load(stated).city.travel_km(town.points(south), town.points(north))
    np.testing.assert_allclose(km, 1.3 * 2 * (3 - x), atol=0.5)
    tracks = town.ride(stated, south, north)
    crossing = tracks[np.arange(20), (tracks[..., 1] > 0).argmax(axis=1)]
    np.testing.assert_allclose(crossing[:, 0], 3, atol=0.05)


def test_a_river_drawn_as_a_line_parts_the_city_and_its_banks_are_never_matched(town):
    lat, lng = town.points((0, 0.1))
    scenario = town.load(
        town.circle(5) | {"blocked": town.geojson(shapely.LineString([(-5, 0), (5, 0)]))},
        orders={"count": 200, "origins": [{"at": town.points((0, -0.1)).tolist()}]},
        drivers={"count": 5, "places": [{"at": [lat, lng]}]},
    )
    assert dds.simulate(scenario, "hotspot").scores["served"] == 0
    assert networkx.number_connected_components(scenario.city.graph) == 2


def test_the_kernel_charges_what_a_strategy_sees(town):
    offered = {}

    class Look(dds.Strategy):
        def match(self, view):
            pairs = view.pairs()
            km = view.city.travel_km(view.drivers.position[pairs.driver], view.orders.origin[pairs.order])
            np.testing.assert_allclose(pairs.pickup_km, km, atol=1e-9)
            offered.update(
                zip(zip(view.orders.id[pairs.order], view.drivers.id[pairs.driver], strict=True), km, strict=True)
            )
            return dds.ab_circle(view)

        def reposition(self, view):
            return dds.Moves(view.drivers.id, to=view.rng.choice(view.city.centers, len(view.drivers)))

    stated = town.circle(5) | {"blocked": town.geojson(LAKE)}
    scenario = town.load(stated, step="1 min", orders={"count": 150}, drivers={"count": 30})
    served = dds.simulate(scenario, Look()).orders.query("outcome == 'served'")
    assert len(served) > 100
    np.testing.assert_allclose(served.pickup_km, [offered[pair] for pair in zip(served.id, served.driver, strict=True)])


def test_no_order_centre_or_target_lies_in_the_water(town):
    stated = town.circle(5) | {"resolution": 8, "blocked": town.geojson(LAKE)}
    scenario = town.load(stated, orders={"count": 3000})
    city, orders = scenario.city, scenario.night().orders
    wet = LAKE.buffer(-0.001)
    assert not shapely.contains_xy(wet, town.xy(np.vstack([orders.origin, orders.destination, city.centers]))).any()
    assert (city.locate(city.centers) == np.arange(len(city.cells))).all()
    assert h3.latlng_to_cell(*town.center, 8) not in city.cells
    assert town.ride(stated, [(4, 0)], [(0, 0)])[0, -1] == pytest.approx((2, 0), abs=0.01)


@pytest.mark.parametrize("center", [HANGZHOU, PENTAGON, DATE_LINE])
def test_a_boundary_gives_the_cells_and_bends_the_way(center, tmp_path):
    town = Map(tmp_path, center)
    districts = shapely.box(-3, -3, 3, -2), shapely.box(-3, -1.99, -2, 3), shapely.box(2, 2, 2.1, 2.1)
    city = town.load({"boundary": town.geojson(*districts), "resolution": 8}).city
    around_it = h3.grid_disk(h3.latlng_to_cell(*center, 8), 9)
    gap_km = {
        cell: shapely.Polygon(town.xy(h3.cell_to_boundary(cell))).distance(shapely.union_all(districts))
        for cell in around_it
    }
    assert {cell for cell in around_it if not gap_km[cell]} <= set(city.cells)
    assert max(gap_km[cell] for cell in city.cells) < 0.03
    east, north, islet = town.points([(2.5, -2.5), (-2.5, 2.5), (2.05, 2.05)])
    assert city.travel_km(east, north) == pytest.approx(1.3 * 2 * np.hypot(4.5, 0.5), rel=0.01)
    assert city.travel_km(east, islet) == np.inf
    assert city.contains([east, islet, center]).tolist() == [True, True, False]


def test_a_circle_a_boundary_and_water_combine(town):
    stated = town.circle(5) | {"boundary": town.geojson(shapely.box(-1, -90, 90, 90)), "blocked": town.geojson(LAKE)}
    city = town.load(stated).city
    assert city.contains(town.points([(3, 0), (9, 0), (-3, 0), (1, 0)])).tolist() == [True, False, False, False]
    assert city.travel_km(*town.points([(-0.9, 2), (-0.9, -2)])) == pytest.approx(1.3 * (1.8 + 2 * np.pi), rel=0.02)


def test_water_combines_with_the_area_of_recorded_trips(town):
    ends = town.points([[(-3, 0), (3, 0)], [(0, -3), (0, 3)], [(0, 0), (0, 3)]]).reshape(3, 4)
    rows = "".join(f"2024-06-07 18:00:1{row},{','.join(map(str, trip))}\n" for row, trip in enumerate(ends))
    trips = town.write(f"time,origin_lat,origin_lng,destination_lat,destination_lng\n{rows}", ".csv")
    scenario = town.load({"blocked": town.geojson(LAKE)}, orders={"file": trips})
    km = 1.3 * shortest_on(DISC - LAKE, [(-3, 0)], [(3, 0)])[0, 0]
    assert scenario.night().orders.trip_s == pytest.approx([km / 30 * 3600] * 2, rel=0.02)
    assert "starts outside the city" in str(scenario.dirt[0])


def test_a_ragged_shore_and_a_thousand_ponds_are_smoothed_to_fit(town, monkeypatch):
    monkeypatch.setattr(around_water, "_CORNERS", 200)
    rng, turn = np.random.default_rng(0), np.linspace(0, 2 * np.pi, 5000, endpoint=False)
    lake = shapely.Polygon(rng.uniform(1.99, 2.01, (5000, 1)) * np.column_stack([np.cos(turn), np.sin(turn)]))
    ponds = shapely.buffer(shapely.points(rng.uniform(-5, 5, (1000, 2))), 0.01, quad_segs=1)
    city = town.load(town.circle(5) | {"blocked": town.geojson(lake, *ponds)}).city
    assert city.travel_km(*town.points([(-2.02, 0), (2.02, 0)])) == pytest.approx(1.3 * 2 * np.pi, rel=0.02)


def test_a_sea_that_spans_the_horizon_is_cut_to_the_city(town):
    sea = shapely.box(-180, -90, 180, 90) - shapely.box(120.15, 30.25, 120.19, 30.27)
    city = town.load(town.circle(5) | {"blocked": town.write(shapely.to_geojson(sea), ".json")}).city
    assert city.contains([(30.26, 120.17), (30.28, 120.17)]).tolist() == [True, False]


def test_a_sweep_shares_one_city_until_its_file_changes_and_it_pickles(town):
    path = town.geojson(LAKE)
    scenario = town.load(town.circle(5) | {"blocked": path}, orders={"count": 50})
    assert scenario.changed({"drivers.count": 9}).city is scenario.city
    copy = pickle.loads(pickle.dumps(scenario))
    assert dds.simulate(copy, "hotspot").orders.equals(dds.simulate(scenario, "hotspot").orders)
    (town.folder / town.geojson(RIVER)).replace(path)
    assert scenario.changed({"drivers.count": 9}).city.contains(town.points((0, 1)))


SQUARE = {"type": "Polygon", "coordinates": [[[120.1, 30.2], [120.2, 30.2], [120.2, 30.3], [120.1, 30.2]]]}
FEATURE = {"type": "Feature", "properties": None, "geometry": SQUARE}


@pytest.mark.parametrize(
    "content", [SQUARE, FEATURE, {"type": "FeatureCollection", "features": [FEATURE | {"geometry": None}, FEATURE]}]
)
def test_geojson_is_read_in_each_of_its_forms(content, tmp_path):
    (tmp_path / "a.geojson").write_text(json.dumps(content), encoding="utf-8-sig")
    assert read_shapes(tmp_path / "a.geojson") == [({}, shapely.geometry.shape(SQUARE))]


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize(
    ("key", "text", "message"),
    [
        ("boundary", "<kml>", "not GeoJSON"),
        ("boundary", "[1]", "JSON but not GeoJSON"),
        ("boundary", '{"type": "Topology"}', "feature 1 is not a GeoJSON geometry"),
        ("boundary", '{"type": "FeatureCollection", "features": []}', "no geometry"),
        ("boundary", '{"type": "Polygon", "coordinates": [[[1, 2]]]}', "feature 1"),
        ("boundary", '{"type": "LineString", "coordinates": [[1, 2], [3, NaN]]}', "not a number"),
        ("boundary", shapely.to_geojson(shapely.Point(120, 30)), "no polygon"),
        ("boundary", shapely.to_geojson(shapely.box(30.2, 120.1, 30.3, 120.2)), "swapped"),
        ("boundary", shapely.to_geojson(shapely.box(9e5, 2e5, 1e6, 3e5)), "EPSG:4326"),
        ("boundary", shapely.to_geojson(shapely.box(10, 10, 11, 11)), "misses the city"),
        ("blocked", shapely.to_geojson(shapely.box(10, 10, 11, 11)), "misses the city"),
        ("blocked", shapely.to_geojson(shapely.box(119, 29, 121, 31)), "covers the whole city"),
    ],
)
def test_a_bad_map_is_refused_with_its_key_and_cause(town, key, text, message):
    with pytest.raises(dds.InputError, match=rf"\.yaml:1: city\.{key}: .*{message}"):
        town.load(town.circle(5) | {key: town.write(text, ".geojson")})


def test_swapped_axes_are_named_where_both_could_be_a_latitude(tmp_path):
    town = Map(tmp_path, (40.76, -73.94))
    with pytest.raises(dds.InputError, match="swapped"):
        town.load(
            town.circle(5) | {"blocked": town.write(shapely.to_geojson(shapely.box(40.7, -74, 40.8, -73.9)), ".json")}
        )


def test_a_map_past_the_limits_is_refused(town):
    with pytest.raises(dds.InputError, match="km from the middle"):
        town.load({"boundary": town.write(shapely.to_geojson(shapely.box(70, 20, 130, 50)), ".json")})
    with pytest.raises(dds.InputError, match="cells in the city"):
        town.load({"boundary": town.geojson(DISC), "resolution": 13})


@pytest.mark.parametrize("strategy", ["random-walk", "max-throughput", "mpc", "lookahead"])
def test_planners_cope_with_places_that_no_way_joins(town, strategy):
    stated = town.circle(5) | {"blocked": town.geojson(RIVER)}
    scenario = town.load(stated, duration="1 h", step="1 min", orders={"count": 60}, drivers={"count": 20})
    assert dds.simulate(scenario, strategy).scores["served"] > 30


def test_a_shore_that_cannot_be_smoothed_enough_is_refused(town, monkeypatch):
    monkeypatch.setattr(around_water, "_CORNERS", 2)
    monkeypatch.setattr(dds.limits, "SHORE_CORNERS", 2)
    with pytest.raises(dds.InputError, match=r"city: \d+ corners of the shore"):
        town.load(town.circle(4) | {"blocked": town.geojson(LAKE)})
