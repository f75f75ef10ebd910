"""BenchMARL's logger, with files that survive a resume and memory that does not grow."""

import codecs
import math
import re
import time
import warnings
from collections import defaultdict
from copy import copy
from pathlib import Path
from typing import Any

import numpy as np
from benchmarl.experiment.logger import JsonWriter, Logger
from PIL import Image
from tensordict import TensorDictBase
from torch import Tensor
from torchrl.record import TensorboardLogger, WandbLogger

from benchmarl_explore.run_folder import replacing, write_json

FLUSH_SECONDS = 10
ROW = re.compile(rb"^(\d+),(-?inf|[-+.\deE]+)\r?\n", re.MULTILINE)


def save_gif(frames: Any, path: Path) -> None:
    """Write ``[height, width, 3]`` frames as an animation at 20 a second."""
    first, *rest = (Image.fromarray(np.asarray(frame, dtype=np.uint8)) for frame in frames)
    path.parent.mkdir(parents=True, exist_ok=True)
    first.save(path, "GIF", save_all=True, append_images=rest, duration=50, loop=0)


class CsvFiles:
    """One file of ``iteration,value`` rows per metric, where TorchRL's CSV logger puts them.

    Rows wait in memory for :meth:`flush`, since opening every file in every iteration is slow.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        (folder / "scalars").mkdir(parents=True, exist_ok=True)
        self.waiting: defaultdict[str, list[str]] = defaultdict(list)

    def log_scalar(self, name: str, value: float, step: int) -> None:
        """Append a row."""
        self.waiting[name].append(f"{step},{float(value)}\n")

    def flush(self) -> None:
        """Write the waiting rows."""
        while self.waiting:
            name, rows = self.waiting.popitem()
            with open(f"{self.folder}/scalars/{name}.csv", "a") as file:
                file.writelines(rows)

    def log_hparams(self, hparams: dict[str, Any]) -> None:
        """The run's record already holds them."""

    def rewind(self, iteration: int) -> None:
        """Drop the rows from ``iteration`` on, and any that are cut short or damaged."""
        self.flush()
        for path in self.folder.glob("scalars/*.csv"):
            rows = ROW.findall(path.read_bytes().removeprefix(codecs.BOM_UTF8))
            with replacing(path) as file:
                file.writelines(b"%s,%s\n" % row for row in rows if int(row[0]) < iteration)


class ResultsFile(JsonWriter):
    """The results JSON, replaced atomically, with one step for each evaluation."""

    def write(self, total_frames: int, metrics: dict[str, Tensor], evaluation_step: int) -> None:
        """Add to the evaluation at ``total_frames``. Steps are numbered in order from one."""
        data = self.run_data
        last = len(data) - 1
        if not last or data[f"step_{last}"]["step_count"] != total_frames:
            last += 1
        step = data.setdefault(f"step_{last}", {"step_count": total_frames})
        for name, values in metrics.items():
            step[name] = values.tolist()
            # BenchMARL puts the best single episode here, which cannot tell 3% success from 90%.
            data["absolute_metrics"][name] = [float(values.mean())]
        write_json(self.path, self.data)

    def rewind(self, run_data: dict[str, Any]) -> None:
        """Go back to the evaluations that a checkpoint knew."""
        self.run_data.clear()
        self.run_data.update(run_data)
        if len(run_data) > 1:
            write_json(self.path, self.data)
        else:
            self.path.unlink(missing_ok=True)


class RunLogger(Logger):
    """Takes BenchMARL's arguments. ``latest`` holds the last value of each metric."""

    def __init__(self, experiment_config: Any, **names: Any) -> None:
        others = copy(experiment_config)
        others.loggers = [name for name in experiment_config.loggers if name != "csv"]
        super().__init__(experiment_config=others, **names)
        folder, name = Path(names["folder_name"]), names["experiment_name"]
        if "csv" in experiment_config.loggers:
            self.loggers.append(CsvFiles(folder / name))
        if experiment_config.create_json:
            keys = (self.algorithm_name, self.task_name, self.environment_name, self.seed)
            self.json_writer = ResultsFile(str(folder), f"{name}.json", *keys)
        self.videos = folder / "videos"
        self.latest: dict[str, float] = {}
        self._flushed = time.monotonic()

    def flush(self) -> None:
        """Bring the CSV files up to date."""
        for logger in self.loggers:
            if isinstance(logger, CsvFiles):
                logger.flush()
        self._flushed = time.monotonic()

    def commit(self) -> None:
        """End an iteration."""
        super().commit()
        if time.monotonic() - self._flushed > FLUSH_SECONDS:
            self.flush()

    def log_frames(self, frames: list[Any], total_frames: int) -> None:
        """Save an evaluation episode as a GIF. TorchRL's video writers need more packages."""
        save_gif(frames, path := self.videos / f"eval_{total_frames}.gif")
        for logger in self.loggers:
            if isinstance(logger, WandbLogger):
                import wandb

                logger.experiment.log({"eval/video": wandb.Video(str(path))}, commit=False)

    def log(self, dict_to_log: dict[str, float], step: int | None = None) -> None:
        """Log the values that are defined. A mean over no episodes is not."""
        defined = {name: value for name, value in dict_to_log.items() if not math.isnan(value)}
        self.latest |= defined
        super().log(defined, step)

    def log_collection(
        self, batch: TensorDictBase, task: Any, total_frames: int, step: int
    ) -> float:
        """As BenchMARL's, without its warning about a batch in which no episode ends."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "No episode terminated")
            return float(super().log_collection(batch, task, total_frames, step))

    def state_dict(self) -> dict[str, Any]:
        """The evaluations so far, and the latest values."""
        results = (
            {"absolute_metrics": {}} if self.json_writer is None else self.json_writer.run_data
        )
        return {"results": results, "latest": self.latest}

    def rewind(self, iteration: int, state: dict[str, Any] | None) -> None:
        """Forget what was logged from ``iteration`` on, since it is about to happen again."""
        state = state or self.state_dict()
        self.latest = dict(state["latest"])
        if self.json_writer is not None:
            self.json_writer.rewind(dict(state["results"]))
        for logger in self.loggers:
            if isinstance(logger, CsvFiles):
                logger.rewind(iteration)
            elif isinstance(logger, TensorboardLogger) and iteration:
                logger.experiment.close()
                logger.experiment = type(logger.experiment)(
                    logger.experiment.log_dir, purge_step=iteration
                )

    def finish(self) -> None:
        """Flush and close every logger."""
        self.flush()
        super().finish()
        for logger in self.loggers:
            if isinstance(logger, TensorboardLogger):
                logger.experiment.close()


def make_logger(experiment: Any) -> RunLogger:
    """The logger of an experiment that has its names and its folder."""
    names = ("algorithm_name", "model_name", "environment_name", "task_name", "seed")
    labels = {name: getattr(experiment, name) for name in names}
    configs = {
        f"{name}_config": vars(getattr(experiment, f"{name}_config"))
        for name in ("algorithm", "model", "critic_model")
    }
    hparams = (
        labels
        | configs
        | {"experiment_config": vars(experiment.config), "task_config": experiment.task.config}
    )
    logger = RunLogger(
        experiment.config,
        experiment_name=experiment.name,
        folder_name=str(experiment.folder_name),
        group_map=experiment.group_map,
        project_name=experiment.config.project_name,
        wandb_extra_kwargs={**experiment.config.wandb_extra_kwargs, "config": hparams},
        **labels,
    )
    logger.log_hparams(**hparams)
    return logger
