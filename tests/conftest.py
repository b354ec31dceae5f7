import os
from pathlib import Path

import pytest
from hypothesis import settings

import dds

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real trip files and geometry, which are not part of the project."""
    if not os.environ.get("DDS_DATA"):
        pytest.skip("DDS_DATA does not name a folder of real data")
    return Path(os.environ["DDS_DATA"]).resolve()


@pytest.fixture(scope="session")
def night_city():
    return dds.load("night-city")
