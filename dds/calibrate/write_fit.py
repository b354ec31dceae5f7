"""Putting a calibration into a scenario's file."""

import glob
import os
import re
import shutil
from collections.abc import Iterable
from itertools import count
from pathlib import Path
from typing import Any

from dds.calibrate.calibration import KEYS, TODAY, Calibration, Fitting, calibrate
from dds.calibrate.sourced_value import KEPT
from dds.calibrate.yaml_editing import Editor, value_at
from dds.errors import InputError, suggest
from dds.files import relative, write_atomically
from dds.scenario.load import load
from dds.scenario.scenario import Scenario
from dds.scenario.yaml_document import PATH_KEYS, Key

FIRST_STRATEGIES = ["hotspot", "stay"]
"""What `dds init` compares until there is a `today`."""
_PATHS_IN_ENTRIES = ("strategies", "sweep", "uncertain")


def recalibrate(
    source: str, out: Path, keep: Iterable[str], fitting: Fitting | None, back_up: bool = True
) -> tuple[Calibration, Path | None]:
    """Calibrate the scenario `source` into `out`. Give also the copy of the file that was there, if one was made."""
    scenario, editor = load(source), _editor(source, out)
    kept = _marked_as_kept(scenario) | {key for typed in keep for key in _keys_meant(typed, scenario)}
    if out.is_dir() or not os.access(out.resolve().parent, os.W_OK):
        raise InputError(f"{out} cannot be written; choose a file in a folder that exists and is yours, with --out")
    if out.exists() and out.suffix.lower() not in (".yaml", ".yml") and out.resolve() != Path(source).resolve():
        raise InputError(f"{out} is not a scenario, and is left as it is; give --out a name that ends in .yaml")
    if fitting:  # find out now, and not after the fit, whether the text can be changed
        _apply(calibrate(scenario, kept), _editor(source, out), scenario, out.parent)
    before = _content(out)
    calibration = calibrate(scenario, kept, fitting)
    _apply(calibration, editor, scenario, out.parent)
    return calibration, _save(out, editor.text.encode(), back_up or _content(out) != before)  # it may have been edited


def _marked_as_kept(scenario: Scenario) -> set[str]:
    """By the file that states each, which may be one that the scenario extends."""
    files = {key: scenario.document.file(*["strategies"] if ":" in key else key.split(".")) for key in KEYS}
    editors = {file: _editor(str(file), file) for file in set(files.values()) if file}
    marks = {key: editors[file].mark(_place(key, editors[file])) for key, file in files.items() if file}
    return {key for key, mark in marks.items() if mark.startswith("kept")}


def _apply(calibration: Calibration, editor: Editor, scenario: Scenario, folder: Path) -> None:
    """`folder` is where the edited file will lie."""

    def own_list(name: str) -> list[Any]:
        """A list replaces an inherited one, so it must hold that one's items."""
        if name not in editor.values and (inherited := scenario.document.values.get(name)):
            editor.put((name,), _moved(inherited, scenario.document.folder(name), folder))
        if not isinstance(items := editor.values.get(name) or [], list):
            editor.put((name,), items := [items])
        return items

    if calibration.is_fitted:
        if own_list("strategies") in ([], FIRST_STRATEGIES):
            editor.put(("strategies",), ["lookahead"])
        entries, at = own_list("strategies"), _today_at(editor)
        if at != 0:
            editor.insert("strategies", 0, dict(TODAY if at is None else entries[at]))
        if at:
            editor.remove("strategies", at + 1)
        if at is None:
            editor.remark(("strategies", 0, "use"), "GUESSED (the nearest pair first, and drivers ride back to town)")
    for key in KEYS:
        if estimate := calibration.estimates.get(key):
            editor.put(_place(key, editor), estimate.value, estimate.mark)
        elif key in calibration.kept:
            _keep(key, editor, scenario)
    if "uncertain" in editor.values:
        for at in reversed(range(len(own_list("uncertain")))):
            if editor.mark(("uncertain", at)).startswith(("fitted", "GUESSED")):
                editor.remove("uncertain", at)
    elif scenario.document.values.get("uncertain"):
        editor.put(("uncertain",), [])  # the inherited ones are versions of other values
    for at, version in enumerate(calibration.versions):
        editor.insert("uncertain", at, version.value, version.mark)


