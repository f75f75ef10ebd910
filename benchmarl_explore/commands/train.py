"""Runs an experiment, and tells the user how it went."""

import logging

from benchmarl_explore import run_folder
from benchmarl_explore.experiment import ExploreExperiment
from benchmarl_explore.experiment.progress import describe


def train(experiment: ExploreExperiment, progress: bool = True) -> float | None:
    """Train to the end, then print the result and where the files are. Returns the score."""
    logging.getLogger("torchrl").setLevel(logging.WARNING)
    experiment.run(progress)
    task = f"{experiment.environment_name}/{experiment.task_name}"
    result = describe(experiment.logger.latest, experiment.group_map, "eval")
    print(
        f"{experiment.algorithm_name} on {task}, seed {experiment.seed}: "
        f"{experiment.total_frames:,} frames in {experiment.total_time:.0f} s.",
        *([f"Final evaluation: {result}."] if result else []),
        *([f"It stopped on reaching stop_at={experiment.stop_at}."] if experiment.solved else []),
        f"Files: {experiment.folder_name}",
        *filter(None, [run_folder.read_summary(experiment.folder_name).get("diagnosis")]),
        sep="\n",
        flush=True,
    )
    return experiment.scores.final()
