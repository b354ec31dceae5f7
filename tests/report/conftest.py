import shutil
from contextlib import contextmanager

import pytest

QUIET = [
    *("--disable-gpu", "--disable-quic", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
]


@pytest.fixture(scope="module")
def opened():
    """`with opened(path) as page:` shows a file in Chromium, and fails on any error, dialog or request."""
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("there is no chromium on PATH")

    @contextmanager
    def open_page(path):
        faults = []
        with browser.new_page(viewport={"width": 1280, "height": 900}) as page:
            page.set_default_timeout(120_000)
            page.on("console", lambda message: message.type == "error" and faults.append(message.text))
            page.on("pageerror", lambda error: faults.append(error.stack))
            page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
            page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))
            page.goto(path.as_uri())
            assert not faults
            yield page
        assert not faults

    with (
        playwright.sync_playwright() as driver,
        driver.chromium.launch(executable_path=chromium, args=QUIET) as browser,
    ):
        yield open_page
