"""The rules of each grid, on integer states ``[environments, features]``.

A state starts with both agents' x and y. Actions 0 to 3 are y-1, y+1, x-1 and x+1.
"""

from typing import ClassVar

import torch
from torch import Tensor, nn

AGENTS = ["agent_0_x", "agent_0_y", "agent_1_x", "agent_1_y"]
FLOOR, SOLID, SWITCH, GOAL, DOOR = range(5)


class Rules(nn.Module):
    """One grid."""

    size: ClassVar[int]
    start: ClassVar[list[int]]
    features: ClassVar[list[str]]
    moves: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("moves", torch.tensor([[0, -1], [0, 1], [-1, 0], [1, 0]]))

    def forward(self, state: Tensor, action: Tensor) -> tuple[Tensor, Tensor]:
        """The next states, and whether each is a success."""
        raise NotImplementedError

    def tiles(self, state: Tensor) -> Tensor:
        """What stands on each cell in one state, ``[x, y]``."""
        raise NotImplementedError


class PushBox(Rules):
    """A 3x3 box moves when both agents push the same face. It must reach a border."""

    size = 15
    start: ClassVar = [11, 11, 9, 9, 7, 7]
    features: ClassVar = [*AGENTS, "box_x", "box_y"]

    def forward(self, state: Tensor, action: Tensor) -> tuple[Tensor, Tensor]:
        """The box moves first, then the agents."""
        agents, box = state.view(-1, 3, 2).split([2, 1], 1)
        move = self.moves[action]
        target = (agents + move).clamp(0, self.size - 1)
        pushed = ((target - box).abs().amax((1, 2)) <= 1) & (action[:, 0] == action[:, 1])
        box = box + move[:, :1] * pushed[:, None, None]
        agents = torch.where((target - box).abs().amax(-1, keepdim=True) <= 1, agents, target)
        at_border = (box - self.size // 2).abs().amax((1, 2)) >= self.size // 2 - 1
        return torch.cat([agents, box], 1).flatten(1), at_border

    def tiles(self, state: Tensor) -> Tensor:
        """The box, inside a border of goal cells."""
        tiles = torch.full((self.size, self.size), GOAL)
        tiles[1:-1, 1:-1] = FLOOR
        x, y = state[4:].tolist()
        tiles[x - 1 : x + 2, y - 1 : y + 2] = DOOR
        return tiles


class Rooms(Rules):
    """Walls, and doors that are open while an agent stands on a switch.

    Attributes:
        barrier: for each cell, 0 if free, 1 for a wall, or 2 plus the number of its door.
        switch: for each cell, the switch that covers it, or the number of switches.
        opens: for each switch and then for none, the doors that it opens.
        goal: the cells on which both agents must stand.
    """

    barrier: Tensor
    switch: Tensor
    opens: Tensor
    goal: Tensor

    def __init__(
        self,
        barrier: Tensor,
        goal: Tensor,
        switches: dict[tuple[int, int], list[int]],
        radius: float,
    ) -> None:
        super().__init__()
        x, y = self.coordinates()
        switch = torch.full_like(barrier, len(switches))
        for index, (sx, sy) in enumerate(switches):
            switch[(x - sx) ** 2 + (y - sy) ** 2 <= radius**2] = index
        opens = torch.tensor([*switches.values(), [0] * (len(self.start) - 4)])
        for name, table in {
            "barrier": barrier,
            "switch": switch,
            "opens": opens,
            "goal": goal,
        }.items():
            self.register_buffer(name, table)

    @classmethod
    def coordinates(cls) -> tuple[Tensor, ...]:
        """The x and the y of each cell."""
        return torch.meshgrid(torch.arange(cls.size), torch.arange(cls.size), indexing="ij")

    def forward(self, state: Tensor, action: Tensor) -> tuple[Tensor, Tensor]:
        """The agents move, then the first occupied switch sets the doors."""
        agents = state[:, :4].view(-1, 2, 2)
        target = (agents + self.moves[action]).clamp(0, self.size - 1)
        passable = nn.functional.pad(nn.functional.pad(state[:, 4:], (1, 0)), (1, 0), value=1)
        free = passable.gather(1, self.barrier[target.unbind(-1)])
        agents = torch.where(free.bool().unsqueeze(-1), target, agents)
        cells = agents.unbind(-1)
        doors = self.opens[self.switch[cells].amin(1)]
        return torch.cat([agents.flatten(1), doors], 1), self.goal[cells].all(1)

    def tiles(self, state: Tensor) -> Tensor:
        """Walls, switches, the goal and the closed doors."""
        tiles = torch.where(self.goal, GOAL, FLOOR)
        tiles[self.switch < len(self.opens) - 1] = SWITCH
        tiles[self.barrier == 1] = SOLID
        for door, is_open in enumerate(state[4:].tolist()):
            tiles[self.barrier == 2 + door] = FLOOR if is_open else DOOR
        return tiles


class Pass(Rooms):
    """One agent holds the door for the other, who then holds it from the far side."""

    size = 30
    start: ClassVar = [4, 4, 3, 3, 0]
    features: ClassVar = [*AGENTS, "door"]

    def __init__(self) -> None:
        x, _ = self.coordinates()
        barrier = (x == 15).long()
        barrier[15, 12:19] = 2
        super().__init__(barrier, x >= 16, {(3, 24): [1], (24, 3): [1]}, radius=4.5)


class SecretRoom(Rooms):
    """Like ``Pass``, with three rooms. The goal is the top one and a row of the next."""

    size = 25
    start: ClassVar = [3, 3, 2, 2, 0, 0, 0]
    features: ClassVar = [*AGENTS, "door_0", "door_1", "door_2"]

    def __init__(self) -> None:
        x, y = self.coordinates()
        barrier = ((x == 12) | ((x >= 12) & ((y == 8) | (y == 16)))).long()
        for door, centre in enumerate((4, 12, 20)):
            barrier[12, centre - 1 : centre + 2] = 2 + door
        switches = {
            (5, 20): [1, 1, 1],
            (20, 4): [1, 0, 0],
            (20, 12): [0, 1, 0],
            (20, 20): [0, 0, 1],
        }
        super().__init__(barrier, (x >= 14) & (y <= 9), switches, radius=1.5)


RULES: dict[str, type[Rules]] = {"push_box": PushBox, "pass": Pass, "secret_room": SecretRoom}
