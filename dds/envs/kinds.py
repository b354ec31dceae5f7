"""The kinds of environment, by name."""

from typing import Any

from dds.envs.drivers import DriversVectorEnv
from dds.envs.fleet import FleetVectorEnv
from dds.envs.matching import MatchingVectorEnv
from dds.envs.nights import Source, Which
from dds.envs.option_checks import check_choice
from dds.envs.vector import VectorNights

KINDS: dict[str, type[VectorNights[Any]]] = {
    "fleet": FleetVectorEnv,
    "drivers": DriversVectorEnv,
    "matching": MatchingVectorEnv,
}


def make_vec(
    scenario: Source = "night-city",
    kind: str = "fleet",
    num_envs: int = 1,
    nights: Which = "training",
    threads: int | None = None,
    **options: Any,
) -> VectorNights[Any]:
    """A Gymnasium vector environment that plays `num_envs` nights of a scenario, or of a learner's history, in step.

    `kind` is `fleet`, `drivers` or `matching`. `nights` is `training` or `validation` (parts of history), `history`
    (all of it), or `unseen` (the nights that `dds run` scores). Results do not depend on `threads`. `options` are
    `reward` and the arguments of the kind's controls.
    """
    check_choice("the kind of environment", kind, KINDS)
    return KINDS[kind](scenario, num_envs, nights, threads, **options)
