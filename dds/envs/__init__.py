"""The simulator as a reinforcement-learning environment, for PettingZoo and for Gymnasium."""

try:
    from dds.envs.drivers import DriversEnv
    from dds.envs.fleet import FleetEnv
    from dds.envs.policy import as_strategy
except ModuleNotFoundError as error:
    raise ImportError(f"dds.envs needs {error.name}: in the DDS checkout, run pip install '.[rl]'") from error

__all__ = ["DriversEnv", "FleetEnv", "as_strategy"]
