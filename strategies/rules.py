"""Plain matching rules. Nobody moves."""

import dds


class Stay(dds.Strategy):
    """Each order takes a near driver, by the AB-circle, and idle drivers stay where they are."""


class Nearest(dds.Strategy):
    """Match the closest pair, again and again."""

    def match(self, view: dds.View) -> dds.Matches:
        return dds.closest_first(view)


class Batch(dds.Strategy):
    """One assignment at each decision: the most orders, then the least pickup distance."""

    def match(self, view: dds.View) -> dds.Matches:
        return dds.least_distance(view)


class HighestFare(dds.Strategy):
    """The dearest order first takes its nearest driver."""

    def match(self, view: dds.View) -> dds.Matches:
        return dds.closest_first(view, priority=view.orders.fare)
