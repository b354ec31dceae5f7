"""What a batch adds to the simulation: python tests/benchmarks/batches.py [RUNS]

It plays `stay` on night-city in a plain loop, then through `dds run` on all cores. The cost of one more run is taken
on a tiny scenario, where the simulation does not drown it. Any release of DDS can run this file.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import dds

RUNS = int(sys.argv[1]) if sys.argv[1:] else 1000
TINY = "{duration: 5 min, city: {center: [30, 120], radius: 3 km}, orders: {count: 5}, drivers: {count: 2}}"
PLUGIN = "import dds\nclass Still(dds.Strategy):\n    count: int = 1\n"


def command(runs, out, scenario="night-city", strategy="stay"):
    """Wall and CPU seconds, and the largest resident memory in MB of the command and its workers."""
    line = [sys.executable, "-P", "-c", "from dds.cli.main import main; main()", "run", scenario, "-s", strategy]
    began_s = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([*line, "--seeds", str(runs), "--out", out], **quiet)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    assert process.returncode == 0
    return time.perf_counter() - began_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def plain_loop_s(name):
    scenario = dds.load(name)
    dds.simulate(scenario)
    began_s = time.process_time()
    for seed in range(RUNS):
        dds.simulate(scenario, "stay", seed)
    return time.process_time() - began_s


def added_ms(strategy, folder):
    """The CPU time that a batch adds to each run, with its digest, tables and page: the least of three tries."""
    few, many = (
        min(command(runs, tempfile.mkdtemp(dir=folder), "tiny.yaml", strategy)[1] for _ in range(3))
        for runs in (10, 10 + 4 * RUNS)
    )
    return 1000 * ((many - few) / 4 - min(plain_loop_s("tiny.yaml") for _ in range(3))) / RUNS


def main():
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        command(1, "warm")
        rows = {
            "2 runs": command(2, "few"),
            f"{RUNS:,} runs": command(RUNS, "some"),
            "the same again": command(RUNS, "some"),
            f"{4 * RUNS:,} runs": command(4 * RUNS, "many"),
        }
        print(f"{'':20}{'wall s':>8}{'CPU s':>8}{'MB':>6}")
        for name, (wall_s, cpu_s, megabytes) in rows.items():
            print(f"{name:20}{wall_s:8.2f}{cpu_s:8.2f}{megabytes:6.0f}")
        print(f"{RUNS:,} runs in a plain loop take {plain_loop_s('night-city'):.2f} s.")
        Path("tiny.yaml").write_text(TINY)
        Path("still.py").write_text(PLUGIN)
        for strategy in ("stay", "still.py"):
            print(f"A batch adds {added_ms(strategy, folder):.2f} ms of CPU time to each run of {strategy}.")


if __name__ == "__main__":
    main()
