"""Agents with too little charge to do it alone tow a crate to a depot."""

import numpy as np

from benchmarl_explore.tasks.grid.twists import SIZE, TwistedWorld
from benchmarl_explore.tasks.grid.world import FLOOR, GOAL, OBJECT, area

CRATE = (3, 14)
DEPOT = area(SIZE, [(17, 4)], 2)
CHARGE = {2: 16, 3: 9}  # By the size of the team. The depot is 20 moves from the crate.


class Relay(TwistedWorld):
    """The first agent with charge to come next to a free crate is hitched to it.

    The crate then copies that agent's moves. Each cell on each axis costs a unit of charge, and the
    last frees it.
    """

    effect_size = 2

    def build(self, count: int) -> None:
        """See :meth:`TwistedWorld.build`."""
        agents = range(self.n_agents)
        self.crate = np.zeros((count, 2), np.int64)
        self.charge = np.zeros((count, self.n_agents), np.int64)
        self.towing = np.zeros((count, self.n_agents), bool)
        self.features |= self.coordinates("crate")
        self.features |= {f"agent_{i}_charge": (0, CHARGE[self.n_agents]) for i in agents}
        self.features |= {f"agent_{i}_towing": (0, 1) for i in agents}

    def reset_mechanism(self, chosen: np.ndarray) -> None:
        """Charge the agents, and place the crate."""
        self.crate[chosen], self.charge[chosen] = CRATE, CHARGE[self.n_agents]
        self.towing[chosen] = False
        if self.twist == "shuffled":
            self.crate[chosen] += self.random.integers(-2, 3, (chosen.sum(), 2))

    def operate(self, before: np.ndarray, cells: np.ndarray) -> np.ndarray:
        """See :meth:`TwistedWorld.operate`."""
        pulls = (cells - before) * self.towing[..., None]
        self.charge = np.maximum(self.charge - np.abs(pulls).sum(-1), 0)
        self.crate = np.minimum(np.maximum(self.crate + self.delayed(pulls.sum(1)), 0), SIZE - 1)
        charged, near = self.charge > 0, np.abs(cells - self.crate[:, None]) <= 1
        towing = self.towing & charged
        ready = self.powered(near[..., 0] & near[..., 1] & charged)
        self.towing = np.where(towing.any(1, keepdims=True), towing, ready & (ready.cumsum(1) == 1))
        return DEPOT[self.crate[:, 0], self.crate[:, 1]]

    def readings(self) -> list[np.ndarray]:
        """See :meth:`TwistedWorld.readings`."""
        return [self.crate, self.charge, self.towing]

    def sites(self) -> np.ndarray:
        """The crate and the agents."""
        return np.concatenate([self.crate[:, None].repeat(2, 1), self.cells(), self.cells()], 1)

    def floor(self) -> np.ndarray:
        """See :meth:`TwistedWorld.floor`."""
        tiles = np.where(DEPOT, GOAL, FLOOR)
        tiles[tuple(self.crate[0])] = OBJECT
        return tiles
