"""A user's own task files, ``DIR/task/NAME.yaml`` under ``--config-dir DIR``.

Such a file changes a known task, its base: the first that its ``defaults`` name, or else
``custom/gymnasium`` if it has an ``env_id``, or else ``custom/pettingzoo``.
It has the base's presets.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml
from benchmarl.environments import TaskClass, task_config_registry
from hydra.core.config_store import ConfigStore

from benchmarl_explore.errors import UserError
from benchmarl_explore.presets import store_presets


def _base(folder: Path, name: str, seen: tuple[str, ...] = ()) -> str:
    try:
        content = yaml.safe_load((folder / f"{name}.yaml").read_bytes())
    except yaml.YAMLError:  # Hydra says so, if this is the task that was asked for.
        content = None
    content = content if isinstance(content, dict) else {}
    for entry in content.get("defaults") or []:
        parent = str(entry).partition("@")[0].removeprefix("/task/").removesuffix(".yaml")
        if parent in task_config_registry:
            return parent
        if parent not in seen and (folder / f"{parent}.yaml").is_file():
            return _base(folder, parent, (*seen, parent))
    return "custom/gymnasium" if "env_id" in content else "custom/pettingzoo"


def register(config_dirs: Iterable[str]) -> None:
    """Give each task file in these folders its base's settings and presets."""
    for folder in (Path(config_dir, "task") for config_dir in config_dirs):
        for file in sorted(folder.rglob("*.yaml")):
            name = file.relative_to(folder).with_suffix("").as_posix()
            if name in task_config_registry:
                continue
            base = _base(folder, name)
            settings = task_config_registry[base].get_from_yaml().config | {"base": base}
            group, _, stem = f"task_base/{name}".rpartition("/")
            ConfigStore.instance().store(stem, settings, group)
            store_presets(name, base)


def load_task(name: str, config: dict[str, Any]) -> TaskClass:
    """The task of ``task=name`` with its composed config. A user's own is named after its file."""
    if name in task_config_registry:
        return task_config_registry[name].get_task(config)
    config = dict(config)
    if (base := config.pop("base", None)) not in task_config_registry:
        raise UserError(f"task={name} has no base. Name one in its `defaults`.")
    family = base.partition("/")[0]
    config.pop(family, None)  # Where Hydra puts a default that lacks @_here_.
    if family == "custom":
        config["name"] = config["name"] or name.rpartition("/")[2].replace(" ", "_")
    return task_config_registry[base].get_task(config)
