"""Forecasts that stand in for history's: a researcher's own, a perfect one, and any of them with noise."""

import io
import math
import pickle
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from dds.arrays import Floats, Ints
from dds.errors import InputError, RuleError, suggest
from dds.scenario.forecast import Forecast, Futures, Present, with_bookings
from dds.scenario.night import History, Kept, Night
from dds.scenario.orders_and_shifts import Orders
from dds.scenario.streams import Streams
from dds.user_code.importing import UserFile

CHEATING = "Cheating: the forecast is tonight's true orders, which no real service has."
_AREA_KM, _HOUR_S = 3.0, 3600.0  # noise is drawn for each area and hour
_SLICE_S, _MOST_SLICES = 600.0, 144  # futures follow a researcher's `expected` in slices of time
_DRAWS = 16  # of a researcher's `futures`, whose mean stands for `expected`


@dataclass(frozen=True)
class ForecastChoice:
    """The scenario key `forecast`, with its file read."""

    use: "str | type[Forecast]" = "history"
    """`history`, `perfect`, a class, or the name of a class in `file`."""
    noise: float = 0.0
    options: dict[str, Any] = field(default_factory=dict)
    file: UserFile | None = None

    @classmethod
    def read(cls, use: Any, noise: float = 0.0, options: dict[str, Any] | None = None) -> "ForecastChoice":
        """Raises `InputError` unless `use` is `history`, `perfect`, `file.py:Class` or a subclass of `Forecast`."""
        if _is_forecast(use) or use in ("history", "perfect"):
            if options and isinstance(use, str):
                raise InputError(f"forecast.options: {use} takes no options")
            return cls(use, noise, options or {})
        path, _, name = str(use).rpartition(":")
        if not path.endswith(".py"):
            raise InputError(f"forecast: write history, perfect, file.py:Class or {{noise: 30%}}, not {use}")
        file = UserFile.read(Path(path))
        with file.imported() as module:
            names = [key for key, value in vars(module).items() if _is_forecast(value)]
        if name not in names:
            raise InputError(f"forecast: {path} has no subclass of dds.Forecast called {name}; {suggest(name, names)}")
        return cls(name, noise, options or {}, file)

    @property
    def is_perfect(self) -> bool:
        return self.use == "perfect" and not self.file

    @property
    def notes(self) -> list[str]:
        """What output must say of it."""
        own = [f"The forecast is {self.use}, from {self.file.path.name}."] if self.file else []
        noisy = f"The forecast of each area and hour is off at random, with a standard deviation of {self.noise:.0%}."
        return [CHEATING] * self.is_perfect + own + [noisy] * bool(self.noise)

    def given_to(self, night: Night) -> Night:
        history = self.told(night.history, night.streams, night.orders)
        return night if history is night.history else replace(night, history=history)

    def told(self, history: History, streams: Streams, orders: Orders | None = None) -> History:
        """`history` with this forecast, for the night that has these `orders`."""
        usual = history.usual if isinstance(history, Told) else history
        if self == ForecastChoice():
            return usual
        if self.is_perfect and orders is None:
            raise InputError("forecast: a live service cannot have the perfect one; set it to history")
        same = {each.name: getattr(usual, each.name) for each in fields(usual) if each.init}
        same["_whole"] = usual._whole or usual  # so that no past night is told tonight's forecast
        return Told(**same, usual=usual, choice=self, streams=streams, tonight=orders if self.is_perfect else None)


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Told(History):
    """The `usual` history, with another forecast. Each night has its own."""

    usual: History
    choice: ForecastChoice
    streams: Streams
    tonight: Orders | None
    """What a perfect forecast knows."""

    def __post_init__(self) -> None:
        vars(self)["cheating"] = self.tonight is not None

    @cached_property
    def forecast(self) -> Forecast:
        forecast = self.usual.forecast
        if self.tonight is not None:
            forecast = Perfect(forecast, self.tonight)
        elif self.choice.use != "history" or self.choice.file:
            forecast = Own(self.usual, self.choice)
        return Noisy(forecast, self.choice.noise, self.streams) if self.choice.noise else forecast

    def redrawn(self, stream: str) -> History:
        return self.usual.redrawn(stream)

    def once(self, key: Any, work: Callable[[], Kept]) -> Kept:
        """Other nights share a result only if it cannot rest on this one's forecast.

        That is so when nobody has asked for the forecast yet, and the result holds no way to ask later.
        """
        shared: dict[Any, Kept] = self.usual.once((Told, self.cheating), dict)
        if key in shared:
            return shared[key]
        result = super().once(key, work)
        if "forecast" not in vars(self) and not _may_hold(result, self):
            shared[key] = result
        return result


