"""What a critic knows of the other drivers' actions.

The arguments are columns of an episode's rows, of which decision t has `starts[t]` to `starts[t + 1]`.
"""

import numpy as np

from dds import agents
from dds.arrays import Floats, Ints
from dds.compiled import compiled


@compiled
def group_actions(
    starts: Ints, driver: Ints, action: Ints, following: Ints, group: Ints, group_count: int, window: int
) -> Floats:
    """Eq. 7 as (decisions, groups, 7): each group's mean of its drivers' window-lasting actions (eq. 6).

    A driver's is the mean of the actions of its latest idle spell, from `window` decisions ago up to this one.
    Drivers with no such action are left out, and a group with none has zeros.
    """
    fleet_size = driver.max() + 1
    means = np.zeros((len(starts) - 1, group_count, agents.ACTION_COUNT), np.float32)
    counts, lengths = np.zeros((fleet_size, agents.ACTION_COUNT)), np.zeros(fleet_size)
    first_row, next_row = np.zeros(fleet_size, np.intp), np.full(fleet_size, -1)
    for t in range(len(means)):
        for row in range(starts[t], starts[t + 1]):
            i = driver[row]
            if row != next_row[i]:  # a new idle spell
                counts[i], lengths[i], first_row[i] = 0, 0, row
            counts[i, action[row]] += 1
            lengths[i] += 1
            next_row[i] = following[row]
        if t > window:
            for row in range(starts[t - window - 1], starts[t - window]):
                if row >= first_row[driver[row]]:
                    counts[driver[row], action[row]] -= 1
                    lengths[driver[row]] -= 1
        members = np.zeros(group_count)
        for i in range(fleet_size):
            if lengths[i]:
                j = group[first_row[i]]
                members[j] += 1
                for a in range(agents.ACTION_COUNT):
                    means[t, j, a] += (counts[i, a] / lengths[i] - means[t, j, a]) / members[j]
    return means


@compiled
def neighbour_actions(starts: Ints, position_km: Floats, action: Ints) -> Floats:
    """MAMFRL's mean field, as (rows, 7): the mean action of the other idle drivers within 10 km; zeros with none."""
    means = np.zeros((len(action), agents.ACTION_COUNT), np.float32)
    for t in range(len(starts) - 1):
        for row in range(starts[t], starts[t + 1]):
            count = 0
            for other in range(starts[t], starts[t + 1]):
                x, y = position_km[other, 0] - position_km[row, 0], position_km[other, 1] - position_km[row, 1]
                if other != row and x * x + y * y <= agents.REACH_KM**2:
                    means[row, action[other]] += 1
                    count += 1
            for a in range(agents.ACTION_COUNT):
                means[row, a] /= max(count, 1)
    return means


def everyone(starts: Ints, driver: Ints, seen: Floats, action: Ints, fleet_size: int) -> Floats:
    """MADDPG's joint input, as (decisions, drivers, 29): each observation and action; zeros for those not idle."""
    joint = np.zeros((len(starts) - 1, fleet_size, seen.shape[1] + agents.ACTION_COUNT), np.float16)
    decision = np.repeat(np.arange(len(joint)), np.diff(starts))
    joint[decision, driver] = np.column_stack([seen, np.eye(agents.ACTION_COUNT)[action]])
    return joint
