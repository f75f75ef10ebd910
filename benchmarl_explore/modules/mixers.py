"""From each agent's value to the team's."""

from torch import Tensor, nn


class SumMixer(nn.Module):
    """VDN: the team's value is the sum of its agents' values."""

    def forward(self, values: Tensor, state: Tensor) -> Tensor:
        """``[*]`` from ``[*, agents]``."""
        return values.sum(-1)


class MonotonicMixer(nn.Module):
    """QMIX, with two-layer hypernetworks whose first layers share one matrix product."""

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
        first, second, bias = self.trunk(state).relu_().split(self.sizes, -1)
        weight = self.first_weight(first).abs().view(*values.shape, -1)
        hidden = nn.functional.elu((values.unsqueeze(-1) * weight).sum(1) + self.first_bias(state))
        mixed = (hidden * self.second_weight(second).abs()).sum(-1)
        return (mixed + self.second_bias(bias).squeeze(-1)).view(shape)
