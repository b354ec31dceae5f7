"""What a critic knows besides its driver's observation and action: the others' actions, and the encoded state.

Arrays are by row of a `Rollout`, whose state s, of night s % `nights`, has the rows `starts[s]` to `starts[s + 1]`.
"""

import numpy as np

import dds
from dds import agents
from dds.arrays import Floats, Ints
from dds.compiled import compiled
from dds.strategies.rl.rollout import Rollout
from dds.strategies.rld3 import RLD3
from dds.strategies.rld3.groups import k_means

_MOST_DRIVERS_SEEN = 100  # by a critic that sees everyone: the weights grow with the square of the fleet


class CriticInputs:
    def __init__(self, settings: RLD3, group_count: int, fleet_size: int) -> None:
        if settings.others == "everyone" and fleet_size > _MOST_DRIVERS_SEEN:
            raise dds.InputError(
                f"a critic that sees everyone can be trained for at most {_MOST_DRIVERS_SEEN} drivers, "
                f"not {fleet_size}; rld3 takes any number"
            )
        self.settings, self.group_count, self.fleet_size = settings, group_count, fleet_size
        others_size = {
            "groups": group_count * agents.ACTION_COUNT,
            "everyone": fleet_size * (agents.OBSERVATION_SIZE + agents.ACTION_COUNT),
        }
        self.own_size = agents.OBSERVATION_SIZE + agents.ACTION_COUNT * (settings.others == "neighbours")
        self.shared_size = others_size.get(settings.others, 0) + 2 * 3 * settings.clusters

    def of(
        self, played: Rollout, group: Ints, own: Floats, action: Ints, order_state: Ints, origin: Floats, unit_km: float
    ) -> tuple[Floats, Floats]:
        """By row, `own` with what only that driver's critic sees put before the mask; and by state, what all see.

        `own` is the actors' input. The waiting orders' origins are on the city's plane, in units of `unit_km`.
        """
        settings, starts, shared = self.settings, played.starts, []
        position = own[:, [agents.EAST_KM, agents.NORTH_KM]].astype(float, order="C")
        if settings.others == "groups":
            rows, window = (played.driver, action, played.following, group), settings.window // settings.steps
            shared.append(group_actions(starts, played.nights, *rows, self.group_count, window))
        elif settings.others == "everyone":
            shared.append(everyone(played, own[:, : agents.OBSERVATION_SIZE], action, self.fleet_size))
        elif settings.others == "neighbours":
            seen, mask = np.hsplit(own, [agents.OBSERVATION_SIZE])
            own = np.hstack([seen, neighbour_actions(starts, position * unit_km, action), mask])
        for points, firsts in ((origin, order_state.searchsorted(np.arange(len(starts)))), (position, starts)):
            codes = encode(points / 2, firsts, played.nights, settings.clusters)
            codes[..., 2] = np.log1p(codes[..., 2]) / 2
            shared.append(codes)
        return own, np.hstack([part.reshape(len(starts) - 1, -1) for part in shared], dtype=shared[0].dtype)


@compiled
def group_actions(
    starts: Ints, nights: int, driver: Ints, action: Ints, following: Ints, group: Ints, group_count: int, window: int
) -> Floats:
    """Eq. 7 as (states, groups, 7): each group's mean of its drivers' window-lasting actions (eq. 6).

    A driver's is the mean of the actions of its latest idle spell, from `window` decisions ago up to this one.
    Drivers with no such action are left out, and a group with none has zeros.
    """
    fleet_size, members = driver.max() + 1, np.zeros(group_count)
    means = np.zeros((len(starts) - 1, group_count, agents.ACTION_COUNT), np.float32)
    counts = np.zeros((nights, fleet_size, agents.ACTION_COUNT), np.float32)
    lengths = np.zeros((nights, fleet_size), np.float32)
    first_row, next_row = np.zeros((nights, fleet_size), np.intp), np.full((nights, fleet_size), -1)
    for s in range(len(means)):
        night, dropped = s % nights, s - (window + 1) * nights
        for row in range(starts[s], starts[s + 1]):
            i = driver[row]
            if row != next_row[night, i]:  # a new idle spell
                counts[night, i], lengths[night, i], first_row[night, i] = 0, 0, row
            counts[night, i, action[row]] += 1
            lengths[night, i] += 1
            next_row[night, i] = following[row]
        if dropped >= 0:
            for row in range(starts[dropped], starts[dropped + 1]):
                if row >= first_row[night, driver[row]]:
                    counts[night, driver[row], action[row]] -= 1
                    lengths[night, driver[row]] -= 1
        members[:] = 0
        for i in range(fleet_size):
            if lengths[night, i]:
                j, weight = group[first_row[night, i]], np.float32(1) / lengths[night, i]
                members[j] += 1
                for a in range(agents.ACTION_COUNT):
                    means[s, j, a] += counts[night, i, a] * weight
        for j in range(group_count):
            for a in range(agents.ACTION_COUNT if members[j] > 1 else 0):
                means[s, j, a] /= members[j]
    return means


@compiled
def encode(points: Floats, starts: Ints, nights: int, k: int) -> Floats:
    """Section 3.4's encode(s), as (states, k, 3): the two coordinates and the size of each cluster of a state's points.

    Clusters are listed by their first coordinate, and empty ones come last, as zeros. Each K-Means starts from the
    centres of its night's decision before.
    """
    codes, centers = np.zeros((len(starts) - 1, k, 3), np.float32), np.zeros((nights, k, 2))
    for s in range(len(codes) if k else 0):
        if starts[s] < starts[s + 1]:
            own = centers[s % nights]
            sizes = k_means(points[starts[s] : starts[s + 1]], own)
            for cluster in range(k):
                if sizes[cluster]:
                    place = 0
                    for other in range(k):
                        place += sizes[other] > 0 and (own[other, 0], other) < (own[cluster, 0], cluster)
                    codes[s, place, 0], codes[s, place, 1] = own[cluster, 0], own[cluster, 1]
                    codes[s, place, 2] = sizes[cluster]
    return codes


@compiled
def neighbour_actions(starts: Ints, position_km: Floats, action: Ints) -> Floats:
    """MAMFRL's mean field, as (rows, 7): the mean action of the other idle drivers within 10 km; zeros with none."""
    means = np.zeros((len(action), agents.ACTION_COUNT), np.float32)
    for s in range(len(starts) - 1):
        for row in range(starts[s], starts[s + 1]):
            count = 0
            for other in range(starts[s], starts[s + 1]):
                x, y = position_km[other, 0] - position_km[row, 0], position_km[other, 1] - position_km[row, 1]
                if other != row and x * x + y * y <= agents.REACH_KM**2:
                    means[row, action[other]] += 1
                    count += 1
            for a in range(agents.ACTION_COUNT):
                means[row, a] /= max(count, 1)
    return means


def everyone(played: Rollout, seen: Floats, action: Ints, fleet_size: int) -> Floats:
    """MADDPG's joint input, as (states, drivers, 29): each observation and action; zeros for those not idle.

    It is divided by the fleet's size. Adam moves every weight alike, so this many inputs would drown the driver's own.
    """
    joint = np.zeros((len(played.starts) - 1, fleet_size, seen.shape[1] + agents.ACTION_COUNT), np.float16)
    joint[played.state, played.driver, : seen.shape[1]] = seen / fleet_size
    joint[played.state, played.driver, seen.shape[1] + action] = 1 / fleet_size
    return joint
