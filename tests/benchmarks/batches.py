"""What a batch adds to the simulation: python tests/benchmarks/batches.py [RUNS]

It plays `stay` on night-city in a plain loop, then through `dds run` on all cores.
"""

import os
import subprocess
import sys
import tempfile
import time

import dds
from dds.batch.workers import core_count

RUNS = int(sys.argv[1]) if sys.argv[1:] else 1000


def command(runs, out):
    """Wall and CPU seconds, and the largest resident memory in MB of the command and its workers."""
    line = [sys.executable, "-c", "from dds.cli.main import main; main()", "run", "night-city", "-s", "stay"]
    began_s = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([*line, "--seeds", str(runs), "--out", out], **quiet)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    assert process.returncode == 0
    return time.perf_counter() - began_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def pure_s():
    scenario = dds.load("night-city")
    dds.simulate(scenario)
    began_s = time.process_time()
    for seed in range(RUNS):
        dds.simulate(scenario, "stay", seed)
    return time.process_time() - began_s


def main():
    cores = core_count()
    with tempfile.TemporaryDirectory() as folder:
        command(1, f"{folder}/warm")
        rows = {
            f"start-up ({cores} runs)": command(cores, f"{folder}/few"),
            f"{RUNS:,} runs": command(RUNS, f"{folder}/some"),
            "the same again": command(RUNS, f"{folder}/some"),
            f"{4 * RUNS:,} runs": command(4 * RUNS, f"{folder}/many"),
        }
    print(f"{'':20}{'wall s':>8}{'CPU s':>8}{'MB':>6}")
    for name, (wall_s, cpu_s, megabytes) in rows.items():
        print(f"{name:20}{wall_s:8.2f}{cpu_s:8.2f}{megabytes:6.0f}")
    start_up, batch, *_ = rows.values()
    simulation_s = pure_s()
    print(f"\n{RUNS:,} runs in a plain loop take {simulation_s:.2f} s. Start-up aside, on {cores} cores a batch takes")
    print(f"{(batch[0] - start_up[0]) * cores / simulation_s:.2f} × that in wall time (target 1.5), and", end=" ")
    print(f"{(batch[1] - start_up[1]) / simulation_s:.2f} × in CPU time.")


if __name__ == "__main__":
    main()
