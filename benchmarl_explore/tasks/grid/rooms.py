"""Agents cross a wall through a door that is open while one of them stands on a pad."""

import numpy as np

from benchmarl_explore.tasks.grid.twists import SIZE, TwistedWorld
from benchmarl_explore.tasks.grid.world import FLOOR, GOAL, OBJECT, SWITCH, WALL, area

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
