"""`dds check` on a scenario: what it holds, the dirt in its files, and whether it matches the record."""

import math
from collections.abc import Mapping
from typing import Any

import click
import numpy as np

from dds.batch.plan import make_plan
from dds.calibrate.calibration import Calibration
from dds.calibrate.compare import Slice, Validation, compare, shown_as
from dds.calibrate.fitted_scenario import fitted_scenario
from dds.cli.run_output import aligned
from dds.records.layout import Layout
from dds.results.wording import counted
from dds.scenario.load import load
from dds.scenario.night import Night
from dds.scenario.recorded_demand import RecordedDemand
from dds.scenario.scenario import Scenario

_HEADINGS = {  # short enough for a column
    "cancelled_before_match": "lost unmatched",
    "cancelled_after_match": "lost matched",
    "wait_s": "wait",
}


def check_scenario(name_or_path: str, changes: Mapping[str, Any]) -> None:
    """Print what a scenario holds. A fault in it or in its files is an InputError."""
    scenario = load(name_or_path, changes)
    night = scenario.night()
    plan = make_plan([scenario], stored=False)
    click.echo(": ".join(filter(None, [scenario.name, scenario.settings.description])))
    for label, text in _contents(scenario, night).items():
        click.echo(f"  {label:<8} {text}")
    labels = ", ".join(dict.fromkeys(spec.label for spec in plan[0].strategies))
    click.echo(f"  {'batch':<8} {sum(setting.run_count for setting in plan):,} runs, of {labels}")
    show_files(scenario)
    if validation := compare(scenario):
        _show_validation(validation)
        fitted = None if validation["good"] else fitted_scenario(scenario.document)
        if fitted and fitted.document.file() != scenario.document.file():
            click.echo(
                f"{scenario.name} extends {fitted.name}. A plan is meant to differ, so check {fitted.name} instead."
            )
    elif isinstance(scenario.demand, RecordedDemand):
        click.echo("\nThe file records no cancellations or waits, so there are none to compare with.")


def show_files(scenario: Scenario) -> None:
    """Print which columns were read, the dirt in them, and what had to be assumed."""
    sections = {}
    if isinstance(replay := scenario.demand, RecordedDemand):
        sections[f"Order columns ({replay.rows:,} rows {replay.span})"] = _layout(replay.layout, replay.unread)
    if scenario.roster:
        sections["Driver columns"] = _layout(scenario.roster.layout, scenario.roster.unread)
    if sections or scenario.dirt:
        sections["Dirt"] = [str(dirt) for dirt in scenario.dirt] or ["none"]
    if scenario.notes:
        sections["Notes"] = scenario.notes
    for title, lines in sections.items():
        click.echo("\n  ".join([f"\n{title}", *lines]))


def show_basis(calibration: Calibration, scenario: Scenario) -> None:
    """Print what a calibration rests on, and whether a fit holds on the evaluated nights."""
    click.echo(f"\n{calibration.summary}")
    if calibration.is_fitted and (validation := compare(scenario)):
        _show_verdict(validation)


def _show_verdict(validation: Validation) -> None:
    for caution in validation["cautions"]:
        click.echo(caution)
    click.secho(validation["verdict"], bold=True)


def _show_validation(validation: Validation) -> None:
    overall, measures, seeds = validation["overall"], validation["measures"], validation["seeds"]
    played = f"{validation['strategy']}, {counted(seeds, 'seed')}"
    lines = [f"\nThe {overall['orders']:,} orders of the evaluated nights ({played}; waits are means)"]
    lines += [f"{'':<26}{'recorded':>10}{'simulated':>11}"]
    for name, measure in measures.items():
        lines += ["{:<26}{:>10}{:>11}".format(measure["label"], *_both(overall, name))]
    names = [name for name in measures if name != "match_wait_s"]
    for title, slices in (("hour", validation["by_hour"]), ("remoteness", validation["by_remoteness"])):
        rows = [[title, "orders", *(_HEADINGS.get(name, measures[name]["label"]) for name in names)]]
        rows += [[part["label"], f"{part['orders']:,}", *(_paired(part, name) for name in names)] for part in slices]
        lines[-1] += f"\n\nBy {title}: recorded / simulated"
        lines += aligned(rows)
    click.echo("\n  ".join(lines) + "\n")
    if limit_s := validation["pickup_limit_s"]:
        click.echo(
            f"99 in 100 recorded pickups took under {math.ceil(limit_s / 60)} min; the model of longer ones is a guess."
        )
    _show_verdict(validation)


def _both(part: Slice, name: str) -> tuple[str, str]:
    return shown_as(name, part["recorded"][name]), shown_as(name, part["simulated"][name])


def _paired(part: Slice, name: str) -> str:
    recorded, simulated = _both(part, name)
    return f"{recorded.rstrip('% min')} / {simulated}"


def _layout(layout: Layout, unread: list[str]) -> list[str]:
    rows = {}
    for role, column in layout.columns.items():
        details = ", ".join(f"{key} {value}" for key, value in column.given().items() if key != "name")
        rows[role] = f"{column.name} ({details})" if details else str(column.name)
        if role == "status":
            rows |= {f"  {meaning}": ", ".join(values) for meaning, values in layout.statuses.items()}
    rows |= {"coordinates": layout.coordinates or "", "not read": ", ".join(unread)}
    return [f"{ours:<20} {theirs}" for ours, theirs in rows.items() if theirs]


def _contents(scenario: Scenario, night: Night) -> dict[str, str]:
    rules, city, starts = night.rules, scenario.city, scenario.starts
    listed = ", ".join(f"{start:%Y-%m-%d %H:%M}" for start in starts[:8]) + ", ..." * (len(starts) > 8)
    zone = f" ({scenario.settings.timezone})" if scenario.settings.timezone else ""
    reach = "one cell" if rules.same_cell else f"{rules.radius_km:g} km"
    patience = f"{rules.patience_s / 60:.3g} min on average" if np.isfinite(rules.patience_s) else "unlimited"
    past = len(scenario.history().starts)
    return {
        "runs": f"{rules.duration_s / 3600:.4g} h from {listed}{zone}; a decision every {rules.step_s:g} s",
        "city": f"{len(city.cells):,} cells at resolution {city.resolution}, "
        f"around {city.center[0]:.3f}, {city.center[1]:.3f}",
        "orders": _orders(night) + (" (first start, seed 0)" if len(starts) > 1 else ""),
        "drivers": _drivers(night),
        "rules": f"matches within {reach}; patience {patience}; no wait over {rules.max_wait_s / 60:g} min",
        "history": counted(past, "past night") if past else "none: forecasts use the run's own past",
    }


def _orders(night: Night) -> str:
    orders = night.orders
    if not len(orders):
        return "0"
    busiest = np.bincount((orders.arrived_s // 3600).astype(int)).max()
    minutes, fare = np.median(orders.trip_s) / 60, np.median(orders.fare)
    usual = f"the median trip takes {minutes:.0f} min and pays {fare:,.2f}"
    return f"{len(orders):,}, with {busiest:,} in the busiest hour; {usual}"


def _drivers(night: Night) -> str:
    shifts, duration_s = night.shifts, night.rules.duration_s
    hours = (np.minimum(shifts.end_s, duration_s) - np.minimum(shifts.start_s, duration_s)).sum() / 3600
    text = f"{len(night.driver_ids):,}, on shift for {hours:,.0f} h in all"
    return text + (f"; carrying every order would take {night.orders.trip_s.sum() / 3600:,.0f} h" if hours else "")
