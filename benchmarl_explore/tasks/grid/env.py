"""The grids as one batched TorchRL environment."""

from typing import Any

import numpy as np
import torch
from tensordict import TensorDictBase
from torch import Tensor
from torchrl.data import Bounded

from benchmarl_explore.errors import require
from benchmarl_explore.tasks.grid.cmae import Pass, PushBox, SecretRoom
from benchmarl_explore.tasks.grid.continuous import ContinuousRelay, ContinuousRooms
from benchmarl_explore.tasks.grid.relay import Relay
from benchmarl_explore.tasks.grid.rooms import Rooms
from benchmarl_explore.tasks.grid.world import World
from benchmarl_explore.tasks.team_env import TeamEnv

WORLDS: dict[str, type[World]] = {
    "push_box": PushBox,
    "pass": Pass,
    "secret_room": SecretRoom,
    "rooms": Rooms,
    "rooms_continuous": ContinuousRooms,
    "relay": Relay,
    "relay_continuous": ContinuousRelay,
}
TILE_COLOURS = [
    (245, 245, 240),
    (60, 60, 70),
    (250, 220, 120),
    (200, 235, 205),
    (165, 110, 60),
    (204, 121, 167),
    (0, 0, 0),
]
AGENT_COLOURS = [(0, 114, 178), (213, 94, 0), (0, 158, 115)]
PIXELS = 12


class GridEnv(TeamEnv):
    """A batch of one grid task.

    Args:
        name: a key of ``WORLDS``.
        num_envs: the size of the batch.
        max_steps: the steps after which an episode is truncated.
        options: the world's own settings, such as ``twist``.
    """

    def __init__(
        self,
        name: str,
        num_envs: int,
        max_steps: int = 300,
        device: torch.device | str = "cpu",
        seed: int | None = 0,
        **options: Any,
    ) -> None:
        require(max_steps > 0, "task.max_steps", max_steps, "positive")
        world = WORLDS[name](num_envs, **options)
        actions = world.n_actions or Bounded(-1, 1, (world.n_agents, 2))
        size = world.observe(world.state()).shape[-1]
        super().__init__((num_envs,), device, world.n_agents, actions, size, list(world.features))
        ranges = world.features.values()
        self.state_frame = [((low + high) / 2, (high - low) / 2) for low, high in ranges]
        self.world = world
        self.max_steps = max_steps
        self._set_seed(seed)

    def _set_seed(self, seed: int | None) -> None:
        self.world.random = np.random.default_rng(seed)

    def restart(self, chosen: Tensor) -> TensorDictBase:
        """See :meth:`TeamEnv.restart`."""
        world, flags = self.world, chosen.numpy(force=True)[:, 0]
        world.steps[flags] = 0
        world.reset(flags)
        state = world.state()
        return self.pack(world.observe(state), state)

    def _step(self, tensordict: TensorDictBase) -> TensorDictBase:
        world = self.world
        world.steps += 1
        reward, over, won = world.step(tensordict.get(("agents", "action")).numpy(force=True))
        state, timed_out = world.state(), world.steps >= self.max_steps
        outcome = reward[:, None].astype(np.float32), over[:, None], timed_out, won[:, None].copy()
        return self.pack(world.observe(state), state, None, outcome)

    def get_state(self) -> dict[str, Any]:
        """Everything that decides what happens next."""
        arrays = {k: v for k, v in vars(self.world).items() if isinstance(v, np.ndarray)}
        tensors = {name: torch.from_numpy(array.copy()) for name, array in arrays.items()}
        return tensors | {"random": self.world.random.bit_generator.state}

    def set_state(self, state: dict[str, Any]) -> None:
        """Take the result of :meth:`get_state`."""
        for name, value in state.items():
            if name == "random":
                self.world.random.bit_generator.state = value
            else:
                setattr(self.world, name, value.numpy(force=True).copy())

    def render(self, mode: str = "rgb_array") -> np.ndarray:
        """The first grid of the batch, ``[height, width, 3]``."""
        tiles = np.array(TILE_COLOURS, dtype=np.uint8)[self.world.tiles().T]
        image = tiles.repeat(PIXELS, 0).repeat(PIXELS, 1)
        places = self.world.state()[0, : 2 * self.n_agents].reshape(-1, 2).clip(0)
        for agent, (x, y) in enumerate((places * PIXELS).astype(int)):
            edge = 1 + 2 * agent  # Each is smaller than the last, so that all show on one cell.
            image[y + edge : y + PIXELS - edge, x + edge : x + PIXELS - edge] = AGENT_COLOURS[agent]
        return image
