"""The folder that a running experiment owns."""

import os
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from benchmarl.experiment import ExperimentConfig
from filelock import FileLock, Timeout
from hydra.core.hydra_config import HydraConfig
from torchrl.record.loggers import generate_exp_name

from benchmarl_explore import run_folder
from benchmarl_explore.errors import UserError
from benchmarl_explore.experiment import checkpoints, record
from benchmarl_explore.metrics import ExplorationMetrics


class RunDirectory:
    """Chooses a run's folder, locks it, and keeps its record and summary.

    Args:
        config: says where to save, and what to restore.
        folder: an existing run folder, which overrides that.
        read_only: never touch the folder.
    """

    def __init__(self, config: ExperimentConfig, folder: Path | None, read_only: bool) -> None:
        self.config = config
        self.read_only = read_only
        if folder is None and config.restore_file is not None and config.save_folder is None:
            folder = Path(config.restore_file).resolve().parent.parent
            if not (folder / run_folder.RECORD).is_file():
                checkpoints.load(Path(config.restore_file))  # Says what is wrong with it.
                folder = None
        self.existing = folder
        self.lock: FileLock | None = None

    def choose(self, label: str) -> tuple[str, Path]:
        """The run's name and folder. Nothing is created yet."""
        if self.existing is not None:
            self.name = Path(str(run_folder.read_record(self.existing)["name"])).name.lstrip(".")
            self.folder = self.existing
        else:
            default = (
                HydraConfig.get().runtime.output_dir if HydraConfig.initialized() else os.getcwd()
            )
            self.name = generate_exp_name(label, "")
            self.folder = (
                Path(self.config.save_folder or default).expanduser().resolve() / self.name
            )
        return self.name, self.folder

    def claim(self, on_policy: bool) -> None:
        """Create the folder and become its only writer, unless that would lose results."""
        if self.read_only:
            return
        self.folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.folder / ".lock", thread_local=False)
        try:
            lock.acquire(blocking=False)
        except Timeout as error:
            raise UserError(f"Another process is writing {self.folder}. Stop it first.") from error
        self.lock = lock
        saved, restored = checkpoints.listing(self.folder), self.config.restore_file
        if saved and not (restored and saved[-1].name == Path(restored).name):
            raise UserError(
                f"{self.folder} has a newer checkpoint, {saved[-1].name}, "
                "which this would overwrite. "
                "Resume from that one, or set experiment.save_folder to branch off."
            )
        frames = checkpoints.frames_of(saved[-1]) if saved else 0
        length = self.config.get_max_n_frames(on_policy)
        if frames >= length + self.config.n_envs_per_worker(on_policy):  # Beyond rounding.
            raise UserError(
                f"{self.folder} has already trained for {frames:,} frames, "
                f"so its length cannot become {length:,}."
            )
        summary = run_folder.read_summary(self.folder)
        at_end = saved and frames == summary.get("frames")
        if summary.get("finished") and not (at_end or (saved and self.config.checkpoint_at_end)):
            raise UserError(
                f"{self.folder} has finished and has no final checkpoint, so going on would "
                "discard its results. Start a new run instead."
            )
        for partial in self.folder.rglob("*.partial"):
            partial.unlink()

    def release(self) -> None:
        """Let others write."""
        if self.lock is not None:
            self.lock.release()
            self.lock = None

    def abandon(self) -> None:
        """Release the folder after a failed start, and remove it if it was made for this one."""
        created = self.lock is not None and self.existing is None
        self.release()
        if created:
            shutil.rmtree(self.folder)

    def write_record(self, experiment: Any, config: ExperimentConfig) -> None:
        """Write down what is needed to build ``experiment`` again."""
        arguments = {
            name: getattr(experiment, name)
            for name in (
                "task",
                "algorithm_config",
                "model_config",
                "critic_model_config",
                "seed",
                "init_from",
            )
        }
        arguments["config"] = replace(config, save_folder=None, restore_file=None)
        arguments["threads"] = torch.get_num_threads()
        if experiment.stop_at is not None:
            arguments["stop_at"] = experiment.stop_at
        # A resumed run keeps the versions that it started with, and notes any others.
        earlier = {} if self.existing is None else run_folder.read_record(self.folder)
        versions = earlier.get("versions", [])
        current = record.versions()
        content = {
            "format": run_folder.FORMAT,
            "name": self.name,
            "algorithm": experiment.algorithm_name,
            "task": f"{experiment.environment_name}/{experiment.task_name}",
            "compiled": getattr(experiment.algorithm, "compiled", False),
            "versions": versions if current in versions else [*versions, current],
            "experiment": record.encode(arguments),
        }
        run_folder.write_yaml(self.folder / run_folder.RECORD, content, durable=True)
        self.write_summary(experiment)

    def write_summary(self, experiment: Any, diverged: bool = False) -> None:
        """Write down how far the run has got."""
        metrics = next(c for c in experiment.callbacks if isinstance(c, ExplorationMetrics))
        summary = {
            "finished": experiment.finished and not diverged,
            "frames": experiment.total_frames,
            "seconds": round(experiment.total_time, 3),
        }
        outcome = {
            "score": experiment.scores.final(),
            "solved": experiment.solved or None,
            "diverged": diverged or None,
            "diagnosis": experiment.diagnosis.explain() if summary["finished"] else None,
        }
        summary |= {name: value for name, value in outcome.items() if value is not None}
        experiment.logger.flush()
        if metrics.visits is not None:
            with run_folder.replacing(self.folder / run_folder.VISITS) as file:
                np.save(file, metrics.visits.numpy())
        run_folder.write_yaml(
            self.folder / run_folder.SUMMARY, summary | metrics.totals, durable=True
        )
