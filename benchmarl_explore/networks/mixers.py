"""From each agent's value to the team's."""

from torch import Tensor, nn

from benchmarl_explore.functional.actions import chosen


class Mixer(nn.Module):
    """The base of mixers. Where an action has several heads, each counts as an agent here.

    Args:
        n_agents: the values to mix.
        n_actions: the actions of each agent.
        state_size: the entries of the state.
    """

    def __init__(self, n_agents: int, n_actions: int, state_size: int) -> None:
        super().__init__()

    def forward(self, values: Tensor, action: Tensor, mask: Tensor | None, state: Tensor) -> Tensor:
        """The team's value of a joint action, ``[batch]``, or each agent's, ``[batch, agents]``.

        Args:
            values: every action's value, ``[batch, agents, actions]``.
            action: ``[batch, agents]``.
            mask: the legal actions in the shape of ``values``, or None if all are.
            state: the standardised state, ``[batch, state_size]``.
        """
        raise NotImplementedError


class IndependentMixer(Mixer):
    """No mixing: each agent learns a value of its own, from its own bonus if it has one."""

    def forward(self, values: Tensor, action: Tensor, mask: Tensor | None, state: Tensor) -> Tensor:
        """``[batch, agents]``."""
        return chosen(values, action)


class SumMixer(Mixer):
    """VDN: the team's value is the sum of its agents' values."""

    def forward(self, values: Tensor, action: Tensor, mask: Tensor | None, state: Tensor) -> Tensor:
        """``[batch]``."""
        return chosen(values, action).sum(-1)


class MonotonicMixer(Mixer):
    """QMIX, with two-layer hypernetworks whose first layers share one matrix product.

    That layer is normalised. Otherwise the mixing weights grow with the square of a state's
    distance from the usual ones, and values diverge on the rare states that exploration finds.
    """

    def __init__(
        self, n_agents: int, n_actions: int, state_size: int, embed: int = 32, hypernet: int = 64
    ) -> None:
        super().__init__(n_agents, n_actions, state_size)
        self.sizes = [hypernet, hypernet, embed]
        self.trunk = nn.Linear(state_size, sum(self.sizes))
        self.first_bias = nn.Linear(state_size, embed)
        self.first_weight = nn.Linear(hypernet, n_agents * embed)
        self.second_weight = nn.Linear(hypernet, embed)
        self.second_bias = nn.Linear(embed, 1)

    def forward(self, values: Tensor, action: Tensor, mask: Tensor | None, state: Tensor) -> Tensor:
        """``[batch]``."""
        values = chosen(values, action)
        trunk = nn.functional.layer_norm(self.trunk(state), [self.trunk.out_features])
        first, second, bias = trunk.relu().split(self.sizes, -1)
        weight = self.first_weight(first).abs().view(*values.shape, -1)
        hidden = nn.functional.elu((values.unsqueeze(-1) * weight).sum(1) + self.first_bias(state))
        mixed = (hidden * self.second_weight(second).abs()).sum(-1)
        return mixed + self.second_bias(bias).squeeze(-1)
