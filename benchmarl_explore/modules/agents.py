"""Each agent's action values, from what that agent knows."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from benchmarl_explore.functional.recurrent import gru_sequence
from benchmarl_explore.modules.normalizers import Standardizer


class Body(nn.Module):
    """The trainable part of a team's agents. ``hidden_size`` is zero without memory."""

    hidden_size = 0

    def forward(self, inputs: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor]:
        """One step: action values and the next recurrent state. All are ``[batch, agents, *]``."""
        raise NotImplementedError

    def unroll(self, inputs: Tensor, first: Tensor) -> Tensor:
        """Action values along sequences, ``[batch, steps, agents, actions]``.

        Args:
            inputs: ``[batch, steps, agents, size]``.
            first: the steps at which an episode starts, ``[batch, steps]``.
        """
        raise NotImplementedError


class FeedForward(Body):
    """Agents with no memory."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, inputs: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor]:
        """See :meth:`Body.forward`."""
        return self.network(inputs), hidden

    def unroll(self, inputs: Tensor, first: Tensor) -> Tensor:
        """See :meth:`Body.unroll`."""
        return self.network(inputs)


def _step(cell: nn.Module, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
    """A cell's output and next state. An LSTM's two states lie side by side."""
    if isinstance(cell, nn.GRUCell):
        return (state := cell(inputs, state)), state
    output, content = cell(inputs, state.chunk(2, -1))
    return output, torch.cat([output, content], -1)


class Recurrent(Body):
    """GRU or LSTM layers under a feed-forward head, as in BenchMARL's models of those names."""

    def __init__(self, cells: list[nn.RNNCellBase], head: nn.Module, dropout: float) -> None:
        super().__init__()
        self.cells = nn.ModuleList(cells)
        self.head = head
        self.dropout = dropout
        self.width = cells[0].hidden_size * (2 if isinstance(cells[0], nn.LSTMCell) else 1)
        self.hidden_size = len(cells) * self.width

    def forward(self, inputs: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor]:
        """See :meth:`Body.forward`."""
        flat, states = inputs.flatten(0, 1), []
        for cell, state in zip(self.cells, hidden.flatten(0, 1).split(self.width, -1), strict=True):
            flat, state = _step(cell, flat, state)
            states.append(state)
        return self.head(flat).unflatten(0, hidden.shape[:2]), torch.cat(states, -1).view_as(hidden)

    def unroll(self, inputs: Tensor, first: Tensor) -> Tensor:
        """See :meth:`Body.unroll`."""
        batch, _, agents, _ = inputs.shape
        sequence = inputs.transpose(0, 1).flatten(1, 2)
        keep = (
            (~first)
            .T.unsqueeze(-1)
            .expand(-1, -1, agents)
            .reshape(-1, batch * agents, 1)
            .to(inputs.dtype)
        )
        for layer, cell in enumerate(self.cells):
            if layer and self.dropout:
                sequence = nn.functional.dropout(sequence, self.dropout, torch.is_grad_enabled())
            if isinstance(cell, nn.GRUCell):
                sequence = gru_sequence(cell, sequence, keep)
                continue
            state, outputs = inputs.new_zeros(batch * agents, self.width), []
            for value, kept in zip(sequence, keep, strict=True):
                output, state = _step(cell, value, state * kept)
                outputs.append(output)
            sequence = torch.stack(outputs)
        return self.head(sequence).unflatten(1, (batch, agents)).transpose(0, 1)


class Separate(Body):
    """A body of its own for each agent."""

    def __init__(self, make: Callable[[], Body], n_agents: int) -> None:
        super().__init__()
        self.bodies = [make() for _ in range(n_agents)]
        self.agents = nn.ModuleList(self.bodies)
        self.hidden_size = self.bodies[0].hidden_size

    def forward(self, inputs: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor]:
        """See :meth:`Body.forward`."""
        parts = zip(self.bodies, inputs.split(1, 1), hidden.split(1, 1), strict=True)
        values, states = zip(*(body(x, h) for body, x, h in parts), strict=True)
        return torch.cat(values, 1), torch.cat(states, 1)

    def unroll(self, inputs: Tensor, first: Tensor) -> Tensor:
        """See :meth:`Body.unroll`."""
        parts = zip(self.bodies, inputs.split(1, 2), strict=True)
        return torch.cat([body.unroll(own, first) for body, own in parts], 2)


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
        """``[*, agents, size]`` from ``[*, agents, seen]``, ``[*, agents]`` and ``[*, state]``."""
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
        return self.body(self.inputs(observation, last_action, state), hidden)
