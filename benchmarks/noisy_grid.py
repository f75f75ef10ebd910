"""``grid/pass`` in other units, behind features that are noise, drift and a clock.

From this folder: ``task=custom/torchrl task.factory=noisy_grid:make``.
"""

import numpy as np

from benchmarl_explore.tasks.grid.cmae import Pass
from benchmarl_explore.tasks.grid.env import WORLDS, GridEnv
from benchmarl_explore.tasks.grid.world import Outcome

WHITE, DRIFTING = 10, 5
IDLE = WHITE + DRIFTING + 1


class NoisyPass(Pass):
    """The state has 16 idle features before the task's 5. Agents see the 5 and two of noise."""

    def __init__(self, count: int) -> None:
        super().__init__(count)
        names = [*(f"idle_{index}" for index in range(IDLE)), *self.features]
        self.features = dict.fromkeys(names, (-1, 1))
        self.drift = np.zeros((count, DRIFTING))

    def reset(self, chosen: np.ndarray) -> None:
        """The drift starts at zero."""
        super().reset(chosen)
        self.drift[chosen] = 0

    def step(self, action: np.ndarray) -> Outcome:
        """The drift is a random walk."""
        self.drift += self.random.normal(size=self.drift.shape)
        return super().step(action)

    def state(self) -> np.ndarray:
        """Noise, drift, the clock and the task."""
        white = 1e4 * self.random.normal(size=(len(self.cells), WHITE))
        parts = [white, self.drift, self.steps, self.cells * 1e-3 + 5]
        return np.concatenate(parts, 1, dtype=np.float32)

    def observe(self, state: np.ndarray) -> np.ndarray:
        """Two features of noise, and the task."""
        return super().observe(np.delete(state, slice(2, IDLE), 1))


WORLDS["noisy_pass"] = NoisyPass


def make(num_envs: int, seed: int, device: str) -> GridEnv:
    """The factory."""
    return GridEnv("noisy_pass", num_envs, device=device, seed=seed)
