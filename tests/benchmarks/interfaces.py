"""Every command, Python call and environment, at three sizes: `python tests/benchmarks/interfaces.py`.

The cities are made up, and no strategy was tuned to them. Commands are in wall seconds, and the rest in CPU seconds.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

import dds
from dds.learning.training import train
from dds.plugins.find import resolve

sys.path.insert(0, str(Path(__file__).parents[1]))
from made_up import layout

SIZES = {
    "80 drivers": layout(7) | {"drivers.count": 80, "orders.count": 700},
    "2,000": layout(8, 25, 20, 40) | {"drivers.count": 2000, "orders.count": 15_000},
    "20,000": layout(9, 70, 150, 300) | {"drivers.count": 20_000, "orders.count": 150_000},
}
COMMANDS = {
    "list": "list",
    "new": "new chase",
    "check (a plugin)": "check chase.py",
    "check (a scenario)": "check city.yaml",
    "init": "init trips.csv --out own.yaml",
    "run (stay, 2 seeds)": "run city.yaml -s stay --seeds 2",
    "run again": "run city.yaml -s stay --seeds 2",
    "report": "report",
    "train (mdp, 2 nights)": "train city.yaml -s mdp --episodes 2",
}


def cpu_s(work, *arguments, **options):
    began_s = time.process_time()
    work(*arguments, **options)
    return time.process_time() - began_s


def commands(scenario, folder):
    (folder / "city.yaml").write_text(json.dumps(scenario.document.values))
    trips = dds.simulate(scenario).orders.filter(regex="origin|destination|fare|trip_s$|arrived_s")
    trips["time"] = scenario.starts[0] + pd.to_timedelta(trips.pop("arrived_s").round(), "s")
    trips.to_csv(folder / "trips.csv", index=False)
    for label, command in COMMANDS.items():
        began_s = time.perf_counter()
        program = Path(sys.executable).with_name("dds")
        subprocess.run([program, *command.split()], cwd=folder, check=True, capture_output=True)
        yield f"dds {label}", time.perf_counter() - began_s


def fleet_episode(env):
    observation, truncated = env.reset(seed=0)[0], False
    while not truncated:
        observation, _, _, truncated, _ = env.step(observation[3])


def drivers_episode(env):
    env.reset(seed=0)
    plans = [{agent: (turn + row) % 7 for row, agent in enumerate(env.agents)} for turn in range(7)]
    for step in range(10**6):
        if not env.agents:
            return
        env.step(plans[step // 10 % 7])


def calls(changes, folder):
    yield "dds.load", cpu_s(dds.load, "night-city", changes)
    scenario = dds.load("night-city", changes)
    yield "dds.simulate (stay)", cpu_s(lambda: dds.simulate(scenario).orders)
    yield "dds.evaluate (stay, 2 seeds)", cpu_s(dds.evaluate, scenario, ["stay"], 2, jobs=1)
    yield "FleetEnv, an episode", cpu_s(fleet_episode, dds.envs.FleetEnv(scenario))
    yield "DriversEnv, an episode", cpu_s(drivers_episode, dds.envs.DriversEnv(scenario))
    few = scenario.changed({"drivers.count": 50, "orders.count": 500})
    for name in ("rld3", "deep-dispatch", "kl", "mdp"):
        model = train(resolve(name), few, folder / f"{name}.npz", episodes=1)
        yield f"{name}, a run", cpu_s(dds.simulate, scenario, f"{name}:model={model}")


if __name__ == "__main__":
    table = {}
    for size in sys.argv[1:] or SIZES:
        with tempfile.TemporaryDirectory() as name:
            table[size] = dict(commands(dds.load("night-city", SIZES[size]), Path(name)))
            table[size] |= calls(SIZES[size], Path(name))
    print(pd.DataFrame(table).round(2).to_string())
