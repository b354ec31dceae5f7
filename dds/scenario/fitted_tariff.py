"""A tariff fitted to recorded fares, so that those we must supply are in the file's own currency."""

import numpy as np

from dds.arrays import Bools, Floats
from dds.records.trips import Trips
from dds.scenario.resample import thinned
from dds.scenario.schema import Tariff
from dds.space.city import City

_ENOUGH_TRIPS = 50_000


def fit_tariff(trips: Trips, city: City) -> Tariff | None:
    """The least-squares line of fare by travel distance, without wild rows; None if no fare is recorded."""
    rows = thinned(~np.isnan(trips.fare), _ENOUGH_TRIPS)
    if not len(rows):
        return None
    km, fare = city.travel_km(trips.origin[rows], trips.destination[rows]), trips.fare[rows]
    usable = np.isfinite(km) & ~_wild(fare) & ~_wild(np.nan_to_num(km, posinf=0))
    per_km, base = 0.0, float(np.median(fare))
    if usable.sum() > 1 and np.ptp(km[usable]) > 0.01:
        per_km, base = np.polyfit(km[usable], fare[usable], 1)
    if per_km <= 0:
        per_km, base = 0.0, float(np.mean(fare[~_wild(fare)]))
    included_km = -base / per_km if base < 0 else 0.0  # the same line, but never below 0
    return Tariff.model_construct(base=max(float(base), 0), included_km=float(included_km), per_km=float(per_km))


def _wild(values: Floats) -> Bools:
    """Values so far above the rest, as a fare of 99,999 is, that one would tilt the line."""
    usual = np.percentile(values, 90, method="lower")
    return np.asarray((values > 20 * usual) & (usual > 0))
