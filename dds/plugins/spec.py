"""What strategy was asked for: one type, from the command line to the worker."""

import copy
import inspect
import pickle
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from importlib import import_module
from importlib.metadata import EntryPoint
from types import ModuleType
from typing import Any

from dds.errors import InputError, suggest
from dds.kernel.strategy import Strategy
from dds.kernel.strategy_options import checked_option, option_types
from dds.learning.learner import Learner
from dds.learning.model import Model
from dds.plugins import pickling
from dds.user_code.dependencies import Code, is_core, locate
from dds.user_code.file_reads import Reads
from dds.user_code.importing import UserFile
from dds.user_code.shared_state import Namespace, SavedState, namespaces_of

_reads: dict[str, Reads] = {}
"""What each installed or given class has read in this process. A plugin file keeps its own."""


@dataclass(frozen=True, eq=False)
class Spec:
    """A strategy as it was asked for. It builds the strategy, and pickles with the user's code that this takes."""

    label: str
    source: "EntryPoint | UserFile | Strategy | tuple[Spec, Spec]"
    """An installed strategy, a plugin file, an object from Python, or the two halves of `a+b`."""
    class_name: str = ""
    """Which strategy of a file that has several."""
    options: dict[str, Any] = field(default_factory=dict)
    """As they were typed."""
    model: Model | None = None

    # A batch fills in the rest.
    where: str = ""
    """The file and line of its entry, to begin a message with."""
    pinned: frozenset[str] = frozenset()
    """The options that were typed or swept, and so win over a version's."""
    train: Any = None
    """Its entry's `train`."""
    training_seed: int | None = None
    code: Code = field(default_factory=Code)
    key: str = ""
    """A fingerprint of its code, options and weights."""
    failure: tuple[str, str] | None = None
    """Why it has no model, with the traceback, if its training failed."""

    def __post_init__(self) -> None:
        if len(files := [half.source for half in self.halves if isinstance(half.source, UserFile)]) == 2:
            _check_apart(*files)

    @property
    def halves(self) -> "tuple[Spec, ...]":
        """The two sides of `a+b`, or else itself alone."""
        return self.source if isinstance(self.source, tuple) else (self,)

    def with_halves(self, change: "Callable[[Spec], Spec]") -> "Spec":
        if not isinstance(self.source, tuple):
            return change(self)
        return replace(self, source=(change(self.source[0]), change(self.source[1])))

    def with_options(self, options: dict[str, Any]) -> "Spec":
        """Of `a+b`, the half that has an option gets it."""
        if not (options and isinstance(self.source, tuple)):
            return replace(self, options=self.options | options)
        first, second = (half.option_names() for half in self.source)
        for name, value in options.items():
            if name in first & second:
                raise InputError(f"both halves of {self.label} have {name}; give it to one, as in a:{name}={value}+b")
            if name not in first | second:
                raise InputError(f"{name} is not an option of {self.label}; {suggest(name, first | second)}")
        return self.with_halves(
            lambda half: half.with_options({name: options[name] for name in half.option_names() & options.keys()})
        )

    @property
    def is_built_in(self) -> bool:
        return isinstance(self.source, EntryPoint) and self.source.module.startswith("dds.strategies.")

    def is_learner(self) -> bool:
        with self.loaded() as kind:
            return issubclass(kind, Learner)

    def needs_training(self) -> bool:
        return not self.model and self.is_learner()

    def option_names(self) -> set[str]:
        with self.loaded() as kind:
            return set(option_types(kind))

    @contextmanager
    def loaded(self) -> Iterator[type[Strategy]]:
        """The class of a single strategy. A plugin's modules can be imported until the block ends."""
        with self._target() as target:
            yield target if isinstance(target, type) else type(target)

    @contextmanager
    def built(self) -> Iterator[Strategy]:
        """The strategy, to be used within the block."""
        with ExitStack() as stack:
            first, *rest = (half._build(stack.enter_context(half._target())) for half in self.halves)
            yield first + rest[0] if rest else first

    @contextmanager
    def isolated(self) -> Iterator[Strategy]:
        """The strategy, for one run of a batch: its reads are watched, and what it changes in its class is undone."""
        with ExitStack() as stack:
            for half in self.halves:
                if not (half.is_built_in or isinstance(half.source, UserFile)):  # `imported` does both for a file
                    with half.loaded() as kind:
                        stack.enter_context(half._own_reads().watching_user_code())
                        stack.callback(SavedState(half._namespaces(kind)).restore)
            yield stack.enter_context(self.built())

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | ({"source": pickling.dumps(self.source)} if isinstance(self.source, Strategy) else {})

    def __setstate__(self, state: dict[str, Any]) -> None:
        """In a worker, check and import the code now, before the first run's clock starts."""
        is_object = isinstance(state["source"], bytes)
        vars(self).update(state, **{"source": pickle.loads(state["source"])} if is_object else {})
        for name, source in {} if is_object else self.code.installed.items():
            if not (path := locate(name)) or path.read_bytes().splitlines() != source.text.splitlines():
                raise InputError(
                    f"a worker found other source for {name} than the batch began with: "
                    "it was edited meanwhile, or that machine has another version"
                )
        if not isinstance(self.source, tuple):
            with self.loaded() as kind:
                for module in kind.needs if issubclass(kind, Learner) else ():
                    import_module(module)

    @contextmanager
    def _target(self) -> Iterator[type[Strategy] | Strategy]:
        """The class, or the ready-made strategy, that a single source stands for."""
        if isinstance(self.source, UserFile):
            with self.source.imported() as module:
                yield _strategy_in(module, self.class_name, self.label.partition(".py")[0] + ".py")
            return
        target: Any = self.source
        if isinstance(target, EntryPoint):
            try:
                with nullcontext() if self.is_built_in else self._own_reads().watching_user_code():
                    target = target.load()
            except Exception as error:
                raise InputError(f"the strategy {target.name} cannot be loaded: {error!r}") from error
        if not (is_strategy_class(target) or isinstance(target, Strategy)):
            raise InputError(f"{self.label} is not a subclass of dds.Strategy")
        yield target

    def _build(self, target: type[Strategy] | Strategy) -> Strategy:
        if isinstance(target, type):
            strategy = _construct(target, self.options)
        else:
            strategy = copy.copy(target) if self.options else target
            Strategy.__init__(strategy, **self.options)
        return strategy.with_model(self.model) if self.model and isinstance(strategy, Learner) else strategy

    def _own_reads(self) -> Reads:
        name = self.source.value if isinstance(self.source, EntryPoint) else repr(type(self.source))
        return _reads.setdefault(name, Reads())

    def _namespaces(self, kind: type) -> list[Namespace]:
        """The user's own classes among `kind` and its bases, and their globals, unless those are the caller's."""
        classes = [each for each in kind.__mro__ if _is_own(each.__module__)]
        methods = [value for each in classes for value in vars(each).values() if inspect.isfunction(value)]
        spaces = {id(f.__globals__): f.__globals__ for f in methods if _is_own(f.__globals__.get("__name__", ""))}
        if isinstance(self.source, Strategy):  # a worker's copy of the code has globals that belong to no module
            spaces = {k: v for k, v in spaces.items() if v is not vars(sys.modules.get(v["__name__"], ModuleType("")))}
        return [*classes, *(each for space in spaces.values() for each in namespaces_of(space))]


