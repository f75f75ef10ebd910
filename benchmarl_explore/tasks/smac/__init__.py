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
from torchrl.envs.libs.smacv2 import SMACv2Wrapper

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


class BattleEnv(SMACv2Wrapper):
    """TorchRL's wrapper around a ``Game``, with the papers' reward as an option."""

    def __init__(self, game: Any, sparse: bool, device: str) -> None:
        self.sparse = sparse
        self.episode_reward = 0.0
        super().__init__(game, categorical_actions=True, device=device)

    def _init_env(self) -> None:
        """TorchRL would start the game, even in an environment built only for its specs."""

    def _set_seed(self, seed: int | None) -> None:
        """The game takes its seed when it starts. TorchRL's method raises, which kills workers."""

    def _reset(self, tensordict: TensorDictBase | None = None, **kwargs: Any) -> TensorDictBase:
        self.episode_reward = 0.0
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
                else self.episode_reward
            )
            after["reward"] = torch.full_like(after["reward"], total - self.episode_reward)
            self.episode_reward = total
        return after


class BattleOutcome(Outcome):
    """A battle is over when a side cannot fight. Time limits and protocol errors only truncate.

    The game's own ``episode_limit`` flag is no help: it is set only in continuing episodes.
    """

    def __init__(self, game: Any) -> None:
        super().__init__(has_success=True)
        column, allies = game.get_state_feature_names().index, range(game.n_agents)
        self.health = [column(f"ally_health_{ally}") for ally in allies]
        healers = allies if game.map_type in ("MMM", "terran_gen") else ()
        self.is_medivac = [column(f"ally_unit_type_{ally}_bit_2") for ally in healers]

    def ending(self, after: TensorDictBase) -> tuple[Tensor, Tensor]:
        """See :meth:`Outcome.ending`."""
        state, won = after["state"], after["info", "battle_won"]
        fighting = state[..., self.health] > 0
        if self.is_medivac:
            fighting &= state[..., self.is_medivac] == 0
        return won | ~fighting.any(-1), won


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

    def game(self, seed: int | None = None) -> Any:
        """A game that has not been started."""
        from benchmarl_explore.tasks.smac.game import FirstSmacGame, Game

        kind = Game if self.config.get("capability_config") else FirstSmacGame
        return kind(seed=seed, **deepcopy(self.config))

    def get_env_fun(
        self, num_envs: int, continuous_actions: bool, seed: int | None, device: str
    ) -> Callable[[], EnvBase]:
        """One game."""
        return lambda: BattleEnv(self.game(seed), self.sparse, device)

    def get_env_transforms(self, env: EnvBase) -> list[Transform]:
        """Tell time-outs from termination, and report wins."""
        return [BattleOutcome(self.game())]

    def feature_names(self, env: EnvBase) -> list[str | None]:
        """The game's names. Last actions would make every action look novel and influential."""
        return [None if "last_action" in name else name for name in env.get_state_feature_names()]

    def max_steps(self, env: EnvBase) -> int:
        """The map's limit."""
        return int(env.episode_limit)

    def has_render(self, env: EnvBase) -> bool:
        """Yes."""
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
