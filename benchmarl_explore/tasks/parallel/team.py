"""PettingZoo's parallel interface for simulators in which one team shares every ending."""

from collections.abc import Sequence
from typing import Any

from gymnasium import spaces


class TeamSimulator:
    """Subclasses write :meth:`begin`, :meth:`advance` and ``state``.

    Args:
        observation_spaces: one for each agent.
        actions: how many each agent has, or their space.
    """

    def __init__(self, observation_spaces: Sequence[spaces.Space[Any]], actions: Any) -> None:
        self.agents = self.possible_agents = [f"agent_{i}" for i in range(len(observation_spaces))]
        self._spaces = dict(zip(self.agents, observation_spaces, strict=True))
        self._actions = spaces.Discrete(actions) if isinstance(actions, int) else actions

    def begin(self, seed: int) -> Sequence[Any]:
        """Start an episode. Returns each agent's observation."""
        raise NotImplementedError

    def advance(self, actions: list[int]) -> tuple[Sequence[Any], float, bool, bool]:
        """Returns the observations, the team's reward, termination, and success so far."""
        raise NotImplementedError

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        """What an agent sees."""
        return self._spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        """What an agent can do."""
        return self._actions

    def reset(self, seed: int) -> tuple[dict[str, Any], dict[str, Any]]:
        """As in PettingZoo."""
        return dict(zip(self.agents, self.begin(seed), strict=True)), {}

    def step(self, actions: dict[str, int]) -> tuple[dict[str, Any], ...]:
        """As in PettingZoo. The adapter applies the time limit."""
        observed, reward, terminated, success = self.advance([actions[a] for a in self.agents])
        shared = (reward, terminated, False, {"success": success})
        return dict(zip(self.agents, observed, strict=True)), *(
            dict.fromkeys(self.agents, x) for x in shared
        )
