"""Writing an experiment back as YAML."""

import io
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from dds.plugins.find import option_text
from dds.plugins.spec import Spec
from dds.plugins.strategy_entries import Entry
from dds.scenario.yaml_document import is_path
from dds.user_code.importing import UserFile


def as_yaml(values: dict[str, Any]) -> bytes:
    text, yaml = io.BytesIO(), YAML(typ="safe", pure=True)
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.width = 1000  # it would break a line between a key and its value
    yaml.dump(values, text)
    return text.getvalue()


class ScenarioWriter(ABC):
    """The parts of a scenario file. A subclass says how that file reaches other files."""

    def entry(self, spec: Spec) -> dict[str, Any]:
        first, *second = map(self._half, spec.halves)
        entry = {"name": spec.label} | ({"use": [first, *second]} if second else first)
        return entry | ({"train": spec.train.model_dump()} if spec.train else {})

    @staticmethod
    def seeds(seeds: list[int]) -> str | list[int]:
        return f"{seeds[0]}..{seeds[-1]}" if seeds[-1] - seeds[0] < len(seeds) else seeds

    def with_paths(self, dotted: str, value: Any) -> Any:
        if isinstance(value, dict):
            prefix = "" if dotted in ("", "sweep", "uncertain") else f"{dotted}."
            return {name: self.with_paths(prefix + name, item) for name, item in value.items()}
        if isinstance(value, list):
            return [self.with_paths(dotted, item) for item in value]
        if is_path(dotted, value):
            path, colon, function = value.rpartition(":") if ".py:" in value else (value, "", "")
            return self._path(path) + colon + function
        return value

    def _half(self, half: Spec) -> dict[str, Any]:
        use, options = getattr(half.source, "name", ""), dict(half.options)
        if isinstance(half.source, UserFile):
            use = self._plugin(half.source) + f":{half.class_name}" * bool(half.class_name)
        if half.model and Path(str(options.get("model"))).is_file():
            options["model"] = self._path(str(options["model"]))
        use += option_text({name: options.pop(name) for name in Entry.model_fields if name in options})
        return {"use": use} | options

    def _plugin(self, file: UserFile) -> str:
        return self._path(str(file.path))

    @abstractmethod
    def _path(self, typed: str) -> str: ...
