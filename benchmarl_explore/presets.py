"""The training settings of each task. They apply to every algorithm alike."""

from typing import cast

from benchmarl.environments import task_config_registry
from benchmarl.experiment import ExperimentConfig
from benchmarl.hydra_config import load_model_config_from_hydra
from benchmarl.models.common import ModelConfig
from omegaconf import DictConfig, OmegaConf

from benchmarl_explore import yaml_files
from benchmarl_explore.errors import unknown


def preset_name(group: str, task: str) -> str:
    """The most specific of ``conf/GROUP/{family_task, family, offline}.yaml`` that exists."""
    if task not in task_config_registry:
        raise unknown("task", task, task_config_registry)
    names = (task.replace("/", "_"), task.split("/")[0], "offline")
    return next(name for name in names if (yaml_files.CONF / group / f"{name}.yaml").is_file())


def _read(group: str, task: str) -> DictConfig:
    return yaml_files.read(yaml_files.CONF / group / f"{preset_name(group, task)}.yaml", group)


def experiment_preset(task: str) -> ExperimentConfig:
    """The experiment config that ``benchmarl run`` uses for a task such as ``grid/pass``."""
    merged = OmegaConf.merge(OmegaConf.structured(ExperimentConfig), _read("experiment", task))
    return cast(ExperimentConfig, OmegaConf.to_object(merged))


def model_preset(task: str) -> ModelConfig:
    """The model config that ``benchmarl run`` uses for a task."""
    return load_model_config_from_hydra(_read("model", task))
