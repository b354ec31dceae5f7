"""For the report: how well the fitted scenario behind each one of a batch reproduces its record."""

from typing import Any

from dds.batch.plan import PlannedSetting
from dds.batch.play_plan import Runs
from dds.errors import InputError
from dds.plugins import run_keys
from dds.workers.pool import Job, Shared
from dds.workers.progress import Progress
from dds.workers.worker import Failed


def fits_of(plan: list[PlannedSetting], runs: Runs, progress: Progress) -> dict[str, Any]:
    """By scenario, what `dds check` finds, with the name of the `scenario` that it checked: for a plan, the fitted one.

    The store keeps it, unless today's dispatch is a plugin.
    """
    firsts = {each.experiment.name: each for each in reversed(plan) if each.scenario.settings.orders.file}
    checked, fits, jobs = {}, {}, {}
    for name, setting in firsts.items():
        # These load much of SciPy, which a batch of generated nights does not need.
        from dds.calibrate.calibration import today_of
        from dds.calibrate.compare import compare
        from dds.calibrate.fitted_scenario import fitted_scenario

        if not (scenario := fitted_scenario(written := setting.experiment.as_written)):
            continue
        try:
            today = today_of(scenario)
        except InputError:  # the batch may have played other strategies than the file's
            continue
        note = run_keys.fingerprint(
            run_keys.of_simulator(), run_keys.of_scenario(scenario), today and run_keys.of_strategy(today)
        )
        checked[name] = note, name if scenario.document.file() == written.file() else scenario.name
        if (kept := runs.store.note(note)) and all(half.is_built_in for half in (today.halves if today else ())):
            fits[note] = kept["fit"]
        else:
            jobs[note] = (checked[name], Job(compare, (Shared("scenario", scenario),)))
    with progress.counting("Checking against the record", len(jobs)) as advance:
        for ended in runs.pool.run(list(jobs.values())) if jobs else ():
            for (note, name), fit in ended:
                if isinstance(fit, Failed):
                    progress.say(f"{name} could not be checked against its record: {fit.cause}")
                else:
                    fits[note] = fit
                    runs.store.save_note(note, {"fit": fit})
            advance(len(ended))
    return {
        name: fits[note] and fits[note] | {"scenario": fitted}
        for name, (note, fitted) in checked.items()
        if note in fits
    }
