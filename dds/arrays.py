"""Names for the array types used throughout, and a table made of them."""

from dataclasses import dataclass
from typing import Any, Self, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Records = NDArray[Any]  # with named fields, of a type made by `record`
Record: TypeAlias = Any  # one of those; setting a field writes to its array
Points = Floats  # (latitude, longitude) in degrees, along the last axis

Array = TypeVar("Array", bound=NDArray[Any])


def record(**fields: Any) -> np.dtype[Any]:
    """A type with named fields, which are attributes of one record both in compiled code and in plain Python."""
    return np.dtype((np.record, list(fields.items())), align=True)


def read_only(array: Array) -> Array:
    """Lock an array against writing, and return it."""
    array.setflags(write=False)
    return array


@dataclass(frozen=True, eq=False)
class Table:
    """Arrays of one length."""

    def __len__(self) -> int:
        return len(getattr(self, next(iter(self.__dataclass_fields__))))

    def take(self, rows: NDArray[Any] | slice) -> Self:
        return type(self)(*(getattr(self, name)[rows] for name in self.__dataclass_fields__))

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in cls.__dataclass_fields__))
