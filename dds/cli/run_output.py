"""What `dds run` prints: the scenarios before it starts, and the comparison when it is done."""

import math
from collections import Counter
from pathlib import Path

import click
from rich.cells import cell_len

from dds.batch.plan import PlannedSetting
from dds.kernel.scores import SCORES
from dds.results.comparison import Comparison
from dds.results.failures import summarise
from dds.results.results import Results
from dds.results.stats import Interval
from dds.results.sweep import not_compared
from dds.results.wording import listed

_COLUMNS = {  # score: heading, factor, format
    "served": ("served", 1, "{:,.1f}"),
    "response_rate": ("of orders", 1, "{:.1%}"),
    "income": ("income", 1, "{:,.0f}"),
    "wait_mean_s": ("wait min", 1 / 60, "{:.1f}"),
    "reposition_km": ("moved km", 1, "{:,.1f}"),
}
_FORMATS = {"share": "{:.1%}", "money": "{:,.0f}", "index": "{:.3f}"}
_MOST_SETTINGS = 10


def introduce(plan: list[PlannedSetting]) -> None:
    """Each scenario's description, the rows dropped from its files, and what had to be assumed, each said once."""
    said: set[str] = set()
    for name in dict.fromkeys(setting.experiment.name for setting in plan):
        scenarios = [setting.scenario for setting in plan if setting.experiment.name == name]
        description = scenarios[0].settings.description.strip()
        click.echo(click.style(name, bold=True) + f": {description}" * bool(description))
        lines = Counter(line for each in scenarios for line in dict.fromkeys(map(str, [*each.dirt, *each.notes])))
        for line, count in lines.items():
            if (
                text := "  " + f"In {count} of {len(scenarios)} settings: " * (count < len(scenarios)) + line
            ) not in said:
                said.add(text)
                click.echo(text)


def show(results: Results) -> None:
    tabled = {sweep.settings[label]: sweep.scope for sweep in results.sweeps for label in sweep.strategies}
    for setting in results.settings:
        if len(setting.planned) == len(setting.rows) == 1 and tabled.get(setting) == setting.scope:
            continue  # the table of its sweep says it all
        click.echo()
        if len(results.settings) > 1 or setting.changes:
            click.secho(setting.label, bold=True)
        _compare(setting, "strategy", setting.rows)
    for sweep in results.sweeps:
        fixed = "".join(f", {key}={value}" for key, value in sweep.fixed.items())
        what = f"The settings of {sweep.scenario}" if sweep.keys else sweep.scenario
        click.secho(f"\n{what} compared, under {sweep.strategy}{fixed}", bold=True)
        shown = sweep.strategies
        if len(shown) > _MOST_SETTINGS:
            shown = list(dict.fromkeys([shown[0], *sweep.ranking()[:_MOST_SETTINGS]]))
            click.echo(f"The first, and the best {_MOST_SETTINGS} of {len(sweep.strategies):,}:")
        _compare(sweep, "setting", shown)
    for line in not_compared(results.settings, results.sweeps):
        click.secho(f"\n{line}", bold=True)
    tables = ["runs.csv", "summary.csv", *["uncertain.csv"] * any(each.versions for each in results.settings)]
    click.echo(f"\nWrote {results.folder / 'report.html'}, with {listed(tables)} beside it.")
    show_failures(results)


def show_search(results: Results, out: Path) -> None:
    search, best = results.search, results.settings[-1]
    assert search
    click.echo("".join(f"{line}\n" for line in [*best.dirt, *best.notes]))
    if search.comparison.strategies:
        rows = [{"": label} | _row(search.comparison, label) for label in search.comparison.rows]
        click.echo(_table(rows) + "\n")
    click.secho(search.headline(), bold=True)
    click.echo("\n".join(search.findings()))
    wrote = f"Wrote {out}, which dds run plays as it is." if search.meets_limits else f"{out} was not written."
    wrote += " The one that is there comes from an earlier search." * (out.exists() and not search.meets_limits)
    click.echo(f"\n{wrote} See {results.folder / 'report.html'}, and trials.csv beside it.")
    show_failures(results)


def show_failures(results: Results) -> None:
    if results.failures:
        click.secho("\n" + "\n".join(summarise(results.failures)), fg="red", err=True)
        total = len(results.runs) + len(results.uncertain) + results.missing
        click.echo(
            f"{len(results.failures):,} of {total:,} runs failed; see {results.folder / 'failures.csv'}. "
            "The same command tries them again.",
            err=True,
        )


def _compare(comparison: Comparison, heading: str, labels: list[str]) -> None:
    if comparison.strategies:
        click.echo(_table([{heading: label} | _row(comparison, label) for label in labels]) + "\n")
    click.secho(comparison.headline(), bold=True)
    click.echo("\n".join([*comparison.cautions(), " ".join(comparison.scope)]))


def _row(comparison: Comparison, label: str) -> dict[str, str]:
    baseline, row = comparison.strategies[0], {}
    is_paid = not math.isnan(comparison.mean(baseline, "pay").value)
    for score in dict.fromkeys([comparison.score, *_COLUMNS, *["pay", "profit"] * is_paid]):
        heading, factor, pattern = _COLUMNS.get(score) or (score, 1, _FORMATS.get(SCORES[score].unit, "{:,.2f}"))
        mean = comparison.mean(label, score)
        row[heading] = "" if math.isnan(mean.value) else pattern.format(mean.value * factor)
        if score == comparison.score:
            row["±95%"] = "" if math.isnan(mean.high) else pattern.format((mean.high - mean.value) * factor)
            if len(comparison.rows) > 1:
                gain = _gain(comparison.percent(label, baseline, score))
                row["against the first"] = "" if label == baseline else gain
    return row


def _gain(percent: Interval) -> str:
    if math.isnan(percent.value):
        return ""
    return f"{percent.value:+.1f}%" + f" ({percent.low:.1f} to {percent.high:.1f})" * (not math.isnan(percent.low))


def _table(rows: list[dict[str, str]]) -> str:
    return "\n".join(aligned([list(rows[0]), *(list(row.values()) for row in rows)]))


def aligned(rows: list[list[str]]) -> list[str]:
    """Lines of plain columns, which no terminal's width cuts short. All but the first are set to the right."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    padded = [[(cell, " " * (width - cell_len(cell))) for cell, width in zip(row, widths, strict=True)] for row in rows]
    return ["  ".join(["".join(name), *(pad + cell for cell, pad in rest)]).rstrip() for name, *rest in padded]
