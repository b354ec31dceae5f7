"""Live dispatch of a company whose simulator shares nothing with DDS. tests/benchmarks/live_company.py does more."""

from dataclasses import replace

from company import Company, completed_share, export
from exports import run

import dds

SMALL = Company(hours=3, nights=3, orders=200, drivers=62, step_s=60, weekend=(1, 1))


def test_at_8_km_it_completes_more_than_the_companys_own_dispatch(tmp_path):
    orders, shifts = export(SMALL, tmp_path)
    assert run("init", orders, "--drivers", shifts, "--out", tmp_path / "city.yaml", "--no-fit").exit_code == 0
    city, wide = dds.load(tmp_path / "city.yaml", {"matching.radius": "8 km"}), replace(SMALL, radius_km=8)
    ours = completed_share(wide, [2], 2, lambda night: dds.Dispatcher(city, "lookahead", start=SMALL.start(night)))
    assert ours > max(completed_share(company, [2], 2) for company in (SMALL, wide))
