"""SMAX: StarCraft-style battles in JAX, with no game to install."""

from collections.abc import Callable
from typing import Any, ClassVar

from torchrl.envs import EnvBase

from benchmarl_explore.tasks.base import ExploreTask, TaskList, install_extra


class SmaxClass(ExploreTask):
    """A battle against SMAX's scripted enemy."""

    packages: ClassVar = {
        name: f"{name}: {install_extra('smax')}" for name in ("jaxmarl", "flatbuffers")
    }

    def get_env_fun(
        self, num_envs: int, continuous_actions: bool, seed: int | None, device: str
    ) -> Callable[[], EnvBase]:
        """A batch of battles."""
        from benchmarl_explore.tasks.smax.env import SmaxEnv

        return lambda: SmaxEnv(self.name.lower(), num_envs, seed or 0, device, **self.config)

    def save_env(self, env: EnvBase) -> dict[str, Any]:
        """The simulator's arrays."""
        return {"arrays": env.get_arrays()}

    def load_env(self, env: EnvBase, state: dict[str, Any]) -> None:
        """Put back what :meth:`save_env` gave."""
        env.set_arrays(state["arrays"])

    @staticmethod
    def env_name() -> str:
        """The family's folder in ``conf/task``."""
        return "smax"


SmaxTask = TaskList.of("SmaxTask", SmaxClass)
