"""EECE's ensemble of dynamics models."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from tensordict import NestedKey
from tensordict.nn import TensorDictModule
from torch import Tensor, nn

from benchmarl_explore.data.normalizers import Standardizer
from benchmarl_explore.data.transitions import Team, Transitions
from benchmarl_explore.functional.information import ensemble_moments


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
        self.actions = team.actions
        self.inputs = Standardizer(features)
        self.targets = Standardizer(features + 1)
        self.embedding = nn.Parameter(
            torch.randn(size, team.n_agents, team.actions.size, action_embedding)
        )
        layers = list(
            pairwise([features + team.n_agents * action_embedding, *hidden, features + 1])
        )
        self.weights = nn.ParameterList(_stacked(size, i, o, i) for i, o in layers)
        self.biases = nn.ParameterList(_stacked(size, 1, o, i) for i, o in layers)

    def _first_layer(self, state: Tensor, action: Tensor) -> Tensor:
        embedded = torch.einsum("bau,kaue->kbae", self.actions.embed(action), self.embedding)
        states = self.inputs(state).expand(len(embedded), -1, -1)
        inputs = torch.cat([states, embedded.flatten(2)], -1)
        return torch.baddbmm(self.biases[0], inputs, self.weights[0])

    def _other_layers(self, hidden: Tensor) -> Tensor:
        for weight, bias in list(zip(self.weights, self.biases, strict=True))[1:]:
            hidden = torch.baddbmm(bias, hidden.relu_(), weight)
        return hidden

    def predict(self, state: Tensor, action: Tensor) -> Tensor:
        """``[members, batch, features + 1]`` from ``[batch, features]`` and joint actions."""
        return self._other_layers(self._first_layer(state, action))

    def forward(self, state: Tensor, action: Tensor) -> tuple[Tensor, Tensor]:
        """The members' mean and variance (Eq. 2), each ``[*batch, features + 1]``."""
        flat = self.predict(state.flatten(0, -2), action.flatten(0, state.ndim - 2))
        return ensemble_moments(flat.view(len(flat), *state.shape[:-1], -1))

    def counterfactuals(
        self, state: Tensor, action: Tensor, options: Tensor, wanted: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Mean and variance when one agent's action is replaced and the others' are kept.

        The first layer is linear, so it is computed once and corrected for each replacement.

        Args:
            state: ``[batch, features]``.
            action: ``[batch, agents, *]``.
            options: each agent's replacements, ``[batch, agents, options, *]``.
            wanted: those to compute, ``[batch, agents, options]``. Others give zero.

        Returns:
            Two tensors of ``[batch, agents, options, features + 1]``.
        """
        _, n_agents, _, width = self.embedding.shape
        row, agent, option = wanted.nonzero(as_tuple=True)
        embed = self.actions.embed
        change = embed(options[row, agent, option]) - embed(action[row, agent])
        embedded = torch.einsum("bu,kaue->kbae", change, self.embedding)
        embedded = embedded * nn.functional.one_hot(agent, n_agents).unsqueeze(-1)
        hidden = self._first_layer(state, action).index_select(1, row)
        hidden.baddbmm_(embedded.flatten(2), self.weights[0][:, -n_agents * width :])
        moments = torch.stack(ensemble_moments(self._other_layers(hidden)))
        if len(row) < wanted.numel():
            moments = state.new_zeros(2, wanted.numel(), moments.shape[-1]).index_copy_(
                1, wanted.flatten().nonzero().squeeze(1), moments
            )
        mean, variance = moments.unflatten(1, wanted.shape)
        return mean, variance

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
        hidden: Sequence[int] = (128, 128),
        action_embedding: int = 4,
        in_keys: Sequence[NestedKey] = ("state", ("agents", "action")),
        out_keys: Sequence[NestedKey] = ("ensemble_mean", "ensemble_variance"),
    ) -> None:
        module = StackedDynamics(team, size, hidden, action_embedding)
        super().__init__(module, in_keys=list(in_keys), out_keys=list(out_keys))
