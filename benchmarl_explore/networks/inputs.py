"""What an agent's encoder is given."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from benchmarl_explore.data.layout import TeamLayout
from benchmarl_explore.data.normalizers import Standardizer


class AgentInputs(nn.Module):
    """An agent's observation and its *context*: its id, its last action and perhaps the state.

    Args:
        layout: the group's sizes.
        observations: flattens and standardises the observation into one vector with the context.
            None leaves each of its leaves as it is, and puts the context after them.
        states: standardises the global state. None keeps the state from the agents.
    """

    ids: Tensor
    one_hot: Tensor

    def __init__(
        self,
        layout: TeamLayout,
        agent_id: bool,
        last_action: bool,
        observations: Standardizer | None,
        states: Standardizer | None = None,
    ) -> None:
        super().__init__()
        self.layout = layout
        self.observations = observations
        self.states = states
        agents, choices = layout.n_agents, layout.actions.choices
        ids = torch.eye(agents)[:, : agents * agent_id]
        one_hot = torch.eye(choices + 1)[:, 1 : 1 + choices * last_action]
        self.register_buffer("ids", ids.contiguous(), persistent=False)
        self.register_buffer("one_hot", one_hot.contiguous(), persistent=False)
        self.action_size = layout.actions.heads * one_hot.shape[1]
        self.context_size = ids.shape[1] + self.action_size
        self.context_size += 0 if states is None else layout.state_size
        self.size = layout.observation_size + self.context_size

    def forward(
        self, observation: Sequence[Tensor], last_action: Tensor, state: Tensor | None = None
    ) -> tuple[Tensor, ...]:
        """Tensors of ``[*, agents, ...]``.

        Args:
            observation: its leaves, ``[*, agents, *shape]``.
            last_action: each head's last choice plus one, or zero, ``[*, agents * heads]``.
            state: ``[*, state_size]``.
        """
        shape = (*last_action.shape[:-1], len(self.ids))
        played = self.one_hot.index_select(0, last_action.flatten()).view(*shape, self.action_size)
        context = [self.ids.expand(*shape, -1), played]
        if self.states is not None:
            context.append(self.states(state).unsqueeze(-2).expand(*shape, -1))
        if self.observations is None:
            return *observation, torch.cat(context, -1)
        return (torch.cat([self.observations(self.layout.flatten(observation)), *context], -1),)
