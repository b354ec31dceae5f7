"""From a strategy's name, file, class or object to its `Spec`."""

import os
import re
from dataclasses import replace
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from itertools import product
from pathlib import Path
from typing import Any

from dds.errors import InputError, suggest
from dds.files import resolved
from dds.kernel.strategy import Combined, Strategy, halves
from dds.plugins.spec import Spec, is_strategy_class
from dds.user_code.importing import UserFile


def find_all(strategy: Any, folder: Path | None = None) -> list[Spec]:
    """A spec for each combination of swept options, in text such as `mpc:horizon=30min,45min` or `kl+mpc`.

    A class or an object gives one. Files are relative to `folder`.
    """
    if is_strategy_class(strategy):
        return [Spec(strategy.__name__, strategy())]
    if isinstance(strategy, Combined):
        matcher, mover = (Spec(repr(half), half) for half in halves(strategy))
        return [Spec(repr(strategy), (matcher, mover))]
    if isinstance(strategy, Strategy):
        return [Spec(repr(strategy), strategy)]
    if not isinstance(strategy, str | Path):
        raise InputError(f"{strategy!r} is not a strategy; give a name, a .py file, or a subclass of dds.Strategy")
    text, folder = str(strategy), folder or Path()
    sides = [text] if os.path.isfile(folder / text) else re.split(r"(?<!\d[eE])\+", text)  # noqa: PTH113
    specs = joined([_parse(side.strip(), folder) for side in sides], text)
    return specs if len(specs) > 1 else [replace(specs[0], label=text)]


def find(strategy: Any) -> Spec:
    """The spec of one strategy, with no option swept."""
    specs = find_all(strategy)
    if len(specs) > 1:
        raise InputError(f"{strategy} sweeps an option, but one run takes one value; use dds.evaluate")
    return specs[0]


def resolve(strategy: str | Strategy | type[Strategy] | Spec) -> Strategy:
    """One strategy, to keep. A plugin's modules stay importable; `find(strategy).built()` leaves nothing behind."""
    if isinstance(strategy, Strategy):
        return strategy
    spec = strategy if isinstance(strategy, Spec) else find(strategy)
    for half in spec.halves:
        if isinstance(half.source, UserFile):
            half.source.stay_imported()
    with spec.built() as built:
        return built


def joined(sides: list[list[Spec]], text: object) -> list[Spec]:
    """Each matcher of the first side with each mover of the second, if there is one."""
    if len(sides) == 1:
        return sides[0]
    if len(sides) != 2 or any(len(spec.halves) > 1 for side in sides for spec in side):
        raise InputError(f"{text}: `a+b` joins two strategies, one to match and one to reposition")
    return [Spec(f"{matcher.label}+{mover.label}", (matcher, mover)) for matcher, mover in product(*sides)]


@cache
def installed() -> dict[str, EntryPoint]:
    """Every strategy in the entry-point group `dds.strategies`."""
    return {each.name: EntryPoint(each.name, each.value, each.group) for each in entry_points(group="dds.strategies")}


def _parse(text: str, folder: Path) -> list[Spec]:
    name, *settings = re.split(r":(?=\s*[\w-]+\s*=)", text)
    if ":" in name and ".py" not in name:
        raise InputError(f"{text}: write each option as name=value, like mpc:horizon=45min")
    spec, options = _named(name, folder), {}
    for setting in settings:
        key, _, values = (piece.strip() for piece in setting.partition("="))
        if key in options:
            raise InputError(f"{text}: {key} is given twice; to sweep it, write {key}=a,b")
        options[key] = [value.strip() for value in re.split(r",(?![^\[]*\])", values)]  # a list keeps its commas
    choices = (dict(zip(options, values, strict=True)) for values in product(*options.values()))
    return [replace(spec, label=name + option_text(chosen), options=chosen) for chosen in choices]


def option_text(options: dict[str, Any]) -> str:
    return "".join(f":{name}={value}" for name, value in options.items())


def _named(name: str, folder: Path) -> Spec:
    """`name` is an installed strategy, `file.py`, or `file.py:Name` where the file has several."""
    path, suffix, class_name = name.rpartition(".py")
    if suffix and re.fullmatch(r"(:\w+)?", class_name):
        return Spec(name, UserFile.read(resolved(folder, path + suffix)), class_name[1:])
    if name not in installed():
        advice = f"did you mean {name}.py?" if os.path.isfile(f"{name}.py") else suggest(name, installed())  # noqa: PTH113
        raise InputError(f"{name!r} is not a strategy; {advice}")
    return Spec(name, installed()[name])
