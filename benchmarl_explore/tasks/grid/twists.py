"""The complications that real tasks have, each of which can be added to a mechanism."""

import numpy as np

from benchmarl_explore.errors import unknown
from benchmarl_explore.tasks.grid.world import COIN, PIT, SWITCH, Outcome, World, area

TWISTS = (
    *("plain", "toll", "decoy", "drip", "exit", "pit", "tv"),
    *("shuffled", "three", "slip", "delay", "stages", "fog", "lottery", "clutter"),
)
MOVES = np.array([[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1]])
SIZE, PRIZE = 20, 10.0
STEP_TOLL, BUMP_TOLL, DRIP = 0.01, 0.02, 0.02
SLIP_CHANCE, COIN_CHANCE, DELAY, SIGHT, UNSEEN = 0.2, 0.5, 3, 5, -1
SCREENS = {"tv": 4, "clutter": 16}  # Features of noise. Four are redrawn, and any others drift.
REDRAWN, DRIFT = 4, 0.1
COINS = area(SIZE, [(5, 4)])
PITS = area(SIZE, [(6, 6), (6, 14), (14, 7)])
# For each stage, the cells that complete it. None complete the last.
LEVERS = np.stack([area(SIZE, [(8, 1)], 1), area(SIZE, [(1, 9)], 1), np.zeros_like(COINS)])
LAST_STAGE = len(LEVERS) - 1


