"""EECE's bonuses, both read from one ensemble of dynamics models."""

import torch
from tensordict import TensorDict
from torch import Tensor

from benchmarl_explore.bonuses.base import DYNAMICS, Bonus
from benchmarl_explore.bonuses.models.ensemble import DynamicsEnsemble
from benchmarl_explore.data.normalizers import MovingMoments
from benchmarl_explore.data.transitions import Team, Transitions
from benchmarl_explore.functional import information

COUNTERFACTUALS_AT_ONCE = 1024
INFLUENCE_SAMPLE = 64


class EnsembleBonus(Bonus):
    """A bonus with a column for each state feature and a last one for the reward.

    Args:
        team: the team's sizes.
        ensemble: the models. The default is that of ``algorithm=eece``.
        noise: the variance of the process noise, as a share of each target's variance.
        trains: whether this bonus trains the ensemble. Of those that share one, one should.
    """

    reads = DYNAMICS

    def __init__(
        self,
        team: Team,
        ensemble: DynamicsEnsemble | None = None,
        noise: float = 1e-3,
        trains: bool = True,
    ) -> None:
        super().__init__(team)
        self.subspaces["reward"] = []
        self.ensemble = DynamicsEnsemble(team) if ensemble is None else ensemble
        self.noise = noise
        self.trains = trains

    def observe(self, batch: Transitions) -> None:
        """Update the ensemble's standardisation."""
        if self.trains:
            self.ensemble.module.observe(batch)

    def loss(self, batch: Transitions) -> Tensor | None:
        """The ensemble's prediction error."""
        return self.ensemble.module.loss(batch) if self.trains else None


class InformationGain(EnsembleBonus):
    """How much a transition can teach the ensemble (EECE, Eq. 4)."""

    def score(self, batch: Transitions) -> Tensor:
        """``[batch, features + 1]``."""
        inputs = dict(zip(self.ensemble.in_keys, (batch.state, batch.action), strict=True))
        predicted = self.ensemble(TensorDict(inputs, [len(batch.state)]))
        return information.information_gain(predicted[self.ensemble.out_keys[1]], self.noise)


class Cooperation(EnsembleBonus):
    """The sum of the agents' influences on the state's change (EECE, Eqs. 7 and 25).

    Args:
        task_weight: lambda of Eq. 25, the weight of each agent's counterfactual reward.
        cached: store scores in the replay instead of computing them for each sampled batch.
    """

    def __init__(
        self,
        team: Team,
        ensemble: DynamicsEnsemble | None = None,
        noise: float = 1e-3,
        trains: bool = True,
        task_weight: float = 0.0,
        cached: bool = True,
    ) -> None:
        super().__init__(team, ensemble, noise, trains)
        self.task_weight = task_weight
        self.cached = cached
        self.influences = MovingMoments((team.n_agents,), horizon=4 * INFLUENCE_SAMPLE)

    def observe(self, batch: Transitions) -> None:
        """Also follow the spread of each agent's influence, on a sample of ``batch``."""
        super().observe(batch)
        rows = torch.randperm(batch.size, device=batch.state.device)[:INFLUENCE_SAMPLE]
        self.influences.update(self.influence(batch.select(rows))[0].sum(-1))

    @torch.no_grad()
    def influence(self, batch: Transitions) -> tuple[Tensor, Tensor]:
        """Each agent's part, before any scaling.

        Returns:
            The terms of Eq. 8, ``[batch, agents, features]``, and the counterfactual reward in
            standardised units, ``[batch, agents]``.
        """
        options = self.team.actions.alternatives(batch.action, batch.action_mask)
        size = max(COUNTERFACTUALS_AT_ONCE // options[1].shape[1:].numel(), 1)
        fields, parts = (field.split(size) for field in (batch.state, batch.action, *options)), []
        for state, action, others, legal, taken in zip(*fields, strict=True):
            wanted = legal & (legal.sum(-1, keepdim=True) > 1)  # No choice, no influence.
            mean, variance = self.ensemble.module.counterfactuals(state, action, others, wanted)
            divergence, shift = information.influence(mean, variance, taken, legal, self.noise)
            parts.append((divergence[..., :-1], shift[..., -1].clone()))
        divergence, shift = map(torch.cat, zip(*parts, strict=True))
        return divergence, shift

    def score(self, batch: Transitions) -> Tensor:
        """``[batch, features + 1]``, each agent's influence in units of its recent spread."""
        divergence, reward = self.influence(batch)
        spread = torch.where(self.influences.weight > 0, self.influences.std, 1)
        # Without the floor, the model's error on an agent with no influence would be blown up.
        spread = torch.maximum(spread, 0.25 * spread.max())
        team = (divergence / spread.unsqueeze(-1)).sum(1)
        return torch.cat([team, self.task_weight * reward.sum(1, keepdim=True)], -1)

    def metrics(self) -> dict[str, float]:
        """The recent mean influence of each agent, in nats."""
        return {
            f"influence/agent_{i}": mean for i, mean in enumerate(self.influences.mean.tolist())
        }
