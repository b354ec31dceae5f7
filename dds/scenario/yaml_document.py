"""A scenario as it was written: plain YAML values that remember their file and line."""

import glob
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from dds import limits
from dds.errors import InputError
from dds.files import resolved
from dds.scenario.file_keys import READING
from dds.scenario.schema import GENERATING

Key = tuple[str | int, ...]

PATH_KEYS = {
    *("city.boundary", "city.blocked", "city.roads", "orders.zones", "orders.generator", "history.zones"),
    *("orders.file", "drivers.file", "history", "history.file"),
}
CURVES = {"patience", "cancel_after_match", "decline", "empty", "loaded"}  # each is one value, though a mapping
_DEEPEST = 30


@dataclass
class Document:
    values: dict[str, Any]
    sources: dict[Key, tuple[Path, int] | str] = field(default_factory=dict)
    """For each key, its file and line, or the override that set it."""

    def where(self, *key: str | int) -> str:
        """`file:line` of a key, or of the nearest key around it."""
        source = self._source(key)
        return source if isinstance(source, str) else f"{_shown(source[0])}:{source[1]}"

    def file(self, *key: str | int) -> Path | None:
        """The file that states a key, unless an override does. With no key, the file that was loaded."""
        source = self._source(key)
        return None if isinstance(source, str) else source[0]

    def folder(self, *key: str | int) -> Path:
        """The folder that paths under a key are relative to."""
        return file.parent if (file := self.file(*key)) else Path.cwd()

    def _source(self, key: Key) -> tuple[Path, int] | str:
        return self.sources[key] if key in self.sources or not key else self._source(key[:-1])

    def extended(self, child: "Document") -> "Document":
        """Lay `child` over this: mappings merge key by key, lists and curves replace, and null removes."""
        values = dict(self.values)  # what is left as it is stays shared, so nothing may change it in place
        for name, generating in GENERATING.items():
            old, new = values.get(name), child.values.get(name)
            if isinstance(old, dict) and isinstance(new, dict):
                values[name] = {k: v for k, v in old.items() if k not in _displaced(new, generating)}
        if isinstance(values.get("forecast"), str):  # so that setting its noise keeps it
            values["forecast"] = {"use": values["forecast"]}
        return Document(_merged(values, child.values), self.sources | child.sources)

    def changed(self, changes: Mapping[str, Any]) -> "Document":
        """Set dotted keys, such as `drivers.count` or `drivers.groups.0.speed`."""
        document = self
        for dotted, value in changes.items():
            parts = dotted.split(".")
            key = tuple(int(part) if part.isdecimal() else part for part in parts)
            layer = _layer(document.values, key, _anchored(dotted, _plain(value), Path.cwd()), dotted)
            kept = {k: source for k, source in document.sources.items() if k[: len(key)] != key}
            source = self.sources.get(("sweep", dotted), f"{dotted}={value}")
            made = {key[:length]: source for length in range(1, len(key) + 1) if key[:length] not in kept}
            document = Document(document.values, kept).without_doubt_of({dotted: value}).extended(Document(layer, made))
        return document

    def without_doubt_of(self, stated: Mapping[str, Any]) -> "Document":
        """This with no version in `uncertain` changing what is `stated` after it. A version may be left empty."""
        versions = self.values.get("uncertain")
        if "uncertain" in stated or not (isinstance(versions, list) and all(isinstance(v, dict) for v in versions)):
            return self
        keys = set(flattened(stated))
        for name, generating in GENERATING.items():
            section = {key.removeprefix(f"{name}."): True for key in keys}
            keys |= {f"{name}.{key}" for key in _displaced(section, generating)}

        def is_stated(key: str) -> bool:
            return any(f"{key}.".startswith(f"{each}.") or each.startswith(f"{key}.") for each in keys)

        left = [{key: value for key, value in flattened(each).items() if not is_stated(key)} for each in versions]
        return Document(self.values | {"uncertain": left}, self.sources)


