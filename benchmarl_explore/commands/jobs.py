"""A Hydra job as an experiment, and how jobs behave in a sweep."""

import hashlib
import os
import signal
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, is_dataclass, replace
from pathlib import Path
from typing import Any

from benchmarl import hydra_config
from filelock import FileLock
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import DictConfig, OmegaConf

from benchmarl_explore import run_folder, task_files
from benchmarl_explore.algorithms import QmixPlusConfig, with_bonus
from benchmarl_explore.commands.config_keys import check_keys
from benchmarl_explore.commands.train import train
from benchmarl_explore.errors import UserError, require
from benchmarl_explore.experiment import ExploreExperiment, Interrupted, checkpoints, signals
from benchmarl_explore.experiment.reopen import recorded_config

INDEX = ".jobs"
"""A folder with a file for each job, named by a digest, that holds the path of the job's run."""
STOPPED = "The sweep has stopped. Continue with: benchmarl resume SWEEP_DIR"

_stopping = False


def arguments(cfg: DictConfig, task_name: str) -> dict[str, Any]:
    """The arguments of ``ExploreExperiment`` that a composed config describes."""
    task: Any = OmegaConf.to_object(cfg.task)
    try:
        model = hydra_config.load_model_config_from_hydra(cfg.model)
        critic = hydra_config.load_model_config_from_hydra(cfg.critic_model)
    except (TypeError, AttributeError, ImportError, ValueError) as error:
        raise UserError(f"The model config is not valid: {str(error).splitlines()[0]}.") from error
    for name in ("seed", "threads"):
        require(isinstance(cfg[name], int), name, cfg[name], "a whole number")
    bonus: Any = OmegaConf.to_object(cfg.bonus) if cfg.get("bonus") else None
    algorithm = hydra_config.load_algorithm_config_from_hydra(cfg.algorithm)
    return {
        "task": task_files.load_task(task_name, vars(task) if is_dataclass(task) else task),
        "algorithm_config": with_bonus(algorithm, bonus) if bonus else algorithm,
        "model_config": model,
        "critic_model_config": critic,
        "config": hydra_config.load_experiment_config_from_hydra(cfg.experiment),
        **{name: cfg[name] for name in ("seed", "threads", "init_from", "stop_at")},
    }


def digest(value: object) -> str:
    """A short name for plain data."""
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def config_dirs(hydra: Any) -> list[str]:
    """The folders that the user added to the search path, from Hydra's own config."""
    return [
        source["path"]
        for source in hydra.get("runtime", {}).get("config_sources", [])
        if source["schema"] == "file"
        and source["provider"].startswith(("command-line", "hydra.searchpath"))
    ]


def command_digest(config_name: str, folders: Sequence[str], overrides: Sequence[str]) -> str:
    """Names a job by how it was asked for, which stays true when a default changes."""
    return digest([config_name, list(folders), sorted(overrides)])


def find_run(root: Path, name: str) -> Path | None:
    """The run that ``root``'s index holds under the digest ``name``, if it still exists."""
    entry = root / INDEX / name
    folder = root / os.fsdecode(entry.read_bytes()) if entry.is_file() else None
    return folder.resolve() if folder and (folder / run_folder.RECORD).is_file() else None


@dataclass
class Job:
    """One composed config. If it has run under ``root`` before, that run carries on.

    So a requeued job continues, and a sweep that is repeated with more seeds trains only those.

    Attributes:
        cfg: the config.
        hydra: Hydra's own config.
        task_name: the value of ``task=``.
        folder: where a new run goes.
        root: the sweep's folder, or ``folder`` for a single run.
        command: the job's :func:`command_digest`.
        overrides: the job's command line, with one value for each key.
        changes: experiment settings from ``benchmarl resume``, which leave it the same job.
    """

    cfg: DictConfig
    hydra: DictConfig
    task_name: str
    folder: Path
    root: Path
    command: str
    overrides: Sequence[str]
    changes: Mapping[str, Any] = field(default_factory=dict)

    @property
    def identity(self) -> str:
        """The digest of the resolved config."""
        return digest([self.task_name, OmegaConf.to_yaml(self.cfg, resolve=True, sort_keys=True)])

    def _enter_in_index(self, run: Path) -> None:
        (self.root / INDEX).mkdir(exist_ok=True)
        for name in (self.identity, self.command):
            with run_folder.replacing(self.root / INDEX / name, durable=True) as file:
                file.write(os.fsencode(os.path.relpath(run, self.root.resolve())))

    def _refuse_unused(self, algorithm: Any, model: Any) -> None:
        """A setting that was typed is meant to have an effect, even at its default value."""
        if isinstance(algorithm, QmixPlusConfig):
            given = {
                item.key_or_group.removeprefix("algorithm."): item.value()
                for item in OverridesParser.create().parse_overrides(list(self.overrides))
                if item.key_or_group.startswith("algorithm.") and not item.is_delete()
            }
            algorithm.refuse_unused(bool(model.is_rnn), given)

    def run(self, progress: bool = True) -> float | None:
        """Train whatever is left. Returns the run's score."""
        check_keys(self.cfg, self.hydra)
        parts = arguments(self.cfg, self.task_name)
        changes = dict(self.changes)
        parts["stop_at"] = changes.pop("stop_at", parts["stop_at"])
        config = replace(parts.pop("config"), **changes)
        if (earlier := find_run(self.root, self.identity)) is not None:
            recorded, on_policy = recorded_config(earlier), parts["algorithm_config"].on_policy()
            if recorded.get_max_n_frames(on_policy) >= config.get_max_n_frames(on_policy):
                # `benchmarl resume` may have made it longer since.
                config.max_n_frames = recorded.max_n_frames
                config.max_n_iters = recorded.max_n_iters
                if (summary := run_folder.read_summary(earlier)).get("finished"):
                    self._enter_in_index(earlier)
                    print(f"Already finished: {earlier}", flush=True)
                    return summary.get("score")
            config.restore_file = checkpoints.resume_point(earlier)
        elif config.restore_file is None:
            self._refuse_unused(parts["algorithm_config"], parts["model_config"])
            config.save_folder = config.save_folder or str(self.folder)
        experiment = ExploreExperiment(**parts, config=config, folder=earlier)
        self._enter_in_index(experiment.folder_name)
        return train(experiment, progress)

    def run_in_turn(self) -> float | None:
        """Train without a progress bar, after any job with the same config has ended."""
        (self.root / INDEX).mkdir(exist_ok=True)
        with FileLock(self.root / INDEX / f"{self.identity}.lock"):
            return self.run(progress=False)


def run_in_sweep(run: Callable[[], float | None], label: str) -> float | None:
    """Call ``run``, and say so at once if it fails. After a signal, this worker starts no more."""
    global _stopping
    while not _stopping:
        try:
            return run()
        except Interrupted as stop:
            if signals.requeue_signal() and stop.number != signal.SIGINT:
                continue  # submitit requeues on a signal of its own, which may be yet to come.
            _stopping = True
            print(f"Stopped and saved {stop.folder}", file=sys.stderr, flush=True)
        except Exception as error:
            print(f"Failed: {label}: {error}", file=sys.stderr, flush=True)
            raise
    # A KeyboardInterrupt would make the pool kill the other workers while they save.
    raise UserError(STOPPED)


@contextmanager
def sweeping() -> Iterator[None]:
    """While local workers run: pass a signal on to them, and wait until they have saved."""
    with signals.deferred(forward=True) as received:
        try:
            yield
        except Exception:
            if not received:
                raise
    if received or _stopping:
        raise KeyboardInterrupt(STOPPED)
