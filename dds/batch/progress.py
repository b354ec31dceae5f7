"""Progress on stderr: bars on a terminal, and a line now and then in a log."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

_LINE_EVERY_S = 15


class Meter:
    """Counts runs, or episodes of training. `say` is heard even when the counting is not `shown`."""

    def __init__(self, shown: bool = True) -> None:
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
        self.shown = shown

    def say(self, text: str) -> None:
        self._console.print(text)

    @contextmanager
    def counting(self, what: str, total: int, done: int = 0) -> Iterator[None]:
        columns = (TextColumn(what), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
        self._live = self._console.is_terminal or self._console.is_jupyter
        self._bar = Progress(
            *columns, console=self._console, transient=True, refresh_per_second=4, speed_estimate_period=600
        )
        self._task = self._bar.add_task(what, total=total, completed=done)
        self._said_s = time.monotonic()
        with self._bar if self.shown and self._live else nullcontext():
            yield
        if self.shown and not self._live:
            self._say_count()

    def advance(self, count: float) -> None:
        self._bar.advance(self._task, count)
        if self.shown and not self._live and time.monotonic() - self._said_s > _LINE_EVERY_S:
            self._say_count()

    def _say_count(self) -> None:
        task, self._said_s = self._bar.tasks[0], time.monotonic()
        left = f", about {timedelta(seconds=task.time_remaining)} left" if task.time_remaining else ""
        self.say(f"{task.description}: {task.completed:,.0f} of {task.total:,.0f}{left}")
