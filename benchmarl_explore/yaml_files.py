"""Reads the shipped YAML files without starting Hydra."""

from importlib.resources import files
from pathlib import Path
from typing import cast

import benchmarl
from omegaconf import DictConfig, OmegaConf

CONF = Path(str(files("benchmarl_explore.conf")))
STOCK_CONF = Path(benchmarl.__file__).parent / "conf"


def find(group: str, name: str) -> Path | None:
    """The file of a config option, ours or BenchMARL's."""
    paths = (root / group / f"{name}.yaml" for root in (CONF, STOCK_CONF))
    return next((path for path in paths if path.is_file()), None)


def read(path: Path | str, group: str) -> DictConfig:
    """A file of a config group, merged over the files that its ``defaults`` list names."""
    content = cast(DictConfig, OmegaConf.load(path))
    # An entry is `name` or `/group/name@_here_`. Schemas and `_self_` have no file.
    names = [
        str(entry).split("@")[0].removeprefix(f"/{group}/") for entry in content.pop("defaults", [])
    ]
    parents = [read(parent, group) for name in names if (parent := find(group, name))]
    return cast(DictConfig, OmegaConf.merge(*parents, content))
