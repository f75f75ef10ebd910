"""EECE's ensemble of dynamics models."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from tensordict import NestedKey
from tensordict.nn import TensorDictModule
from torch import Tensor, nn

from benchmarl_explore.data.transitions import Team, Transitions
from benchmarl_explore.functional.information import ensemble_moments
from benchmarl_explore.modules.normalizers import Standardizer


def _stacked(members: int, rows: int, columns: int, fan_in: int) -> nn.Parameter:
    """Independent weights for each member, drawn as ``nn.Linear`` draws them."""
    bound = fan_in**-0.5
    return nn.Parameter(torch.empty(members, rows, columns).uniform_(-bound, bound))


class StackedDynamics(nn.Module):
    """Networks from a state and a joint action to the state's change and the reward.

    The members' weights are stacked, so each layer is one batched product. Inputs and
    predictions are standardised, and the reward is the last predicted feature.
    """

    def __init__(self, team: Team, size: int, hidden: Sequence[int], action_embedding: int) -> None:
        super().__init__()
        features = len(team.features)
        self.inputs = Standardizer(features)
        self.targets = Standardizer(features + 1)
        self.embedding = nn.Parameter(
            torch.randn(size, team.n_agents, team.n_actions, action_embedding)
        )
        layers = list(
            pairwise([features + team.n_agents * action_embedding, *hidden, features + 1])
        )
        self.weights = nn.ParameterList(_stacked(size, i, o, i) for i, o in layers)
        self.biases = nn.ParameterList(_stacked(size, 1, o, i) for i, o in layers)

    def _first_layer(self, state: Tensor, action: Tensor) -> Tensor:
        agents = torch.arange(action.shape[-1], device=action.device)
        embedded = self.embedding[:, agents, action].flatten(-2)
        inputs = torch.cat([self.inputs(state).expand(len(embedded), -1, -1), embedded], -1)
        return torch.baddbmm(self.biases[0], inputs, self.weights[0])

    def _other_layers(self, hidden: Tensor) -> Tensor:
        for weight, bias in list(zip(self.weights, self.biases, strict=True))[1:]:
            hidden = torch.baddbmm(bias, hidden.relu_(), weight)
        return hidden

    def predict(self, state: Tensor, action: Tensor) -> Tensor:
        """``[members, batch, features + 1]`` from ``[batch, features]`` and ``[batch, agents]``."""
        return self._other_layers(self._first_layer(state, action))

    def forward(self, state: Tensor, action: Tensor) -> tuple[Tensor, Tensor]:
        """The members' mean and variance (Eq. 2), each ``[*batch, features + 1]``."""
        flat = self.predict(
            state.reshape(-1, state.shape[-1]), action.reshape(-1, action.shape[-1])
        )
        return ensemble_moments(flat.view(len(flat), *state.shape[:-1], -1))

    def counterfactuals(
        self, state: Tensor, action: Tensor, wanted: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Mean and variance when one agent's action is replaced and the others' are kept.

        The first layer is linear, so it is computed once and corrected for each replacement.

        Args:
            state: ``[batch, features]``.
            action: ``[batch, agents]``.
            wanted: the replacements to compute, ``[batch, agents, actions]``. Others give zero.

        Returns:
            Two tensors of ``[batch, agents, actions, features + 1]``.
        """
        members, n_agents, n_actions, width = self.embedding.shape
        weight = self.weights[0][:, -n_agents * width :].view(members, n_agents, width, -1)
        effect = (self.embedding @ weight).flatten(1, 2)
        row, agent, other = wanted.nonzero(as_tuple=True)
        hidden = self._first_layer(state, action).index_select(1, row)
        hidden += effect.index_select(1, agent * n_actions + other)
        hidden -= effect.index_select(1, agent * n_actions + action[row, agent])
        moments = state.new_zeros(2, *wanted.shape, len(self.targets.mean))
        moments[:, row, agent, other] = torch.stack(ensemble_moments(self._other_layers(hidden)))
        return moments[0], moments[1]

    @staticmethod
    def _outcome(batch: Transitions) -> Tensor:
        return torch.cat([batch.next_state - batch.state, batch.reward.unsqueeze(-1)], -1)

    def observe(self, batch: Transitions) -> None:
        """Update the standardisation from freshly collected transitions."""
        self.inputs.update(batch.state)
        self.targets.update(self._outcome(batch))

    def loss(self, batch: Transitions) -> Tensor:
        """The members' mean squared error."""
        error = self.predict(batch.state, batch.action) - self.targets(self._outcome(batch))
        return error.square().mean()


class DynamicsEnsemble(TensorDictModule):
    """Reads a state and a joint action; writes the ensemble's mean and variance.

    Args:
        team: the team's sizes.
        size: the number of members, K.
        hidden: the width of each hidden layer.
        action_embedding: the size of one agent's embedded action.
    """

    module: StackedDynamics

    def __init__(
        self,
        team: Team,
        size: int = 5,
        hidden: Sequence[int] = (256, 256),
        action_embedding: int = 4,
        in_keys: Sequence[NestedKey] = ("state", ("agents", "action")),
        out_keys: Sequence[NestedKey] = ("ensemble_mean", "ensemble_variance"),
    ) -> None:
        module = StackedDynamics(team, size, hidden, action_embedding)
        super().__init__(module, in_keys=list(in_keys), out_keys=list(out_keys))
