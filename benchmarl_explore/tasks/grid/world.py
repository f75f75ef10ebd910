"""What a grid task is: a batch of square maps in NumPy, which beats torch at this size."""

import numpy as np

FLOOR, WALL, SWITCH, GOAL, OBJECT, COIN, PIT = range(7)
Outcome = tuple[np.ndarray, np.ndarray, np.ndarray]
"""The reward, termination and success, each ``[environments]``."""


class World:
    """A batch of maps. Every array that it holds is saved in checkpoints, so tables are constants.

    Attributes:
        size: the cells on a side.
        n_actions: the moves of an agent, or None if it moves by a vector.
        features: the name and the range of each entry of the state, which starts with every
            agent's x and y.
        steps: the age of each episode.
    """

    size: int
    n_agents = 2
    n_actions: int | None
    features: dict[str, tuple[float, float]]

    def __init__(self, count: int) -> None:
        self.random = np.random.default_rng(0)
        self.steps = np.zeros((count, 1), np.int64)

    def coordinates(self, *things: str) -> dict[str, tuple[float, float]]:
        """The features of things that have a place on the map."""
        return {f"{thing}_{axis}": (0, self.size - 1) for thing in things for axis in "xy"}

    def reset(self, chosen: np.ndarray) -> None:
        """Start new episodes where ``chosen``, ``[environments]``."""
        raise NotImplementedError

    def step(self, action: np.ndarray) -> Outcome:
        """Apply ``[environments, agents]`` moves, or ``[environments, agents, 2]`` vectors."""
        raise NotImplementedError

    def state(self) -> np.ndarray:
        """``[environments, features]``, as a new float32 array."""
        raise NotImplementedError

    def observe(self, state: np.ndarray) -> np.ndarray:
        """What each agent sees, ``[environments, agents, features]``."""
        return state[:, None].repeat(self.n_agents, 1)

    def tiles(self) -> np.ndarray:
        """What stands on each cell of the first map, ``[x, y]``."""
        raise NotImplementedError


def area(size: int, centres: list[tuple[int, int]], reach: int = 0) -> np.ndarray:
    """Whether each ``[x, y]`` cell lies in a square that extends ``reach`` around a centre."""
    cells = np.moveaxis(np.indices((size, size)), 0, -1)
    return (np.abs(cells[:, :, None] - centres).max(-1) <= reach).any(-1)
