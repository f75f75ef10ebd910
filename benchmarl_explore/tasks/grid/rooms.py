"""Agents cross a wall through a door that is open while one of them stands on a pad."""

import numpy as np

from benchmarl_explore.errors import require
from benchmarl_explore.tasks.grid.twists import SIZE, TwistedWorld
from benchmarl_explore.tasks.grid.world import FLOOR, GOAL, OBJECT, SWITCH, WALL, Outcome, area

WALL_X = 10
PADS = area(SIZE, [(2, 17), (17, 2)], 2)


class Rooms(TwistedWorld):
    """There is a pad on each side, and everyone must get across. The door is three cells wide."""

    effect_size = 1

    def build(self, count: int) -> None:
        """See :meth:`TwistedWorld.build`."""
        self.door_open = np.zeros((count, 1), bool)
        self.door_y = np.zeros((count, 1), np.int64)
        self.features["door"] = (0, 1)
        if self.twist == "shuffled":
            self.features["door_y"] = (0, SIZE - 1)

    def reset_mechanism(self, chosen: np.ndarray) -> None:
        """Shut the door, and place it."""
        self.door_open[chosen] = False
        shuffled = self.twist == "shuffled"
        self.door_y[chosen] = self.random.integers(3, 17, (chosen.sum(), 1)) if shuffled else 10

    def blocked(self, cells: np.ndarray, target: np.ndarray) -> np.ndarray:
        """An agent that is in the doorway may move along it when the door has shut."""
        admitted = self.door_open | (cells[..., 0] == WALL_X)
        passes = admitted & (np.abs(target[..., 1] - self.door_y) <= 1)
        return super().blocked(cells, target) | ((target[..., 0] == WALL_X) & ~passes)

    def operate(self, before: np.ndarray, cells: np.ndarray) -> np.ndarray:
        """See :meth:`TwistedWorld.operate`."""
        x, y = cells.T
        pressed = PADS[x, y].max(0)[:, None]
        self.door_open = self.delayed(self.powered(pressed)).astype(bool)
        return x.min(0) > WALL_X

    def readings(self) -> list[np.ndarray]:
        """See :meth:`TwistedWorld.readings`."""
        return [self.door_open, self.door_y] if self.twist == "shuffled" else [self.door_open]

    def sites(self) -> np.ndarray:
        """The middle of the door."""
        return np.stack([np.full_like(self.door_y, WALL_X), self.door_y], -1)

    def floor(self) -> np.ndarray:
        """See :meth:`TwistedWorld.floor`."""
        tiles = np.full((SIZE, SIZE), FLOOR)
        tiles[WALL_X], tiles[WALL_X + 1 :], tiles[PADS] = WALL, GOAL, SWITCH
        y = self.door_y[0, 0]
        tiles[WALL_X, y - 1 : y + 2] = FLOOR if self.door_open[0, 0] else OBJECT
        return tiles


class ContinuousRooms(Rooms):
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


def _nearest(positions: np.ndarray) -> np.ndarray:
    return np.floor(positions + 0.5).astype(np.int64)
