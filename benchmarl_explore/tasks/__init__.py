"""Our task families, and our versions of BenchMARL's."""

from importlib.util import find_spec
from typing import Any

from benchmarl.environments import (
    PettingZooClass,
    Smacv2Class,
    TaskClass,
    VmasClass,
    task_config_registry,
)

from benchmarl_explore.errors import UserError
from benchmarl_explore.tasks.base import SUCCESS, ExploreTask
from benchmarl_explore.tasks.custom import CustomTask
from benchmarl_explore.tasks.grid import GridTask
from benchmarl_explore.tasks.lasers import LleTask
from benchmarl_explore.tasks.simulators import GrfTask, LbfTask, PettingZooStockClass, RwareTask
from benchmarl_explore.tasks.smac import SmacSparseTask, SmacStockClass, Smacv2SparseTask
from benchmarl_explore.tasks.smax import SmaxTask
from benchmarl_explore.tasks.vmas import VmasSparseTask, VmasStockClass

FAMILIES: list[Any] = [
    GridTask,
    SmaxTask,
    Smacv2SparseTask,
    SmacSparseTask,
    GrfTask,
    VmasSparseTask,
    LbfTask,
    RwareTask,
    LleTask,
    CustomTask,
]
EXTENSIONS: dict[type[TaskClass], type[ExploreTask]] = {
    VmasClass: VmasStockClass,
    Smacv2Class: SmacStockClass,
    PettingZooClass: PettingZooStockClass,
}
STOCK_PACKAGES = {"magent": "magent2", "meltingpot": "meltingpot"}


def register() -> None:
    """Add our tasks to BenchMARL's registry."""
    for family in FAMILIES:
        task_config_registry.update({f"{family.env_name()}/{t.name.lower()}": t for t in family})


def extend(task: TaskClass) -> TaskClass:
    """Our version of a stock task, with its success signal and time-outs. Others are unchanged."""
    extension = EXTENSIONS.get(type(task))
    return task if extension is None else extension(task.name, task.config)


def missing(task: TaskClass) -> str | None:
    """What to install before a task can run, if anything."""
    task = extend(task)
    if isinstance(task, ExploreTask):
        return task.missing()
    module = STOCK_PACKAGES.get(task.env_name())
    return (
        f"the {module} package: see BenchMARL's docs." if module and not find_spec(module) else None
    )


def check(task: TaskClass) -> None:
    """Refuse a task whose packages are missing or whose time limit is not valid."""
    if (how := missing(task)) is not None:
        raise UserError(f"task={task.env_name()}/{task.name.lower()} needs {how}")
    if isinstance(task, ExploreTask):
        task.validate()


__all__ = [
    "SUCCESS",
    "CustomTask",
    "ExploreTask",
    "GrfTask",
    "GridTask",
    "LbfTask",
    "LleTask",
    "RwareTask",
    "SmacSparseTask",
    "Smacv2SparseTask",
    "SmaxTask",
    "VmasSparseTask",
    "check",
    "extend",
    "missing",
    "register",
]
