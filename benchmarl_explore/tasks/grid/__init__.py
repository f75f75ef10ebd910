"""The sparse-reward grid tasks of Liu et al. (2021), "Cooperative Exploration for MARL"."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torchrl.envs import EnvBase

from benchmarl_explore.tasks.base import ExploreTask, TaskList
from benchmarl_explore.tasks.grid.env import GridEnv


class GridClass(ExploreTask):
    """Two agents, four moves, and a reward of one on success."""

    def get_env_fun(
        self, num_envs: int, continuous_actions: bool, seed: int | None, device: str
    ) -> Callable[[], EnvBase]:
        """A batch of grids."""
        return partial(GridEnv, self.name.lower(), num_envs, device=device, **self.config)

    def visits(self, env: EnvBase, states: Tensor) -> Tensor:
        """``[agents, y, x]``."""
        size = env.rules.size
        x, y = states[:, :4].long().cpu().view(-1, 2, 2).unbind(-1)
        cells = (torch.arange(2) * size + y) * size + x
        return cells.flatten().bincount(minlength=2 * size * size).view(2, size, size)

    def save_env(self, env: EnvBase) -> dict[str, Any]:
        """Every grid's state and clock."""
        return {"cells": env.cells, "steps": env.steps}

    def load_env(self, env: EnvBase, state: dict[str, Any]) -> None:
        """Put back what :meth:`save_env` gave."""
        env.cells, env.steps = state["cells"].to(env.device), state["steps"].to(env.device)

    @staticmethod
    def env_name() -> str:
        """The family's folder in ``conf/task``."""
        return "grid"


GridTask = TaskList.of("GridTask", GridClass)
