"""The intrinsic curiosity module (Pathak et al., 2017), on the state and the joint action."""

from torch import Tensor, nn
from torchrl.modules import MLP

from benchmarl_explore.bonuses.base import Bonus
from benchmarl_explore.bonuses.models.inverse import InverseDynamics
from benchmarl_explore.data.transitions import Team, Transitions
from benchmarl_explore.errors import require


class Curiosity(Bonus):
    """The error of a forward model, in features that an inverse model has learnt.

    Args:
        team: the team's sizes.
        hidden: the width of each network's hidden layer.
        features: the size of an encoded state.
        beta: the forward model's share of the loss.
    """

    reads = ("state", "action", "next_state")

    def __init__(
        self, team: Team, hidden: int = 128, features: int = 32, beta: float = 0.2
    ) -> None:
        super().__init__(team)
        require(0 < beta < 1, "beta", beta, "above 0 and below 1")
        self.subspaces = {"state": list(range(len(team.features)))}
        self.beta = beta
        self.encoder = InverseDynamics(team, hidden, features)
        inputs = features + team.n_agents * team.actions.size
        self.predictor = MLP(inputs, features, num_cells=[hidden], activation_class=nn.ReLU)

    def observe(self, batch: Transitions) -> None:
        """Update the standardisation."""
        self.encoder.inputs.update(batch.next_state)

    def _error(self, before: Tensor, after: Tensor, action: Tensor) -> Tensor:
        predicted = self.predictor(before, self.team.actions.embed(action).flatten(1))
        return (predicted - after).square().sum(-1, keepdim=True) / 2

    def score(self, batch: Transitions) -> Tensor:
        """``[batch, 1]``."""
        return self._error(self.encoder(batch.state), self.encoder(batch.next_state), batch.action)

    def loss(self, batch: Transitions) -> Tensor:
        """Both models' errors. The forward one would shrink the features, so it leaves them be."""
        before, after = self.encoder(batch.state), self.encoder(batch.next_state)
        inverse = self.encoder.loss(before, after, batch.action)
        forward = self._error(before.detach(), after.detach(), batch.action).mean()
        return (1 - self.beta) * inverse + self.beta * forward
