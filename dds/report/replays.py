"""Fitting the recorded nights into the page."""

import base64
from typing import Any

import numpy as np

from dds.results.setting import Setting, first_of_each_scenario
from dds.results.store import Arrays

FEWEST_SHOWN = 20
BLUR_KM = 0.1  # pages get passed around, and recorded trips end at people's doors


def pack_replays(settings: list[Setting], most_bytes: float) -> list[dict[str, Any]]:
    """For each scenario, its first setting's first night under every strategy that finished it.

    They are thinned until their arrays hold about `most_bytes` together.
    """
    nights = {setting: _recordings(setting) for setting in first_of_each_scenario(settings)}
    size = sum(each["tracks"].nbytes + each["orders"].nbytes for night in nights.values() for each in night.values())
    share = min(most_bytes / max(size, 1), 1)
    return [
        {
            "setting": settings.index(setting),
            "start": setting.first_night[0],
            "seed": setting.first_night[1],
            "sides": [{"name": name} | _thinned(each, share) for name, each in night.items()],
        }
        for setting, night in nights.items()
    ]


def _recordings(setting: Setting) -> dict[str, Arrays]:
    recordings = {name: each for name in setting.strategies if (each := setting.replay(name)) is not None}
    if setting.facts["recorded"]:
        grid = int(np.clip(round(BLUR_KM / setting.facts["map"]["step_km"]), 1, 2**15))
        for each in recordings.values():
            for places in (each["tracks"][:, 1:3], each["orders"][:, 2:4]):
                places[:] = np.minimum(places // grid * float(grid) + grid // 2, np.iinfo(places.dtype).max)
    return recordings


def _thinned(recording: Arrays, share: float) -> dict[str, Any]:
    """A share of a recording's drivers and orders, which come shuffled."""
    ends, orders = (
        recording[name][: max(round(share * len(recording[name])), FEWEST_SHOWN)] for name in ("track_ends", "orders")
    )
    span_s, driver_count, order_count = recording["about"].tolist()
    return {
        "span_s": span_s,
        "drivers": [len(ends), driver_count],
        "order_counts": [len(orders), order_count],
        "tracks": _text(recording["tracks"][: ends.max(initial=0)]),
        "track_ends": ends.tolist(),
        "orders": _text(orders),
        "tally": recording["tally"].tolist(),
    }


def _text(table: np.ndarray[Any, Any]) -> str:
    return base64.b64encode(table.astype("<u2").tobytes()).decode()
