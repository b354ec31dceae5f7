"""Play the km-curve experiment, print its means, and draw them as docs/explanation/km-curve.svg.

python tests/benchmarks/km_curve.py [SEEDS]
"""

import sys
from pathlib import Path

import dds

COLOURS = {"lookahead": "#0072b2", "mpc": "#d55e00", "max-throughput": "#009e73"}
MOST_KM, LEAST_SERVED, MOST_SERVED = 35, 200, 400


def at(km, served):
    return round(50 + 480 * km / MOST_KM), round(280 - 260 * (served - LEAST_SERVED) / (MOST_SERVED - LEAST_SERVED))


def text(x, y, words, anchor="start", colour="#444"):
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{colour}">{words}</text>'


def axes():
    yield '<rect width="560" height="325" fill="white"/>'
    for served in range(LEAST_SERVED, MOST_SERVED + 1, 50):
        (left, y), (right, _) = at(0, served), at(MOST_KM, served)
        yield f'<path d="M{left} {y}H{right}" stroke="#e4e4e4"/>' + text(left - 8, y + 4, served, "end")
    for km in range(0, MOST_KM + 1, 5):
        yield text(at(km, 0)[0], 298, km, "middle")
    yield text(290, 317, "repositioning km per driver", "middle") + text(50, 13, "orders served, of 500")


def curves(means):
    for name, rows in means.groupby(means.index.str.partition(":").get_level_values(0), sort=False):
        points = sorted(at(km, served) for served, km in rows.to_numpy())
        colour, (x, y) = COLOURS.get(name, "#666"), points[-1]
        yield f'<polyline points="{" ".join(f"{a},{b}" for a, b in points)}" fill="none" stroke="{colour}"/>'
        yield from (f'<circle cx="{a}" cy="{b}" r="3" fill="{colour}"/>' for a, b in points)
        yield text(x + 8, y + {"mpc": -3, "max-throughput": 11}.get(name, 4), name, colour=colour)


if __name__ == "__main__":
    runs = dds.evaluate("km-curve", seeds=int(sys.argv[1]) if sys.argv[1:] else None, jobs=1)
    means = runs.groupby("strategy", sort=False)[["served", "reposition_km"]].mean()
    print(means.round(1).to_string())
    head = '<svg xmlns="http://www.w3.org/2000/svg" width="560" height="325" font-family="sans-serif" font-size="12">'
    figure = Path(__file__).parents[2] / "docs/explanation/km-curve.svg"
    figure.write_text("\n".join([head, *axes(), *curves(means), "</svg>\n"]))
