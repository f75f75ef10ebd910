"""The grids as one batched TorchRL environment."""

import numpy as np
import torch
from tensordict import TensorDictBase

from benchmarl_explore.errors import require
from benchmarl_explore.tasks.grid.rules import RULES
from benchmarl_explore.tasks.team_env import TeamEnv

TILE_COLOURS = [(245, 245, 240), (60, 60, 70), (250, 220, 120), (200, 235, 205), (165, 110, 60)]
AGENT_COLOURS = [(0, 114, 178), (213, 94, 0)]
PIXELS = 12


class GridEnv(TeamEnv):
    """A batch of one grid task. Each agent observes the whole state, and nothing is random.

    Args:
        name: ``push_box``, ``pass`` or ``secret_room``.
        num_envs: the size of the batch.
        max_steps: the steps after which an episode is truncated.
    """

    def __init__(self, name: str, num_envs: int, max_steps: int = 300, device: str = "cpu") -> None:
        require(max_steps > 0, "task.max_steps", max_steps, "positive")
        rules = RULES[name]()
        super().__init__((num_envs,), device, 2, 4, len(rules.features), rules.features)
        halves = (0.5 if "door" in name else (rules.size - 1) / 2 for name in rules.features)
        self.state_frame = [(half, half) for half in halves]
        self.rules = rules.to(device)
        self.max_steps = max_steps
        self.start = torch.tensor(rules.start, device=device)
        self.cells = self.start.repeat(num_envs, 1)
        self.steps = torch.zeros(num_envs, 1, dtype=torch.long, device=device)

    def _views(self) -> tuple[torch.Tensor, torch.Tensor]:
        state = self.cells.float()
        return torch.stack([state, state], 1), state

    def restart(self, chosen: torch.Tensor) -> TensorDictBase:
        """See :meth:`TeamEnv.restart`."""
        self.cells = torch.where(chosen, self.start, self.cells)
        self.steps = self.steps.masked_fill(chosen, 0)
        return self.pack(*self._views())

    def _step(self, tensordict: TensorDictBase) -> TensorDictBase:
        self.cells, won = self.rules(self.cells, tensordict.get(("agents", "action")))
        self.steps = self.steps + 1
        won = won.unsqueeze(-1)
        return self.pack(
            *self._views(), None, (won.float(), won, self.steps >= self.max_steps, won.clone())
        )

    def _set_seed(self, seed: int | None) -> None:
        """There is nothing to seed."""

    def render(self, mode: str = "rgb_array") -> np.ndarray:
        """The first grid of the batch, ``[height, width, 3]``."""
        state = self.cells[0]
        tiles = np.array(TILE_COLOURS, dtype=np.uint8)[self.rules.tiles(state).cpu().numpy().T]
        image = tiles.repeat(PIXELS, 0).repeat(PIXELS, 1)
        for agent, (x, y) in enumerate((state[:4].view(2, 2) * PIXELS).tolist()):
            edge = 1 + 2 * agent  # The second is smaller, so that both show when they overlap.
            image[y + edge : y + PIXELS - edge, x + edge : x + PIXELS - edge] = AGENT_COLOURS[agent]
        return image
