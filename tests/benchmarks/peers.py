"""DDS beside RidePy and bare SimPy on the same nights: `python tests/benchmarks/peers.py [--quick]`.

The first run builds RidePy 2.10 in .venv-ridepy, which needs a C++ compiler and Boost (Debian: libboost-dev).
`--quick` leaves out RidePy's large night, which takes most of the time.

RidePy runs its C++ vehicles and dispatcher on the same orders and first positions, with one seat, at the loaded speed
over the detour. It has no shifts, matching radius or decision step: its drivers work all night, and it accepts an order
at once if a driver can be there by the time the customer would give up plus the time DDS allows for the longest pickup.
So it serves more orders, and only the times compare. Its time leaves out making the orders and analysing its events,
while DDS's includes drawing the night and scoring it. Each time is the least of several runs, in CPU seconds.
"""

import json
import os
import subprocess
import sys
import time
import venv
from pathlib import Path

import numpy as np
import simpy

import dds

RIDEPY = Path(__file__).resolve().parents[2] / ".venv-ridepy"
HUGE = """
import dds, resource, time
dds.simulate("night-city")
scenario = dds.load("night-city", {"drivers.count": 30_000, "orders.count": 130_000})
began_s = time.process_time()
dds.simulate(scenario).scores
print(time.process_time() - began_s, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


class Idle(dds.Strategy):
    """A plugin that is asked at every decision and does nothing."""

    def reposition(self, view):
        return None


def cpu_s(work, *arguments):
    began_s = time.process_time()
    work(*arguments)
    return time.process_time() - began_s


def scores(scenario, strategy):
    return dds.simulate(scenario, strategy).scores


def ridepy(night, repeats):
    """RidePy's CPU seconds for a night, and the orders that it served."""
    python = RIDEPY / "bin/python"
    if not list(RIDEPY.glob("lib/*/site-packages/ridepy")):
        venv.create(RIDEPY, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "ridepy==2.10.*"], check=True)
    rules, orders, flat = night.rules, night.orders, night.city.to_plane
    longest_pickup_s = rules.radius_km * rules.detour / rules.loaded_speed_kmh * 3600
    latest_s = orders.arrived_s + np.minimum(orders.patience_s, rules.max_wait_s) + longest_pickup_s
    columns = orders.arrived_s, latest_s, flat(orders.origin), flat(orders.destination)
    work = {
        "orders": list(zip(*(column.tolist() for column in columns), strict=True)),
        "drivers": flat(night.shifts.position).tolist(),
        "km_per_s": rules.loaded_speed_kmh / rules.detour / 3600,
        "repeats": repeats,
    }
    script = Path(__file__).with_name("ridepy_side.py")
    return json.loads(subprocess.check_output([python, "-I", script], input=json.dumps(work).encode()))


def fire(count):
    """Bare SimPy: timeouts with a callback, each of which schedules the next."""
    clock = simpy.Environment()

    def again(event):
        if event.value:
            clock.timeout(1, event.value - 1).callbacks.append(again)

    clock.timeout(0, count - 1).callbacks.append(again)
    clock.run()


def compare(name, repeats, ridepy_repeats):
    scenario = dds.load(name)
    night, served = scenario.night(), scores(scenario, "stay")["served"]
    decisions = int(night.rules.duration_s / night.rules.step_s)
    events = 2 * len(night.orders) + 2 * len(night.shifts) + decisions  # an order arrives, and is dropped off or lost
    # In turns, so that a change in the machine's speed touches both alike.
    stay_s, idle_s = np.min([[cpu_s(scores, scenario, s) for s in ("stay", Idle())] for _ in range(repeats)], axis=0)
    print(f"{name}: {len(night.driver_ids):,} drivers, {len(night.orders):,} orders")
    print(f"  {'DDS, stay':<24}{stay_s:9.4f} s   serves {served:,}")
    if ridepy_repeats:
        peer_s, served = ridepy(night, ridepy_repeats)
        print(f"  {'RidePy 2.10, C++':<24}{peer_s:9.4f} s   serves {served:,}; DDS is {peer_s / stay_s:.1f}× as fast")
    print(f"  {'bare SimPy':<24}{min(cpu_s(fire, events) for _ in range(repeats)):9.4f} s   {events:,} events")
    print(f"  {'a plugin doing nothing':<24}{(idle_s - stay_s) / decisions * 1e6:9.1f} µs a decision")


def child_cpu_s(*command):
    before = os.times()
    subprocess.run(command, check=True, capture_output=True)
    return sum(os.times()[2:4]) - sum(before[2:4])


def main():
    compare("night-city", 30, 30)
    compare("night-city-full", 12, 0 if "--quick" in sys.argv else 1)
    huge_s, peak = map(float, subprocess.check_output([sys.executable, "-P", "-c", HUGE]).split())
    peak_mb = peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    print(f"30,000 drivers, 130,000 orders: {huge_s:.2f} s, and {peak_mb:.0f} MB at the peak")
    help_s = min(child_cpu_s(Path(sys.executable).with_name("dds"), "--help") for _ in range(5))
    print(f"dds --help: {help_s:.2f} s")


if __name__ == "__main__":
    main()
