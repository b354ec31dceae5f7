"""SimPy's clock in whole ticks, which also carry the order of things that happen at one instant."""

from collections.abc import Callable

import numpy as np
import simpy

from dds.arrays import Floats

# SimPy adds a delay to `now`, and with floats that can miss a decision by a rounding error. So a tick is a
# whole number: nanoseconds × PHASES + phase.
DROP_OFF, SHIFT_START, ARRIVAL, SHIFT_END, DECISION, GIVE_UP = range(6)
PHASES = 8
LAST_S = 1e9  # later than any run ends, and small enough for 64-bit ticks


def tick(time_s: float, phase: int) -> int:
    return round(time_s * 1e9) * PHASES + phase


def ticks(times_s: Floats, phase: int) -> list[int]:
    whole: list[int] = (np.rint(np.minimum(times_s, LAST_S) * 1e9).astype(np.int64) * PHASES + phase).tolist()
    return whole


class Clock(simpy.Environment):
    def at(self, when: int, then: Callable[[simpy.Event], None], row: int) -> None:
        """Call `then` at a tick, with an event whose value is `row`."""
        simpy.Timeout(self, when - self.now, row).callbacks.append(then)

    def run_before(self, when: int) -> None:
        """Fire every event that is due before a tick."""
        peek, step = self.peek, self.step
        while peek() < when:
            step()
