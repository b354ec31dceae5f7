"""A results folder's `inputs/`: scenario files that repeat a batch, with a copy of each plugin."""

import json
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import Any

from dds.batch.manifest import as_json
from dds.batch.plan import BATCH_KEYS, Experiment
from dds.batch.play_plan import Runs
from dds.batch.results_folder import Folder
from dds.batch.uncertain_versions import versions_in
from dds.batch.write_scenario import ScenarioWriter, as_yaml
from dds.errors import InputError
from dds.files import relative, resolved, slug
from dds.kernel.strategy import Strategy
from dds.plugins import run_keys
from dds.scenario.yaml_document import CURVES
from dds.user_code.file_reads import file_digest
from dds.user_code.importing import UserFile

INPUTS = "inputs"


def write_inputs(runs: Runs, folder: Folder, identity: str) -> list[dict[str, Any]]:
    """Write a file for each scenario, and return what was written for each, as the manifest lists it."""
    read: dict[Experiment, set[str]] = {}
    for setting in runs.plan:
        revisions = filter(None, (runs.revision(setting, spec) for spec in setting.strategies))
        read.setdefault(setting.experiment, set()).update(
            *(each.reads.files.keys() - each.reads.logs for each in revisions)
        )
    return [_Writer(experiment, folder, paths).write(identity) for experiment, paths in read.items()]


def _replacing(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    """`new` in full, with a null for each key that it would otherwise inherit from `old`."""
    merging = [key for key in new if key not in CURVES and all(isinstance(each.get(key), dict) for each in (old, new))]
    return (
        new | {key: _replacing(old[key], new[key]) for key in merging} | dict.fromkeys(k for k in old if k not in new)
    )


class _Writer(ScenarioWriter):
    """`read` has the files that the experiment's plugins are known to read."""

    def __init__(self, experiment: Experiment, folder: Folder, read: set[str]) -> None:
        self._experiment, self._folder, self._read = experiment, folder, read
        self._copies: set[str] = set()
        sources = experiment.document.sources.values()
        self._projects = {Path.cwd(), *(source[0].parent for source in sources if isinstance(source, tuple))}

    def write(self, identity: str) -> dict[str, Any]:
        experiment = self._experiment
        objects = [spec for spec in experiment.strategies if any(isinstance(h.source, Strategy) for h in spec.halves)]
        asked: dict[str, Any] = {"sweep": experiment.sweep}
        if versions := versions_in(experiment.document, [s for s in experiment.strategies if s not in objects]):
            asked["uncertain"] = [version.changes for version in versions]
        values = self.with_paths("", as_json(experiment.document.values | asked)) | {
            "name": experiment.name,
            "strategies": as_json([self.entry(spec) for spec in experiment.strategies if spec not in objects]),
            "seeds": self.seeds(experiment.seeds),
        }
        values = self._over_fitted(values, identity) if "file" in values.get("orders", {}) else values
        left_out = [spec.label for spec in objects]
        comment = f"# Given from Python, and left out: {json.dumps(left_out)}\n" * bool(left_out)
        file = f"{INPUTS}/{slug(experiment.name)}-{run_keys.fingerprint(identity, experiment.name)[:8]}.yaml"
        self._folder.write(file, comment.encode() + as_yaml(values))
        return {"scenario": experiment.name, "file": file, "copies": sorted(self._copies), "left_out": left_out}

    def _over_fitted(self, values: dict[str, Any], identity: str) -> dict[str, Any]:
        """A plan extends a copy of the fitted scenario, so that a repeat checks the same one against the record."""
        from dds.calibrate.calibration import today_of
        from dds.calibrate.fitted_scenario import fitted_scenario

        written = self._experiment.as_written
        if not (fitted := fitted_scenario(written)) or fitted.document.file() == written.file():
            return values
        kept = {key: value for key, value in fitted.document.values.items() if key not in {*BATCH_KEYS, "uncertain"}}
        parent = self.with_paths("", as_json(kept))
        with suppress(InputError):
            parent |= {"strategies": as_json([self.entry(today)])} if (today := today_of(fitted)) else {}
        name = f"{slug(fitted.name)}-{run_keys.fingerprint(identity, parent)[:8]}.yaml"
        return {"extends": self._copy(f"fitted-{name}", as_yaml(parent))} | _replacing(parent, values)

    def _plugin(self, file: UserFile) -> str:
        """Its copy, unless it needs more of its folder than the modules that it names in import statements."""
        sources, folder = dict(file.code.local.values()), file.path.parent
        home = f"{slug(file.path.stem)}-{run_keys.fingerprint(list(sources.values()))[:16]}"
        for path, text in sources.items():
            self._copy(f"{home}/{path.relative_to(folder).as_posix()}", text)
        others = (path for path in map(Path, self._read) if path.is_relative_to(folder) and path not in sources)
        if any(b"__file__" in text for text in sources.values()) or any(path.suffix == ".py" for path in others):
            return self._path(str(file.path))
        return f"{home}/{file.path.name}"

    def _path(self, typed: str) -> str:
        """A path from `inputs/`. What comes with DDS is copied, and what lies outside the project stays absolute."""
        path = resolved(Path.cwd(), typed)
        if path.is_relative_to(str(files("dds.scenarios"))) and path.is_file():
            return self._copy(f"bundled-{file_digest(path)[:16]}/{path.name}", path.read_bytes())
        if any(map(path.is_relative_to, self._projects)):
            return relative(path, (self._folder.path / INPUTS).resolve())
        return str(path)

    def _copy(self, name: str, content: bytes) -> str:
        self._folder.write(f"{INPUTS}/{name}", content)
        self._copies.add(f"{INPUTS}/{name}")
        return name
