"""For the report: how well each recorded scenario, with its own values, reproduces its record."""

from typing import Any

from dds.batch.plan import PlannedSetting
from dds.batch.play_plan import Runs
from dds.errors import InputError
from dds.plugins import run_keys
from dds.scenario.scenario import Scenario
from dds.workers.pool import Job, Shared
from dds.workers.progress import Progress
from dds.workers.worker import Failed


def fits_of(plan: list[PlannedSetting], runs: Runs, progress: Progress) -> dict[str, Any]:
    """By scenario, what `dds check` finds. The store keeps it, unless today's dispatch is a plugin."""
    firsts = {each.experiment.name: each for each in reversed(plan) if each.scenario.settings.orders.file}
    fits, jobs = {}, []
    for name, setting in firsts.items():
        # These load much of SciPy, which a batch of generated nights does not need.
        from dds.calibrate.calibration import today_of
        from dds.calibrate.compare import compare

        try:
            scenario = Scenario(setting.experiment.as_written)
            today = today_of(scenario)
        except InputError:  # it is whole only with the swept values
            continue
        note = run_keys.fingerprint(
            run_keys.of_simulator(), run_keys.of_scenario(scenario), today and run_keys.of_strategy(today)
        )
        if (kept := runs.store.note(note)) and all(half.is_built_in for half in (today.halves if today else ())):
            fits[name] = kept["fit"]
        else:
            jobs.append(((name, note), Job(compare, (Shared("scenario", scenario),))))
    with progress.counting("Checking against the record", len(jobs)) as advance:
        for ended in runs.pool.run(jobs) if jobs else ():
            for (name, note), fit in ended:
                if isinstance(fit, Failed):
                    progress.say(f"{name} could not be checked against its record: {fit.cause}")
                else:
                    fits[name] = fit
                    runs.store.save_note(note, {"fit": fit})
            advance(len(ended))
    return fits
