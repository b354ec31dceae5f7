"""Finding a scenario by name or path, and following `extends`."""

from collections.abc import Mapping
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Any

from dds.errors import InputError, suggest
from dds.files import resolved
from dds.scenario.scenario import Scenario
from dds.scenario.yaml_document import Document, read_document

_NOT_INHERITED = ("name", "description")


def load(scenario: str | PathLike[str], changes: Mapping[str, Any] | None = None) -> Scenario:
    """Load a bundled scenario by name, or a YAML file, with `changes` such as `{"drivers.count": 60}`."""
    return Scenario(load_document(scenario).changed(changes or {}))


def load_document(scenario: str | PathLike[str]) -> Document:
    """A scenario's values with all that it extends, before they are checked and any data is read."""
    return _with_parents([_find(str(scenario), Path.cwd())])


def bundled() -> dict[str, Path]:
    """The scenarios and experiments that come with DDS, by name."""
    folder = Path(str(files("dds.scenarios")))
    return {path.stem: path for pattern in ("*.yaml", "*/*.yaml") for path in sorted(folder.glob(pattern))}


def _find(name: str, folder: Path, where: str = "") -> Path:
    path = resolved(folder, name)
    if path.is_file():
        return path.resolve()
    known = bundled()
    if name in known:
        return known[name]
    if path.is_dir():
        raise InputError(f"{where}{name} is a folder, not a scenario file")
    nearby = [str(Path(name).with_name(file.name)) for file in path.parent.glob("*.y*ml") if Path(name).name]
    raise InputError(f"{where}{name} is neither a file nor a bundled scenario; {suggest(name, [*known, *nearby])}")


def _with_parents(chain: list[Path]) -> Document:
    """The last file of `chain`, laid over what it extends."""
    path = chain[-1]
    document = read_document(path)
    parent = Document({})
    if (name := document.values.pop("extends", None)) is not None:
        where = f"{document.where('extends')}: extends: "
        parent_path = _find(str(name), path.parent, where)
        if parent_path in chain:
            raise InputError(f"{where}{name} leads back to this file")
        parent = _with_parents([*chain, parent_path])
    inherited = {key: value for key, value in parent.values.items() if key not in _NOT_INHERITED}
    whole = Document(inherited, parent.sources).without_doubt_of(document.values).extended(document)
    return Document({"name": path.stem} | whole.values, whole.sources)
