"""How long a search over four keys of night-market takes: python tests/benchmarks/search.py [JOBS]"""

import os
import subprocess
import sys
import time
from tempfile import TemporaryDirectory

KEYS = (
    "matching.radius=1km..8km",
    "lookahead:km_price=0.01..0.1",
    "drivers.count=50..150",
    "matching.release=5min..40min",
)
GOAL = "--maximize", "profit", "--subject-to", "on_time_rate>=0.6"

if __name__ == "__main__":
    dds = [sys.executable, "-c", "from dds.cli.main import main; main()"]
    jobs = [f"--jobs={each}" for each in sys.argv[1:]]
    command = [*dds, "optimize", "night-market", "-s", "lookahead", *(f"--vary={key}" for key in KEYS), *GOAL, *jobs]
    with TemporaryDirectory() as folder:
        for what in ("The search", "Resuming it"):
            began_s, before = time.monotonic(), os.times()
            subprocess.run(command, cwd=folder, check=False)
            cpu_s = sum(os.times()[2:4]) - sum(before[2:4])
            print(f"{what} took {time.monotonic() - began_s:.0f} s, and {cpu_s:.0f} s of CPU.", flush=True)
