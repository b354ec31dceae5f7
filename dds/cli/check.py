"""`dds check`."""

from pathlib import Path

import click


@click.command()
@click.argument("targets", nargs=-1, required=True, metavar="SCENARIO_OR_STRATEGY...")
@click.option("--scenario", default="night-city", show_default=True, help="The city to try a strategy in.")
def check(targets: tuple[str, ...], scenario: str) -> None:
    """Show what a scenario holds, or whether a strategy keeps the rules."""
    from dds.cli.check_scenario import check_scenario

    passed = True
    for target in targets:
        if _names_strategy(target):
            passed &= _check_strategy(target, scenario)
        else:
            check_scenario(target)
    if not passed:
        raise SystemExit(1)


def _names_strategy(target: str) -> bool:
    from dds.plugins.find import installed

    if Path(target).is_file():
        return target.endswith(".py")
    first = target.split("+")[0]
    return ".py" in first or first.split(":")[0] in installed()


def _check_strategy(strategy: str, scenario: str) -> bool:
    from dds.plugins.conformance import findings
    from dds.scenario.load import load

    failed = 0
    for finding in findings(strategy, load(scenario)):
        click.echo(f"FAIL  {finding.case}: {finding.fault}" if finding.fault else f"ok    {finding.case}")
        failed += bool(finding.fault)
    click.echo(f"{strategy} fails {failed} of the cases." if failed else f"{strategy} keeps the rules.")
    return not failed
