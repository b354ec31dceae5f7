"""Finding strategies: the one place where a name or a path becomes a class."""

import inspect
import re
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from itertools import product
from pathlib import Path
from typing import Any

from dds.errors import InputError, suggest
from dds.files import resolved
from dds.kernel.options import checked_option
from dds.kernel.strategy import Strategy
from dds.plugins.objects import Given
from dds.plugins.sources import PluginFile


@dataclass(frozen=True)
class Plugin:
    """A strategy class, by entry-point name or in a file. It pickles with the file's source."""

    name: str
    file: PluginFile | None = None
    class_name: str | None = None

    @classmethod
    def find(cls, name: str, folder: Path | None = None) -> "Plugin":
        """`name` is an installed strategy, `file.py`, or `file.py:Name` where the file has several."""
        path, found, class_name = name.rpartition(".py")
        if found and re.fullmatch(r"(:\w+)?", class_name):
            file = PluginFile.read(resolved(folder or Path(), path + found))
            return cls(name, file, class_name[1:] or None)
        if name not in installed():
            advice = f"did you mean {name}.py?" if Path(f"{name}.py").is_file() else suggest(name, installed())
            raise InputError(f"{name!r} is not a strategy; {advice}")
        return cls(name)

    def load(self) -> type[Strategy]:
        found = self.target()
        return found if isinstance(found, type) else type(found)

    def target(self) -> type[Strategy] | Strategy:
        """The class, or the ready-made strategy, that the name stands for."""
        found: type[Strategy] | Strategy = self._from_file(self.file) if self.file else self._from_entry_point()
        if not (_is_strategy(found) or isinstance(found, Strategy)):
            raise InputError(f"{self.name} is not a subclass of dds.Strategy")
        return found

    def _from_entry_point(self) -> Any:
        try:
            return installed()[self.name].load()
        except Exception as error:
            raise InputError(f"the strategy {self.name} cannot be loaded: {error!r}") from error

    def _from_file(self, file: PluginFile) -> Any:
        module = file.module()
        classes = {name: value for name, value in vars(module).items() if _is_strategy(value)}
        objects = {name: value for name, value in vars(module).items() if isinstance(value, Strategy)}
        if self.class_name:
            if self.class_name not in (known := classes | objects):
                raise InputError(f"{file.path} has no strategy {self.class_name}; {suggest(self.class_name, known)}")
            return known[self.class_name]
        own = {each for each in classes.values() if each.__module__ == module.__name__}
        leaves = [each for each in own if not any(other is not each and issubclass(other, each) for other in own)]
        found = {each.__name__: each for each in leaves} or objects
        if not found:
            raise InputError(f"{file.path} defines no subclass of dds.Strategy")
        if len(found) > 1:
            choices = " or ".join(sorted(f"{self.name}:{name}" for name in found))
            raise InputError(f"{file.path} defines several strategies; write {choices}")
        return next(iter(found.values()))


@dataclass(frozen=True)
class Part:
    """A plugin with its options as typed: a whole strategy, or one half of `a+b`."""

    plugin: Plugin
    options: dict[str, Any] = field(default_factory=dict)

    def kind(self) -> type[Strategy]:
        return self.plugin.load()

    def with_options(self, options: dict[str, Any]) -> "Part":
        return Part(self.plugin, self.options | options)

    def build(self) -> Strategy:
        strategy = self.plugin.target()
        if isinstance(strategy, Strategy):
            return Given(strategy).with_options(self.options).build()
        options = {name: checked_option(strategy, name, value) for name, value in self.options.items()}
        parameters = inspect.signature(strategy).parameters
        for name, parameter in parameters.items():
            if parameter.default is parameter.empty and not str(parameter).startswith("*"):
                raise InputError(f"{self.plugin.name}: __init__ needs {name}; make it an option with a default")
        # An `__init__` of the plugin's own, or a dataclass's, may work something out from the options.
        built = strategy.__new__(strategy)
        vars(built).update(options)
        strategy.__init__(built, **{name: value for name, value in options.items() if name in parameters})
        vars(built).update({name: value for name, value in options.items() if name not in parameters})
        return built


@dataclass(frozen=True)
class Choice:
    """One strategy of a batch."""

    label: str
    parts: tuple[Part | Given, ...]

    def build(self) -> Strategy:
        return joined([part.build() for part in self.parts])


def joined(halves: list[Strategy]) -> Strategy:
    return halves[0] + halves[1] if len(halves) > 1 else halves[0]


def parse(text: str, folder: Path | None = None) -> list[Choice]:
    """Read `mpc:horizon=30min,45min:km_price=0.01` or `kl+mpc`: a choice for each combination of swept values."""
    texts = re.split(r"(?<!\d[eE])\+", text) if not ((folder or Path()) / text).is_file() else [text]
    if len(texts) > 2:
        raise InputError(f"{text}: `a+b` joins two strategies, one to match and one to reposition")
    combinations = list(product(*(_parts(each.strip(), folder) for each in texts)))
    choices = []
    for combination in combinations:
        labels, parts = zip(*combination, strict=True)
        choices.append(Choice("+".join(labels) if len(combinations) > 1 else text, parts))
    return choices


def resolve(strategy: str | Strategy | type[Strategy]) -> Strategy:
    """One strategy, from its name, its class or itself."""
    if isinstance(strategy, Strategy):
        return strategy
    if isinstance(strategy, type) and issubclass(strategy, Strategy):
        return strategy()
    choices = parse(str(strategy))
    if len(choices) > 1:
        raise InputError(f"{strategy} sweeps an option, but one run takes one value; use dds.evaluate")
    return choices[0].build()


@cache
def installed() -> dict[str, EntryPoint]:
    """Every strategy in the entry-point group `dds.strategies`."""
    return {point.name: point for point in entry_points(group="dds.strategies")}


def _parts(text: str, folder: Path | None) -> list[tuple[str, Part]]:
    name, *settings = re.split(r":(?=\s*[\w-]+\s*=)", text)
    if ":" in name and ".py" not in name:
        raise InputError(f"{text}: write each option as name=value, like mpc:horizon=45min")
    plugin = Plugin.find(name, folder)
    options: dict[str, list[str]] = {}
    for setting in settings:
        key, _, values = (piece.strip() for piece in setting.partition("="))
        if key in options:
            raise InputError(f"{text}: {key} is given twice; to sweep it, write {key}=a,b")
        options[key] = [value.strip() for value in re.split(r",(?![^\[]*\])", values)]  # a list keeps its commas
    each = (dict(zip(options, values, strict=True)) for values in product(*options.values()))
    return [(":".join([name, *(f"{k}={v}" for k, v in chosen.items())]), Part(plugin, chosen)) for chosen in each]


def _is_strategy(value: Any) -> bool:
    return isinstance(value, type) and issubclass(value, Strategy)
