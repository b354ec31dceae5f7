"""SimPy as the scheduler: each event that a transition posts goes on its queue."""

from collections.abc import Callable
from functools import partial
from typing import Any

import simpy
from simpy.events import NORMAL

from dds.compiled import unchecked
from dds.kernel import transitions
from dds.kernel.state import State
from dds.space.position_en_route import Ways


class _Due(simpy.Event):
    """A timeout that is made without a list of its own: half the time of `simpy.Timeout`, and less to collect."""

    __slots__ = ("callbacks", "code")
    callbacks: Any
    code: int
    __init__ = object.__init__
    _ok = True


class Scheduler:
    """It can start from any state, since a state says which events are pending."""

    def __init__(self, state: State, ways: Ways | None) -> None:
        self._state, self._env = state, simpy.Environment()
        self._fire = partial(self.bound(transitions.fire, ways, 0), ways)
        self._outbox, self._callbacks = state.outbox.data, (self._on_time,)
        self._fired: list[_Due] = []
        """They are used again: new ones would set off Python's collector, which takes a tenth of a large night."""
        self.next_tick = self._env.peek
        """Of the next event; infinite when there is none."""
        self.post(self.call(transitions.post_pending))

    def bound(self, transition: Callable[..., Any], *example: Any) -> Callable[..., Any]:
        """A transition on this state, ready for many calls with arguments like `example`."""
        return partial(unchecked(transition, self._state, *example), self._state)

    def call(self, transition: Callable[..., Any], *arguments: Any) -> Any:
        return unchecked(transition, self._state, *arguments)(self._state, *arguments)

    def post(self, count: int) -> None:
        """Schedule the events that a transition has left in the outbox."""
        env, outbox, fired = self._env, self._outbox, self._fired
        for row in range(count):
            event = fired.pop() if fired else _Due()
            event.callbacks, event.code = self._callbacks, outbox[row, 1]
            env.schedule(event, NORMAL, outbox[row, 0] - env.now)

    def run_before(self, tick: float) -> None:
        """Fire every event that is due before a tick."""
        peek, step = self._env.peek, self._env.step
        while peek() < tick:
            step()

    def _on_time(self, event: _Due) -> None:
        self._fired.append(event)
        if count := self._fire(event.code):
            self.post(count)