def weighted_orders(forecast: Forecast) -> tuple[Futures, Ints, Floats] | None:
    """The orders that a forecast rests on, by arrival, with each one's cell and the orders of tonight it stands for.

    None for a researcher's own, which rests on no such table.
    """
    if isinstance(forecast, Own):
        return None
    if isinstance(forecast, Perfect):
        return forecast.tonight, forecast.tonight_cell, np.ones(len(forecast.tonight))
    if not isinstance(forecast, Noisy):
        return forecast.orders, forecast.origin_cell, np.full(len(forecast.orders), 1 / max(len(forecast.nights), 1))
    if (exact := weighted_orders(forecast.exact)) is None:
        return None
    orders, cell, weight = exact
    return orders, cell, weight * forecast.factor(orders.arrived_s, cell)


class Perfect(Forecast):
    """Tonight's orders. It knows nobody's patience or draws."""

    def __init__(self, usual: Forecast, orders: Orders) -> None:
        vars(self).update(vars(usual))
        self.tonight = Futures.of_orders(orders, 0, self.rules)
        self.tonight_cell = self.city.cell_of(orders.origin)

    def expected(self, view: Present, horizon_s: float, after_s: float = 0.0) -> Floats:
        cells = self.tonight_cell[self._rows(view, view.now_s + after_s, horizon_s)]
        return np.bincount(cells, minlength=len(self.city.cells)).astype(float)

    def futures(self, view: Present, horizon_s: float, count: int, rng: np.random.Generator) -> Futures:
        rows = self._rows(view, view.now_s, horizon_s)
        drawn = replace(self.tonight.take(np.tile(rows, count)), future=np.repeat(np.arange(count), len(rows)))
        return with_bookings(drawn.take(drawn.placed_s > view.now_s), view, view.now_s + horizon_s, count)

    def _rows(self, view: Present, begin_s: float, length_s: float) -> Ints:
        rows = np.arange(*self.tonight.arrived_s.searchsorted([begin_s, begin_s + length_s]))
        return rows[self.tonight.arrived_s[rows] > view.now_s]


