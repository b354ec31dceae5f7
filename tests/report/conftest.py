import shutil
from contextlib import contextmanager

import pytest

import dds

QUIET = [
    *("--disable-gpu", "--disable-quic", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@pytest.fixture(scope="module")
def opened():
    """`with opened(path) as page:` shows a file in Chromium, and fails on any error, dialog or request."""
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("there is no chromium on PATH")

    @contextmanager
    def open_page(path, choices="", allowed=()):
        faults, ours = [], (path.as_uri(), "blob:", "data:", *allowed)
        with browser.new_page(viewport={"width": 1280, "height": 900}) as page:
            page.set_default_timeout(60_000)
            page.on("console", lambda message: message.type == "error" and faults.append(message.text))
            page.on("pageerror", lambda error: faults.append(error.stack))
            page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
            page.on("request", lambda request: request.url.startswith(ours) or faults.append(request.url))
            page.goto(f"{path.as_uri()}#{choices}")
            page.wait_for_selector("[aria-busy=false]")
            assert not faults
            yield page
        assert not faults

    with (
        playwright.sync_playwright() as driver,
        driver.chromium.launch(executable_path=chromium, args=QUIET) as browser,
    ):
        yield open_page


@pytest.fixture(scope="session")
def swept(tmp_path_factory):
    """The batch that most tests share: 3 strategies in 6 settings of a market, with two other versions of it."""
    folder = tmp_path_factory.mktemp("swept")
    small = {"orders.count": 100, "step": "2 min", "uncertain": [{"orders.patience": "3 min"}, {"travel.detour": 1.5}]}
    sweep = {"drivers.count": [10, 30, 90], "matching.radius": ["5 km", "2 km"]}
    market = dds.load("night-market").changed(small)
    dds.evaluate(market, ["stay", "hotspot:after=1min,20min"], 4, sweep=sweep, jobs=1, out=folder)
    return folder
