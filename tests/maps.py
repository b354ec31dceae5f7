"""Small maps, drawn in km east and north of a centre and written as GeoJSON and GraphML."""

import json
from itertools import combinations
from uuid import uuid4

import networkx
import numpy as np
import shapely

import dds
from dds.space.projection import to_plane
from dds.space.sphere import offset

HANGZHOU, PENTAGON, DATE_LINE = (30.26, 120.17), (39.10, 122.30), (-16.8, 179.999)


class Map:
    def __init__(self, folder, center=HANGZHOU):
        self.folder, self.center = folder, center

    def points(self, xy):
        return offset(self.center, *np.moveaxis(np.asarray(xy, float), -1, 0))

    def xy(self, points):
        return to_plane(points, self.center)

    def write(self, text, suffix):
        path = self.folder / f"{uuid4().hex[:8]}{suffix}"
        path.write_text(text)
        return str(path)

    def geojson(self, *shapes):
        degrees = [shapely.transform(shape, lambda xy: self.points(xy)[:, ::-1]) for shape in shapes]
        features = [{"type": "Feature", "geometry": shape.__geo_interface__} for shape in degrees]
        return self.write(json.dumps({"type": "FeatureCollection", "features": features}), ".geojson")

    def graphml(self, graph):
        """`graph`'s nodes are (x, y). A street with no `length` is straight."""
        graph = graph.copy()
        for node in graph:
            graph.nodes[node]["y"], graph.nodes[node]["x"] = map(str, self.points(node))
        return self.write("\n".join(networkx.generate_graphml(graph)), ".graphml")

    def circle(self, radius_km):
        return {"center": list(self.center), "radius": f"{radius_km} km"}

    def load(self, city, **settings):
        base = {"duration": "3 h", "step": "10 s", "orders": {"count": 0}, "drivers": {"count": 1}}
        return dds.load(self.write(json.dumps(base | {"city": city} | settings), ".yaml"))

    def ride(self, city, sources, targets, jitter_km=0.0):
        """Each driver's track in km, a row per decision. With `jitter_km` the targets change a little each time."""
        rows = "".join(f"{lat},{lng}\n" for lat, lng in self.points(sources))
        simulation = dds.Simulation(self.load(city, drivers={"file": self.write(f"lat,lng\n{rows}", ".csv")}))
        tracks, rng = [], np.random.default_rng(0)
        while simulation.advance() and simulation.repositioning:
            drivers = simulation.view().drivers
            tracks.append(self.xy(drivers.position))
            if jitter_km or not simulation.now_s:
                shaken = targets + rng.uniform(-jitter_km, jitter_km, np.shape(targets))
                simulation.move(dds.Moves(drivers.id, to=self.points(shaken)))
        return np.stack(tracks, axis=1)


def points_in(shape, count, rng):
    west, south, east, north = shape.bounds
    xy = rng.uniform([west, south], [east, north], (int(3 * count * shape.envelope.area / shape.area) + 20, 2))
    return xy[shapely.contains_xy(shape, xy)][:count]


def shortest_on(land, sources, targets):
    """Brute force: the shortest way within a flat polygon, from each source to each target."""
    roomy, graph = land.buffer(1e-6, join_style="mitre"), networkx.Graph()
    ends = [[tuple(xy) for xy in each] for each in (sources, targets)]
    graph.add_nodes_from([*map(tuple, shapely.get_coordinates(land)), *ends[0], *ends[1]])
    pairs = list(combinations(graph, 2))
    lines = shapely.linestrings(pairs)
    shapely.prepare(roomy)
    for row in np.flatnonzero(shapely.covers(roomy, lines)):
        graph.add_edge(*pairs[row], weight=lines[row].length)
    km = [networkx.single_source_dijkstra_path_length(graph, source) for source in ends[0]]
    return np.array([[row.get(target, np.inf) for target in ends[1]] for row in km])


def street_grid(count, block_km):
    """Two-way streets, `count` each way, around the centre."""
    grid = networkx.grid_2d_graph(count, count).to_directed()
    return networkx.relabel_nodes(grid, lambda at: tuple(round((i - (count - 1) / 2) * block_km, 6) for i in at))
