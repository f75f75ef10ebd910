"""How a team acts: greedily, at random, or by its explorer."""

import torch
from tensordict import TensorDictBase
from tensordict.nn import TensorDictModuleBase
from torch import Tensor
from torchrl.envs.utils import ExplorationType, exploration_type

from benchmarl_explore.data.layout import HIDDEN, LAST_ACTION, STEP, TeamLayout
from benchmarl_explore.functional import actions
from benchmarl_explore.functional.schedules import Annealed
from benchmarl_explore.modules.agents import Agents
from benchmarl_explore.modules.explorers import Explorer


class TeamPolicy(TensorDictModuleBase):
    """The behaviour of one agent group.

    Outside ``ExplorationType.RANDOM`` each agent is greedy on its own observations. The
    explorer acts only in environments that carry its memory, which evaluation's do not.

    Args:
        layout: where the group's data is.
        agents: the exploiter.
        epsilon: the chance that an agent of the exploiter acts at random.
        random_frames: all actions are random for this many frames.
        explorer: the second policy, if there is one.
    """

    frames: Tensor

    def __init__(
        self,
        layout: TeamLayout,
        agents: Agents,
        epsilon: Annealed,
        random_frames: int = 0,
        explorer: Explorer | None = None,
    ) -> None:
        super().__init__()
        self.layout = layout
        self.agents = agents
        self.epsilon = epsilon
        self.random_frames = random_frames
        self.explorer = explorer
        self.register_buffer("frames", torch.zeros((), dtype=torch.long))
        self.in_keys = [(layout.group, key) for key in layout.observation_shapes]
        self.in_keys += [(layout.group, "action_mask")] * layout.masked + [layout.memory_key]
        self.out_keys = [(layout.group, "action"), ("next", *layout.memory_key)]

    def step(self, frames: int) -> None:
        """Advance the schedules. BenchMARL calls this after each batch."""
        self.frames += frames

    def rates(self) -> dict[str, float]:
        """The current ``epsilon`` and, with an explorer, ``beta``."""
        frames = int(self.frames)
        warming_up = frames < self.random_frames
        rates = {"epsilon": 1.0 if warming_up else self.epsilon.at(frames)}
        if self.explorer is not None:
            rates["beta"] = 0.0 if warming_up else self.explorer.share(frames)
        return rates

    def forward(self, data: TensorDictBase) -> TensorDictBase:
        """Write the group's actions and its next memory."""
        layout = self.layout
        shape = (data.numel(), layout.n_agents, -1)
        observation = layout.read_observation(data).reshape(shape)
        mask = layout.read_mask(data)
        mask = None if mask is None else mask.reshape(shape)
        memory = data.get(layout.memory_key).reshape(shape)
        last_action = memory[..., LAST_ACTION].long()
        values, hidden = self.agents(observation, last_action, memory[..., HIDDEN:])
        action = actions.greedy(values, mask)

        if exploration_type() == ExplorationType.RANDOM:
            rates = self.rates()
            random = actions.greedy(torch.rand_like(values), mask)
            action = torch.where(torch.rand_like(values[..., 0]) < rates["epsilon"], random, action)
            own = data.get(layout.explorer_key, None)
            if self.explorer is not None and own is not None:
                seen = (observation, last_action, layout.read_state(data).reshape(len(action), -1))
                proposal, takes_over, after = self.explorer(
                    seen, mask, memory[:, :1, STEP], own.reshape(shape), rates["beta"]
                )
                action = torch.where(takes_over, proposal, action)
                data.set(("next", *layout.explorer_key), after.view(own.shape))

        counters = torch.stack([memory[..., STEP], action.float()], -1) + 1
        memory = torch.cat([counters, hidden.detach()], -1)
        data.set(self.out_keys[0], action.view((*data.batch_size, *layout.action_shape)))
        return data.set(self.out_keys[1], memory.view(*data.batch_size, *shape[1:]))
