"""SMAX as one batched TorchRL environment."""

from typing import Any

import jax
import numpy as np
import torch
from tensordict import TensorDictBase
from torch import Tensor

from benchmarl_explore.errors import require
from benchmarl_explore.tasks.battle import Unit, draw
from benchmarl_explore.tasks.smax.simulator import battles
from benchmarl_explore.tasks.team_env import TeamEnv

# Centre and scale for coverage. Types and teams are left out: they hardly ever change.
FRAMES = {"health": (0.5, 0.5), "x": (16, 8), "y": (16, 8), "cooldown": (0, 50)}


def feature_names(raw: Any) -> list[str]:
    """The entries of SMAX's world state."""
    own = ["health", "x", "y", "cooldown", *(f"is_{kind}" for kind in raw.unit_type_names)]
    units = raw.all_agents
    per_unit = [f"{unit}_{feature}" for unit in units for feature in own]
    return per_unit + [f"{unit}_{feature}" for feature in ("team", "type") for unit in units]


class SmaxEnv(TeamEnv):
    """A batch of battles on one map.

    Args:
        name: the map.
        dense_reward: pay for damage, as SMAX does, instead of for deaths and the win.
        max_steps: the steps after which a battle is truncated.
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
        self.battles = battles(name, dense_reward, max_steps)
        raw = self.battles.raw
        agents, actions, size = raw.num_allies, raw.num_ally_actions, raw.obs_size
        super().__init__(
            (num_envs,), device, agents, actions, size, feature_names(raw), masked=True
        )
        kinds = (str(name).rpartition("_")[2] for name in self.state_feature_names)
        self.state_frame = [FRAMES.get(kind, (0, np.inf)) for kind in kinds]
        self._sizes = [agents * size, raw.state_size, agents * actions]
        self._set_seed(seed)

    def _set_seed(self, seed: int | None) -> None:
        self._seed = seed or 0
        self.carry: Any = None
        self.ended = torch.zeros(*self.batch_size, 1, dtype=torch.bool, device=self.device)

    def _unpack(self, rows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        observation, state, mask = rows.split(self._sizes, 1)
        shape = (self.n_agents, -1)
        return observation.unflatten(1, shape), state, mask.bool().unflatten(1, shape)

    def _copy(self, array: jax.Array) -> Tensor:
        return torch.from_numpy(np.array(array)).to(self.device)

    def restart(self, chosen: Tensor) -> TensorDictBase:
        """See :meth:`TeamEnv.restart`."""
        if self.carry is None:
            keys = np.random.SeedSequence(self._seed).generate_state(2 * len(chosen))
            self.carry, rows = self.battles.start(jax.device_put(keys.reshape(-1, 2)))
            self.rows = self.starts = self._copy(rows)
        elif (early := chosen & ~self.ended).any():  # A step has already restarted the others.
            fresh, rows = self.battles.start(self.carry[0])
            pairs, flags = zip(fresh, self.carry, strict=True), early.cpu().numpy()[:, 0]
            self.carry = [
                jax.device_put(np.where(flags, np.transpose(a), np.transpose(b)).T)
                for a, b in pairs
            ]
            self.starts = torch.where(early, self._copy(rows), self.starts)
        self.rows = torch.where(chosen, self.starts, self.rows)
        self.ended = torch.zeros_like(chosen)
        return self.pack(*self._unpack(self.rows))

    def _step(self, tensordict: TensorDictBase) -> TensorDictBase:
        action = tensordict.get(("agents", "action")).to("cpu", torch.int32).numpy()
        self.carry, array = self.battles.step(self.carry, action)
        view = sum(self._sizes)
        rows, reward, flags, self.starts = self._copy(array).split([view, 1, 3, view], 1)
        over, timed_out, won = flags.bool().split(1, 1)
        self.rows, self.ended = rows.contiguous(), over | timed_out
        return self.pack(*self._unpack(self.rows), (reward.clone(), over, timed_out, won))

    def get_arrays(self) -> list[Tensor]:
        """Everything that decides what happens next, once ended battles have been reset."""
        return [self.rows, *map(self._copy, self.carry)]

    def set_arrays(self, arrays: list[Tensor]) -> None:
        """Take the result of :meth:`get_arrays`. The environment must have been reset."""
        self.rows = arrays[0].to(self.device)
        self.carry = [jax.device_put(array.cpu().numpy()) for array in arrays[1:]]

    def render(self, mode: str = "rgb_array") -> np.ndarray:
        """The first battle."""
        raw = self.battles.raw
        state = self._unpack(self.rows)[1][0, : len(raw.all_agents) * len(raw.own_features)]
        rows = enumerate(state.view(len(raw.all_agents), -1).tolist())
        units = (Unit(x, y, health, index < self.n_agents) for index, (health, x, y, *_) in rows)
        return draw(raw.map_width, raw.map_height, units)
