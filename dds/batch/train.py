"""One training, from Python or for `dds train`."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any

from dds import limits
from dds.errors import InputError
from dds.kernel.strategy import Strategy
from dds.learning import training
from dds.learning.learner import Learner
from dds.learning.model import read_model
from dds.learning.training import Row
from dds.plugins import run_keys
from dds.plugins.find import find, resolve
from dds.report.learning_curve import write_curve
from dds.scenario.load import load
from dds.scenario.night import History
from dds.scenario.scenario import Scenario


class Trained(Strategy):
    """The best model of a training. It plays as a strategy, and stands for its file's path."""

    def __init__(self, learner: Learner, path: Path) -> None:
        best = read_model(path)
        self.path, self.learner = path, learner.with_model(best)
        self.episode: int = best.about["episode"]
        self.score: float = best.about["score"]
        """On the validation nights."""
        self.curve: list[Row] = read_model(training.last_path(path)).about["curve"]

    def __fspath__(self) -> str:
        return str(self.path)

    __repr__ = __fspath__

    def ready_for(self, history: History) -> Any:
        return self.learner.ready_for(history)


def train(
    scenario: Scenario | str | PathLike[str],
    strategy: str | Learner | type[Learner],
    episodes: int | None = None,
    out: str | PathLike[str] = "model.npz",
    seed: int = 0,
    device: str = "auto",
    on_checkpoint: Callable[[Row], object] | None = None,
    say: Callable[[str], None] | None = None,
) -> Trained:
    """Do what `dds train` does, and return the best model as a strategy.

    `on_checkpoint` is called with each new row of the learning curve, and may raise an exception to stop. `say` is
    called with messages about resuming. The other arguments are the command's flags.
    """
    if episodes is not None:
        limits.check_whole("episodes", episodes, 1)
    limits.check_whole("seed", seed, 0)
    spec, learner = find(strategy), learner_of(strategy)
    loaded, out = scenario if isinstance(scenario, Scenario) else load(scenario), Path(out)
    source = run_keys.of_training(run_keys.with_key(spec, learner), loaded)
    training.train(learner, loaded, out, episodes and int(episodes), int(seed), device, on_checkpoint, say, source)
    trained = Trained(learner, out)
    write_curve(training.plot_path(out), trained.curve, f"{spec.label} on {loaded.name}")
    return trained


def learner_of(strategy: str | Learner | type[Learner]) -> Learner:
    spec = find(strategy)
    if len(spec.halves) > 1:
        raise InputError(f"train each half of {spec.label} by itself, then give it its model=FILE")
    if not isinstance(learner := resolve(strategy), Learner):
        raise InputError(f"{spec.label} does not learn, so it needs no training; `dds list` marks those that do")
    return learner
