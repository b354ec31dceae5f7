"""Both schedulers and the environments, beside release 0.1: `python tests/benchmarks/kernel.py OLD_PYTHON [ROW ...]`.

OLD_PYTHON is the Python of an installation of 0.1, and a ROW is a name from `ROWS`. The two releases take turns, each
in a process of its own. A time is the least of several, in CPU ms for one night on one thread, scores included.
The rows of threads compare wall times, so they need two idle cores.
"""

import copy
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import dds
from dds import agents
from dds.learning.training import train
from dds.plugins.find import resolve

sys.path.insert(0, str(Path(__file__).parents[1]))
from made_up import layout

OLD = dds.__version__.startswith("0.1")
NIGHTS = 1 if OLD else 128
TURNS = int(os.environ.get("TURNS", 3))


def least_ms(work, seconds=2.0, clock=time.process_time):
    """Short work is repeated, since the first time includes loading its machine code."""
    times, until = [], clock() + seconds
    while not times or clock() < until or (len(times) < 3 and times[0] < 8):
        began = clock()
        work()
        times.append(clock() - began)
    return 1000 * min(times)


def city(drivers=50, orders=500):
    return dds.load("night-city", {"drivers.count": drivers, "orders.count": orders})


def large_city():
    return dds.load("night-city", layout(9, 70, 150, 300) | {"drivers.count": 20_000, "orders.count": 150_000})


def simulate(scenario, seeds=10):
    return least_ms(lambda: [dds.simulate(scenario, seed=seed).scores for seed in range(seeds)]) / seeds


def loop_stay(count=NIGHTS, threads=1, clock=time.process_time):
    scenario = city()
    nights = [scenario.night(seed) for seed in range(20 if OLD else count)]
    if OLD:
        return least_ms(lambda: list(map(dds.simulate, nights))) / len(nights)
    return least_ms(lambda: dds.VectorSimulation(nights, threads).scores(), clock=clock) / count


def fleet(single=OLD, moving=False):
    env = dds.envs.FleetEnv("night-city") if single else dds.envs.make_vec("night-city", "fleet", NIGHTS, threads=1)
    weights = np.random.default_rng(0).random((120, *env.action_space.shape)) * moving

    def episodes():
        for seed in range(10 if single else 1):
            env.reset(seed=seed)
            for action in weights:
                truncated = env.step(action)[3]
            assert np.all(truncated)

    return least_ms(episodes) / (10 if single else NIGHTS)


def random_moves(steps, count=NIGHTS, threads=1, clock=time.process_time, rewards=False):
    """RLD3's observation and mask, and a random action held for some steps. 0.1 never works out the `rewards`."""
    scenario, rng = city(), np.random.default_rng(0)
    nights = [scenario.night(seed) for seed in range(5 if OLD else count)]

    def on_simpy():
        for simulation in map(dds.Simulation, nights):
            for step in range(1200):
                simulation.advance()
                simulation.match()
                if step % steps == 0 and len((view := simulation.view()).drivers):
                    agents.observe(view), agents.mask(view, steps)
                    simulation.move(agents.moves(view, rng.integers(7, size=len(view.drivers)), steps))
            simulation.result()

    def on_the_loop():
        simulation = dds.VectorSimulation(nights, threads)
        simulation.advance()
        while simulation.repositioning:
            present = simulation.present()
            agents.observe(present)
            simulation.steer(agents.targets(present, rng.integers(7, size=len(agents.mask(present, steps))), steps))
            simulation.advance(steps)
        simulation.scores()

    def in_an_environment():
        seen, _ = envs.reset(options={"nights": nights})
        while not envs.is_over:
            seen = envs.step(rng.integers(7, size=len(seen["driver"])))[0]

    if not OLD:
        envs = dds.envs.make_vec(scenario, "drivers", count, threads=threads, padded=False, hold_s=30 * steps)
    return least_ms(on_simpy if OLD else in_an_environment if rewards else on_the_loop, clock=clock) / len(nights)


