"""`dds list`."""

import inspect
import re
from contextlib import suppress
from enum import Enum
from typing import Any

import click

from dds.errors import InputError


@click.command("list", short_help="List the strategies and the bundled scenarios.")
@click.argument("strategies", nargs=-1, metavar="[STRATEGY]...")
def listing(strategies: tuple[str, ...]) -> None:
    """List the strategies with their options, and the bundled scenarios."""
    from dds.learning.model import bundled_models
    from dds.plugins.find import find, installed
    from dds.plugins.spec import Spec
    from dds.scenario.load import bundled
    from dds.scenario.yaml_document import read_document

    if strategies:
        for name in strategies:
            for half in find(name).halves:
                with half.loaded() as kind:
                    _show_strategy(half.label, kind, {})
        return
    click.secho("Strategies", bold=True)
    shown: dict[tuple[str, ...], tuple[str, type]] = {}
    for name in sorted(installed()):
        try:
            with Spec(name, installed()[name]).loaded() as kind:
                _show_strategy(name, kind, shown)
        except InputError as error:  # one broken package must not hide the rest
            click.echo(f"  {name:<22}{error}")
    click.secho("\nScenarios", bold=True)
    for name, path in bundled().items():
        click.echo(f"  {name:<21} {read_document(path).values.get('description', '')}")
    click.secho("\nModels", bold=True)
    for name in bundled_models():
        click.echo(f"  {name}")


def _show_strategy(name: str, strategy: type[Any], shown: dict[tuple[str, ...], tuple[str, type]]) -> None:
    """Options that an earlier strategy has too are given only where their defaults differ."""
    from dds.kernel.strategy_options import option_types
    from dds.learning.learner import Learner
    from dds.plugins.spec import description_of

    click.echo(f"  {name:<21} {description_of(strategy)}")
    if issubclass(strategy, Learner):
        try:
            strategy.check_installed()
            click.echo(f"      It learns: dds train SCENARIO -s {name}")
        except InputError as error:
            click.echo(f"      {error}")
    options = option_types(strategy)
    twin_name, twin = shown.setdefault(tuple(options), (name, strategy))
    if twin is not strategy and len(options) > 3:
        options = {key: kind for key, kind in options.items() if getattr(strategy, key) != getattr(twin, key)}
        click.echo(f"      The options of {twin_name}{', with' if options else '.'}")
    for option, kind in options.items():
        setting = f"{option}={_as_typed(getattr(strategy, option), kind)}"
        click.echo(f"      {setting:<27} {_comment(strategy, option)}".rstrip())


def _as_typed(default: Any, kind: Any) -> str:
    from dds.scenario.units import Distance, Duration

    if default is None:
        return ""
    if isinstance(default, Enum):
        return default.name.lower()
    if kind in (Duration, Duration | None):
        return f"{default / 60:g}min" if default % 60 == 0 else f"{default:g}s"
    return f"{default:g}km" if kind in (Distance, Distance | None) else str(default)


def _comment(strategy: type, option: str) -> str:
    """The comment at the end of the line that declares an option."""
    for owner in strategy.__mro__:
        if option in inspect.get_annotations(owner):
            with suppress(OSError, TypeError):
                source = inspect.getsource(inspect.getmodule(owner) or owner).partition(f"class {owner.__name__}")[2]
                if found := re.search(rf"^\s+{option}:.*?  # (.*)$", source, re.MULTILINE):
                    return found[1]
    return ""
