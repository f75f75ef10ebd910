"""A run's greedy policy, to be called with the environment's own observations."""

from collections.abc import Collection, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import torch
from tensordict import TensorDict, TensorDictBase
from torch import Tensor
from torchrl.envs import ExplorationType, set_exploration_type

from benchmarl_explore.errors import UserError
from benchmarl_explore.experiment import randomness
from benchmarl_explore.experiment.experiment import ExploreExperiment
from benchmarl_explore.experiment.reopen import open_run
from benchmarl_explore.tasks.scenarios import padded_vector


class TrainedPolicy:
    """Acts for all the agents, and keeps their memory from one call to the next.

    It takes what the environment gives and returns what its ``step`` takes:

    - PettingZoo: dicts by agent. Gymnasium: tuples. One environment at a time.
    - VMAS: a list, or a dict by name, of ``[environments, ...]`` tensors.
    - Any task: a TensorDict of its TorchRL environment, into which the actions are written.
    """

    def __init__(self, experiment: ExploreExperiment) -> None:
        env = experiment.test_env
        self._actor, self._groups = experiment.actor, experiment.group_map
        self._observation_spec = experiment.observation_spec
        self._converter = getattr(env, "converter", None)
        if self._converter is not None:
            self._has_masks, self._mask_method = env.survey.has_masks, env.members[0].mask_method
        self._vmas_agents = list(env.agent_names) if hasattr(env, "scenario") else None
        example = env.reset().reshape(-1)[:1]
        with torch.no_grad():
            written = self._actor(example.clone()).get("next", TensorDict())
        self._carried = list(written.keys(True, True))
        self._initial = example.select(*self._carried, "is_init", strict=False)
        self._memory: TensorDictBase | None = None
        self._env: Any = None

    def reset(self, env: Any = None, done: Tensor | None = None) -> None:
        """Forget the episode. Call it whenever the environment is reset.

        Args:
            env: a PettingZoo or Gymnasium environment, to ask for its live agents and for masks
                that it gives by a method. It is kept for later episodes.
            done: in a batch, a flag for each environment whose episode starts again.
        """
        self._env = self._env if env is None else env
        if done is None or self._memory is None:
            self._memory = None
        else:
            initial = self._initial.expand(self._memory.shape)
            self._memory = initial.where(torch.as_tensor(done).flatten().cpu(), self._memory)

    def __call__(self, observations: Any, infos: Any = None) -> Any:
        """The actions for one step. ``infos`` are needed if they hold the action masks."""
        if isinstance(observations, TensorDictBase):
            acted = self._act(observations.exclude("next").reshape(-1).cpu())
            actions = acted.select(*((group, "action") for group in self._groups))
            return observations.update(actions.reshape(observations.shape))
        if self._converter is not None:
            return self._act_in_simulator(observations, infos)
        if self._vmas_agents is not None:
            return self._act_in_vmas(observations, self._vmas_agents)
        raise UserError("This run's policy takes a TensorDict from the task's TorchRL environment.")

    @torch.no_grad()
    def _act(self, data: TensorDictBase) -> TensorDictBase:
        """``[environments]`` of observations, with the actions added."""
        memory = self._initial.expand(data.shape) if self._memory is None else self._memory
        if memory.shape != data.shape:
            raise UserError("The number of environments has changed: call policy.reset() first.")
        with set_exploration_type(ExplorationType.DETERMINISTIC):
            data = self._actor(data.copy().update(memory.clone()))
        self._memory = memory.apply(torch.zeros_like)  # No longer ``is_init``.
        self._memory.update({key: data.get(("next", *key)) for key in self._carried})
        return data

    def _act_in_simulator(self, observations: Any, infos: Any) -> Any:
        from benchmarl_explore.tasks.parallel.protocol import by_agent, with_masks

        converter: Any = self._converter
        observed = by_agent(observations, converter.agents)
        if not converter.tuples and self._env is not None:
            observed = {agent: observed[agent] for agent in self._env.agents}
        if (name := self._mask_method) is not None:
            if self._env is None:
                raise UserError(f"The action masks come from env.{name}(): call policy.reset(env).")
            method = getattr(getattr(self._env, "unwrapped", self._env), name)
            masks = {a: method(a) for a in observed} if name == "action_mask" else method()
            infos = with_masks(by_agent(infos or {}, converter.agents), masks, converter.agents)
        elif self._has_masks and infos is None and not _holds_masks(observed):
            raise UserError("The action masks are in the infos: call policy(observations, infos).")
        acted = self._act(converter.observe(observed, infos).unsqueeze(0))
        return converter.actions(acted[0], observed)

    def _act_in_vmas(self, observations: Any, names: list[str]) -> Any:
        by_name = isinstance(observations, Mapping)
        observed = observations if by_name else dict(zip(names, observations, strict=True))
        groups = {}
        for group, agents in self._groups.items():
            spec = self._observation_spec[group, "observation"]
            seen = torch.stack([_as_trained(observed[agent], spec) for agent in agents], 1)
            groups[group] = TensorDict(observation=seen, batch_size=seen.shape[:2])
        acted = self._act(TensorDict(groups, seen.shape[:1]).cpu())
        actions = {
            agent: acted.get((group, "action"))[:, index].to(seen.device or "cpu")
            for group, agents in self._groups.items()
            for index, agent in enumerate(agents)
        }
        return actions if by_name else [actions[name] for name in names]


def _holds_masks(observed: Mapping[Any, Any]) -> bool:
    from benchmarl_explore.tasks.parallel.actions import find_mask

    return any(find_mask(observation, None) is not None for observation in observed.values())


def _as_trained(observation: Any, spec: Any) -> Any:
    """One VMAS agent's observation. In a group of unequal ones it is a padded vector."""
    if hasattr(spec, "keys"):
        return TensorDict(observation).auto_batch_size_(1)
    if isinstance(observation, Mapping) or observation.shape[1:] != spec.shape[1:]:
        return padded_vector(observation, spec.shape[-1])
    return observation


def load_policy(path: str | Path, trust: Collection[str] = (), best: bool = False) -> TrainedPolicy:
    """The greedy policy of a run, on the CPU. The caller's random generators stay as they are.

    Args:
        path: the run folder, or a folder above it that holds no other run.
        trust: the modules outside this package and BenchMARL that the run may import.
        best: take the policy of the best evaluation, and not the newest.
    """
    changes = {"train_device": "cpu", "sampling_device": "cpu", "evaluation_episodes": 1}
    threads = torch.get_num_threads()
    try:
        with (
            randomness.isolated(0),
            closing(open_run(path, changes, trust, read_only=True, best=best)) as experiment,
        ):
            return TrainedPolicy(experiment)
    finally:
        torch.set_num_threads(threads)
