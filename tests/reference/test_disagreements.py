"""The smallest nights on which DDS and the plain simulator have differed."""

import pytest
from reference.plain import km

import dds

A, B, C = (30.26, 120.17), (30.27, 120.17), (30.30, 120.17)


def night(folder, travel, shifts):
    """One order at the start, from A to B."""
    (folder / "orders.csv").write_text(
        f"time,origin_lat,origin_lng,destination_lat,destination_lng\n2024-06-07 20:00,{A[0]},{A[1]},{B[0]},{B[1]}\n"
    )
    rows = [f"d,{lat},{lng},{start_s},{end_s}" for (lat, lng), start_s, end_s in shifts]
    (folder / "drivers.csv").write_text("\n".join(["id,lat,lng,start,end", *rows]))
    (folder / "night.yaml").write_text(f"""
duration: 1 h
city: {{center: {list(A)}, radius: 6 km}}
travel: {travel}
orders: {{file: orders.csv, cancel_after_match: never}}
drivers: {{file: drivers.csv}}
""")
    return dds.load(folder / "night.yaml")


def test_a_shift_that_begins_on_a_job_has_its_home_where_the_job_ends(tmp_path):
    """The second shift is listed at C, but begins and finishes at B."""
    result = dds.simulate(night(tmp_path, "{detour: 1}", [(A, 0, 30), (C, 60, 3600)]))
    assert result.scores["home_km"] == pytest.approx((km(A, B) + 0) / 2)


def test_a_trip_that_starts_as_the_traffic_changes_has_the_new_speed(tmp_path):
    """The ride to the pickup takes a minute, less a rounding error that the clock cannot tell."""
    speed = f"{km(A, B) * 60 * (1 + 1e-12)} km/h"
    travel = f'{{detour: 1, empty_speed: {speed}, traffic: {{loaded: {{"20:00": 1, "20:01": 2}}}}}}'
    order = dds.simulate(night(tmp_path, travel, [(B, 0, 3600)])).orders.iloc[0]
    assert order.trip_start_s == pytest.approx(60, rel=0, abs=1e-10)
    assert order.trip_s == pytest.approx(km(A, B) / (30 * 2) * 3600)
