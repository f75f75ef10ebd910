"""The process CPU time that a bonus adds to a stock run. Arguments: ALGORITHM TASK FRAMES SEED...

The bonus and the rest are timed in the same run, so other load on the machine slows both alike.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from benchmarl.algorithms import algorithm_config_registry
from benchmarl.environments import task_config_registry
from benchmarl.models import MlpConfig

import benchmarl_explore as explore
from benchmarl_explore.algorithms.shaped_reward import ShapedReward

spent: list[float] = []


def timed(method: Callable[..., Any]) -> Callable[..., Any]:
    """``method``, with the time of each call added to ``spent``."""

    def call(*arguments: Any) -> Any:
        start = time.process_time()
        result = method(*arguments)
        spent.append(time.process_time() - start)
        return result

    return call


def added_share(algorithm: str, bonus: str, task: str, frames: int, seed: int) -> float:
    """The time in the bonus, over the rest of the run's."""
    stock = algorithm_config_registry[algorithm].get_from_yaml()
    preset = explore.experiment_preset(task, on_policy=stock.on_policy())
    with tempfile.TemporaryDirectory() as folder:
        experiment = explore.ExploreExperiment(
            task_config_registry[task].get_from_yaml(),
            explore.with_bonus(stock, bonus),
            explore.model_preset(task),
            seed,
            replace(preset, max_n_frames=frames, save_folder=folder),
            MlpConfig.get_from_yaml(),
            threads=1,
        )
        spent.clear()
        start = time.process_time()
        experiment.run(progress=False)
        return sum(spent) / (time.process_time() - start - sum(spent))


if __name__ == "__main__":
    for name in ("collected", "sampled"):
        setattr(ShapedReward, name, timed(getattr(ShapedReward, name)))
    algorithm, task, frames, *seeds = sys.argv[1:]
    for bonus in ("tmae", "counts", "rnd"):
        shares = [added_share(algorithm, bonus, task, int(frames), int(seed)) for seed in seeds]
        print(f"{algorithm}+{bonus} on {task}:", *(f"{share:.0%}" for share in shares))
