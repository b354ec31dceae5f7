"""What was wrong with the rows of a file. Nothing is dropped or mended without a record here."""

from dataclasses import dataclass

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
