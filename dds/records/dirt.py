"""What was wrong with the rows of a file. Nothing is dropped or mended without a record here."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dds.arrays import Ints

FIRST_ROWS = 5


@dataclass(frozen=True)
class Dirt:
    """Rows of one file that share a fault. They are numbered as a spreadsheet shows them."""

    file: str
    reason: str
    count: int
    rows: tuple[int, ...]  # the first few
    dropped: bool

    def __str__(self) -> str:
        noun = "row" if self.count == 1 else "rows"
        first = ", ".join(map(str, self.rows)) + (", ..." if self.count > len(self.rows) else "")
        fate = "dropped" if self.dropped else "kept"
        return f"{self.file}: {self.count:,} {noun} {fate}: {self.reason} ({noun} {first})"


def dirt_of(names: Sequence[str], file: Ints, row: Ints, reason: str, dropped: bool) -> list[Dirt]:
    """A record for each file that has some of these rows. `file` indexes `names`."""
    by_file = {names[at]: np.sort(row[file == at]) for at in np.unique(file)}
    return [Dirt(name, reason, len(rows), tuple(rows[:FIRST_ROWS].tolist()), dropped) for name, rows in by_file.items()]