def large_fleet(arrays=False):
    """Each driver takes every action in turn, for five minutes."""
    scenario = large_city()
    plans = [(turn + np.arange(20_000)[None]) % 7 for turn in range(7)]
    env = dds.envs.make_vec(scenario, "drivers", threads=1) if arrays and not OLD else dds.envs.DriversEnv(scenario)
    if hasattr(env, "possible_agents"):
        plans = [dict(zip(env.possible_agents, plan[0].tolist(), strict=True)) for plan in plans]

    def episode():
        env.reset(seed=0)
        for step in range(1200):
            env.step(plans[step // 10 % 7])

    return least_ms(episode)


def deep_dispatch():
    """A run of a model that has had one small episode."""
    scenario = large_city()
    few = scenario.changed({"drivers.count": 50, "orders.count": 500})
    with tempfile.TemporaryDirectory() as folder:
        model = train(resolve("deep-dispatch"), few, Path(folder, "m.npz"), episodes=1)
        return least_ms(lambda: dds.simulate(scenario, f"deep-dispatch:model={model}"))


def two_threads(row, *arguments):
    turns = [[row(*arguments, 1024, threads, time.perf_counter) for threads in (1, 2)] for _ in range(TURNS)]
    one, two = np.min(turns, axis=0)
    return one / two


def rules_on():
    market = dds.load("night-market")
    return simulate(market) / simulate(city(80))


def copy_ms():
    simulation = dds.Simulation(city())
    while simulation.advance() and simulation.now_s < 4 * 3600:
        simulation.match()
    return least_ms(lambda: copy.copy(simulation), 0.3)


def compiling_s():
    code = "import dds, time; dds.simulate('night-city', 'hotspot'); print(time.process_time())"
    with tempfile.TemporaryDirectory() as empty:
        return float(subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"NUMBA_CACHE_DIR": empty}))


# A name, what is measured, the least ratio to 0.1 that is owed, and how to measure it.
ROWS = {
    "stay-50": ("dds.simulate, stay, 50 drivers", 1, lambda: simulate(city())),
    "stay-3000": ("the same, 3,000 drivers", 1, lambda: simulate(city(3000, 13_000), 1)),
    "stay-30000": ("the same, 30,000 drivers", 1, lambda: simulate(city(30_000, 130_000), 1)),
    "loop": ("stay on the loop, already drawn", 13, loop_stay),
    "fleet": ("a fleet episode with no moves, drawing included", 20, fleet),
    "fleet-moving": ("the same with random weights", None, lambda: fleet(moving=True)),
    "fleet-single": ("FleetEnv with no moves", None, lambda: fleet(single=True)),
    "moves-4": ("RLD3's observations, random moves held for 4 steps", 20, lambda: random_moves(4)),
    "moves-env": ("the same through make_vec, with rewards", None, lambda: random_moves(4, rewards=True)),
    "moves-1": ("random moves at every step", None, lambda: random_moves(1)),
    "large": ("DriversEnv, 20,000 drivers", 4, large_fleet),
    "large-arrays": ("the same through make_vec", None, lambda: large_fleet(arrays=True)),
    "large-deep": ("a run of deep-dispatch, 20,000 drivers", 4, deep_dispatch),
}
OWN = {
    "threads-loop": ("two threads against one, stay on the loop (at least 1.7)", lambda: two_threads(loop_stay)),
    "threads-moves": ("the same, RLD3's observations (at least 1.7)", lambda: two_threads(random_moves, 4)),
    "scaling": ("30,000 drivers against 3,000 (under 13)", lambda: ROWS["stay-30000"][2]() / ROWS["stay-3000"][2]()),
    "rules": ("every rule on against none, 80 drivers (at most 1.5)", rules_on),
    "copy": ("ms to copy a simulation, as a fork does (under 1)", copy_ms),
    "compiling": ("CPU s for a first run of hotspot (at most 12)", compiling_s),
}


def measured(python, name):
    return float(
        subprocess.check_output([python, __file__, "--measure", name], env=os.environ | {"OMP_NUM_THREADS": "1"})
    )


if sys.argv[1] == "--measure":
    print((ROWS | OWN)[sys.argv[2]][-1]())
else:
    for name in sys.argv[2:] or [*ROWS, *OWN]:
        if name in OWN:
            print(f"{OWN[name][0]:60} {measured(sys.executable, name):9.2f}", flush=True)
            continue
        label, floor, _ = ROWS[name]
        turns = [
            [measured(each, name) for each in (sys.argv[1], sys.executable)]
            for _ in range(1 if "large" in name else TURNS)
        ]
        old, new = np.min(turns, axis=0)
        print(
            f"{label:60} {old:9.2f} {new:9.2f} ms {old / new:5.1f}×", f"(at least {floor})" if floor else "", flush=True
        )
