"""The order book: which orders wait, and what became of the rest."""

from functools import cached_property

import simpy

from dds.arrays import Ints
from dds.kernel.clock import ARRIVAL, GIVE_UP, Clock, ticks
from dds.scenario.night import Night
from dds.space.sphere import CELL

UNKNOWN_CELL = -2  # H3 is asked only when someone needs the answer


class Book:
    """An order's id is its row in the night."""

    def __init__(self, night: Night, clock: Clock) -> None:
        self.orders, self.city, self._clock = night.orders, night.city, clock
        self.origins = self.city.travel.spots(self.orders.origin)
        self.destinations = self.city.travel.spots(self.orders.destination)
        self.destinations[:, CELL] = UNKNOWN_CELL
        if night.rules.same_cell:
            self.origins[:, CELL] = self.origin_cell
        self.waiting: dict[int, None] = {}  # oldest first
        self.arrived_count = self.seen_count = 0  # by now, and by the decision before
        self._decision = 0
        self.changed = False
        self._arrival = ticks(self.orders.arrived_s, ARRIVAL)
        self._deadline = ticks(night.deadline_s, GIVE_UP)

    def open(self) -> None:
        """Schedule the first arrival. Each schedules the next, which keeps SimPy's queue short."""
        if self._arrival:
            self._clock.at(self._arrival[0], self._arrive, 0)

    def expect(self, decision: int) -> None:
        """Get ready for the decision at a tick.

        Most orders are matched at their first decision, so giving up is scheduled only for those who outlast it.
        """
        self._decision = decision
        if self.seen_count < self.arrived_count:
            for order in range(self.seen_count, self.arrived_count):
                if order in self.waiting:
                    self._clock.at(self._deadline[order], self._give_up, order)
            self.seen_count = self.arrived_count

    @cached_property
    def origin_cell(self) -> Ints:
        return self.city.cell_of(self.orders.origin)

    @cached_property
    def destination_cell(self) -> Ints:
        return self.city.cell_of(self.orders.destination)

    def _arrive(self, _: simpy.Event) -> None:
        order = self.arrived_count
        self.waiting[order] = None
        self.changed = True
        if self._deadline[order] < self._decision:
            self._clock.at(self._deadline[order], self._give_up, order)
        self.arrived_count = following = order + 1
        if following < len(self._arrival):
            self._clock.at(self._arrival[following], self._arrive, following)

    def _give_up(self, event: simpy.Event) -> None:
        self.waiting.pop(event.value, None)  # type: ignore[arg-type]
