"""A user's VMAS scenario as a TorchRL environment."""

import warnings
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad
from torchrl.envs import EnvBase

from benchmarl_explore.errors import UserError, require
from benchmarl_explore.tasks.episodes import endless
from benchmarl_explore.tasks.factories import passing_kwargs
from benchmarl_explore.tasks.groups import group_agents

_UNUSED = "Scenario kwargs: "


def make_scenario_env(
    factory: Callable[[], Any], kwargs: Mapping[str, Any], groups: Any, **settings: Any
) -> EnvBase:
    """A batch of worlds. ``kwargs`` go to ``make_world``, and ``settings`` to VMAS."""
    from vmas.simulator.scenario import BaseScenario

    from benchmarl_explore.tasks.vmas_env import FastVmasEnv, Simulator

    scenario = factory()
    require(isinstance(scenario, BaseScenario), "task.factory", factory, "a VMAS scenario")
    if settings["max_steps"] is None and type(scenario).done is BaseScenario.done:
        raise endless("The scenario has no done(), so its episodes never end")
    if taken := sorted(set(kwargs) & set(settings)):
        raise UserError(f"task.kwargs.{taken[0]} is set by the run, not by the scenario.")
    with warnings.catch_warnings(), passing_kwargs(scenario.make_world, kwargs):
        warnings.filterwarnings("error", _UNUSED)
        try:
            env = Simulator(scenario, **settings, **{"clamp_actions": True, **kwargs})
        except UserWarning as warning:
            unused = str(warning).removeprefix(_UNUSED).partition(" passed")[0]
            raise UserError(f"The scenario does not use task.kwargs {unused}.") from warning
    names = [agent.name for agent in env.agents]
    members = _default_groups(names) if groups is None else group_agents(names, groups)
    for group, agents in members.items():
        indices = [names.index(name) for name in agents]
        if (
            len({env.action_space[index].shape or env.action_space[index].n for index in indices})
            > 1
        ):
            raise UserError(
                f"The agents of group '{group}' have different actions. Name them by kind, as in "
                "scout_0 and medic_0, or separate them with task.groups."
            )
        if any(env.observation_space[i] != env.observation_space[indices[0]] for i in indices):
            _pad_observations(env, [env.agents[index] for index in indices])
    return FastVmasEnv(env, group_map=members)


def _default_groups(names: list[str]) -> dict[str, list[str]]:
    """As in BenchMARL: by name if every name is like ``scout_0``, and otherwise one team."""
    by_name = group_agents(names, "by_name")
    numbered = not any(name in by_name for name in names)
    return by_name if numbered and list(by_name) != ["agent"] else {"agents": names}


def _vector(observation: Any) -> Tensor:
    if isinstance(observation, Mapping):
        return torch.cat([_vector(part) for part in observation.values()], 1)
    return observation.reshape(len(observation), -1).float()


def padded_vector(observation: Any, size: int) -> Tensor:
    """An agent's observation as ``[worlds, size]``, with zeros at the end."""
    vector = _vector(observation)
    return pad(vector, (0, size - vector.shape[1]))


def _pad_observations(env: Any, agents: list[Any]) -> None:
    """Make what each of ``agents`` sees a vector as long as the longest."""
    observe = env.scenario.observation
    size = max(_vector(observe(agent)).shape[1] for agent in agents)

    def padded(agent: Any) -> Any:
        return padded_vector(observe(agent), size) if agent in agents else observe(agent)

    env.scenario.observation = padded
    env.observation_space = env.get_observation_space([padded(agent) for agent in env.agents])
