from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from stories import at, scenario

import dds
from dds.scenario.draw_places import pick, running_shares
from dds.scenario.generated_shifts import deal
from dds.scenario.orders_and_shifts import Orders


def same(a, b):
    return all(np.array_equal(x, y) for x, y in zip(astuple(a), astuple(b), strict=True))


def test_times_follow_the_profile_and_none_falls_in_an_empty_slice():
    times_s = scenario(orders__count=5000, orders__profile=[0.1, 600, 0]).night().orders.arrived_s
    assert len(times_s) == 5000
    assert times_s.max() < 2400
    assert stats.kstest(times_s, stats.uniform(1200, 1200).cdf).pvalue > 0.01


def test_origins_are_normal_and_patience_is_exponential():
    hub = scenario(orders__count=5000, orders__origins=[{"at": at(0), "spread": "2 km"}])
    orders = Orders.join([hub.night(seed).orders for seed in range(8)])
    away_km = hub.city.straight_km(orders.origin, at(0))
    assert stats.kstest(away_km, stats.rayleigh(scale=2).cdf).pvalue > 0.01
    assert stats.kstest(orders.patience_s, stats.expon(scale=480).cdf).pvalue > 0.01


def test_destinations_are_picked_by_weight_and_decay_and_priced_by_the_tariff():
    orders = (
        scenario(
            orders__count=20000,
            orders__origins=[{"at": at(0)}],
            orders__destinations=[{"at": at(2), "weight": 1}, {"at": at(9), "weight": 3}],
            orders__distance_decay="7 km",
            fare={"base": 5, "included": "4 km", "per_km": 2},
        )
        .night()
        .orders
    )
    far = orders.trip_s > 300
    assert far.mean() == pytest.approx(3 / (3 + np.e), abs=0.01)
    assert orders.fare == pytest.approx(np.where(far, 15, 5))


@given(st.lists(st.integers(0, 3), min_size=1, max_size=40).filter(any))
def test_picking_by_weight_agrees_with_numpy(weights):
    running = running_shares(np.array(weights, float))
    luck = np.concatenate([np.linspace(0, 1, 50, endpoint=False), running[running < 1]])
    assert pick(running, luck).tolist() == running.searchsorted(luck, "right").tolist()


def test_points_outside_are_drawn_again():
    night = scenario(orders__count=2000, orders__origins=[{"at": at(20), "spread": "10 km"}]).night()
    assert (night.city.locate(night.orders.origin) >= 0).all()
    assert (night.city.locate(night.orders.destination) >= 0).all()


@pytest.mark.parametrize("places", [{}, {"drivers.places": None}])
def test_a_larger_fleet_keeps_the_orders_and_the_smaller_fleet(night_city, places):
    small, large = (night_city.changed({"drivers.count": count} | places).night(4) for count in (333, 1000))
    assert same(small.orders, large.orders)
    assert same(small.shifts, large.shifts.take(slice(333)))


@given(st.integers(0, 300), st.lists(st.integers(0, 9), min_size=1, max_size=6).filter(any))
def test_groups_are_dealt_in_proportion(count, shares):
    dealt = np.bincount(deal(count, shares), minlength=len(shares))
    assert dealt.sum() == count
    assert dealt == pytest.approx(count * np.array(shares) / sum(shares), abs=1.5)


def test_a_seed_pins_its_part_and_history_stays_apart(night_city):
    pinned = night_city.changed({"drivers.seed": 1})
    assert same(pinned.night(0).shifts, pinned.night(5).shifts)
    assert same(pinned.night(0).shifts, pinned.history().night(3).shifts)
    assert not same(pinned.night(0).orders, pinned.night(5).orders)
    pinned = night_city.changed({"orders.seed": 0})
    assert same(pinned.night(0).orders, pinned.night(5).orders)
    evaluated = {night.orders.arrived_s[0] for night in [pinned.night(), *map(night_city.night, range(20))]}
    assert not evaluated & {night.orders.arrived_s[0] for night in pinned.history().nights()}


def test_a_wave_can_start_by_the_clock_across_a_clock_change():
    extra = [{"count": 2, "shift_start": "3:00", "shift_length": "1 h"}]
    night = scenario(
        start="2024-11-02 20:00", duration="9 h", timezone="America/New_York", drivers__extra=extra
    ).night()
    assert (list(night.shifts.start_s / 3600), list(night.shifts.end_s / 3600)) == ([8, 8], [9, 9])


@pytest.mark.parametrize(
    ("start", "duration", "hours"),
    [("23:00", "2 h", [0, 5]), ("01:00", "9 h", [0, 3]), ("22:30", "24 h", [0, 5.5]), ("00:00", "24 h", [22, 28])],
)
def test_a_shift_by_the_clock_may_be_under_way_when_the_run_starts(start, duration, hours):
    drivers = {"count": 1, "shift_start": "22:00", "shift_length": "6 h"}
    shifts = scenario(start=f"2024-06-07 {start}", duration=duration, drivers=drivers).night().shifts
    assert [shifts.start_s[0] / 3600, shifts.end_s[0] / 3600] == hours


def test_a_generator_gets_its_options_and_its_faults_are_placed(tmp_path):
    (tmp_path / "demand.py").write_text(
        "def demand(city, duration_s, rng, count):\n"
        "    lat, lng = city.center\n"
        "    times = rng.uniform(0, duration_s, count)\n"
        "    return dict(time=times, origin_lat=lat, origin_lng=lng, fare=3,\n"
        "                destination_lat=lat, destination_lng=lng)\n"
    )
    generator = f"{tmp_path}/demand.py:demand"
    assert list(scenario(orders={"generator": generator, "options": {"count": 4}}).night().orders.fare) == [3] * 4
    with pytest.raises(dds.InputError, match=r"demand.py:3: ValueError"):
        scenario(orders={"generator": generator, "options": {"count": -1}})


@pytest.mark.parametrize("center", [(39.10, 122.30), (-16.8, 180.0), (89.95, 10.0)])
@pytest.mark.parametrize("strategy", ["hotspot", "random-walk"])
def test_a_pentagon_the_date_line_and_the_pole_are_ordinary_places(center, strategy):
    def served(center):
        city = scenario(city__center=center, orders__count=300, drivers__count=60, duration="3 h")
        return dds.simulate(city, strategy).scores["served"]

    assert served(center) == pytest.approx(served((10, 10)), rel=0.2)
