"""Changing values in the text of a scenario, and leaving every other line as it is.

A YAML library's round trip restyles the whole file, and loses the comments that follow a value which it replaces.
"""

import json
import re
from collections.abc import Iterator
from functools import reduce
from itertools import pairwise, takewhile
from operator import getitem
from typing import Any, NamedTuple

from ruamel.yaml import YAML, tokens

from dds.calibrate.sourced_value import MARK
from dds.errors import InputError
from dds.scenario.yaml_document import Key, read_value

_COMMENT_AT = 34
_ITEM = None  # the name of an entry of a list


class _Entry(NamedTuple):
    """A key with its value, or an item of a list, that begins a line of a block."""

    name: str | None
    line: int
    column: int


class Editor:
    """Each change is checked by reading the text back. A `mark` is our comment, and replaces only an earlier mark."""

    def __init__(self, text: str, name: str) -> None:
        self._name, self._newline = name, "\r\n" if "\r\n" in text else "\n"
        self.values: dict[str, Any] = read_value(text)
        self._lines = text.replace("\r\n", "\n").removesuffix("\n").split("\n")
        self._scan()

    @property
    def text(self) -> str:
        return "".join(line + self._newline for line in self._lines)

    def put(self, key: Key, value: Any, mark: str = "") -> None:
        """Set a key of a mapping, and make the sections above it if need be."""
        *above, name = key
        if above and not isinstance(self.value(tuple(above)), dict):
            self.put(tuple(above), {})
        section = self.value(tuple(above))
        siblings = self._opened(tuple(above))
        if entry := next((each for each in siblings if each.name == name), None):
            first, last, lead = entry.line, self._end(entry), self._lines[entry.line][: entry.column]
        else:
            first, lead = self._after(tuple(above), siblings)
            last = first
        section[name] = value
        self._replace(first, last, [f"{lead}{flow(name)}: {flow(value)}"], mark)

    def insert(self, name: str, index: int, item: Any, mark: str = "") -> None:
        """Add an item to a list at the top level."""
        if not isinstance(items := self.values.get(name), list):
            self.put((name,), [] if items is None else [items])
        siblings = self._opened((name,))
        line, lead = self._after((name,), siblings)
        line = self._start(siblings[index]) if index < len(siblings) else line
        self.values[name].insert(index, item)
        self._replace(line, line, _item(lead, item), mark)

    def remove(self, name: str, index: int) -> None:
        """Take an item out of a list at the top level. The user's comments on it stay."""
        if len(self.values[name]) == 1:
            return self.put((name,), [], self.mark((name,)))
        entry = self._opened((name,))[index]
        del self.values[name][index]
        return self._replace(entry.line, self._end(entry), [], "")

    def mark(self, key: Key) -> str:
        entry = self._find(key)
        found = MARK.match(self._comment(entry.line).lstrip("# ")) if entry else None
        return found[0] if found else ""

    def remark(self, key: Key, mark: str) -> None:
        """Give a value another mark, and a line of its own if it has none."""
        self._opened(key[:-1])
        if entry := self._find(key):
            self._replace(entry.line, entry.line + 1, [self._code(entry.line)], mark)

    def value(self, key: Key) -> Any:
        return value_at(self.values, key)

    def _find(self, key: Key) -> _Entry | None:
        entry = None
        for name in key:
            named = (each for at, each in enumerate(self._children(entry)) if name in (each.name, at))
            if not (entry := next(named, None)):
                break
        return entry

    def _opened(self, key: Key) -> list[_Entry]:
        """The entries of a mapping or list, which is first written out line by line if it is not. It may be empty."""
        if key:
            self._opened(key[:-1])
        entry, value = self._find(key), self.value(key)
        if key and not entry:
            raise self._cannot()
        if value and not self._children(entry):
            first, last = (entry.line, self._end(entry)) if entry else self._content(0, len(self._lines))
            if entry and entry.name is _ITEM:
                lines = _item(self._lines[first][: entry.column], value)
            else:
                lead = " " * (entry.column + 2 if entry else 0)
                listed = isinstance(value, list)
                lines = [
                    f"{lead}- {flow(each)}" if listed else f"{lead}{flow(each)}: {flow(value[each])}" for each in value
                ]
                lines = [f"{self._lines[first][: entry.column]}{flow(entry.name)}:", *lines] if entry else lines
            self._replace(first, last, lines, self.mark(key))
        return self._children(self._find(key))

    def _after(self, key: Key, siblings: list[_Entry]) -> tuple[int, str]:
        """The line and the indent for one more entry. An empty section loses its brackets."""
        if siblings:
            return self._end(siblings[-1]), " " * siblings[-1].column
        entry = self._find(key)
        assert entry
        code = f"{self._lines[entry.line][: entry.column]}{flow(entry.name)}:"
        self._lines[entry.line] = commented(code, self._comment(entry.line).removeprefix("# "))
        return entry.line + 1, " " * (entry.column + 2)

    def _within(self, entry: _Entry) -> list[_Entry]:
        """A list may stand at the very indent of its key."""

        def inside(other: _Entry) -> bool:
            return other.column + (other.name is _ITEM and entry.name is not _ITEM) > entry.column

        return list(takewhile(inside, self._entries[self._entries.index(entry) + 1 :]))

    def _children(self, entry: _Entry | None) -> list[_Entry]:
        within = self._within(entry) if entry else self._entries
        return [e for e in within if (e.column, e.name is _ITEM) == (within[0].column, within[0].name is _ITEM)]

    def _start(self, entry: _Entry) -> int:
        """Its first line, with the comments right above it."""
        line = entry.line
        while line and self._comment(line - 1) and not self._code(line - 1):
            line -= 1
        return line

    def _end(self, entry: _Entry) -> int:
        """The line after its last."""
        following = self._entries[self._entries.index(entry) + 1 + len(self._within(entry)) :]
        return self._content(entry.line, following[0].line if following else len(self._lines))[1]

    def _content(self, first: int, last: int) -> tuple[int, int]:
        lines = [line for line in range(first, last) if self._code(line) not in ("", "---", "...")]
        return lines[0], lines[-1] + 1

    def _code(self, line: int) -> str:
        return self._lines[line][: self._comments.get(line)].rstrip()

    def _comment(self, line: int) -> str:
        return self._lines[line][self._comments[line] :] if line in self._comments else ""

    def _replace(self, first: int, last: int, lines: list[str], mark: str) -> None:
        """The user's comment on the first line stays there, and those on the others go above it."""
        theirs = [re.sub(rf"^# ?({MARK.pattern}[ #]*)?", "", self._comment(line)) for line in range(first, last)]
        if lines:
            lines[0] = commented(lines[0], "  # ".join(filter(None, [mark, *theirs[:1]])))
        indent = re.match(" *", self._lines[first])[0] if theirs else ""  # type: ignore[index]
        self._lines[first:last] = [*(f"{indent}# {each}" for each in theirs[bool(lines) :] if each), *lines]
        try:
            if read_value(self.text) != self.values:
                raise self._cannot()
        except InputError:
            raise self._cannot() from None
        self._scan()

    def _cannot(self) -> InputError:
        return InputError(
            f"{self._name} is left as it is: its values cannot be changed one by one, as happens with YAML anchors. "
            f"Write a scenario that says only `extends: {self._name}`, and calibrate that"
        )

    def _scan(self) -> None:
        text = "\n".join(self._lines) + "\n"
        found, depth = list(YAML(typ="safe", pure=True).scan(text)), 0
        self._entries: list[_Entry] = []
        for token, following in pairwise(found):
            depth += isinstance(token, tokens.FlowMappingStartToken | tokens.FlowSequenceStartToken)
            depth -= isinstance(token, tokens.FlowMappingEndToken | tokens.FlowSequenceEndToken)
            if not depth and isinstance(token, tokens.KeyToken | tokens.BlockEntryToken):
                name = getattr(following, "value", "") if isinstance(token, tokens.KeyToken) else _ITEM
                self._entries.append(_Entry(name, *_place(text, token.start_mark.index)))
        self._comments = dict(_comments(text, found))


