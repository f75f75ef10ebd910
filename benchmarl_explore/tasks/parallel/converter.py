"""Translates between an environment's own observations and actions, and tensors by group."""

from collections.abc import Container, Mapping
from typing import Any

import numpy as np
import torch
from tensordict import TensorDict, TensorDictBase
from torchrl.data import Binary, Bounded, Categorical, Composite, TensorSpec, Unbounded

from benchmarl_explore.errors import UserError
from benchmarl_explore.tasks.groups import group_agents
from benchmarl_explore.tasks.parallel.actions import UnitBoxActions, common_box, find_mask
from benchmarl_explore.tasks.parallel.observations import GroupObservations, Leaf, natural_inputs
from benchmarl_explore.tasks.parallel.options import Options
from benchmarl_explore.tasks.parallel.protocol import by_agent
from benchmarl_explore.tasks.parallel.survey import Survey
from benchmarl_explore.tasks.parallel.tuples import infos_by_agent

Arrays = dict[tuple[str, ...], np.ndarray]
LARGEST_MASK = 2**16
CPU = torch.device("cpu")


def _wrap(entries: dict[str, Any], shape: tuple[int, ...], shapes: Mapping[str, Any]) -> Any:
    """Nested dicts as a TensorDict, without its checks. ``shapes`` are those of some children."""
    for name, entry in entries.items():
        if type(entry) is dict:
            entries[name] = _wrap(entry, shapes.get(name, shape), {})
    return TensorDict._new_unsafe(entries, torch.Size(shape), CPU, nested=False)


class Group:
    """Agents that learn together. Smaller observations are padded and missing actions masked.

    Attributes:
        factors: the sizes of the choices that make an action, if they can be made independently.
        layout: for each of the group's keys, the shape for the whole group and the dtype.
    """

    def __init__(self, name: str, agents: list[Any], survey: Survey, options: Options) -> None:
        self.name, self.agents, self.continuous = name, agents, survey.continuous
        self.actions: list[Any] = [survey.actions[agent] for agent in agents]
        self.action_size = max(each.size for each in self.actions)
        if self.continuous and not common_box(self.actions):
            self.actions = [UnitBoxActions(box, self.action_size) for box in self.actions]
        self.factors = [] if self.continuous else self.actions[0].factors
        uneven = not self.continuous and any(a.factors != self.factors for a in self.actions)
        if options.flatten or uneven or survey.has_masks or len(self.factors) < 2:
            self.factors = []
        self.masked = not self.continuous and not self.factors and (options.masked or uneven)
        if self.masked and self.action_size > LARGEST_MASK and not options.flatten:
            raise UserError(
                f"Group '{name}' has {self.action_size:,} joint actions, too many to mask. Drop "
                "the masks, and give agents with different actions their own task.groups."
            )
        everything = [leaf for agent in agents for leaf in survey.leaves[agent]]
        natural = natural_inputs(everything)
        inputs = "vector" if options.flatten else options.inputs or natural
        members = [
            [Leaf(agent, path, space, inputs, options) for path, space in survey.leaves[agent]]
            for agent in agents
        ]
        for leaf in (leaf for leaves in members for leaf in leaves):
            offset = survey.offsets.get((leaf.agent, leaf.path))
            if offset is not None and not leaf.image:
                leaf.offset = offset.reshape(leaf.shape)
        observations = GroupObservations(members, joined=inputs == "vector")
        self.slots = [
            [(leaf, (name, *key), place) for leaf, key, place in slots]
            for slots in observations.slots
        ]
        self.layout = {
            (name, *key): ((len(agents), *shape), dtype)
            for key, (shape, dtype) in observations.arrays.items()
        }
        self.observation_keys = list(self.layout)
        self.mask_key = (name, "action_mask")
        if self.masked:
            self.layout[self.mask_key] = (len(agents), self.action_size), np.bool_

    def write(
        self, arrays: Arrays, row: int, observed: Mapping[Any, Any], infos: Mapping[Any, Any]
    ) -> None:
        """Fill a row of :meth:`Converter.blank`. An absent agent sees zeros, and can only idle."""
        for index, agent in enumerate(self.agents):
            if agent not in observed:
                if self.masked:
                    arrays[self.mask_key][row, index, 1:] = False
                continue
            observation = observed[agent]
            for leaf, key, place in self.slots[index]:
                arrays[key][row, index][place] = leaf.read(observation)
            if (mask := find_mask(observation, infos.get(agent))) is None:
                continue
            if self.masked:
                legal = self.actions[index].legal(mask)
                legal[0] |= not legal.any()
                arrays[self.mask_key][row, index, : len(legal)] = legal
            elif self.factors:
                raise UserError(f"Agent '{agent}' must give an action mask always or never.")

    def action_spec(self) -> TensorSpec:
        """One index for each agent, or one bounded vector."""
        count = len(self.agents)
        if not self.continuous:
            return Categorical(self.action_size, (count,))
        first = self.actions[0]
        bounds = torch.tensor(np.array([first.low, first.high]), dtype=torch.float32)
        low, high = bounds[:, None].repeat(1, count, 1)
        return Bounded(low, high, low.shape)


