"""Whether the stored runs of users' code still hold, given the files that it read while it played them.

Those files are known only afterwards, so they are no part of a key. The runs go under a revision of the key instead,
which remembers them. When one of the files changes, a new revision begins, and the old runs stay with their batches.
"""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from dds.files import resolved
from dds.plugins.run_keys import fingerprint
from dds.plugins.spec import Spec
from dds.results.store import Store
from dds.user_code.dependencies import Code
from dds.user_code.file_reads import Reads, file_digest
from dds.user_code.importing import UserFile

_FILE_NAME = re.compile(r"[^\n*?]{0,200}\w\.(?!log$|lock$)[A-Za-z]\w{0,11}")


@dataclass
class Revision:
    number: int
    folders: list[str]
    """Where relative names led: the working folder, and those of the user's files."""
    named: dict[str, str]
    """The digest of each file that the source names. Code may ask whether a file exists, and never open it."""
    reads: Reads = field(default_factory=Reads)
    played: bool = False

    def why_stale(self, folders: list[str], reuse: bool) -> str | None:
        """Why its runs may be stale, if they may be."""
        known = Reads(self.named | self.reads.files, self.reads.logs)
        if folders != self.folders and (known.files.keys() - known.logs or not self.played):
            return "it now runs in another folder"
        if changed := known.changed():
            return f"{Path(changed).name} has changed"
        if self.reads.unseen and not reuse:
            return f"{self.reads.unseen}, so DDS cannot tell what it read. If nothing has changed, pass --reuse"
        return None


_STORED = TypeAdapter(Revision)


class Revisions:
    """Those of one batch. With `reuse`, the user vouches for what DDS cannot see, such as `remote` workers' files."""

    def __init__(self, store: Store, say: Callable[[str], None], reuse: bool = False, remote: bool = False) -> None:
        self._store, self._say, self._reuse, self._remote = store, say, reuse, remote
        self._chosen: dict[tuple[str, ...], Revision] = {}

    def current(self, key: str, spec: Spec, of_scenario: list[UserFile]) -> Revision | None:
        """The revision of `key` to play under. There is none where no code of the user's takes part."""
        own = [half for half in spec.halves if not half.is_built_in]
        if not (own or of_scenario):
            return None
        code = [half.code for half in own] + [file.code for file in of_scenario]
        files = [file for file in [*of_scenario, *(half.source for half in own)] if isinstance(file, UserFile)]
        key = fingerprint(key, [file_digest(file.path) for file in of_scenario])
        folders = [str(Path.cwd()), *(str(file.path.parent) for file in files)]
        if (key, *folders) not in self._chosen:
            self._chosen[key, *folders] = self._stored(key, folders, spec.label) or self._begin(key, folders, code)
        return self._chosen[key, *folders]

    def note(self, revision: Revision | None, reads: Reads) -> None:
        """Add what one run or training has read."""
        if revision and (reads.files or reads.logs or reads.written or reads.unseen or not revision.played):
            before, known = _STORED.dump_json(revision), revision.reads
            if self._remote and (there := {path for path in reads.files.keys() - reads.logs if path[-3:] != ".py"}):
                known.unseen = f"it opened {Path(min(there)).name} on a cluster"
                reads.files = {path: digest for path, digest in reads.files.items() if path not in there}
            for path, digest in reads.files.items():
                known.files[path] = digest if known.files.get(path, digest) == digest else "changed meanwhile"
            known.logs |= reads.logs
            known.unseen = known.unseen or reads.unseen
            revision.named = {path: digest for path, digest in revision.named.items() if path not in reads.written}
            revision.played = True
            if (after := _STORED.dump_json(revision)) != before:
                self._store.save_revision(revision.number, after)

    def _stored(self, key: str, folders: list[str], label: str) -> Revision | None:
        reasons = []
        for stored in self._store.revisions(key):
            try:
                revision = _STORED.validate_json(stored)
            except ValidationError:  # it is damaged
                continue
            if not (reason := revision.why_stale(folders, self._reuse)):
                return revision
            reasons += [reason] * revision.played
        if reasons:
            self._say(f"The stored results of {label} are not used: {reasons[0]}.")
        return None

    def _begin(self, key: str, folders: list[str], code: list[Code]) -> Revision:
        names = {text for each in code for text in each.strings if _FILE_NAME.fullmatch(text)}
        paths = {os.path.normpath(resolved(Path(folder), name)) for folder in folders for name in names}
        reads = Reads(unseen=max(each.unseen for each in code))
        revision = Revision(self._store.new_revision(key), folders, {path: file_digest(path) for path in paths}, reads)
        self._store.save_revision(revision.number, _STORED.dump_json(revision))
        return revision


def revised(key: str, revision: Revision | None) -> str:
    return fingerprint(key, revision.number) if revision else key