def value_at(values: Any, key: Key) -> Any:
    """None for a key that is not there."""
    try:
        return reduce(getitem, key, values)
    except (KeyError, IndexError, TypeError):
        return None


def flow(value: Any) -> str:
    """A value on one line."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{flow(key)}: {flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(flow, value)) + "]"
    plain = isinstance(value, str) and re.fullmatch(r"[\w./]([\w ./%+-]*[\w%])?", value)
    if plain and (re.search(r"[ %]|\D[./_]", value) or read_value(value) == value):
        return str(value)
    return json.dumps(value, ensure_ascii=not str(value).isprintable())


def commented(code: str, comment: str) -> str:
    if not code or not comment:
        return code or f"# {comment}"
    return f"{code:<{_COMMENT_AT - 2}}  # {comment}"


def _item(lead: str, item: Any) -> list[str]:
    lines = [f"{flow(key)}: {flow(value)}" for key, value in item.items()] if isinstance(item, dict) else []
    first, *rest = lines or [flow(item)]
    return [f"{lead}- {first}", *(" " * (len(lead) + 2) + line for line in rest)]


def _place(text: str, index: int) -> tuple[int, int]:
    return text.count("\n", 0, index), index - text.rfind("\n", 0, index) - 1


def _comments(text: str, found: list[Any]) -> Iterator[tuple[int, int]]:
    """The line and column of each comment: they are all that lies between the tokens."""
    for token, following in pairwise(found):
        for comment in re.compile("#.*").finditer(text, token.end_mark.index, following.start_mark.index):
            yield _place(text, comment.start())
