"""Training, before a batch's runs, every model that it needs and that its folder lacks."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from dds.batch.jobs import Shipping, train_model
from dds.batch.plan import Stage
from dds.batch.players import Half, Lesson, Player
from dds.batch.progress import Meter
from dds.batch.serving import Failed, Job
from dds.batch.workers import Pool
from dds.files import write_atomically
from dds.learning.model import read_model
from dds.results.store import Store


def train_all(
    plan: list[Stage], pool: Pool, models: Path, store: Store, meter: Meter, device: str
) -> dict[str, Failed]:
    """Train into the folder `models`, and return the trainings that failed, by name."""
    wanted: dict[str, tuple[Lesson, Stage]] = {}
    for stage in plan:
        for player in stage.players:
            for lesson in player.lessons.values():
                if lesson.name not in wanted and not _is_trained(lesson, models, store):
                    wanted[lesson.name] = lesson, stage
                    meter.say(
                        f"{player.label} has no model, so it is trained first on the history of {stage.label}: "
                        f"{lesson.episodes:,} episodes, training seed {lesson.seed}."
                    )
    if not wanted:
        return {}
    models.mkdir(exist_ok=True)
    failed, episodes = {}, dict.fromkeys(wanted, 0)

    def jobs() -> Iterator[tuple[str, Job]]:
        shipping = Shipping(pool)
        for name, (lesson, stage) in wanted.items():
            out = (models / lesson.files["best"]).absolute() if pool.shares_files else None
            yield name, Job(train_model, shipping.parcels(stage, name, lesson), (out, device))

    def reach(name: str, episode: int) -> None:
        meter.advance(episode - episodes[name])
        episodes[name] = episode

    with meter.counting("Episodes", sum(lesson.episodes for lesson, _ in wanted.values())):
        for name, outcome in (ended for burst in pool.run(jobs(), reach) for ended in burst):
            if isinstance(outcome, Failed):
                failed[name] = outcome
            else:
                for file, content in outcome.items():
                    write_atomically(models / file, content)
                store.save_note(f"trained {name}", True)
                reach(name, wanted[name][0].episodes)
    return failed


def with_models(plan: list[Stage], models: Path, failed: dict[str, Failed]) -> list[Stage]:
    """The plan, with each trained model in the hands of its players."""

    trained: dict[Path, Half] = {}

    def taught(player: Player) -> Player:
        halves = list(player.halves)
        for at, lesson in player.lessons.items():
            if lesson.name not in failed:
                if (file := lesson.files[lesson.keep]) not in trained:
                    trained[file] = replace(lesson.half, model=read_model(models / file).playable())
                halves[at] = trained[file]
        return replace(player, halves=tuple(halves))

    return [replace(stage, players=list(map(taught, stage.players))) for stage in plan]


def _is_trained(lesson: Lesson, models: Path, store: Store) -> bool:
    return bool(store.note(f"trained {lesson.name}")) and all(
        (models / each).exists() for each in lesson.files.values()
    )
