"""One Gymnasium environment for a whole team, with a tuple entry for each agent, as in EPyMARL."""

from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import load_env_creator

from benchmarl_explore.errors import UserError
from benchmarl_explore.tasks.factories import passing_kwargs
from benchmarl_explore.tasks.parallel.actions import MASK_KEYS, find_mask
from benchmarl_explore.tasks.parallel.protocol import by_agent, with_masks


def make_registered(env_id: str, kwargs: Mapping[str, Any]) -> Any:
    """The environment of an id, such as ``lbforaging:Foraging-8x8-2p-2f-v3``."""
    try:
        try:
            return gymnasium.make(env_id, disable_env_checker=True, **kwargs)
        except TypeError:
            entry: Any = gymnasium.spec(env_id.rpartition(":")[2]).entry_point
            with passing_kwargs(entry if callable(entry) else load_env_creator(entry), kwargs):
                raise
    except (gymnasium.error.Error, ModuleNotFoundError) as error:
        raise UserError(
            f"task.env_id={env_id} could not be made: {str(error).rstrip('.')}. An id that a "
            "package registers is written package:Name-v0."
        ) from error


def infos_by_agent(info: Any, agents: Sequence[str]) -> Mapping[Any, Any]:
    """A team's info, or a list of the agents', in PettingZoo's form."""
    masks = find_mask(None, info)
    return by_agent(info, agents) if masks is None else with_masks(info, masks, agents)


class TupleEnv:
    """PettingZoo's parallel interface to such an environment.

    Attributes:
        tuples: marks this convention for the adapter.
        summed: whether the last step gave a reward for each agent. The team's is then their sum.
    """

    tuples = True

    def __init__(self, env: Any) -> None:
        if not hasattr(env, "step") or callable(getattr(env, "action_space", None)):
            raise UserError(
                f"{type(env).__name__} is not a Gymnasium environment. For a PettingZoo one, use "
                "task=custom/pettingzoo."
            )
        self.env = env
        self.summed = False
        inner = getattr(env, "unwrapped", env)
        for name in (*MASK_KEYS[1:], "get_avail_actions", "state_feature_names"):
            if hasattr(inner, name):
                setattr(self, name, getattr(inner, name))
        methods = (getattr(inner, name, None) for name in ("state", "get_state"))
        self.state = next(filter(callable, methods), None)

    def observation_space(self, agent: str) -> Any:
        """What an agent sees."""
        return self.env.observation_space[self.possible_agents.index(agent)]

    def action_space(self, agent: str) -> Any:
        """What an agent can do."""
        return self.env.action_space[self.possible_agents.index(agent)]

    def reset(self, seed: int) -> tuple[Mapping[str, Any], Mapping[Any, Any]]:
        """As in PettingZoo."""
        result = self.env.reset(seed=seed)
        both = [getattr(self.env, f"{kind}_space", None) for kind in ("observation", "action")]
        sizes = {len(s) if isinstance(s, spaces.Tuple | list | tuple) else None for s in both}
        if len(sizes) > 1 or (count := sizes.pop()) is None:
            raise UserError(
                "The observation and action spaces must be Tuples with an entry for each agent, "
                f"but they are {both[0]} and {both[1]}."
            )
        if len(result) != 2 or not isinstance(result[1], Mapping | list | tuple):
            raise UserError("reset() must return the observations and the info.")
        self.agents = self.possible_agents = [f"agent_{index}" for index in range(count)]
        return by_agent(result[0], self.agents), infos_by_agent(result[1], self.agents)

    def _each(self, value: Any) -> Mapping[str, Any]:
        """Each agent's value, from one for each or one for all."""
        if isinstance(value, bool | float) or np.size(value) == 1:
            return dict.fromkeys(self.agents, np.asarray(value).item())
        return by_agent(value, self.agents)

    def step(self, actions: Mapping[str, Any]) -> tuple[Mapping[Any, Any], ...]:
        """As in PettingZoo. The episode goes on until it has ended for every agent."""
        result = self.env.step(tuple(actions[agent] for agent in self.agents))
        if len(result) != 5:
            raise UserError(
                "step() must return observations, rewards, terminated, truncated and the info."
            )
        observed, rewards, terminated, truncated, info = result
        self.summed = np.size(rewards) > 1
        over = bool(np.all(np.logical_or(terminated, truncated)))
        ended = over and bool(np.all(terminated))
        shared = map(self._each, (rewards, ended, over and not ended))
        return by_agent(observed, self.agents), *shared, infos_by_agent(info, self.agents)

    def render(self) -> Any:
        """The environment's picture."""
        return self.env.render()

    def close(self) -> None:
        """Close the environment, if it can be."""
        getattr(self.env, "close", lambda: None)()
