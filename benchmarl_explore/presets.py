"""The training settings of each task. They apply to every algorithm of a kind alike."""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, cast

from benchmarl.algorithms import AlgorithmConfig, algorithm_config_registry
from benchmarl.environments import task_config_registry
from benchmarl.experiment import ExperimentConfig
from benchmarl.hydra_config import load_model_config_from_hydra
from benchmarl.models.common import ModelConfig
from hydra.core.config_store import ConfigNode, ConfigStore
from omegaconf import DictConfig, OmegaConf

from benchmarl_explore import yaml_files
from benchmarl_explore.errors import unknown

REPLAY_BYTES = 1.6e9
"""What the frames of a replay may take. BenchMARL's algorithms store each frame twice."""
LARGE_FRAME = 16_000
"""The bytes from which batches and evaluations are made smaller."""
KINDS = {
    "stock": [file.stem for file in yaml_files.STOCK_CONF.glob("algorithm/*.yaml")],
    "on_policy": ["mappo", "ippo"],
}
"""The algorithms to which a preset whose name ends in ``_KIND.yaml`` applies."""


def _require_task(task: str) -> None:
    if task not in task_config_registry:
        raise unknown("task", task, task_config_registry)


def _stems(task: str) -> tuple[str, str]:
    """How a task's presets may be named, the more specific first."""
    return task.replace("/", "_"), task.split("/")[0]


def preset_name(group: str, task: str) -> str:
    """The most specific of ``conf/GROUP/{family_task, family, offline}.yaml`` that exists."""
    _require_task(task)
    names = (*_stems(task), "offline")
    return next(name for name in names if (yaml_files.CONF / group / f"{name}.yaml").is_file())


def _kind_files(task: str, group: str = "experiment") -> dict[str, Path]:
    """What each kind of algorithm changes in a group's settings, on ``task`` or else its family."""
    return {
        kind: file
        for kind in KINDS
        for stem in reversed(_stems(task))
        if (file := yaml_files.find(group, f"{stem}_{kind}"))
    }


@cache
def _node(content: str) -> ConfigNode:
    return ConfigNode("preset", OmegaConf.create(json.loads(content)), None, None, None)


def _store(path: str, defaults: list[Any]) -> None:
    """Equal options share one node, as Hydra copies its whole store for each composition."""
    *groups, name = path.split("/")
    folder = ConfigStore.instance().repo
    for group in groups:
        folder = folder.setdefault(group, {})
    folder[f"{name}.yaml"] = _node(json.dumps({"defaults": defaults}))


def _kind_defaults(task: str, group: str, package: str) -> Iterator[dict[str, str]]:
    """Entries of a defaults list that put those files in ``package``, for the algorithms meant."""
    for kind, file in _kind_files(task, group).items():
        choices = f"for_algorithm/{group}/{file.stem}"
        for algorithm in KINDS[kind]:
            _store(f"{choices}/{algorithm}", [f"/{group}/{file.stem}@_here_"])
        yield {f"optional /{choices}@{package}": "${algorithm}"}


def store_presets(name: str, task: str) -> None:
    """Have Hydra use the presets of ``task`` when it is given ``task=name``."""
    for group in ("experiment", "model", "paper"):
        defaults: list[Any] = [f"/{group}/{preset_name(group, task)}@_here_"]
        if group == "experiment":
            defaults += _kind_defaults(task, group, "_here_")
            defaults += _kind_defaults(task, "algorithm_preset", "_global_.algorithm")
        _store(f"{group}/for_task/{name}", defaults)


def _read(group: str, task: str) -> DictConfig:
    return yaml_files.read(yaml_files.CONF / group / f"{preset_name(group, task)}.yaml", group)


def sized(config: ExperimentConfig, frame_bytes: int) -> ExperimentConfig:
    """``config`` with a number for each size that is -1, for frames of ``frame_bytes``."""
    usual = yaml_files.read(yaml_files.CONF / "experiment" / "custom.yaml", "experiment")
    least = max(config.off_policy_collected_frames_per_batch, config.off_policy_train_batch_size)
    fitting = max(int(REPLAY_BYTES / max(frame_bytes, 1)) // 1000 * 1000, least)
    sizes = {"off_policy_memory_size": min(usual.off_policy_memory_size, fitting)}
    for name in (
        "off_policy_train_batch_size",
        "on_policy_collected_frames_per_batch",
        "on_policy_minibatch_size",
        "evaluation_episodes",
    ):
        sizes[name] = usual[name] // (4 if frame_bytes >= LARGE_FRAME else 1)
    return replace(config, **{name: n for name, n in sizes.items() if getattr(config, name) == -1})


def experiment_preset(
    task: str, frame_bytes: int = 0, on_policy: bool = False, stock: bool = False
) -> ExperimentConfig:
    """The experiment config that ``benchmarl run`` uses for a task such as ``grid/pass``.

    Args:
        frame_bytes: for a user's task, the size of its observations and state.
        on_policy: give the config of ``mappo`` and ``ippo``, where it is another.
        stock: give that of BenchMARL's other algorithms.
    """
    merged = OmegaConf.merge(OmegaConf.structured(ExperimentConfig), _read("experiment", task))
    for kind, file in _kind_files(task).items():
        if on_policy or (stock and kind == "stock"):
            merged = OmegaConf.merge(merged, yaml_files.read(file, "experiment"))
    return sized(cast(ExperimentConfig, OmegaConf.to_object(merged)), frame_bytes)


def algorithm_preset(task: str, name: str) -> AlgorithmConfig:
    """The config that ``benchmarl run`` gives one of BenchMARL's own algorithms on a task."""
    _require_task(task)
    if name not in KINDS["stock"]:
        raise unknown("stock algorithm", name, KINDS["stock"])
    config = algorithm_config_registry[name].get_from_yaml()
    for kind, file in _kind_files(task, "algorithm_preset").items():
        if name in KINDS[kind]:
            changes: Any = yaml_files.read(file, "algorithm_preset")
            config = replace(config, **changes)
    return config


def model_preset(task: str) -> ModelConfig:
    """The model config that ``benchmarl run`` uses for a task."""
    return load_model_config_from_hydra(_read("model", task))
