"""StarCraft II through TorchRL's wrapper: SMACv2's tasks, and sparse SMACv2 and SMAC."""

import os
import sys
from collections.abc import Callable
from copy import deepcopy
from pathlib import Path
from typing import Any, ClassVar

import torch
from tensordict import TensorDictBase
from torch import Tensor
from torchrl.envs import EnvBase, Transform
from torchrl.envs.libs.smacv2 import SMACv2Env

from benchmarl_explore.tasks.base import ExploreTask, TaskList
from benchmarl_explore.tasks.battle import ALLY_DEATH, ENEMY_DEATH, WIN
from benchmarl_explore.tasks.outcome import Outcome

INSTALL = """
  Install smacv2 with `pip install git+https://github.com/oxwhirl/smacv2.git`, and StarCraft II
  with its SMAC_Maps in ~/StarCraftII or $SC2PATH, as docs/starcraft.md describes.
  For a similar battle that needs no game, use task=smax/protoss_5_vs_5."""
GAME_FOLDERS = {
    "darwin": "/Applications/StarCraft II",
    "win32": "C:/Program Files (x86)/StarCraft II",
}


class BattleEnv(SMACv2Env):
    """TorchRL's environment, with the papers' reward as an option."""

    def __init__(self, sparse: bool, **settings: Any) -> None:
        self.sparse = sparse
        self.paid = 0.0
        super().__init__(categorical_actions=True, **settings)

    def _set_seed(self, seed: int | None) -> None:
        """The game takes its seed when it starts. TorchRL's method raises, which kills workers."""

    def _reset(self, tensordict: TensorDictBase | None = None, **kwargs: Any) -> TensorDictBase:
        self.paid = 0.0
        return super()._reset(tensordict, **kwargs)

    def _step(self, tensordict: TensorDictBase) -> TensorDictBase:
        after = super()._step(tensordict)
        if self.sparse:
            info = after["info"]
            enemies, allies, won = (
                int(info[key]) for key in ("dead_enemies", "dead_allies", "battle_won")
            )
            # After a protocol error the game's info is empty, which reads as no deaths at all.
            total = (
                ENEMY_DEATH * enemies + ALLY_DEATH * allies + WIN * won
                if enemies or allies or won
                else self.paid
            )
            after["reward"] = torch.full_like(after["reward"], total - self.paid)
            self.paid = total
        return after


class BattleOutcome(Outcome):
    """A battle is over when a side is dead. Time limits and protocol errors only truncate.

    The game's own ``episode_limit`` flag is no help: it is set only in continuing episodes.
    """

    def __init__(self, n_allies: int, n_enemies: int) -> None:
        super().__init__(has_success=True)
        self.n_allies = n_allies
        self.n_enemies = n_enemies

    def judge(self, after: TensorDictBase) -> tuple[Tensor, Tensor]:
        """See :meth:`Outcome.judge`."""
        info = after["info"]
        wiped_out = (info["dead_allies"] >= self.n_allies) | (
            info["dead_enemies"] >= self.n_enemies
        )
        return wiped_out | info["battle_won"], info["battle_won"]


class SmacStockClass(ExploreTask):
    """A stock SMACv2 task, with the game's dense reward."""

    packages: ClassVar = {"smacv2": f"the smacv2 package and StarCraft II.{INSTALL}"}
    sparse = False

    def missing(self) -> str | None:
        """The package, or else the game."""
        game = Path(os.environ.get("SC2PATH", GAME_FOLDERS.get(sys.platform, "~/StarCraftII")))
        found = all((game.expanduser() / part).is_dir() for part in ("Versions", "Maps/SMAC_Maps"))
        return super().missing() or (
            None if found else f"StarCraft II and its maps, which are not in {game}.{INSTALL}"
        )

    def get_env_fun(
        self, num_envs: int, continuous_actions: bool, seed: int | None, device: str
    ) -> Callable[[], EnvBase]:
        """One game."""
        return lambda: BattleEnv(self.sparse, seed=seed, device=device, **deepcopy(self.config))

    def get_env_transforms(self, env: EnvBase) -> list[Transform]:
        """Tell time-outs from termination, and report wins."""
        enemies = env.full_observation_spec["info", "dead_enemies"].space.high.max()
        return [BattleOutcome(env.full_action_spec["agents"].shape[-1], int(enemies))]

    def feature_names(self, env: EnvBase) -> list[str | None]:
        """The game's names. Last actions would make every action look novel and influential."""
        return [None if "last_action" in name else name for name in env.get_state_feature_names()]

    def max_steps(self, env: EnvBase) -> int:
        """The map's limit."""
        return int(env.episode_limit)

    def has_render(self, env: EnvBase) -> bool:
        """The game's renderer."""
        return True

    @staticmethod
    def env_name() -> str:
        """The family's folder in ``conf/task``."""
        return "smacv2"


class Smacv2SparseClass(SmacStockClass):
    """A SMACv2 task with the papers' reward."""

    sparse = True

    @staticmethod
    def env_name() -> str:
        """The family's folder in ``conf/task``."""
        return "smacv2_sparse"


class SmacSparseClass(Smacv2SparseClass):
    """A map of the first SMAC with the papers' reward."""

    @staticmethod
    def env_name() -> str:
        """The family's folder in ``conf/task``."""
        return "smac_sparse"


Smacv2SparseTask = TaskList.of("Smacv2SparseTask", Smacv2SparseClass)
SmacSparseTask = TaskList.of("SmacSparseTask", SmacSparseClass)