def is_strategy_class(value: Any) -> bool:
    return isinstance(value, type) and issubclass(value, Strategy)


def description_of(kind: type[Strategy]) -> str:
    """The first paragraph of a strategy's own docstring, on one line."""
    return " ".join(inspect.cleandoc(kind.__doc__ or "").split("\n\n")[0].split())


def _is_own(module: str) -> bool:
    return module == "__main__" or not (is_core(module) or module.startswith("dds."))


def _strategy_in(module: ModuleType, name: str, file: str) -> Any:
    """The one that is named, or else the file's only class that no other extends, or else its only object."""
    classes = {key: value for key, value in vars(module).items() if is_strategy_class(value)}
    objects = {key: value for key, value in vars(module).items() if isinstance(value, Strategy)}
    if name:
        if name not in (known := classes | objects):
            raise InputError(f"{file} has no strategy {name}; {suggest(name, known)}")
        return known[name]
    own = {each for each in classes.values() if each.__module__ == module.__name__}
    leaves = [each for each in own if not any(other is not each and issubclass(other, each) for other in own)]
    found = {each.__name__: each for each in leaves} or objects
    if not found:
        raise InputError(f"{file} defines no subclass of dds.Strategy")
    if len(found) > 1:
        choices = " or ".join(sorted(f"{file}:{key}" for key in found))
        raise InputError(f"{file} defines several strategies; write {choices}")
    return next(iter(found.values()))


def _construct(kind: type[Strategy], typed: dict[str, Any]) -> Strategy:
    options = {name: checked_option(kind, name, value) for name, value in typed.items()}
    strategy = kind.__new__(kind)
    vars(strategy).update(options)
    if kind.__init__ is Strategy.__init__:
        return strategy
    # An `__init__` of the plugin's own, or a dataclass's, may work something out from the options.
    parameters = inspect.signature(kind).parameters
    for name, parameter in parameters.items():
        if parameter.default is parameter.empty and not str(parameter).startswith("*"):
            raise InputError(f"{kind.__name__}: __init__ needs {name}; make it an option with a default")
    kind.__init__(strategy, **{name: value for name, value in options.items() if name in parameters})
    vars(strategy).update({name: value for name, value in options.items() if name not in parameters})
    return strategy


def _check_apart(first: UserFile, second: UserFile) -> None:
    """While both halves play, a name that both folders have means the second's module."""
    if first.path.parent != second.path.parent:
        text = b"\n".join(source.text for source in first.code.local.values())
        for name in sorted(first.code.local.keys() & second.folder_names):
            if re.search(rf"^[ \t]+(from|import) {re.escape(name)}\b".encode(), text, re.MULTILINE):
                raise InputError(f"both halves have a module {name}; let {first.path.name} import it at the top")