class Noisy(Forecast):
    """Another forecast, times a log-normal factor of mean 1 for each area and hour. Known bookings are exact.

    The night's streams fix the factors, so every strategy is misled in the same way, and asking again does not help.
    """

    def __init__(self, exact: Forecast, noise: float, streams: Streams) -> None:
        self.city, self.rules, self.exact = exact.city, exact.rules, exact
        self.nights, self.orders, self.origin_cell = exact.nights, exact.orders, exact.origin_cell
        areas, sigma = self.city.zones(_AREA_KM), math.sqrt(math.log1p(noise**2))
        normal = streams.rng("forecast").normal(size=(math.ceil(self.rules.duration_s / _HOUR_S), len(areas)))
        self._area, self._factor = areas.of_cell, np.exp(sigma * normal - sigma**2 / 2)

    def expected(self, view: Present, horizon_s: float, after_s: float = 0.0) -> Floats:
        begin_s, end_s = self._window(view.now_s + after_s, horizon_s)
        expected = np.zeros(len(self.city.cells))
        for hour in range(int(begin_s // _HOUR_S), math.ceil(end_s / _HOUR_S)):
            from_s, until_s = max(begin_s, hour * _HOUR_S), min(end_s, (hour + 1) * _HOUR_S)
            exact = self.exact.expected(view, until_s - from_s, from_s - view.now_s)
            booked = np.minimum(_booked(view, from_s, until_s, len(expected)), exact)
            expected += booked + (exact - booked) * self._factor[hour, self._area]
        return expected

    def futures(self, view: Present, horizon_s: float, count: int, rng: np.random.Generator) -> Futures:
        drawn = self.exact.futures(view, horizon_s, count, rng)
        factor = np.where(drawn.placed_s > view.now_s, self.factor(drawn.arrived_s, self.city.cell_of(drawn.origin)), 1)
        return drawn.take(np.repeat(np.arange(len(drawn)), (factor + rng.random(len(drawn))).astype(np.intp)))

    def factor(self, time_s: Floats, cell: Ints) -> Floats:
        return self._factor[np.minimum(time_s // _HOUR_S, len(self._factor) - 1).astype(np.intp), self._area[cell]]


class Own(Forecast):
    """A researcher's subclass of `Forecast`. If it overrides only `expected` or only `futures`, the other follows."""

    def __init__(self, usual: History, choice: ForecastChoice) -> None:
        vars(self).update(vars(usual.forecast))
        self._history, self._choice = usual, choice

    def __getstate__(self) -> dict[str, Any]:
        """Another process may not be able to import the researcher's class, so its object is made again there."""
        return {name: value for name, value in vars(self).items() if name != "_own"}

    def expected(self, view: Present, horizon_s: float, after_s: float = 0.0) -> Floats:
        own, cells = self._own, len(self.city.cells)
        begin_s, end_s = self._window(view.now_s + after_s, horizon_s)
        if begin_s >= end_s:
            return np.zeros(cells)
        if type(own).expected is Forecast.expected and type(own).futures is not Forecast.futures:
            drawn = self.futures(view, end_s - view.now_s, _DRAWS, np.random.default_rng(0))
            origins = drawn.origin[drawn.arrived_s >= begin_s]
            return np.bincount(self.city.cell_of(origins), minlength=cells) / _DRAWS
        expected = np.array(own.expected(view, min(horizon_s, self.rules.duration_s - begin_s), after_s), float)
        if expected.shape != (cells,) or not (np.isfinite(expected) & (expected >= 0)).all():
            raise RuleError(
                f"{type(own).__name__}.expected must give a finite number of at least 0 for each of the {cells} cells, "
                f"but gave {np.array2string(expected, threshold=6)} of shape {expected.shape}"
            )
        return expected

    def futures(self, view: Present, horizon_s: float, count: int, rng: np.random.Generator) -> Futures:
        own, end_s = self._own, self._window(view.now_s, horizon_s)[1]
        if type(own).futures is Forecast.futures and type(own).expected is not Forecast.expected:
            drawn = self._as_expected(view, end_s, count, rng)
        elif not isinstance(drawn := own.futures(view, horizon_s, count, rng), Futures):
            raise RuleError(f"{type(own).__name__}.futures must give a table like that of super().futures")
        return with_bookings(drawn.take((drawn.placed_s > view.now_s) & (drawn.arrived_s < end_s)), view, end_s, count)

    @cached_property
    def _own(self) -> Forecast:
        kind: Any = self._choice.use
        if file := self._choice.file:
            with file.imported() as module:
                kind = getattr(module, kind)
            file.stay_imported()
        own: Forecast = object.__new__(kind)
        vars(own).update(vars(self._history.forecast))
        own.prepare(self._history, **self._choice.options)
        return own

    def _as_expected(self, view: Present, end_s: float, count: int, rng: np.random.Generator) -> Futures:
        """Poisson draws, in which each order copies a real trip from its own cell or else from the nearest."""
        from scipy.spatial import KDTree

        city, trips, trip_cell = self.city, self.orders, self.origin_cell
        if not len(trips):
            recent = view.recent(math.inf)
            trips, trip_cell = Futures.of_arrivals(recent, np.arange(len(recent)), 0), recent.origin_cell
        if not len(trips) or end_s <= view.now_s:
            return trips.take(slice(0))
        edges_s = np.linspace(view.now_s, end_s, min(math.ceil((end_s - view.now_s) / _SLICE_S), _MOST_SLICES) + 1)
        length_s, cells = edges_s[1] - edges_s[0], len(city.cells)
        rates = [
            self.expected(view, length_s, from_s - view.now_s) - _booked(view, from_s, from_s + length_s, cells)
            for from_s in edges_s[:-1]
        ]
        numbers = rng.poisson(count * np.maximum(rates, 0)).ravel()
        part, cell = np.divmod(np.repeat(np.arange(len(numbers)), numbers), cells)
        known, first, size = np.unique(np.sort(trip_cell), return_index=True, return_counts=True)
        nearest = KDTree(city.to_plane(city.centers[known])).query(city.to_plane(city.centers[cell]))[1]
        copied = trips.take(trip_cell.argsort(kind="stable")[first[nearest] + rng.integers(size[nearest])])
        origin = np.where((known[nearest] == cell)[:, None], copied.origin, city.centers[cell])
        time_s, future = edges_s[part] + length_s * rng.random(len(cell)), rng.integers(count, size=len(cell))
        return replace(copied, future=future, origin=origin, arrived_s=time_s, placed_s=time_s, due_s=time_s)


def _booked(view: Present, begin_s: float, end_s: float, cells: int) -> Ints:
    """By cell, the known bookings that arrive between two times."""
    booked = view.booked
    return np.bincount(booked.origin_cell[(booked.arrived_s >= begin_s) & (booked.arrived_s < end_s)], minlength=cells)


def _may_hold(value: Any, history: History) -> bool:
    """Whether `history` is among all that `value` refers to. What cannot be pickled might hold anything."""
    met = []

    class Search(pickle.Pickler):
        def persistent_id(self, part: Any) -> bool | None:
            if part is history:
                met.append(part)
            return True if part is history.city or isinstance(part, History) else None  # True looks no further

    try:
        Search(io.BytesIO()).dump(value)
    except Exception:  # an object may raise what it likes
        return True
    return bool(met)


def _is_forecast(value: Any) -> bool:
    return isinstance(value, type) and issubclass(value, Forecast) and value is not Forecast
