"""``grid/pass`` in other units, behind features that are noise, drift and a clock.

From this folder: ``task=custom/torchrl task.factory=noisy_grid:make``.
"""

import torch
from torch import Tensor

from benchmarl_explore.tasks.grid.env import GridEnv
from benchmarl_explore.tasks.grid.rules import Pass
from benchmarl_explore.tasks.team_env import TeamEnv

WHITE, DRIFTING = 10, 5


class NoisyPass(GridEnv):
    """The state has 16 idle features before the task's 5. Agents see the 5 and two of noise."""

    def __init__(self, num_envs: int, device: str) -> None:
        rules = Pass()
        names = [f"idle_{index}" for index in range(WHITE + DRIFTING + 1)] + rules.features
        TeamEnv.__init__(self, (num_envs,), device, 2, 4, len(rules.features) + 2, names)
        self.rules, self.max_steps = rules.to(device), 300
        self.start = torch.tensor(rules.start, device=device)
        self.cells = self.start.repeat(num_envs, 1)
        self.steps = torch.zeros(num_envs, 1, dtype=torch.long, device=device)
        self.drift = torch.zeros(num_envs, DRIFTING, device=device)

    def _views(self) -> tuple[Tensor, Tensor]:
        self.drift = (self.drift + torch.randn_like(self.drift)) * (self.steps > 0)
        white = 1e4 * torch.randn(len(self.cells), WHITE, device=self.device)
        own = self.cells * 1e-3 + 5
        seen = torch.cat([white[:, :2], own], 1)
        return torch.stack([seen, seen], 1), torch.cat([white, self.drift, self.steps, own], 1)


def make(num_envs: int, device: str) -> NoisyPass:
    """The factory."""
    return NoisyPass(num_envs, device)
