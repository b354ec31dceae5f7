"""Tiny nights written out by hand. Places are km east of one point, and by default a km takes a minute."""

import math
from dataclasses import replace

import numpy as np

import dds
from dds.scenario.demand import Requests, complete
from dds.scenario.orders_and_shifts import Shifts
from dds.scenario.yaml_document import Document

CENTER = (0.0, 30.0)
KM_PER_DEGREE = 6371.007180918475 * math.pi / 180


def at(east_km, north_km=0.0):
    return (CENTER[0] + north_km / KM_PER_DEGREE, CENTER[1] + east_km / KM_PER_DEGREE)


def scenario(**changes):
    values = {
        "name": "story",
        "duration": "1 h",
        "city": {"center": list(CENTER), "radius": "20 km"},
        "travel": {"empty_speed": "60 km/h", "loaded_speed": "60 km/h", "detour": 1},
        "orders": {"count": 0, "cancel_after_match": "never"},
        "drivers": {"count": 0},
    }
    changes = {key.replace("__", "."): value for key, value in changes.items()}
    return dds.Scenario(Document(values, {(): "story"}).changed(changes))


def order(time_s=0.0, km=0.0, to_km=None, trip_s=60.0, fare=10.0, patience_s=math.inf, lead_s=0.0):
    return time_s, at(km), at(km if to_km is None else to_km), trip_s, fare, patience_s, lead_s


def shift(km=0.0, start_s=0.0, end_s=math.inf, limit_km=math.inf, compliance=1.0, driver=None):
    return driver, start_s, end_s, at(km), 0, 60.0, limit_km, 0.0, compliance


def night(orders=(), shifts=(), **changes):
    made = scenario(**changes).night()
    if orders:
        columns = (np.array(column, float) for column in zip(*orders, strict=True))
        requests = Requests(np.arange(len(orders)), *columns)
        made = replace(made, orders=complete(requests, made.rules, made.city, None, made.streams))
    if shifts:
        drivers, *columns = zip(*shifts, strict=True)
        drivers = np.array([row if driver is None else driver for row, driver in enumerate(drivers)])
        table = Shifts(drivers, *(np.array(column, float) for column in columns))
        made = replace(made, shifts=replace(table, group=table.group.astype(int)), driver_ids=np.unique(drivers))
    return made


def mover(function):
    return type("Mover", (dds.Strategy,), {"reposition": lambda self, view: function(view)})()


def matcher(function):
    return type("Matcher", (dds.Strategy,), {"match": lambda self, view: function(view)})()


def send_all(km, north_km=0.0):
    return mover(lambda view: dds.Moves(view.drivers.id, to=at(km, north_km)))