class Converter:
    """What a policy needs to act in the environment itself: :meth:`observe` and :meth:`actions`.

    It holds no simulator. A ``SimulatorTask`` builds it, with ``task.converter()``.
    """

    def __init__(self, survey: Survey, options: Options) -> None:
        self.agents, self.tuples = survey.agents, survey.tuples
        self.groups = [
            Group(name, agents, survey, options)
            for name, agents in group_agents(survey.agents, options.groups).items()
        ]
        self.layout = {key: form for group in self.groups for key, form in group.layout.items()}

    def observe(self, observations: Any, infos: Any = None) -> TensorDictBase:
        """The result of ``reset`` or ``step`` as each group's ``observation`` and ``action_mask``.

        The TensorDict has no batch dimension.
        """
        arrays = self.blank(1)
        infos = infos_by_agent(infos or {}, self.agents) if self.tuples else infos or {}
        for group in self.groups:
            group.write(arrays, 0, by_agent(observations, self.agents), infos)
        return self.pack(arrays, ())

    def actions(self, data: TensorDictBase, present: Container[Any] | None = None) -> Any:
        """Each group's ``action`` in ``data`` as the argument of the environment's ``step``.

        Args:
            present: the agents that act. By default all do.
        """
        chosen = self.decode(self.chosen(data, 1), 0, self.agents if present is None else present)
        return tuple(chosen[agent] for agent in self.agents) if self.tuples else chosen

    def blank(self, count: int) -> Arrays:
        """Arrays for ``count`` environments, in which agents see zeros and may take any action."""
        arrays = {
            key: np.zeros((count, *shape), kind) for key, (shape, kind) in self.layout.items()
        }
        for group in self.groups:
            for index, actions in enumerate(group.actions if group.masked else ()):
                arrays[group.mask_key][:, index, : actions.size] = True
        return arrays

    def chosen(self, data: TensorDictBase, count: int) -> list[Any]:
        """The actions of ``count`` environments, by group, environment and agent."""
        tensors = (data.get((group.name, "action")) for group in self.groups)
        return [
            action.reshape(count, len(group.agents), -1).numpy(force=True)
            if group.continuous
            else action.reshape(count, -1).tolist()
            for group, action in zip(self.groups, tensors, strict=True)
        ]

    def decode(self, chosen: list[Any], row: int, present: Container[Any]) -> dict[Any, Any]:
        """One environment's part of :meth:`chosen` as its own actions, by agent."""
        return {
            agent: actions.action(value)
            for group, values in zip(self.groups, chosen, strict=True)
            for agent, actions, value in zip(group.agents, group.actions, values[row], strict=True)
            if agent in present
        }

    def pack(self, arrays: Arrays, batch: tuple[int, ...], device: Any = None) -> TensorDictBase:
        """Arrays with a row for each environment as a TensorDict, which shares their memory."""
        nested: dict[str, Any] = {}
        for key, array in arrays.items():
            node = nested
            for name in key[:-1]:
                node = node.setdefault(name, {})
            node[key[-1]] = torch.from_numpy(array if batch else array[0])
        sizes = {group.name: (*batch, len(group.agents)) for group in self.groups}
        data = _wrap(nested, batch, sizes)
        return data if device is None or device == CPU else data.to(device)

    def observation_spec(self) -> Composite:
        """The spec of what :meth:`observe` gives."""
        spec = Composite({g.name: Composite(shape=(len(g.agents),)) for g in self.groups})
        for key, (shape, dtype) in self.layout.items():
            if dtype == np.bool_:
                spec[key] = Binary(shape[-1], shape, dtype=torch.bool)
            else:
                spec[key] = Unbounded(shape, dtype=getattr(torch, np.dtype(dtype).name))
        return spec