def flattened(values: Mapping[str, Any]) -> dict[str, Any]:
    """Sections as dotted keys. Lists, curves and a strategy's `name:option` stay whole."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        if value and isinstance(value, dict) and key.rpartition(".")[2] not in CURVES and ":" not in key:
            flat |= flattened({f"{key}.{name}": item for name, item in value.items()})
        else:
            flat[key] = value
    return flat


def read_document(path: Path) -> Document:
    """Read one YAML file. Its paths come out absolute."""
    try:
        limits.check(path.stat().st_size, limits.YAML_BYTES, f"bytes in {path}", "keep data in a trip file")
        text = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from error
    reader = _Reader(_shown(path))
    values = reader.read(text)
    if not isinstance(values, dict):
        raise InputError(f"{_shown(path)} is not a scenario: it should hold keys such as orders and drivers")
    values = _anchored("", values, path.parent)
    return Document(values, {key: (path, line) for key, line in reader.lines.items()})


def read_value(text: str) -> Any:
    """Read one value typed on the command line, as a scenario file would."""
    return _Reader(repr(text)).read(text)


class _Reader:
    """Turns YAML into plain values, noting lines and refusing repeated keys and runaway aliases."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.lines: dict[Key, int] = {(): 1}
        self.yaml = YAML(typ="safe", pure=True)
        self.count = 0

    def read(self, text: str | bytes) -> Any:
        try:
            root = self.yaml.compose(text)
            return root and self.value(root, ())
        except YAMLError as error:
            mark = getattr(error, "problem_mark", None)
            problem = getattr(error, "problem", None) or f"{str(error).splitlines()[0]}; save it as UTF-8"
            if r"'\t'" in problem:
                problem = "indent with spaces, not tabs"
            elif isinstance(text, bytes) and "\xa0".encode() in text:
                problem += "; the file has no-break spaces, as text pasted from a web page often does"
            raise InputError(f"{self.name}:{mark.line + 1 if mark else 1}: not valid YAML: {problem}") from error
        except RecursionError:
            raise InputError(f"{self.name} nests more than {_DEEPEST} deep") from None

    def value(self, node: Node, key: Key) -> Any:
        self.count += 1
        limits.check(self.count, limits.YAML_VALUES, f"values in {self.name}", "aliases count in full")
        if len(key) > _DEEPEST:
            raise RecursionError
        if isinstance(node, MappingNode):
            return self.mapping(node, key)
        if isinstance(node, SequenceNode):
            self.lines |= {(*key, i): item.start_mark.line + 1 for i, item in enumerate(node.value)}
            return [self.value(item, (*key, i)) for i, item in enumerate(node.value)]
        if str(node.tag).endswith((":int", ":float", ":bool", ":null")):
            try:
                return self.yaml.constructor.construct_object(node)
            except (ValueError, KeyError):
                return node.value
        return node.value  # dates stay as they were written

    def mapping(self, node: MappingNode, key: Key) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for name_node, value_node in node.value:
            name, line = name_node.value, name_node.start_mark.line + 1
            if not isinstance(name, str):
                raise InputError(f"{self.name}:{line}: a key must be a plain word")
            if name in values:
                dotted = ".".join(map(str, (*key, name)))
                raise InputError(f"{self.name}:{line}: {dotted} is repeated from line {self.lines[*key, name]}")
            self.lines[*key, name] = line
            values[name] = self.value(value_node, (*key, name))
        merged = values.get("<<")
        parents = merged if isinstance(merged, list) else [merged]
        if all(isinstance(parent, dict) for parent in parents):  # of several, the first wins
            del values["<<"]
            values = {name: value for parent in reversed(parents) for name, value in parent.items()} | values
        return values


def _shown(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _plain(value: Any) -> Any:
    """A value given in Python, as YAML would have held it."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if hasattr(value, "tolist"):
        return value.tolist()
    return value if isinstance(value, int | float | str | None) else str(value)


def is_path(dotted: str, value: Any) -> bool:
    """Whether a key's value names a file, perhaps as `file.py:name`."""
    return isinstance(value, str) and (
        dotted in PATH_KEYS or (dotted in ("forecast", "forecast.use") and ".py:" in value)
    )


def _anchored(dotted: str, value: Any, folder: Path) -> Any:
    """Make every path in `value`, which stands at the key `dotted`, absolute."""
    if isinstance(value, dict):
        prefix = "" if dotted in ("", "sweep", "uncertain") else f"{dotted}."
        return {name: _anchored(prefix + name, item, folder) for name, item in value.items()}
    if isinstance(value, list):
        return [_anchored(dotted, item, folder) for item in value]
    if is_path(dotted, value):
        path = resolved(folder, value)
        is_pattern = not path.exists() and any(sign in value for sign in "*?[")
        return str(resolved(Path(glob.escape(str(folder))), value) if is_pattern else path)
    return value


def _displaced(new: dict[str, Any], generating: set[str]) -> set[str]:
    """The inherited keys that give way to a new source of orders or drivers."""
    if new.get("file") is not None:
        return generating
    if new.get("generator") is not None:
        return READING | generating - {"options", "bookings"}
    return READING | {"generator", "options"} if new.get("count") is not None else set()


def _merged(old: Any, new: Any) -> Any:
    if not isinstance(new, dict):
        return new
    old = old if isinstance(old, dict) else {}
    merged = old | {key: _merged(None if key in CURVES else old.get(key), value) for key, value in new.items()}
    return {key: value for key, value in merged.items() if value is not None}


def _layer(old: Any, key: Key, value: Any, dotted: str) -> Any:
    """The smallest layer that sets `key` when it is laid over `old`."""
    if not key:
        return value
    first = key[0]
    if isinstance(first, str):
        return {first: _layer(old.get(first) if isinstance(old, dict) else None, key[1:], value, dotted)}
    if not isinstance(old, list) or first >= len(old):
        raise InputError(f"{dotted}: the scenario has no such entry; entries count from 0")
    return [*old[:first], _merged(old[first], _layer(old[first], key[1:], value, dotted)), *old[first + 1 :]]
