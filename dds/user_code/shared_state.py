"""Undoing what a run changed in classes and modules, so that no run depends on which others shared its process."""

import pickle
import random
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from enum import EnumType
from functools import partial
from types import ModuleType, SimpleNamespace
from typing import Any

import cloudpickle
import numpy as np

Namespace = type | dict[str, Any]
"""A class, or the globals of a module."""

_MUTABLE = (
    *(list, dict, set, deque, bytearray, SimpleNamespace, np.ndarray),
    *(random.Random, np.random.Generator, np.random.RandomState),
)


class SavedState:
    """The variables of some namespaces. Only those that have changed are touched when it is restored.

    A change inside a value is noticed in containers, arrays, random generators, and objects of the classes that are
    among the namespaces. A value that cannot be pickled is taken to be constant.
    """

    def __init__(self, namespaces: Iterable[Namespace]) -> None:
        self._saved = [(each, _variables(each)) for each in namespaces if not isinstance(each, EnumType)]
        self._mutable = (*_MUTABLE, *(each for each, _ in self._saved if isinstance(each, type)))
        values = {id(value): value for _, variables in self._saved for value in variables.values()}
        self._pickled = [(value, pickled) for value in values.values() if (pickled := self._pickle(value))]

    def restore(self) -> None:
        originals = {}
        for index, (value, pickled) in enumerate(self._pickled):
            if self._pickle(value) != pickled:
                with suppress(Exception):
                    originals[id(value)] = original = pickle.loads(pickled)
                    self._pickled[index] = original, pickled
        for namespace, saved in self._saved:
            saved |= {name: originals[id(value)] for name, value in saved.items() if id(value) in originals}
            now, (assign, delete) = _variables(namespace), _editors(namespace)
            for name in now.keys() - saved.keys():
                if not isinstance(now[name], ModuleType):  # importing a submodule adds it to its package
                    delete(name)
            for name, value in saved.items():
                if name not in now or now[name] is not value:
                    assign(name, value)

    def _pickle(self, value: Any) -> bytes | None:
        with suppress(Exception):
            return cloudpickle.dumps(value) if isinstance(value, self._mutable) else None
        return None


def namespaces_of(module_globals: dict[str, Any]) -> list[Namespace]:
    """A module's globals, and the classes that it defines."""
    name = module_globals.get("__name__")
    return [module_globals, *(v for v in module_globals.values() if isinstance(v, type) and v.__module__ == name)]


def _editors(namespace: Namespace) -> tuple[Callable[[str, Any], object], Callable[[str], object]]:
    if isinstance(namespace, type):
        return partial(setattr, namespace), partial(delattr, namespace)
    return namespace.__setitem__, namespace.pop


def _variables(namespace: Namespace) -> dict[str, Any]:
    items = vars(namespace).items() if isinstance(namespace, type) else namespace.items()
    return {name: value for name, value in items if not name.startswith("__")}
