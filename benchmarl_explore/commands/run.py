"""``benchmarl run``: one run or a sweep, configured by Hydra."""

import os
import sys
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import hydra
import yaml
from benchmarl.environments import task_config_registry
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException, MissingConfigException
from hydra.types import RunMode
from omegaconf import DictConfig
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from benchmarl_explore.commands import jobs, listing
from benchmarl_explore.commands.train import train
from benchmarl_explore.errors import UserError, unknown


def job(cfg: DictConfig) -> None:
    """Train one configuration, in the folder that Hydra gave it."""
    hydra_config = HydraConfig.get()
    task, folder = str(hydra_config.runtime.choices["task"]), Path(hydra_config.runtime.output_dir)
    start = partial(jobs.open_job, cfg, task, folder)
    if hydra_config.mode == RunMode.MULTIRUN:
        jobs.run_in_sweep(start, " ".join(hydra_config.overrides.task))
    else:
        train(start())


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
    local_sweep = {"-m", "--multirun"} & set(overrides) and "hydra/launcher" not in str(overrides)
    try:
        with jobs.sweeping() if local_sweep else nullcontext():
            hydra.main("pkg://benchmarl_explore.conf", "run", version_base="1.3")(job)()
    except yaml.YAMLError as error:
        raise UserError(
            f"A config file is not valid YAML: {' '.join(str(error).split())}"
        ) from error
    except (HydraException, OmegaConfBaseException) as error:
        raise _explain(error) from error
