"""Refuses the keys of a composed config that nothing would read."""

import re
from collections.abc import Collection, Iterable
from dataclasses import fields, is_dataclass

from benchmarl.models import model_config_registry
from omegaconf import DictConfig, OmegaConf

from benchmarl_explore import yaml_files
from benchmarl_explore.errors import UserError, unknown

GROUPS = ("algorithm", "bonus", "task", "experiment", "model", "critic_model", "paper")
PARENTS = {"algorithm": "qmix_plus", "experiment": "offline", "model": "/model/layers/mlp@_here_"}


def check_keys(cfg: DictConfig, hydra: DictConfig | None = None) -> None:
    """Refuse an unknown key, naming the nearest known ones. The task checks its own.

    A key of the user's own is allowed where ``cfg`` or ``hydra`` refers to it, as in ``${width}``.
    """
    text = "".join(OmegaConf.to_yaml(node) for node in (cfg, hydra) if node is not None)
    references = re.findall(r"\$\{(?:oc\.select:)?\s*([\w.]+)", text)
    defaults = _keys_of_files("run.yaml") - {"defaults", "hydra"}
    _refuse(cfg, "", {*GROUPS, *defaults}, {path.split(".")[0] for path in references})
    in_paper = {path.removeprefix("paper.") for path in references}
    _refuse(cfg.paper, "paper.", _keys_of_files("paper/*.yaml"), in_paper)
    for group in ("algorithm", "experiment"):
        if not is_dataclass(OmegaConf.get_type(cfg, group)):
            raise _no_parent(group)
        _check_fields(cfg[group], f"{group}.")
    for group in ("model", "critic_model"):
        _check_model(cfg.get(group), f"{group}.")


def _keys_of_files(pattern: str) -> set[str]:
    return {str(key) for path in yaml_files.CONF.glob(pattern) for key in OmegaConf.load(path)}


def _refuse(
    node: DictConfig, prefix: str, known: Iterable[str], allowed: Collection[str] = ()
) -> None:
    names = sorted(known)
    for key in node:
        if key not in names and key not in allowed:
            raise unknown("setting", str(key), names, prefix)


def _no_parent(group: str) -> UserError:
    return UserError(
        f"The YAML file of {group}= is empty or does not say what it builds on. "
        f"Start it with a line such as `defaults: [{PARENTS[group]}, _self_]`."
    )


def _check_fields(node: DictConfig, prefix: str) -> None:
    """Hydra's ``+`` adds a key even to a dataclass that has no such field."""
    if is_dataclass(schema := OmegaConf.get_type(node)):
        _refuse(node, prefix, (field.name for field in fields(schema)))
    for key in map(str, node):
        if isinstance(child := OmegaConf.select(node, key), DictConfig):
            _check_fields(child, f"{prefix}{key}.")


def _check_model(node: DictConfig | None, prefix: str) -> None:
    if not isinstance(node, DictConfig) or not {"name", "layers"} & set(node):
        raise _no_parent("model")
    if "layers" in node:
        _refuse(node, prefix, ["layers", "intermediate_sizes"])
        _refuse(node.layers, f"{prefix}layers.", (f"l{i + 1}" for i in range(len(node.layers))))
        for name, layer in node.layers.items():
            _check_model(layer, f"{prefix}layers.{name}.")
    elif node.name not in model_config_registry:
        raise unknown(f"{prefix}name", str(node.name), model_config_registry)
    else:
        schema = model_config_registry[node.name]
        _refuse(node, prefix, ["name", *(field.name for field in fields(schema))])
