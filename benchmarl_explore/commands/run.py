"""``benchmarl run``: one run or a sweep, configured by Hydra."""

import os
import sys
from dataclasses import is_dataclass
from pathlib import Path
from typing import Any, cast

import hydra
from benchmarl import hydra_config
from benchmarl.environments import task_config_registry
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from benchmarl_explore import run_folder
from benchmarl_explore.commands import listing
from benchmarl_explore.commands.train import train
from benchmarl_explore.errors import UserError, unknown
from benchmarl_explore.experiment import ExploreExperiment, open_run


def build(cfg: DictConfig, task_name: str) -> ExploreExperiment:
    """The experiment that a composed config describes."""
    task: Any = OmegaConf.to_object(cfg.task)
    try:
        models = [
            hydra_config.load_model_config_from_hydra(cfg[key]) for key in ("model", "critic_model")
        ]
    except (TypeError, AttributeError, ImportError, ValueError) as error:
        raise UserError(f"The model config is not valid: {str(error).splitlines()[0]}.") from error
    for name in ("seed", "threads"):
        if not isinstance(cfg[name], int):
            raise UserError(f"{name}={cfg[name]} is not valid: it must be a whole number.")
    return ExploreExperiment(
        task=task_config_registry[task_name].get_task(vars(task) if is_dataclass(task) else task),
        algorithm_config=hydra_config.load_algorithm_config_from_hydra(cfg.algorithm),
        model_config=models[0],
        critic_model_config=models[1],
        seed=cfg.seed,
        config=hydra_config.load_experiment_config_from_hydra(cfg.experiment),
        threads=cfg.threads,
        init_from=cfg.init_from,
    )


def job(cfg: DictConfig) -> None:
    """Train one configuration."""
    train(build(cfg, cast(str, HydraConfig.get().runtime.choices["task"])))


def _explain(error: Exception) -> UserError:
    """Hydra's or OmegaConf's complaint, in a line."""
    if isinstance(error, MissingConfigException) and error.missing_cfg_file:
        group, _, name = error.missing_cfg_file.partition("/")
        if group == "task" or name.startswith("for_task/"):
            return unknown("task", name.removeprefix("for_task/"), task_config_registry)
        return unknown(
            group, name, listing.algorithms() if group == "algorithm" else error.options or []
        )
    if isinstance(error, MissingMandatoryValue):
        return UserError(f"{error.full_key} must be set, as in {error.full_key}=VALUE.")
    first = str(error).strip().splitlines()[0]
    if first.startswith(("You must specify", "Error resolving interpolation '${task}'")):
        return UserError("Choose both algorithm=NAME and task=NAME. `benchmarl list` shows them.")
    cause = error.__cause__
    if isinstance(cause, OmegaConfBaseException):
        first = f"{first.rstrip('.')}: {str(cause).splitlines()[0]}"
    return UserError(first)


def main(overrides: list[str]) -> None:
    """Hand the command line to Hydra."""
    sys.argv = ["benchmarl run", *overrides]
    sys.path.append(os.getcwd())  # For the user's own bonuses and environments.
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then raises errors instead of printing them.
    try:
        hydra.main("pkg://benchmarl_explore.conf", "run", version_base="1.3")(job)()
    except (HydraException, OmegaConfBaseException) as error:
        raise _explain(error) from error