def _keep(key: str, editor: Editor, scenario: Scenario) -> None:
    """Mark a value, so that later fits leave it too. An inherited one is stated again, to have a line for its mark."""
    place = _place(key, editor)
    if editor.value(place) is not None:
        editor.remark(place, KEPT)
    elif ":" not in key and (inherited := value_at(scenario.document.values, place)) is not None:
        editor.put(place, inherited, KEPT)


def _place(key: str, editor: Editor) -> Key:
    name, _, option = key.partition(":")
    if not option:
        return tuple(name.split("."))
    at = _today_at(editor)
    return "strategies", -1 if at is None else at, option


def _today_at(editor: Editor) -> int | None:
    entries = editor.values.get("strategies")
    names = [isinstance(entry, dict) and entry.get("name") for entry in entries] if isinstance(entries, list) else []
    return names.index("today") if "today" in names else None


def _keys_meant(typed: str, scenario: Scenario) -> list[str]:
    """A section stands for all its keys. A key of the scenario that no calibration changes is kept anyway."""
    typed = {"strategies": "today"}.get(typed.strip(), typed.strip())
    meant = [key for key in KEYS if re.match(rf"{re.escape(typed)}($|[.:])", key)]
    if not meant and tuple(typed.split(".")) not in scenario.document.sources:
        raise InputError(f"--keep {typed}: that is not a key that is fitted; {suggest(typed, KEYS)}")
    return meant


def _content(path: Path) -> bytes | None:
    try:
        return path.read_bytes() if path.is_file() else None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from None


def _save(out: Path, content: bytes, back_up: bool) -> Path | None:
    if (before := _content(out)) == content:
        return None
    copies = (out.with_name(f"{out.name}.{number}.bak") for number in count(1))
    backup = next(path for path in copies if not os.path.lexists(path)) if back_up and before is not None else None
    try:
        mode = None if before is None else out.stat().st_mode
        if backup:
            shutil.copy2(out, backup)
        write_atomically(out.resolve(), content)
        if mode:
            out.chmod(mode)
    except OSError as error:
        raise InputError(f"{out} cannot be written: {error.strerror}") from None
    return backup


def _editor(source: str, out: Path) -> Editor:
    """The text of `source`, with its paths leading from `out`'s folder. A bundled scenario is extended instead."""
    if (content := _content(Path(source))) is None:
        return Editor(f"extends: {source}\n", source)
    try:
        editor = Editor(content.decode("utf-8-sig"), source)
    except UnicodeError:
        raise InputError(f"{source} can be changed only if it is UTF-8 text; save it as that") from None
    old, new = Path(source).resolve().parent, out.resolve().parent
    for dotted in [*sorted(PATH_KEYS), "extends", *_PATHS_IN_ENTRIES] if old != new else ():
        key = tuple(dotted.split("."))
        value = editor.value(key)
        if (moved := _moved(value, old, new)) != value and (dotted != "history" or not isinstance(value, dict)):
            editor.put(key, moved, editor.mark(key))
    return editor


def _moved(value: Any, old: Path, new: Path) -> Any:
    """With each part that names a file in the folder `old` naming it from the folder `new`."""

    def path(part: re.Match[str]) -> str:
        if Path(part[0]).is_absolute() or not ((old / part[0]).is_file() or glob.glob(part[0], root_dir=old)):  # noqa: PTH207
            return part[0]
        return relative(old.resolve() / part[0], new.resolve())

    if isinstance(value, dict):
        return {key: item if key == "name" else _moved(item, old, new) for key, item in value.items()}
    if isinstance(value, list):
        return [_moved(item, old, new) for item in value]
    if not isinstance(value, str):
        return value
    whole = re.sub(r".+", path, value) if "." in value or "/" in value else value
    return whole if whole != value else re.sub(r"[^:+=,]+\.(py|npz)\b", path, value)
