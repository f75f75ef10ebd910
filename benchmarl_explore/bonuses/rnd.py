"""Random network distillation on the whole state (Burda et al., 2018)."""

from torch import Tensor, nn
from torchrl.modules import MLP

from benchmarl_explore.bonuses.base import Bonus
from benchmarl_explore.data.normalizers import Standardizer
from benchmarl_explore.data.transitions import Team, Transitions


class RandomDistillation(Bonus):
    """The error of a network that learns to imitate a fixed random one.

    Args:
        team: the team's sizes.
        hidden: the width of both networks' two hidden layers.
        outputs: the size of the imitated embedding.
    """

    reads = ("next_state",)

    def __init__(self, team: Team, hidden: int = 128, outputs: int = 32) -> None:
        super().__init__(team)
        size = len(team.features)
        self.subspaces = {"state": list(range(size))}
        self.inputs = Standardizer(size)
        self.target, self.predictor = (
            MLP(size, outputs, num_cells=[hidden, hidden], activation_class=nn.ReLU)
            for _ in range(2)
        )
        self.target.requires_grad_(False)

    def observe(self, batch: Transitions) -> None:
        """Update the standardisation."""
        self.inputs.update(batch.next_state)

    def error(self, state: Tensor) -> Tensor:
        """The mean squared error on ``[batch, features]`` states, ``[batch, 1]``."""
        state = self.inputs(state)
        return (self.predictor(state) - self.target(state)).square().mean(-1, keepdim=True)

    def score(self, batch: Transitions) -> Tensor:
        """``[batch, 1]``."""
        return self.error(batch.next_state)

    def loss(self, batch: Transitions) -> Tensor:
        """The mean error."""
        return self.error(batch.next_state).mean()
