"""Keeps the checkpoint of a run's best evaluation."""

from dataclasses import replace
from typing import Any

from benchmarl_explore.experiment import checkpoints
from benchmarl_explore.run_folder import BEST


class BestCheckpoint:
    """Remembers the score and mean return of the checkpoint that it keeps."""

    def __init__(self) -> None:
        self.score: list[float] | None = None

    def save_if_best(self, experiment: Any) -> None:
        """Save the run, without its replay, if its last evaluation is the best so far."""
        folder, config = experiment.folder_name, experiment.config
        path, latest = folder / BEST, experiment.scores.history[-1]
        if self.score is None and path.is_file():  # It may be newer than the last checkpoint.
            self.score = checkpoints.load(path)["scores"][-1]
        if self.score is None or latest > self.score:
            experiment.config = replace(config, exclude_buffer_from_checkpoint=True)
            try:
                checkpoints.write(experiment.state_dict(), path, folder)
            finally:
                experiment.config = config
            self.score = latest
