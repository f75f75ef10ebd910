"""The order of a run: when it trains, evaluates, logs, saves and stops."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarl_explore.experiment import signals, training
from benchmarl_explore.experiment.progress import Progress


class Interrupted(KeyboardInterrupt):
    """A signal stopped the run, after it had saved a checkpoint."""

    def __init__(self, number: int, folder: Path) -> None:
        super().__init__(number, folder)
        self.number = number
        self.folder = folder


def run(experiment: Any, progress: bool) -> None:
    """Iterate until the run has finished. A signal waits for the end of its iteration."""
    total = experiment.config.get_max_n_frames(experiment.on_policy)
    bar = Progress(experiment.algorithm_name, experiment.total_frames, total, progress)
    with bar, training.tuned_process(), signals.deferred() as received:
        while not experiment.finished:
            iterate(experiment, received)
            bar.show(experiment.total_frames, experiment.logger.latest, experiment.group_map)
    if received:  # It came after the last iteration had looked.
        raise Interrupted(received[0], experiment.folder_name)


def iterate(experiment: Any, received: Sequence[int] = ()) -> None:
    """Train on one batch and do what is then due. ``received`` fills with any signals."""
    config, before, start = experiment.config, experiment.total_frames, time.perf_counter()
    try:
        timers = training.collect_and_learn(experiment)
    except Exception as error:
        # Ctrl-C also reaches simulators in other processes, and collection then fails.
        if not received or experiment.total_frames > before:
            raise
        experiment._save_experiment()
        raise Interrupted(received[0], experiment.folder_name) from error

    def due(interval: int) -> bool:
        return interval > 0 and experiment.total_frames // interval > before // interval

    evaluating = config.evaluation and (
        not before or experiment.finished or due(config.evaluation_interval)
    )
    if evaluating:
        experiment._evaluation_loop()
    timers["iteration_time"] = time.perf_counter() - start
    experiment.total_time += timers["iteration_time"]
    logs = {f"timers/{name}": value for name, value in timers.items()} | {
        "timers/total_time": experiment.total_time,
        "counters/current_frames": experiment.total_frames - before,
        "counters/total_frames": experiment.total_frames,
        "counters/iter": experiment.n_iters_performed,
    }
    experiment.logger.log(logs, step=experiment.n_iters_performed)
    experiment.logger.commit()
    experiment.n_iters_performed += 1
    if evaluating and (config.checkpoint_interval or config.checkpoint_at_end):
        experiment.best_checkpoint.save_if_best(experiment)
    number = received[0] if received else None
    if (
        number
        or due(config.checkpoint_interval)
        or (experiment.finished and config.checkpoint_at_end)
    ):
        experiment._save_experiment()
    elif evaluating:
        experiment.directory.write_summary(experiment)
    if number:
        raise Interrupted(number, experiment.folder_name)
