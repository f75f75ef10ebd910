"""LLE's worlds as one batched TorchRL environment."""

import numpy as np
from lle import Action, World
from lle.env.reward_strategy import SingleObjective
from tensordict import TensorDictBase
from torch import Tensor

from benchmarl_explore.errors import require
from benchmarl_explore.tasks.team_env import TeamEnv

ACTIONS = [Action(index) for index in range(Action.cardinality())]


class Episode:
    """One world with the package's reward, without the observations that ``lle.LLE`` builds."""

    def __init__(self, level: int) -> None:
        self.world = World.level(level)
        self.score = SingleObjective(self.world.n_agents)
        self.reset()

    def reset(self) -> None:
        """Start again. The standard levels have nothing random."""
        self.world.reset()
        self.score.reset()
        self.actions: list[list[int]] = []

    def step(self, action: list[int]) -> tuple[float, bool, bool, int]:
        """Returns the reward, termination, success and the episode's length."""
        self.actions.append(action)
        reward = self.score.compute_reward(self.world.step([ACTIONS[index] for index in action]))
        won = self.score.n_arrived == self.world.n_agents
        return reward[0], won or self.score.n_deads > 0, won, len(self.actions)


class LaserEnv(TeamEnv):
    """A batch of one level. Each agent observes the whole state.

    Args:
        level: 1 to 6.
        max_steps: the steps after which an episode is truncated.
    """

    def __init__(self, level: int, num_envs: int, max_steps: int = 78, device: str = "cpu") -> None:
        require(max_steps > 0, "task.max_steps", max_steps, "positive")
        episodes = [Episode(level) for _ in range(num_envs)]
        world = episodes[0].world
        agents = [f"agent_{index}" for index in range(world.n_agents)]
        axes = {"y": world.height - 1, "x": world.width - 1}
        highest = {f"{agent}_{axis}": last for agent in agents for axis, last in axes.items()}
        highest |= {f"gem_{index}_collected": 1 for index in range(world.n_gems)}
        highest |= {f"{agent}_alive": 1 for agent in agents}
        super().__init__(
            (num_envs,), device, len(agents), len(ACTIONS), len(highest), list(highest), masked=True
        )
        self.state_frame = [(high / 2, high / 2) for high in highest.values()]
        self.episodes = episodes
        self.max_steps = max_steps

    def _set_seed(self, seed: int | None) -> None:
        """There is nothing to seed."""

    def _views(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        worlds = [episode.world for episode in self.episodes]
        state = np.array([world.get_state().as_array() for world in worlds], np.float32)
        choices = (legal for world in worlds for legal in world.available_actions())
        mask = np.zeros((len(worlds), self.n_agents, len(ACTIONS)), bool)
        mask.put([i * len(ACTIONS) + a.value for i, legal in enumerate(choices) for a in legal], 1)
        return state[:, None].repeat(self.n_agents, 1), state, mask

    def restart(self, chosen: Tensor) -> TensorDictBase:
        """See :meth:`TeamEnv.restart`."""
        for index in np.flatnonzero(chosen.numpy(force=True)):
            self.episodes[index].reset()
        return self.pack(*self._views())

    def _step(self, tensordict: TensorDictBase) -> TensorDictBase:
        actions = tensordict.get(("agents", "action")).tolist()
        results = np.array(list(map(Episode.step, self.episodes, actions)), np.float32)
        reward, over, won, length = results.T[..., None].copy()
        return self.pack(*self._views(), (reward, over > 0, length >= self.max_steps, won > 0))

    def render(self, mode: str = "rgb_array") -> np.ndarray:
        """The package's picture of the first world."""
        return np.asarray(self.episodes[0].world.get_image())
