"""Plain matching rules. Nobody moves."""

import dds


class Stay(dds.Strategy):
    """AB-circle matching, and nobody moves."""


class Nearest(dds.Strategy):
    """Match the closest pair, again and again."""

    def match(self, view: dds.View) -> dds.Matches:
        pairs = view.pairs(nearest=len(view.orders))
        return dds.greedy(view, -pairs.pickup_km, pairs)


class Batch(dds.Strategy):
    """One assignment at each decision: the most orders, then the least pickup distance."""

    def match(self, view: dds.View) -> dds.Matches:
        pairs = view.pairs(nearest=len(view.orders))
        return dds.assign(view, -pairs.pickup_km, pairs)


class HighestFare(dds.Strategy):
    """The dearest order first takes its nearest driver."""

    def match(self, view: dds.View) -> dds.Matches:
        pairs = view.pairs(nearest=len(view.orders))
        return dds.greedy(view, view.orders.fare[pairs.order], pairs)
