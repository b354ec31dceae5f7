"""With one place, exponential service and exponential patience, DDS is the M/M/n+M queue."""

import numpy as np
import pytest

import dds

SERVICE_S, ORDERS = 600, 20_000

GENERATOR = """
import numpy as np

def poisson(city, duration_s, rng, gap_s, service_s):
    count = rng.poisson(duration_s / gap_s)
    return {
        "time": rng.uniform(0, duration_s, count),
        "trip_s": rng.exponential(service_s, count),
        "origin_lat": 30.26, "origin_lng": 120.17, "destination_lat": 30.26, "destination_lng": 120.17,
    }
"""


def erlang_a_lost(drivers, gap_s, patience_s):
    """The share of orders that give up, from the balance equations of the number in the system."""
    present = np.arange(1, 500)
    queue = np.maximum(present - drivers, 0)
    leaving = np.minimum(present, drivers) / SERVICE_S + queue / patience_s
    weight = np.cumprod(1 / gap_s / leaving)
    return weight @ queue / (1 + weight.sum()) / patience_s * gap_s


@pytest.mark.parametrize(("drivers", "gap_s", "patience_s"), [(10, 60, 300), (30, 24, 600), (20, 20, 1200)])
def test_the_share_lost_is_erlang_a(drivers, gap_s, patience_s, tmp_path):
    (tmp_path / "demand.py").write_text(GENERATOR)
    (tmp_path / "queue.yaml").write_text(f"""
duration: {ORDERS * gap_s} s
step: 1 s
city: {{center: [30.26, 120.17], radius: 1 km}}
orders:
  generator: demand.py:poisson
  options: {{gap_s: {gap_s}, service_s: {SERVICE_S}}}
  patience: {patience_s} s
  max_wait: 10 h
  cancel_after_match: never
drivers: {{count: {drivers}}}
""")
    orders = dds.simulate(tmp_path / "queue.yaml", "stay").orders
    # Neighbouring orders share a queue, so the error comes from the means of long stretches.
    lost = [part.mean() for part in np.array_split((orders.outcome == "cancelled").to_numpy(), 20)]
    error = np.std(lost, ddof=1) / np.sqrt(len(lost))
    expected = erlang_a_lost(drivers, gap_s, patience_s)
    assert error < 0.15 * expected
    assert np.mean(lost) == pytest.approx(expected, abs=3 * error)
