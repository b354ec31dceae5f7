"""One HTML file that holds all it needs: its style, its scripts and its data."""

import html
import json
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from dds.files import write_atomically

# The browser itself refuses every request, so the page cannot leak what it shows.
_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="generator" content="DDS">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:">
<link rel="icon" href="data:,">
"""


def write_document(
    path: Path, title: str, body: str, scripts: Sequence[str], data: dict[str, Any], summary: str = ""
) -> None:
    """Write the packaged `body` with `scripts`, which find `data` in `DATA`. Without JavaScript, `summary` shows."""
    ours = files("dds.report")
    # With no "<" in it, no text can close the element.
    values = json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
    parts = [
        f"{_HEAD}<title>{html.escape(title)}</title>\n<style>".encode(errors="replace"),
        (ours / "page.css").read_bytes(),
        f"</style>\n<noscript>{html.escape(summary)}\nThe charts need JavaScript.</noscript>".encode(errors="replace"),
        (ours / body).read_bytes(),
        f'<script type="application/json" id="data">{values}</script>\n<script>'.encode(),
        (files("plotly") / "package_data" / "plotly.min.js").read_bytes(),
        b'</script>\n<script>\n"use strict";',
        *((ours / name).read_bytes() for name in ["elements.js", "plots.js", *scripts]),
        b"</script>\n</html>\n",
    ]
    write_atomically(path, b"".join(part + b"\n" for part in parts))
