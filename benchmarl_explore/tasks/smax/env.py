"""SMAX as one batched TorchRL environment."""

import numpy as np
import torch
from tensordict import TensorDictBase
from torch import Tensor

from benchmarl_explore.errors import require
from benchmarl_explore.tasks.battle import Unit, draw
from benchmarl_explore.tasks.smax.compiled import load, on_device
from benchmarl_explore.tasks.team_env import TeamEnv

# Centre and scale for coverage. Types and teams are left out: they hardly ever change.
FRAMES = {"health": (0.5, 0.5), "x": (16, 8), "y": (16, 8), "cooldown": (0, 50)}


class SmaxEnv(TeamEnv):
    """A batch of battles on one map.

    Args:
        name: the map.
        dense_reward: pay for damage, as SMAX does, instead of for deaths and the win.
        max_steps: the steps after which a battle is truncated.

    Attributes:
        rows: each battle's observations, state and masks, ``[environments, values]``.
    """

    def __init__(
        self,
        name: str,
        num_envs: int,
        seed: int = 0,
        device: str = "cpu",
        dense_reward: bool = False,
        max_steps: int = 100,
    ) -> None:
        require(max_steps > 0, "task.max_steps", max_steps, "positive")
        self.battles = load(name, dense_reward, max_steps, num_envs)
        keys = ("agents", "actions", "observation_size", "features")
        agents, actions, size, features = (self.battles.facts[key] for key in keys)
        super().__init__((num_envs,), device, agents, actions, size, features, masked=True)
        kinds = (name.rpartition("_")[2] for name in features)
        self.state_frame = [FRAMES.get(kind, (0, np.inf)) for kind in kinds]
        self._ends = np.cumsum([agents * size, len(features), agents * actions]).tolist()
        self.rows = np.zeros((num_envs, self._ends[-1]), np.float32)
        self._set_seed(seed)

    def _set_seed(self, seed: int | None) -> None:
        self.carry, self.started = self.battles.blank(seed or 0), False

    def _views(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        observation, state, mask = np.split(self.rows, self._ends[:2], 1)
        shape = (len(state), self.n_agents, -1)
        return observation.reshape(shape).copy(), state.copy(), mask.reshape(shape) > 0

    def restart(self, chosen: Tensor) -> TensorDictBase:
        """See :meth:`TeamEnv.restart`."""
        flags = chosen.numpy(force=True) | (not self.started)
        self.carry, rows = self.battles.restart(self.carry, flags[:, 0])
        self.rows, self.started = np.where(flags, rows, self.rows), True
        return self.pack(*self._views())

    def _step(self, tensordict: TensorDictBase) -> TensorDictBase:
        action = tensordict.get(("agents", "action")).numpy(force=True).astype(np.int32)
        self.carry, array = self.battles.step(self.carry, action)
        self.rows, outcome = np.split(np.asarray(array), [-4], 1)
        reward, over, timed_out, won = outcome.T[..., None].copy()
        return self.pack(*self._views(), (reward, over > 0, timed_out > 0, won > 0))

    def get_arrays(self) -> list[Tensor]:
        """Everything that decides what happens next."""
        return [torch.from_numpy(np.array(array)) for array in (self.rows, *self.carry)]

    def set_arrays(self, arrays: list[Tensor]) -> None:
        """Take the result of :meth:`get_arrays`."""
        self.rows, *carry = (array.numpy(force=True).copy() for array in arrays)
        self.carry, self.started = on_device(carry), True

    def render(self, mode: str = "rgb_array") -> np.ndarray:
        """The first battle."""
        count, width = self.battles.facts["unit_table"]
        table = enumerate(self._views()[1][0, : count * width].reshape(count, width).tolist())
        units = (Unit(x, y, health, index < self.n_agents) for index, (health, x, y, *_) in table)
        width, height = self.battles.facts["map_size"]
        return draw(width, height, units)
