"""One HTML file that holds all it needs: its style, its scripts and its data."""

import base64
import html
import json
import zlib
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from dds.files import write_atomically

# The browser itself refuses every request but for street tiles, so the page cannot leak what it shows.
_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="generator" content="DDS">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob: {tiles}">
<link rel="icon" href="data:,">
<title>{title}</title>
"""
_OURS, _PLOTLY = files("dds.report"), files("plotly") / "package_data" / "plotly.min.js"


def pack(data: Any, readable_bytes: int = 0) -> str:
    """JSON values as a part of a page, which its scripts read back with `part`.

    They are deflated, but up to `readable_bytes` they stay text, so that one can search the file for what it tells.
    """
    text = json.dumps(data, separators=(",", ":"), allow_nan=False)
    if len(text) <= readable_bytes:
        return text.replace("<", "\\u003c")  # with no "<" in it, no text can close the element
    return base64.b64encode(zlib.compress(text.encode(), 4)).decode()


def fixed_bytes() -> int:
    """The most that a page takes before any data."""
    sources = [_PLOTLY, *(each for each in _OURS.iterdir() if each.name.endswith((".js", ".css", ".html")))]
    return sum(len(each.read_bytes()) for each in sources)


def write_document(
    path: Path,
    title: str,
    body: str,
    scripts: Sequence[str],
    parts: Mapping[str, str],
    summary: str = "",
    tiles: str = "",
) -> None:
    """Write the packaged `body` with `scripts` and packed `parts`. Without JavaScript, `summary` shows.

    Plotly comes last and is held as text, so that it is neither read nor compiled before the first screen is drawn.
    """
    pieces = [
        _HEAD.format(title=html.escape(title), tiles=tiles).encode(errors="replace"),
        b"<style>",
        (_OURS / "page.css").read_bytes(),
        f"</style>\n<noscript>{html.escape(summary)}\nThe charts need JavaScript.</noscript>".encode(errors="replace"),
        (_OURS / body).read_bytes(),
        *(f'<script type="text/plain" id="part-{name}">{part}</script>'.encode() for name, part in parts.items()),
        b'<script>\n"use strict";',
        *((_OURS / f"{name}.js").read_bytes() for name in ["elements", "plots", *scripts]),
        b'</script>\n<script type="text/plain" id="plotly">',
        _PLOTLY.read_bytes(),
        b"</script>\n</html>\n",
    ]
    write_atomically(path, b"\n".join(pieces))
