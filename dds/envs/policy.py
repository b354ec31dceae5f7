"""A policy from an environment, as a strategy."""

from collections.abc import Callable
from typing import Any

from dds.envs.drivers import DriverControls, DriversEnv
from dds.envs.fleet import FleetControls, FleetEnv
from dds.errors import InputError
from dds.kernel.decisions import Moves
from dds.kernel.strategy import Strategy
from dds.kernel.view import View


def as_strategy(policy: Callable[[Any], Any], env: DriversEnv | FleetEnv | None = None) -> Strategy:
    """Enter a policy in a comparison. It takes what `env.step` returns first, and returns what `env.step` takes.

    `env` lends its observation and timing; by default they are those of a plain `DriversEnv`. A drivers' policy
    is given the idle drivers only, and no policy is called while there is none.
    """
    if env is not None and not isinstance(env, DriversEnv | FleetEnv):
        raise InputError(
            f"as_strategy cannot repeat what {type(env).__name__} does: give it env.unwrapped, "
            "and let the policy make the wrapper's changes to observations and actions"
        )
    return Policy(policy, DriverControls() if env is None else env.controls)


class Policy(Strategy):
    """A policy from `dds.envs`."""

    def __init__(self, policy: Callable[[Any], Any], controls: DriverControls | FleetControls) -> None:
        self.policy, self.controls = policy, controls

    def __repr__(self) -> str:
        return str(getattr(self.policy, "__name__", type(self.policy).__name__))

    def reposition(self, view: View) -> Moves | None:
        if not len(view.drivers) or round(view.now_s / view.rules.step_s) % self.controls.decisions:
            return None
        return self.controls.moves(view, self.policy(self.controls.observe(view)))
