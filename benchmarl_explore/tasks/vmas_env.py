"""TorchRL's VMAS environment with the same results and less work around the simulator."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from tensordict import TensorDict, TensorDictBase
from torch import Tensor
from torchrl.data import StackedComposite
from torchrl.envs.libs.vmas import VmasWrapper
from vmas.scenarios import load
from vmas.simulator.core import Agent
from vmas.simulator.environment.environment import Environment, local_seed
from vmas.simulator.scenario import BaseScenario


@contextmanager
def _torch_seed(states: list[Any]) -> Iterator[None]:
    """VMAS's ``local_seed`` for torch's generator alone. Swapping NumPy's is most of its cost."""
    outside = torch.get_rng_state()
    torch.set_rng_state(states[0])
    try:
        yield
    finally:
        states[0] = torch.get_rng_state()
        torch.set_rng_state(outside)


class Simulator(Environment):
    """VMAS's environment, which looks discrete actions up and resets several worlds in one call.

    It takes the arguments of ``vmas.make_env``.
    """

    def __init__(self, scenario: str | BaseScenario, **settings: Any) -> None:
        stock = isinstance(scenario, str)
        super().__init__(load(f"{scenario}.py").Scenario() if stock else scenario, **settings)
        # Once they are built, VMAS's scenarios draw from torch only. A user's may not.
        self._generators = partial(_torch_seed if stock else local_seed, self.vmas_random_state)
        self._controls: dict[Agent, Tensor] = {}

    def step(self, actions: list[Tensor]) -> list[Any]:
        """Each agent's observation and reward, the dones, and each agent's info."""
        with self._generators():
            return list(Environment.step.__wrapped__(self, actions))

    def _set_action(self, action: Tensor, agent: Agent) -> None:
        speaks = self.world.dim_c > 0 and not agent.silent
        if self.continuous_actions or self.multidiscrete_actions or speaks or agent.action.u_noise:
            super()._set_action(action, agent)
            return
        if agent not in self._controls:
            rows = []
            for choice in range(self.get_agent_action_space(agent).n):
                super()._set_action(torch.full_like(action, choice), agent)
                rows.append(agent.action.u[0])
            self._controls[agent] = torch.stack(rows)
        agent.action.u = self._controls[agent].index_select(0, action[:, 0].long())

    def restart(self, chosen: Tensor | None) -> list[Any]:
        """Reset the worlds where ``chosen``, or all. Returns observations, dones and infos."""
        with self._generators():
            if chosen is None or chosen.all():
                self._reset(return_observations=False)
            else:
                indices = chosen.flatten().nonzero()[:, 0]
                self.world.reset(indices)
                for index in indices.tolist():  # Scenarios lay out one world at a time.
                    self.scenario.reset_world_at(index)
                self.steps[indices] = 0
            return list(self._get_from_scenario(True, False, True, True))


class FastVmasEnv(VmasWrapper):
    """Wraps a :class:`Simulator`. It stacks the agents' tensors, with no TensorDict for each.

    Groups whose agents differ in shape are left to TorchRL.
    """

    steps_past_end = True

    def _make_specs(self, env: Simulator) -> None:
        super()._make_specs(env)
        self.scenario = env.scenario  # The wrapper is slow to find the simulator's attributes.
        specs = self.full_observation_spec.values(True)
        self._ragged = self.het_specs or any(isinstance(s, StackedComposite) for s in specs)
        index = self.agent_names_to_indices_map
        self._members = {g: [index[name] for name in names] for g, names in self.group_map.items()}

    def _reset(self, tensordict: TensorDictBase | None = None, **kwargs: Any) -> TensorDictBase:
        if self._ragged:
            return super()._reset(tensordict, **kwargs)
        chosen = None if tensordict is None else tensordict.get("_reset", None)
        observations, done, infos = self._env.restart(chosen)
        return self._pack(done, observation=observations, info=infos)

    def _step(self, tensordict: TensorDictBase) -> TensorDictBase:
        if self._ragged:
            return super()._step(tensordict)
        actions: dict[int, Tensor] = {}
        for group, members in self._members.items():
            action = tensordict.get((group, "action"))
            action = action.unsqueeze(-1) if action.ndim == 2 else action
            actions.update(zip(members, action.unbind(1), strict=True))
        observations, rewards, done, infos = self._env.step([actions[i] for i in sorted(actions)])
        return self._pack(done, observation=observations, reward=rewards, info=infos)

    def _pack(self, done: Tensor, **entries: list[Any]) -> TensorDictBase:
        """One TensorDict from lists that hold a tensor, or a dict of them, for each agent."""
        data = {"done": done.unsqueeze(-1).clone(), "terminated": done.unsqueeze(-1).clone()}
        for group, members in self._members.items():
            agents = [{key: values[i] for key, values in entries.items()} for i in members]
            data[group] = self._stack(agents, torch.Size((len(done), len(members))))
        return TensorDict._new_unsafe(data, done.shape, self.device, nested=False)

    def _stack(self, agents: list[Any], shape: torch.Size, as_float: bool = False) -> Any:
        """``[worlds, agents, ...]``. As in TorchRL, infos are floats, scalars ``[1]``."""
        if isinstance(agents[0], Tensor):
            stacked = torch.stack(agents, 1)
            stacked = stacked.float() if as_float else stacked
            return stacked.unsqueeze(-1) if stacked.ndim == 2 else stacked
        data = {
            key: self._stack([agent[key] for agent in agents], shape, as_float or key == "info")
            for key, first in agents[0].items()
            if len(first)
        }
        return TensorDict._new_unsafe(data, shape, self.device, nested=False)
