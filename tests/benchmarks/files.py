"""Reading a large trip file and simulating it: `DDS_DATA=FOLDER python tests/benchmarks/files.py`.

The target is the 370,999 trips of one New York day with 6,000 drivers, under `stay`, in 8 s, and a workbook of
200,000 rows loaded in 10 s.
"""

import gzip
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

DAY = "nyc_yellow_2015-12-01.csv.gz"
WORKBOOK = """
import sys
from exports import as_workbook, make_night, rows_of
names = dict(order_id="id", created_at="placed", scheduled_at="booked", status="outcome", driver_id="driver")
names |= dict(accepted_at="match", arrived_at="arrival", started_at="pickup", ended_at="dropoff", cancelled_at="cancel")
names |= dict(pickup_lat="olat", pickup_lng="olng", dropoff_lat="dlat", dropoff_lng="dlng", km="km", fare="fare")
open(sys.argv[1], "wb").write(as_workbook(Orders=rows_of(make_night(200_000), names)))
"""


def measure(path, simulate):
    """One case, in a process of its own so that its memory is its own."""
    import dds

    scenario = dds.load(path)
    loaded_s, served = time.process_time(), "-"
    if simulate:
        served = f"{dds.simulate(scenario, 'stay').scores['response_rate']:.1%}"
    total_s, peak_gb = time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"{Path(path).stem:<26}{scenario.demand.rows:>11,}{loaded_s:>9.1f}{total_s:>9.1f}{peak_gb:>7.2f}{served:>8}")


def cases(day, folder):
    """Each case's name, its file, and whether to simulate."""
    yield "one day, simulated", day, True
    header, rows = gzip.decompress(day.read_bytes()).decode().split("\n", 1)
    european = re.sub(r"2015-12-(\d\d)", r"\1.12.2015", f"{header}\n{rows}".replace(",", ";").replace(".", ","))
    (folder / "european.csv").write_text(european.replace("01.12.", "13.12.").replace("02.12.", "14.12."))
    yield "one day, European spelling", folder / "european.csv", False
    with (folder / "days.csv").open("w") as file:
        file.write(header + "\n")
        for later in range(1, 9):
            file.write(
                rows.replace("2015-12-02", f"2015-12-{later + 11}").replace("2015-12-01", f"2015-12-{later + 10}")
            )
    yield "eight days", folder / "days.csv", False
    subprocess.run([sys.executable, "-c", WORKBOOK, folder / "export.xlsx"], cwd=Path(__file__).parents[1], check=True)
    yield "a company's workbook", folder / "export.xlsx", False


def main():
    print(f"{'CPU, from the start':<26}{'rows':>11}{'load s':>9}{'total s':>9}{'GB':>7}{'served':>8}", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        for name, trips, simulate in cases(Path(os.environ["DDS_DATA"]).resolve() / DAY, Path(scratch)):
            path = Path(scratch) / f"{name}.yaml"
            path.write_text(f"orders: {{file: {trips}}}\ndrivers: {{count: 6000}}\n")
            subprocess.run([sys.executable, __file__, path, *["simulate"] * simulate], check=True)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        measure(sys.argv[1], simulate=len(sys.argv) > 2)
    else:
        main()
