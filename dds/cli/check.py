"""`dds check`."""

from pathlib import Path
from typing import Any

import click

from dds.cli.flags import read_changes


@click.command(short_help="Check a scenario against its record, or a strategy.")
@click.argument("targets", nargs=-1, required=True, metavar="SCENARIO_OR_STRATEGY...")
@click.option("--scenario", default="night-city", show_default=True, help="The city to try a strategy in.")
@click.option("--set", "sets", multiple=True, metavar="KEY=VALUE", help="Change a key: drivers.count=80.")
def check(targets: tuple[str, ...], scenario: str, sets: tuple[str, ...]) -> None:
    """Show what a scenario holds and how well it matches its record, or whether a strategy keeps the rules.

    A strategy plays an ordinary night, one with no orders, no drivers, a crowd, trips that leave the city, no history,
    and the first night again. The exit status is 1 if it breaks a rule.
    """
    from dds.cli.check_scenario import check_scenario

    changes, passed = read_changes(sets), True
    for target in targets:
        if _names_strategy(target):
            passed &= _check_strategy(target, scenario, changes)
        else:
            check_scenario(target, changes)
    if not passed:
        raise SystemExit(1)


def _names_strategy(target: str) -> bool:
    from dds.plugins.find import installed

    if Path(target).is_file():
        return target.endswith(".py")
    first = target.split("+")[0]
    return ".py" in first or first.split(":")[0] in installed()


def _check_strategy(strategy: str, scenario: str, changes: dict[str, Any]) -> bool:
    from dds.plugins.conformance import findings
    from dds.scenario.load import load

    failed = 0
    for finding in findings(strategy, load(scenario, changes)):
        click.echo(f"FAIL  {finding.case}: {finding.fault}" if finding.fault else f"ok    {finding.case}")
        failed += bool(finding.fault)
    click.echo(f"{strategy} fails {failed} of the cases." if failed else f"{strategy} keeps the rules.")
    return not failed
