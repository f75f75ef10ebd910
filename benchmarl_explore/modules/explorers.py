"""The second policy, and the rules for when it acts."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from benchmarl_explore.functional import actions
from benchmarl_explore.functional.schedules import Annealed
from benchmarl_explore.modules.agents import Agents


class Explorer(nn.Module):
    """The softmax policy that takes over the whole team with chance ``beta`` (EECE, Eq. 10).

    Each agent's memory holds its recurrent state, then notes for :meth:`turn`.
    """

    def __init__(self, agents: Agents, beta: Annealed, temperature: float) -> None:
        super().__init__()
        self.agents = agents
        self.beta = beta
        self.temperature = temperature
        self.memory_size = max(agents.body.hidden_size, 1)

    def share(self, frames: int) -> float:
        """The current beta."""
        return self.beta.at(frames)

    def turn(
        self, action: Tensor, mask: Tensor | None, step: Tensor, notes: Tensor, beta: float
    ) -> tuple[Tensor, Tensor, Tensor]:
        """As :meth:`forward`, from the actions that the Q-networks chose."""
        return action, torch.rand_like(step) < beta, notes

    def forward(
        self,
        seen: tuple[Tensor, Tensor, Tensor],
        mask: Tensor | None,
        step: Tensor,
        memory: Tensor,
        beta: float,
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Its actions, whether each team plays them, and its next memory.

        Args:
            seen: the observations, the last actions and the state.
            mask: the legal actions.
            step: the steps played in each episode, ``[batch, 1]``.
            memory: ``[batch, agents, memory_size]``.
            beta: the chance that it is chosen.
        """
        observation, last_action, state = seen
        hidden, notes = memory.tensor_split([self.agents.body.hidden_size], -1)
        values, hidden = self.agents(observation, last_action, hidden, state)
        action = actions.softmax_sample(values / self.temperature, mask)
        action, acts, notes = self.turn(action, mask, step, notes, beta)
        return action, acts, torch.cat([hidden.detach(), notes], -1)


@dataclass
class Wander:
    """Random actions that last (after Dabney et al. 2021, "Temporally-extended epsilon-greedy").

    One agent drifts in a straight line while the others go on with their plan, such as holding
    a door, which random steps by everyone would undo.

    Args:
        chance: that an agent starts to repeat a random action, at each step.
        longest: the repeats number from one to this, evenly on a log scale.
    """

    chance: float
    longest: int


class EpisodeExplorer(Explorer):
    """Plays a share ``beta`` of the episodes from start to end.

    Beta goes from its first to its last value as ``need`` goes from one to zero, not with time.
    """

    need: Tensor

    def __init__(
        self, agents: Agents, beta: Annealed, temperature: float, wander: Wander, n_actions: int
    ) -> None:
        super().__init__(agents, beta, temperature)
        self.wander = wander
        self.n_actions = n_actions
        self.memory_size = agents.body.hidden_size + 3
        self.register_buffer("need", torch.ones(()))

    def share(self, frames: int) -> float:
        """The current beta."""
        return self.beta.end + (self.beta.start - self.beta.end) * float(self.need)

    def turn(
        self, action: Tensor, mask: Tensor | None, step: Tensor, notes: Tensor, beta: float
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The notes say if the episode is the explorer's, and which action to repeat how often."""
        mine, held, left = notes.unbind(-1)
        mine = torch.where(step == 0, torch.rand_like(step) < beta, mine > 0)
        if mask is None:
            mask = mine.new_ones(()).expand(*action.shape, self.n_actions)
        starts = (left < 1) & (torch.rand_like(left) < self.wander.chance)
        held = torch.where(starts, actions.uniform(mask), held.long())
        left = torch.where(starts, self.wander.longest ** torch.rand_like(left), left)
        left = left * actions.chosen(mask, held)
        notes = torch.stack([mine, held, left - 1], -1)
        return torch.where(left >= 1, held, action), mine[:, :1], notes
