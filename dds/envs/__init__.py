"""The simulator as reinforcement-learning environments, for Gymnasium and for PettingZoo."""

try:
    import gymnasium

    from dds.envs.drivers import DriverControls
    from dds.envs.fleet import FleetControls
    from dds.envs.kinds import KINDS, make_vec
    from dds.envs.matching import PAIR_FEATURES, MatchingControls
    from dds.envs.policy import Policy, as_strategy
    from dds.envs.single import DriversEnv, Env, FleetEnv
except ModuleNotFoundError as error:
    raise ImportError(f"dds.envs needs {error.name}: in the DDS checkout, run pip install '.[rl]'") from error

__all__ = [
    "PAIR_FEATURES",
    "DriverControls",
    "DriversEnv",
    "Env",
    "FleetControls",
    "FleetEnv",
    "MatchingControls",
    "Policy",
    "as_strategy",
    "make_vec",
]

for _kind in KINDS:
    gymnasium.register(
        f"dds/{_kind.title()}-v0", "dds.envs:Env", vector_entry_point="dds.envs:make_vec", kwargs={"kind": _kind}
    )
