"""The Laser Learning Environment (LLE), in which agents block beams for one another."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

from torchrl.envs import EnvBase

from benchmarl_explore.tasks.base import ExploreTask, TaskList, install_extra


class LleClass(ExploreTask):
    """One of the six standard levels."""

    packages: ClassVar = {"lle": f"LLE: {install_extra('lle')}"}

    def get_env_fun(
        self, num_envs: int, continuous_actions: bool, seed: int | None, device: str
    ) -> Callable[[], EnvBase]:
        """A batch of the level."""
        from benchmarl_explore.tasks.lasers.env import LaserEnv

        level = int(self.name.rpartition("_")[2])
        return partial(LaserEnv, level, num_envs, device=device, **self.config)

    def save_env(self, env: EnvBase) -> dict[str, Any]:
        """The actions of the episodes under way, which decide everything."""
        return {"actions": [list(episode.actions) for episode in env.episodes]}

    def load_env(self, env: EnvBase, state: dict[str, Any]) -> None:
        """Play them again."""
        for episode, actions in zip(env.episodes, state["actions"], strict=True):
            episode.reset()
            for action in actions:
                episode.step(action)

    @staticmethod
    def env_name() -> str:
        """The family's folder in ``conf/task``."""
        return "lle"


LleTask = TaskList.of("LleTask", LleClass)
