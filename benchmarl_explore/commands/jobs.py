"""A Hydra job as an experiment, and how jobs behave in a sweep."""

import hashlib
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import is_dataclass
from pathlib import Path
from typing import Any

from benchmarl import hydra_config
from benchmarl.environments import task_config_registry
from omegaconf import DictConfig, OmegaConf

from benchmarl_explore import run_folder
from benchmarl_explore.commands.train import train
from benchmarl_explore.errors import UserError, require
from benchmarl_explore.experiment import ExploreExperiment, Interrupted, checkpoints, signals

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
    return {
        "task": task_config_registry[task_name].get_task(
            vars(task) if is_dataclass(task) else task
        ),
        "algorithm_config": hydra_config.load_algorithm_config_from_hydra(cfg.algorithm),
        "model_config": model,
        "critic_model_config": critic,
        "config": hydra_config.load_experiment_config_from_hydra(cfg.experiment),
        **{name: cfg[name] for name in ("seed", "threads", "init_from")},
    }


def open_job(cfg: DictConfig, task_name: str, folder: Path) -> ExploreExperiment:
    """The experiment of a job. If the same job ran in ``folder`` before, it carries on.

    That is what a scheduler needs when it requeues a job.
    """
    own = arguments(cfg, task_name)
    config = own["config"]
    digest = hashlib.sha256((task_name + OmegaConf.to_yaml(cfg, resolve=True)).encode()).hexdigest()
    marker, earlier = folder / f".job_{digest[:16]}", None
    if marker.is_file() and (folder / marker.read_text() / run_folder.RECORD).is_file():
        earlier = (folder / marker.read_text()).resolve()
        config.restore_file = checkpoints.resume_point(earlier)
    elif config.save_folder is None and config.restore_file is None:
        config.save_folder = str(folder)
    experiment = ExploreExperiment(**own, folder=earlier)
    marker.write_text(os.path.relpath(experiment.folder_name, folder.resolve()))
    return experiment


def run_in_sweep(start: Callable[[], ExploreExperiment], label: str) -> None:
    """Train without a progress bar. After a signal, this worker starts nothing more."""
    global _stopping
    if _stopping:
        return
    try:
        train(start(), progress=False)
    except Interrupted as stop:
        # Raising would make the pool kill the other workers while they save.
        _stopping = True
        print(f"Stopped and saved {stop.folder}", file=sys.stderr, flush=True)
    except Exception as error:
        print(f"Failed: {label}: {error}", file=sys.stderr, flush=True)
        raise


@contextmanager
def sweeping() -> Iterator[None]:
    """While local workers run: pass a signal on to them, and wait until they have saved."""
    with signals.deferred(forward=True) as received:
        try:
            yield
        except Exception:
            if not received:  # A worker between two runs dies of the signal.
                raise
    if received or _stopping:
        raise KeyboardInterrupt("The sweep has stopped. Continue with: benchmarl resume SWEEP_DIR")
