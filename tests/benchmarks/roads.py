"""How true travel by road is, and what maps cost: `DDS_DATA=FOLDER python tests/benchmarks/roads.py`.

The targets: nearer to the shortest paths than the straight line × detour, and a run at most twice the open city's.
"""

import os
import time
from pathlib import Path
from unittest import mock

import duckdb
import networkx
import numpy as np
import pandas as pd
from scipy.spatial import KDTree

import dds
from dds.space import road_travel
from dds.space.sphere import unit_vectors

DATA = Path(os.environ["DDS_DATA"]).resolve()
ROADS, ISLAND = str(DATA / "geo/manhattan_drive.graphml"), str(DATA / "geo/manhattan_island.geojson")
TRIPS, KM_PER_MILE = 2000, 1.609344


def cpu_s(work, *arguments):
    began_s = time.process_time()
    work(*arguments)
    return time.process_time() - began_s


def january(island):
    """The origins, destinations and metered km of trips that begin and end on the island."""
    trips = duckdb.read_parquet(str(DATA / "nyc_yellow_2015-01.parquet")).df()
    a, b = (trips[[f"{end}_lat", f"{end}_lon"]].to_numpy(float) for end in ("pick", "drop"))
    km = trips["distance"].to_numpy(float) * KM_PER_MILE
    rows = np.flatnonzero(island.contains(a) & island.contains(b) & (km > 0))
    rows = np.random.default_rng(0).choice(rows, TRIPS, replace=False)
    return a[rows], b[rows], km[rows]


def networkx_km(a, b):
    """The shortest paths between the junctions nearest to each pair; NaN where there is none, or they are one."""
    graph = networkx.read_graphml(ROADS, force_multigraph=True)
    for *_, street in graph.edges(data=True):
        street["km"] = float(street["length"]) / 1000
    names = np.array(graph)
    tree = KDTree(unit_vectors([[float(graph.nodes[name][axis]) for axis in "yx"] for name in names]))

    def km(source, target):
        try:
            return networkx.bidirectional_dijkstra(graph, source, target, "km")[0] or np.nan
        except networkx.NetworkXNoPath:
            return np.nan

    return np.array(list(map(km, *(names[tree.query(unit_vectors(points))[1]] for points in (a, b)))))


def errors(cities):
    a, b, metered_km = january(cities["boundary"])
    shortest_km = networkx_km(a, b)
    with mock.patch.object(road_travel, "MOST_NODES", 500):  # another resolution, so that the city is built anew
        thinned = dds.load("manhattan", {"city.roads": ROADS, "city.resolution": 7}).city
    ours = {"roads": cities["roads"], "roads, on 500 nodes": thinned, "straight × 1.3": cities["open"]}
    rows = {name: city.travel_km(a, b) for name, city in ours.items()} | {"networkx": shortest_km}
    return pd.DataFrame(
        {
            (f"against {truth}", label): {
                name: np.nanpercentile(100 * np.abs(km / true_km - 1), percentile) for name, km in rows.items()
            }
            for truth, true_km in (("networkx", shortest_km), ("the meter", metered_km))
            for label, percentile in (("median", 50), ("p90", 90))
        }
    )


def main():
    maps = {"open": {}, "roads": {"city.roads": ROADS}, "boundary": {"city.boundary": ISLAND}}
    for changes in maps.values():  # compile and import
        dds.simulate(dds.load("manhattan", changes | {"city.resolution": 9, "duration": "1 h"}), "random-walk")
    costs, cities = {}, {}
    for name, changes in maps.items():
        began_s = time.process_time()
        scenario = dds.load("manhattan", changes)
        costs[name], cities[name] = {"tables": time.process_time() - began_s}, scenario.city
        for strategy in ("stay", "hotspot", "random-walk"):
            costs[name][strategy] = min(cpu_s(dds.simulate, scenario, strategy) for _ in range(2))
    print("CPU seconds for a day of manhattan", pd.DataFrame(costs).T.round(2), sep="\n")
    print(f"\nAbsolute error in %, over {TRIPS:,} of January's trips", errors(cities).round(1), sep="\n")


if __name__ == "__main__":
    main()
