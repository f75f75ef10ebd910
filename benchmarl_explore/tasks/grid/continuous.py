"""The tasks with twists, for agents whose moves are continuous and cost energy."""

import numpy as np

from benchmarl_explore.errors import require
from benchmarl_explore.tasks.grid.relay import Relay
from benchmarl_explore.tasks.grid.rooms import Rooms
from benchmarl_explore.tasks.grid.twists import TwistedWorld
from benchmarl_explore.tasks.grid.world import Outcome


class Continuous(TwistedWorld):
    """An action moves an agent by up to one cell on each axis. It counts as on the nearest cell.

    Args:
        energy_cost: what the team pays for each unit of an action's squared length.
    """

    n_actions = None

    def __init__(self, count: int, twist: str = "plain", energy_cost: float = 0.01) -> None:
        valid = isinstance(energy_cost, int | float) and 0 <= energy_cost < np.inf
        require(valid, "task.energy_cost", energy_cost, "a number, 0 or more")
        super().__init__(count, twist)
        self.energy_cost = energy_cost
        self.positions = self.positions.astype(np.float64)

    def cells(self) -> np.ndarray:
        """See :meth:`TwistedWorld.cells`."""
        return _nearest(self.positions)

    def observe(self, state: np.ndarray) -> np.ndarray:
        """Each feature's range becomes [-2, 2]. Raw coordinates saturate a tanh policy."""
        low, high = np.array(list(self.features.values()), np.float32).T
        return 4 * (super().observe(state) - low) / (high - low) - 2

    def random_actions(self, shape: tuple[int, ...]) -> np.ndarray:
        """See :meth:`TwistedWorld.random_actions`."""
        return self.random.uniform(-1, 1, shape)

    def move(self, action: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Along x and then y, so that agents slide along walls. To wait is to move under half."""
        bumped = np.zeros(action.shape[:2], bool)
        for axis in np.eye(2):
            target = self.positions + action * axis
            blocked = self.blocked(self.cells(), _nearest(target))
            self.positions = np.where(blocked[..., None], self.positions, target)
            bumped |= blocked
        return bumped, np.abs(action).max(-1) < 0.5

    def step(self, action: np.ndarray) -> Outcome:
        """Actions are clipped to their bounds, and paid for."""
        action = action.clip(-1, 1)
        reward, over, won = super().step(action)
        return reward - self.energy_cost * np.square(action).sum((1, 2)), over, won


class ContinuousRooms(Continuous, Rooms):
    """:class:`Rooms` with continuous moves."""


class ContinuousRelay(Continuous, Relay):
    """:class:`Relay` with continuous moves."""


def _nearest(positions: np.ndarray) -> np.ndarray:
    return np.floor(positions + 0.5).astype(np.int64)