class TwistedWorld(World):
    """Agents that wait or move by x+1, x-1, y+1 or y-1, and work a mechanism for a prize.

    A subclass adds the mechanism's features in :meth:`build`, and they follow the agents' x and y.

    Attributes:
        positions: ``[environments, agents, 2]``.
        pending: the effects on the mechanism that are yet to arrive, oldest first.
    """

    size = SIZE
    n_actions: int | None = len(MOVES)
    effect_size: int

    def __init__(self, count: int, twist: str = "plain") -> None:
        if twist not in TWISTS:
            raise unknown("task.twist", str(twist), TWISTS)
        super().__init__(count)
        self.twist = twist
        self.n_agents = 3 if twist == "three" else 2
        self.positions = np.zeros((count, self.n_agents, 2), np.int64)
        self.coin_taken = np.zeros(count, bool)
        self.screen = np.zeros((count, SCREENS.get(twist, 0)))
        self.stage = np.zeros(count, np.int64)
        self.pending = np.zeros((count, DELAY, self.effect_size), np.int64)
        self.features = self.coordinates(*(f"agent_{i}" for i in range(self.n_agents)))
        self.build(count)
        if twist in ("decoy", "lottery"):
            self.features["coin_taken"] = (0, 1)
        elif twist in SCREENS:
            self.features |= {f"screen_{index}": (-1, 1) for index in range(SCREENS[twist])}
        elif twist == "stages":
            self.features["stage"] = (0, LAST_STAGE)

    def build(self, count: int) -> None:
        """Make the mechanism's arrays, and add its features."""
        raise NotImplementedError

    def reset_mechanism(self, chosen: np.ndarray) -> None:
        """Put it back at its start, which ``shuffled`` draws at random."""
        raise NotImplementedError

    def operate(self, before: np.ndarray, cells: np.ndarray) -> np.ndarray:
        """Let it respond to agents that went from ``before`` to ``cells``. Returns success."""
        raise NotImplementedError

    def readings(self) -> list[np.ndarray]:
        """Its features, each ``[environments, some]``."""
        raise NotImplementedError

    def sites(self) -> np.ndarray:
        """The cell at which each of its features can be seen, ``[environments, features, 2]``."""
        raise NotImplementedError

    def floor(self) -> np.ndarray:
        """Its tiles on the first map, ``[x, y]``."""
        raise NotImplementedError

    def blocked(self, cells: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Whether each agent's move is impossible, ``[environments, agents]``."""
        outside = (target < 0) | (target >= SIZE)
        return outside[..., 0] | outside[..., 1]

    def powered(self, flags: np.ndarray) -> np.ndarray:
        """``[environments, some]`` flags, cleared until every stage is complete."""
        return flags & (self.stage == LAST_STAGE)[:, None] if self.twist == "stages" else flags

    def delayed(self, effect: np.ndarray) -> np.ndarray:
        """The effect that arrives now, given the one caused now, ``[environments, some]``."""
        if self.twist != "delay":
            return effect
        queue = np.concatenate([self.pending, effect[:, None]], 1)
        self.pending = queue[:, 1:]
        return queue[:, 0]

    def cells(self) -> np.ndarray:
        """The cell that each agent is on, ``[environments, agents, 2]``."""
        return self.positions

    def random_actions(self, shape: tuple[int, ...]) -> np.ndarray:
        """Uniform actions."""
        return self.random.integers(0, len(MOVES), shape)

    def move(self, action: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Move the agents. Returns which bumped and which waited."""
        target = self.positions + MOVES[action]
        bumped = self.blocked(self.positions, target)
        self.positions = np.where(bumped[..., None], self.positions, target)
        return bumped, action == 0

    def reset(self, chosen: np.ndarray) -> None:
        """See :meth:`World.reset`."""
        self.positions[chosen] = 2
        for array in (self.coin_taken, self.screen, self.stage, self.pending):
            array[chosen] = 0
        if self.twist == "shuffled":
            self.positions[chosen] = self.random.integers(0, 7, (chosen.sum(), self.n_agents, 2))
        self.reset_mechanism(chosen)

    def step(self, action: np.ndarray) -> Outcome:
        """The agents move, then the mechanism responds."""
        twist, before = self.twist, self.cells()
        if twist == "slip":
            slips = self.random.random(action.shape[:2]) < SLIP_CHANCE
            action = np.where(slips.T, self.random_actions(action.shape).T, action.T).T
        bumped, waited = self.move(action)
        cells = self.cells()
        x, y = cells.T
        if twist == "stages":
            self.stage = self.stage + LEVERS[self.stage, x, y].any(0)
        won = self.operate(before, cells)
        reward, over = PRIZE * won, won
        if twist == "toll":
            reward -= STEP_TOLL + BUMP_TOLL * bumped.sum(1)
        elif twist in ("decoy", "lottery"):
            found = COINS[x, y].any(0) & ~self.coin_taken
            reward += found & (twist == "decoy" or self.random.random(len(found)) < COIN_CHANCE)
            self.coin_taken[found] = True
        elif twist == "drip":
            reward += DRIP * COINS[x, y].any(0)
        elif twist == "exit":
            found = COINS[x, y].max(0)
            reward, over = reward + found, over | found
        elif twist == "pit":
            fell = PITS[x, y].any(0)
            reward, over = reward - fell, over | fell
        elif twist in SCREENS:
            watching = waited.any(1)
            self.screen[watching, :REDRAWN] = self.random.normal(size=(watching.sum(), REDRAWN))
            drifting = self.screen[:, REDRAWN:]
            drifting += DRIFT * self.random.normal(size=drifting.shape)
        return reward, over, won

    def state(self) -> np.ndarray:
        """See :meth:`World.state`."""
        parts = [self.positions.reshape(len(self.positions), -1), *self.readings()]
        parts.append(self.screen)  # Without noise it has no columns.
        coin = self.coin_taken
        extras = {"decoy": coin, "lottery": coin, "stages": self.stage}
        if (extra := extras.get(self.twist)) is not None:
            parts.append(extra.reshape(len(extra), -1))
        return np.concatenate(parts, 1, dtype=np.float32)

    def observe(self, state: np.ndarray) -> np.ndarray:
        """The state, in which ``fog`` hides what is out of an agent's sight."""
        if self.twist != "fog":
            return super().observe(state)
        cells = self.cells()
        sites = np.concatenate([cells.repeat(2, 1), self.sites()], 1)
        near = np.abs(sites[:, None] - cells[:, :, None]) <= SIGHT
        return np.where(near[..., 0] & near[..., 1], state[:, None], np.float32(UNSEEN))

    def tiles(self) -> np.ndarray:
        """The mechanism, and the twist's coin, pits or next lever."""
        tiles = self.floor()
        if self.twist in ("decoy", "lottery", "drip", "exit") and not self.coin_taken[0]:
            tiles[COINS] = COIN
        elif self.twist == "pit":
            tiles[PITS] = PIT
        elif self.twist == "stages":
            tiles[LEVERS[self.stage[0]]] = SWITCH
        return tiles
