"""From each agent's value to the team's."""

from torch import Tensor, nn


class SumMixer(nn.Module):
    """VDN: the team's value is the sum of its agents' values."""

    def forward(self, values: Tensor, state: Tensor) -> Tensor:
        """``[*]`` from ``[*, agents]``."""
        return values.sum(-1)


class MonotonicMixer(nn.Module):
    """QMIX, with two-layer hypernetworks whose first layers share one matrix product.

    That layer is normalised. Otherwise the mixing weights grow with the square of a state's
    distance from the usual ones, and values diverge on the rare states that exploration finds.
    """

    def __init__(self, n_agents: int, state_size: int, embed: int, hypernet: int) -> None:
        super().__init__()
        self.sizes = [hypernet, hypernet, embed]
        self.trunk = nn.Linear(state_size, sum(self.sizes))
        self.first_bias = nn.Linear(state_size, embed)
        self.first_weight = nn.Linear(hypernet, n_agents * embed)
        self.second_weight = nn.Linear(hypernet, embed)
        self.second_bias = nn.Linear(embed, 1)

    def forward(self, values: Tensor, state: Tensor) -> Tensor:
        """``[*]`` from ``[*, agents]`` and a standardised ``[*, state]``."""
        shape = values.shape[:-1]
        values, state = values.flatten(0, -2), state.flatten(0, -2)
        trunk = nn.functional.layer_norm(self.trunk(state), [self.trunk.out_features])
        first, second, bias = trunk.relu_().split(self.sizes, -1)
        weight = self.first_weight(first).abs().view(*values.shape, -1)
        hidden = nn.functional.elu((values.unsqueeze(-1) * weight).sum(1) + self.first_bias(state))
        mixed = (hidden * self.second_weight(second).abs()).sum(-1)
        return (mixed + self.second_bias(bias).squeeze(-1)).view(shape)
