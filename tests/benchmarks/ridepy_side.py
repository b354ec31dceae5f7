"""RidePy's half of peers.py, run in RidePy's own environment: a night as JSON on stdin, its cost on stdout."""

import json
import math
import sys
import time

from ridepy.data_structures_cython import TransportationRequest
from ridepy.fleet_state import SlowSimpleFleetState
from ridepy.util.dispatchers_cython import BruteForceTotalTravelTimeMinimizingDispatcher
from ridepy.util.spaces_cython import Euclidean2D
from ridepy.vehicle_state_cython import VehicleState


def play(night):
    """The CPU seconds to set up the fleet and play the orders, and how many were served."""
    requests = [
        TransportationRequest(
            request_id=row,
            creation_timestamp=arrived_s,
            origin=tuple(origin),
            destination=tuple(destination),
            pickup_timewindow_min=0,
            pickup_timewindow_max=latest_s,
            delivery_timewindow_min=0,
            delivery_timewindow_max=math.inf,
        )
        for row, (arrived_s, latest_s, origin, destination) in enumerate(night["orders"])
    ]
    began_s = time.process_time()
    space = Euclidean2D(velocity=night["km_per_s"])
    fleet = SlowSimpleFleetState(  # despite its name, the only fleet that RidePy has
        initial_locations=dict(enumerate(map(tuple, night["drivers"]))),
        vehicle_state_class=VehicleState,
        space=space,
        dispatcher=BruteForceTotalTravelTimeMinimizingDispatcher(space.loc_type),
        seat_capacities=1,
    )
    served = sum(event["event_type"] == "DeliveryEvent" for event in fleet.simulate(iter(requests)))
    return time.process_time() - began_s, served


if __name__ == "__main__":
    night = json.load(sys.stdin)
    print(json.dumps(min(play(night) for _ in range(night["repeats"]))))
