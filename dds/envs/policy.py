"""A policy from an environment, as a strategy."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from dds.envs.agent_interface import Controls, detached
from dds.envs.drivers import DriverControls
from dds.envs.fleet import FleetControls
from dds.envs.nights import Nights
from dds.envs.single import DriversEnv, Env, by_agent, for_one, of_idle_agents, of_one
from dds.envs.vector import VectorNights
from dds.errors import InputError
from dds.kernel.decisions import Matches, Moves
from dds.kernel.strategy import Combined, Strategy
from dds.kernel.vector_view import Present, moves_to
from dds.kernel.view import View
from dds.learning.learner import Learner
from dds.plugins.find import resolve
from dds.scenario.night import History


class Policy(Strategy):
    """A trained policy as a strategy, with the option `model`. Set `controls` to the environment's options."""

    model: str | None = None  # a file, which is given to `load`

    controls: ClassVar[Controls] = FleetControls()
    _history: History
    _turn: int | None = None

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        if Learner in cls.__mro__[: cls.__mro__.index(Policy)]:
            raise InputError(f"name the policy first: class {cls.__name__}(dds.envs.Policy, dds.Learner)")

    def load(self, path: str) -> None:
        """Called before each run, if there is a `model`."""
        raise InputError(f"{self!r} is given a model, but has no load method")

    def reset(self, rng: np.random.Generator) -> None:
        """Called before a night's first action, with the random stream that the policy should draw from."""

    def act(self, observation: Any) -> Any:
        """Return the action for a single environment's observation."""
        raise NotImplementedError(f"{type(self).__name__} needs an act method")

    def ready_for(self, history: History) -> Any:
        """Joined to the strategy that the environment leaves the other half to."""
        if not isinstance(self.controls, Controls):
            raise InputError(
                f"{type(self).__name__}.controls must be an object such as dds.envs.MatchingControls(), "
                f"not {self.controls!r}"
            )
        ready, matches = super().ready_for(history), self.controls.matches
        other = resolve(self.controls.other_half).ready_for(history).as_half(not matches)
        ready._history = history
        if self.model is not None and not isinstance(self, Learner):  # a learner has loaded its checkpoint
            if not Path(self.model).exists():
                raise InputError(f"{self.model}: there is no such model file")
            ready.load(self.model)
        if history.starts:  # for the shapes of an environment that is made with the same options
            vars(ready)["controls"] = ready.controls.fitted(Nights(history, "training", 1))
        return _Joined(ready, other)

    def match(self, view: View) -> Matches | None:
        if not self.controls.matches:
            return super().match(view)
        return Matches(*self._decided(view, 0)[1:])

    def reposition(self, view: View) -> Moves | None:
        # A live service may skip the step at which a turn begins.
        turn = round(view.now_s / view.rules.step_s) // self.controls.decisions(view.rules)
        if self.controls.matches or turn == self._turn or (targets := self._decided(view, turn)) is None:
            return None
        return moves_to(view, targets)

    def _decided(self, view: View, turn: int) -> Any:
        if self._turn is None:
            self.reset(view.rng)
        self._turn, present = turn, Present.of(view)
        observations = self.controls.observe(present, [self._history])
        try:
            actions = self._actions(present, observations)
        except Exception as error:
            if hint := self._hint(error):
                error.add_note(hint)
            raise
        return self.controls.decide(present, actions)

    def _hint(self, error: Exception) -> str | None:
        """Most errors in `act` come of a model that was never loaded, or of another kind of observation."""
        unloaded = self.model is None and type(self).load is not Policy.load and not isinstance(self, Learner)
        if isinstance(error, AttributeError) and unloaded:
            return "With no model, load is not called; add :model=FILE."
        if type(self).controls is Policy.controls:
            return "It observes as in `fleet`; for another environment, set `controls`."
        return None

    def _actions(self, present: Present, observations: Any) -> Any:
        return for_one(self.controls, detached(self.act(of_one(self.controls, observations))))


class _Joined(Combined):
    """A ready policy, and the strategy that does the rest."""

    def __init__(self, policy: Policy, other: Strategy) -> None:
        super().__init__(*((policy, other) if policy.controls.matches else (other, policy)))
        self._policy = policy

    def as_half(self, matches: bool) -> Strategy:
        """On the wrong side the policy would never act, and another strategy's scores would bear its name."""
        if matches != self._policy.controls.matches:
            does, side = ("repositions", "after") if matches else ("matches", "before")
            raise InputError(f"{self._policy!r} only {does}, so it would never act here; in a+b, put it {side} the +")
        return self._policy


def as_strategy(policy: Callable[[Any], Any], env: DriversEnv | Env | VectorNights[Any] | None = None) -> Strategy:
    """Make a strategy of `policy`, a function from an environment's observation to its action.

    `env` lends its options; by default they are those of a plain `DriversEnv`. For a vector environment, the policy is
    given arrays of one night. If it has a method `reset`, that is called before each night, with a random stream.
    """
    if not callable(policy):
        raise InputError(f"as_strategy takes a function of the observation, not {policy!r:.80}")
    if env is not None and not hasattr(env, "unwrapped"):
        raise InputError(f"as_strategy takes the environment that the policy was trained in, not {env!r:.80}")
    if env is not None and not isinstance(env, DriversEnv | Env | VectorNights):
        if not _is_only_checked(env):
            raise InputError(
                f"as_strategy cannot repeat what {type(env).__name__} does: give it env.unwrapped, "
                "and let the policy make the wrapper's changes to observations and actions"
            )
        env = env.unwrapped
    if env is None or isinstance(env, DriversEnv):
        return _OfAgents(policy, env.controls if env else DriverControls(padded=False))
    return (_Given if isinstance(env, Env) else _OfVector)(policy, env.controls)


class _Given(Policy):
    """A policy from `dds.envs`."""

    def __init__(self, policy: Callable[[Any], Any], controls: Controls) -> None:
        self.policy, vars(self)["controls"] = policy, controls

    def __repr__(self) -> str:
        return str(getattr(self.policy, "__name__", type(self.policy).__name__))

    def reset(self, rng: np.random.Generator) -> None:
        getattr(self.policy, "reset", id)(rng)

    def act(self, observation: Any) -> Any:
        return self.policy(observation)

    def _hint(self, error: Exception) -> str | None:
        return None


class _OfVector(_Given):
    def _actions(self, present: Present, observations: Any) -> Any:
        return detached(self.act(observations))


class _OfAgents(_Given):
    def _hint(self, error: Exception) -> str | None:
        return "It observes as in DriversEnv; for another kind, give as_strategy its environment."

    def _actions(self, present: Present, observations: Any) -> Any:
        actions = self.act(by_agent(observations, present.id_count))
        return of_idle_agents(
            actions, observations["driver"], max(present.id_count, getattr(self.controls, "size", 0) or 0)
        )


def _is_only_checked(env: Any) -> bool:
    """Whether it has only the wrappers of `gymnasium.make`, which change nothing."""
    while type(env).__name__ in ("OrderEnforcing", "PassiveEnvChecker"):
        env = env.env
    return isinstance(env, Env)
