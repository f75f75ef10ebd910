"""The grids of Liu et al. (2021), "Cooperative Exploration for MARL" (CMAE).

Two agents start in fixed places, nothing is random, and success pays 1. Actions 0 to 3 are y-1,
y+1, x-1 and x+1.
"""

from typing import ClassVar

import numpy as np

from benchmarl_explore.tasks.grid.world import FLOOR, GOAL, OBJECT, SWITCH, WALL, Outcome, World

MOVES = np.array([[0, -1], [0, 1], [-1, 0], [1, 0]])


class CmaeWorld(World):
    """A world whose whole state is the integers ``cells``, ``[environments, features]``."""

    n_actions = len(MOVES)
    start: ClassVar[list[int]]

    def __init__(self, count: int) -> None:
        super().__init__(count)
        self.features = self.coordinates("agent_0", "agent_1")
        self.cells = np.tile(np.array(self.start, np.int64), (count, 1))

    def reset(self, chosen: np.ndarray) -> None:
        """See :meth:`World.reset`."""
        self.cells[chosen] = self.start

    def state(self) -> np.ndarray:
        """See :meth:`World.state`."""
        return self.cells.astype(np.float32)

    def targets(self, action: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where the agents are and where they want to go, each ``[environments, 2, 2]``."""
        agents = self.cells[:, :4].reshape(-1, 2, 2)
        return agents, np.minimum(np.maximum(agents + MOVES[action], 0), self.size - 1)


class PushBox(CmaeWorld):
    """A 3x3 box moves when both agents push the same face. It must reach a border."""

    size = 15
    start: ClassVar = [11, 11, 9, 9, 7, 7]

    def __init__(self, count: int) -> None:
        super().__init__(count)
        self.features |= self.coordinates("box")

    def step(self, action: np.ndarray) -> Outcome:
        """The box moves first, then the agents."""
        (agents, target), box = self.targets(action), self.cells[:, 4:]
        pushed = (np.abs(target - box[:, None]).max((1, 2)) <= 1) & (action[:, 0] == action[:, 1])
        box = box + MOVES[action[:, 0]] * pushed[:, None]
        blocked = np.abs(target - box[:, None]).max(-1, keepdims=True) <= 1
        self.cells = np.concatenate([np.where(blocked, agents, target).reshape(-1, 4), box], 1)
        won = np.abs(box - self.size // 2).max(1) >= self.size // 2 - 1
        return won, won, won

    def tiles(self) -> np.ndarray:
        """The box, inside a border of goal cells."""
        tiles = np.full((self.size, self.size), GOAL)
        tiles[1:-1, 1:-1] = FLOOR
        x, y = self.cells[0, 4:]
        tiles[x - 1 : x + 2, y - 1 : y + 2] = OBJECT
        return tiles


class Floorplan:
    """Walls, doors and switches, as ``[x, y]`` tables.

    Args:
        barrier: 0 if a cell is free, 1 for a wall, or 2 plus the number of its door.
        goal: the cells on which both agents must stand.
        switches: the centre of each, with a flag for each door that says whether it opens it.

    Attributes:
        switch: the switch that covers a cell, or the number of switches.
        opens: for each switch and then for none, the doors that it opens.
    """

    def __init__(
        self,
        barrier: np.ndarray,
        goal: np.ndarray,
        switches: dict[tuple[int, int], list[int]],
        radius: float,
    ) -> None:
        self.barrier, self.goal = barrier, goal
        x, y = np.indices(barrier.shape)
        self.switch = np.full_like(barrier, len(switches))
        for index, (sx, sy) in enumerate(switches):
            self.switch[(x - sx) ** 2 + (y - sy) ** 2 <= radius**2] = index
        self.opens = np.pad(list(switches.values()), ((0, 1), (0, 0)))


class Doors(CmaeWorld):
    """Doors that are open while an agent stands on a switch."""

    plan: Floorplan

    def step(self, action: np.ndarray) -> Outcome:
        """The agents move, then the first occupied switch sets the doors."""
        plan, (agents, target) = self.plan, self.targets(action)
        passable = self.cells[:, 2:].copy()  # Indexed like `barrier`.
        passable[:, :2] = 1, 0
        barrier = plan.barrier[target[..., 0], target[..., 1]]
        agents = np.where(passable[np.arange(len(agents))[:, None], barrier, None], target, agents)
        x, y = agents.T
        doors = plan.opens[np.minimum(*plan.switch[x, y])]
        self.cells = np.concatenate([agents.reshape(-1, 4), doors], 1)
        won = np.logical_and(*plan.goal[x, y])
        return won, won, won

    def tiles(self) -> np.ndarray:
        """Walls, switches, the goal and the closed doors."""
        plan = self.plan
        tiles = np.where(plan.goal, GOAL, FLOOR)
        tiles[plan.switch < len(plan.opens) - 1] = SWITCH
        tiles[plan.barrier == 1] = WALL
        for door, is_open in enumerate(self.cells[0, 4:]):
            tiles[plan.barrier == 2 + door] = FLOOR if is_open else OBJECT
        return tiles


class Pass(Doors):
    """One agent holds the door for the other, who then holds it from the far side."""

    size = 30
    start: ClassVar = [4, 4, 3, 3, 0]

    def __init__(self, count: int) -> None:
        super().__init__(count)
        self.features["door"] = (0, 1)
        x, _ = np.indices((self.size, self.size))
        barrier = (x == 15).astype(int)
        barrier[15, 12:19] = 2
        self.plan = Floorplan(barrier, x >= 16, {(3, 24): [1], (24, 3): [1]}, radius=4.5)


class SecretRoom(Doors):
    """Like ``Pass``, with three rooms. The goal is the top one and a row of the next."""

    size = 25
    start: ClassVar = [3, 3, 2, 2, 0, 0, 0]

    def __init__(self, count: int) -> None:
        super().__init__(count)
        x, y = np.indices((self.size, self.size))
        barrier = ((x == 12) | ((x >= 12) & ((y == 8) | (y == 16)))).astype(int)
        for door, centre in enumerate((4, 12, 20)):
            barrier[12, centre - 1 : centre + 2] = 2 + door
            self.features[f"door_{door}"] = (0, 1)
        switches = {
            (5, 20): [1, 1, 1],
            (20, 4): [1, 0, 0],
            (20, 12): [0, 1, 0],
            (20, 20): [0, 0, 1],
        }
        self.plan = Floorplan(barrier, (x >= 14) & (y <= 9), switches, radius=1.5)
