"""Features of the state that are learnt by predicting the action between two states."""

from torch import Tensor, nn
from torchrl.modules import MLP

from benchmarl_explore.data.normalizers import Standardizer
from benchmarl_explore.data.transitions import Team
from benchmarl_explore.errors import require


class InverseDynamics(nn.Module):
    """An encoder that has no reason to keep what the team's actions do not change.

    Args:
        team: the team's sizes.
        hidden: the width of the hidden layers.
        features: the size of an encoded state.
    """

    def __init__(self, team: Team, hidden: int, features: int) -> None:
        super().__init__()
        require(hidden > 0, "hidden", hidden, "positive")
        require(features > 0, "features", features, "positive")
        self.actions = team.actions
        self.inputs = Standardizer(len(team.features))
        layers = {"num_cells": [hidden], "activation_class": nn.ReLU}
        self.encoder = MLP(len(team.features), features, **layers)
        self.head = MLP(2 * features, team.n_agents * team.actions.size, **layers)

    def forward(self, state: Tensor) -> Tensor:
        """The encoded state, ``[batch, features]``."""
        return self.encoder(self.inputs(state))

    def loss(self, before: Tensor, after: Tensor, action: Tensor) -> Tensor:
        """The error in ``action`` given two encoded states: squared, or else the cross-entropy."""
        target = self.actions.embed(action)
        predicted = self.head(before, after).view_as(target)
        if action.is_floating_point():
            return nn.functional.mse_loss(predicted, target)
        logits, chosen = (x.reshape(-1, self.actions.choices) for x in (predicted, target))
        return nn.functional.cross_entropy(logits, chosen)
