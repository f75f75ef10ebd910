"""Sparse-reward tasks on small square maps."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torchrl.envs import EnvBase

from benchmarl_explore.tasks.base import ExploreTask, TaskList
from benchmarl_explore.tasks.grid.env import WORLDS, GridEnv


class GridClass(ExploreTask):
    """One of ``WORLDS``."""

    def get_env_fun(
        self, num_envs: int, continuous_actions: bool, seed: int | None, device: str
    ) -> Callable[[], EnvBase]:
        """A batch of grids."""
        name = self.name.lower()
        return partial(GridEnv, name, num_envs, device=device, seed=seed, **self.config)

    def supports_continuous_actions(self) -> bool:
        """Whether agents move by vectors."""
        return WORLDS[self.name.lower()].n_actions is None

    def supports_discrete_actions(self) -> bool:
        """Whether agents move from cell to cell."""
        return not self.supports_continuous_actions()

    def visits(self, env: EnvBase, states: Tensor) -> Tensor:
        """``[agents, y, x]``."""
        size, agents = env.world.size, env.world.n_agents
        places = (states[:, : 2 * agents].cpu() + 0.5).long().clamp(max=size - 1)
        x, y = places.view(-1, agents, 2).unbind(-1)
        cells = (torch.arange(agents) * size + y) * size + x
        return cells.flatten().bincount(minlength=agents * size * size).view(agents, size, size)

    def save_env(self, env: EnvBase) -> dict[str, Any]:
        """The world's arrays and its random generator."""
        return env.get_state()

    def load_env(self, env: EnvBase, state: dict[str, Any]) -> None:
        """Put back what :meth:`save_env` gave."""
        env.set_state(state)

    @staticmethod
    def env_name() -> str:
        """The family's folder in ``conf/task``."""
        return "grid"


GridTask = TaskList.of("GridTask", GridClass)
