"""Each agent's action values, from what that agent knows."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from benchmarl_explore.modules.normalizers import Standardizer


class Body(nn.Module):
    """The trainable part of a team's agents."""

    hidden_size = 0

    def forward(
        self, inputs: Tensor, hidden: Tensor, first: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        """Action values ``[batch, steps, agents, actions]``, and the last recurrent state.

        Args:
            inputs: ``[batch, steps, agents, size]``.
            hidden: the recurrent state before the first step, ``[batch, agents, hidden_size]``.
            first: the steps at which an episode starts, ``[batch, steps]``, if there are any.
        """
        raise NotImplementedError


class FeedForward(Body):
    """Agents with no memory."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(
        self, inputs: Tensor, hidden: Tensor, first: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        """See :meth:`Body.forward`."""
        return self.network(inputs), hidden


class Recurrent(Body):
    """GRU or LSTM layers under a feed-forward head, as in BenchMARL's models of those names."""

    def __init__(self, cells: list[nn.RNNCellBase], head: nn.Module, dropout: float) -> None:
        super().__init__()
        self.cells = nn.ModuleList(cells)
        self.head = head
        self.dropout = dropout
        self.lstm = isinstance(cells[0], nn.LSTMCell)
        self.hidden_size = len(cells) * cells[0].hidden_size * (2 if self.lstm else 1)

    def forward(
        self, inputs: Tensor, hidden: Tensor, first: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        """See :meth:`Body.forward`."""
        batch, _, agents, _ = inputs.shape
        sequence = inputs.transpose(0, 1).flatten(1, 2)
        keep = None if first is None else (~first).T.repeat_interleave(agents, 1).unsqueeze(-1)
        last = []
        states = hidden.flatten(0, 1).chunk(len(self.cells), -1)
        for layer, (cell, state) in enumerate(zip(self.cells, states, strict=True)):
            if layer and self.dropout:
                sequence = nn.functional.dropout(sequence, self.dropout, torch.is_grad_enabled())
            outputs = []
            for step, value in enumerate(sequence):
                state = state if keep is None else state * keep[step]
                if self.lstm:
                    output, content = cell(value, state.chunk(2, -1))
                    state = torch.cat([output, content], -1)
                else:
                    output = state = cell(value, state)
                outputs.append(output)
            sequence = torch.stack(outputs)
            last.append(state)
        values = self.head(sequence.unflatten(1, (batch, agents))).transpose(0, 1)
        return values, torch.cat(last, -1).unflatten(0, (batch, agents))


class Separate(Body):
    """A body of its own for each agent."""

    def __init__(self, make: Callable[[], Body], n_agents: int) -> None:
        super().__init__()
        bodies = [make() for _ in range(n_agents)]
        self.bodies = nn.ModuleList(bodies)
        self.hidden_size = bodies[0].hidden_size

    def forward(
        self, inputs: Tensor, hidden: Tensor, first: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        """See :meth:`Body.forward`."""
        parts = zip(self.bodies, inputs.split(1, 2), hidden.split(1, 1), strict=True)
        values, states = zip(*(body(x, h, first) for body, x, h in parts), strict=True)
        return torch.cat(values, 2), torch.cat(states, 1)


class AgentInputs(nn.Module):
    """Puts side by side an agent's observation, its id, its last action and perhaps the state.

    Args:
        observation: standardises observations, or leaves them as they are.
        observation_size: entries in one agent's observation.
        state: standardises the global state. None keeps the state from the agents.
    """

    context: Tensor
    agents: Tensor

    def __init__(
        self,
        observation: nn.Module,
        observation_size: int,
        n_agents: int,
        n_actions: int,
        agent_id: bool,
        last_action: bool,
        state: Standardizer | None = None,
    ) -> None:
        super().__init__()
        self.observation = observation
        self.state = state
        ids = torch.eye(n_agents)[:, None, : n_agents * agent_id].expand(-1, n_actions + 1, -1)
        actions = torch.eye(n_actions + 1)[:, 1 : 1 + n_actions * last_action]
        context = torch.cat([ids, actions.expand(n_agents, -1, -1)], -1).flatten(0, 1)
        self.register_buffer("context", context, persistent=False)
        self.register_buffer("agents", torch.arange(n_agents) * (n_actions + 1), persistent=False)
        self.size = observation_size + context.shape[-1] + (0 if state is None else len(state.mean))

    def forward(self, observation: Tensor, last_action: Tensor, state: Tensor | None) -> Tensor:
        """``[*, agents, size]`` from ``[*, agents, observed]``, ``[*, agents]`` and ``[*, state]``."""
        context = nn.functional.embedding(last_action + self.agents, self.context)
        parts = [self.observation(observation), context]
        if self.state is not None:
            parts.append(self.state(state).unsqueeze(-2).expand(*last_action.shape, -1))
        return torch.cat(parts, -1)


class Agents(nn.Module):
    """A team's Q-networks: ``inputs`` and a ``body``."""

    def __init__(self, inputs: AgentInputs, body: Body) -> None:
        super().__init__()
        self.inputs = inputs
        self.body = body

    def forward(
        self, observation: Tensor, last_action: Tensor, hidden: Tensor, state: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """One step: action values ``[batch, agents, actions]``, and the next recurrent state."""
        inputs = self.inputs(observation, last_action, state)
        values, hidden = self.body(inputs.unsqueeze(1), hidden, None)
        return values.squeeze(1), hidden
