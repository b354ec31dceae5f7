"""Made-up cities for planners: night-city's rules over other layouts, and nights whose history is of another city."""

from dataclasses import replace

import numpy as np

import dds


def layout(seed, radius_km=20, hubs=10, homes=20):
    """Changes to night-city that put its hubs and homes elsewhere, in a city of the given radius."""
    rng, base = np.random.default_rng(seed), dds.load("night-city").city
    middle = {"at": base.center.tolist(), "spread": f"{0.35 * radius_km} km"}

    def places(count, within, spread_km, weights):
        km, angle = within * radius_km * np.sqrt(rng.random(count)), rng.uniform(0, 2 * np.pi, count)
        points = base.offset(base.center, km * np.cos(angle), km * np.sin(angle)).tolist()
        return [{"at": at, "spread": f"{spread_km} km", "weight": w} for at, w in zip(points, weights, strict=True)]

    ranks = np.arange(1, hubs + 1) ** -0.7
    return {
        "city.radius": f"{radius_km} km",
        "orders.origins": [*places(hubs, 0.6, 0.8, (85 * ranks / ranks.sum()).tolist()), middle | {"weight": 15}],
        "orders.destinations": places(homes, 0.75, 1.5, rng.uniform(1, 3, homes).tolist()),
        "drivers.places": [middle],
    }


def misled(scenario, other, seed):
    """A night of `scenario`, with the history of `other`."""
    return replace(scenario.night(seed), history=other.history())
