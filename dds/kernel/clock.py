"""Time in whole ticks, which also carry the order of things that happen at one instant."""

import numpy as np

from dds.compiled import compiled

# SimPy adds a delay to `now`, and with floats that can miss a decision by a rounding error. So a tick is a
# whole number: nanoseconds × PHASES + phase. The phase of an event is also its kind.
JOB_END, SHIFT_START, ARRIVAL, SHIFT_END, DECISION, GIVE_UP = range(6)
PHASES = 8
LAST_S = 1e9  # later than any run ends, and small enough for 64-bit ticks


@compiled(allocates=False, forceinline=True)
def tick(time_s: float, phase: int) -> int:
    return int(np.rint((time_s if time_s < LAST_S else LAST_S) * 1e9)) * PHASES + phase
