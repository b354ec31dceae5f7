"""Try out an installation of DDS, in the working folder. `make oldest` and `make newest` run this.

It runs the demo, a trip file, and a scenario with roads, water and a boundary, so every library has work to do.
"""

import json
import subprocess
import sys
from pathlib import Path

import networkx

ROADS = """
duration: 2 h
city: {roads: roads.graphml, boundary: boundary.geojson}
orders: {count: 100}
drivers: {count: 15}
"""
RIVER = "extends: roads.yaml\ncity: {roads: null, blocked: river.geojson}"


def dds(command):
    subprocess.run([Path(sys.executable).with_name("dds"), *command.split()], check=True)


def write_town():
    streets = networkx.grid_2d_graph(12, 12)
    for (east, north), junction in streets.nodes.items():
        junction |= {"x": str(120.1 + east / 200), "y": str(30.2 + north / 200)}
    networkx.write_graphml(streets, "roads.graphml")
    ring = [[120.09, 30.19], [120.17, 30.19], [120.17, 30.23], [120.13, 30.23], [120.13, 30.27], [120.09, 30.27]]
    Path("boundary.geojson").write_text(json.dumps({"type": "Polygon", "coordinates": [[*ring, ring[0]]]}))
    river = [[120.08, 30.21], [120.15, 30.21]]
    Path("river.geojson").write_text(json.dumps({"type": "LineString", "coordinates": river}))
    Path("roads.yaml").write_text(ROADS)
    Path("river.yaml").write_text(RIVER)


if __name__ == "__main__":
    write_town()
    dds("run roads.yaml river.yaml -s stay -s hotspot -s lookahead --seeds 2 --out roads")
    dds("new chase")
    dds("run manhattan -s stay -s chase.py --seeds 1 --trace --out trips")
    dds(" ".join(sys.argv[1:]))
