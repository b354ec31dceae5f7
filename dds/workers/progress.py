"""Progress on stderr: bars on a terminal, and a line now and then in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from datetime import timedelta

from rich import progress
from rich.console import Console

_FIRST_LINE_S, _LINE_EVERY_S = 0.25, 15


class Progress:
    """Counts settings, episodes or runs. `say` is heard even when the counting is not `shown`."""

    def __init__(self, shown: bool = True) -> None:
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
        self.shown = shown

    @classmethod
    def on_terminal(cls) -> "Progress":
        """For a call from Python, whose counting is shown only to someone who is watching."""
        return cls(shown=bool(sys.stderr and sys.stderr.isatty()))

    def say(self, text: str) -> None:
        self._console.print(text)

    @contextmanager
    def counting(self, what: str, total: int, done: int = 0) -> Iterator[Callable[[int], None]]:
        """Give a function that adds to the count. What is quickly over leaves nothing in a log."""
        columns = what, progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn()
        bar = progress.Progress(
            *columns, console=self._console, transient=True, refresh_per_second=4, speed_estimate_period=600
        )
        bar.add_task(what, total=total, completed=done)
        task, shown = bar.tasks[0], self.shown and total > 1
        is_live, began_s = self._console.is_terminal or self._console.is_jupyter, time.monotonic()
        next_line_s, has_line = began_s + _FIRST_LINE_S, False

        def advance(count: int) -> None:
            nonlocal next_line_s, has_line
            bar.advance(task.id, count)
            if count and shown and not is_live and (time.monotonic() > next_line_s or (has_line and task.finished)):
                next_line_s, has_line = time.monotonic() + _LINE_EVERY_S, True
                # Until then, the pace is mostly that of starting the workers.
                left_s = task.time_remaining if time.monotonic() - began_s > _LINE_EVERY_S else None
                left = f", about {timedelta(seconds=left_s)} left" if left_s else ""
                self.say(f"{what}: {task.completed:,.0f} of {total:,}{left}")

        with bar if shown and is_live else nullcontext():
            yield advance
