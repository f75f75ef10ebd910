"""ICES's explorer: a policy gradient on a one-step score, less a learnt baseline."""

from collections.abc import Mapping

from torch import Tensor

from benchmarl_explore.functional import actions
from benchmarl_explore.networks.agents import Agents
from benchmarl_explore.networks.mixers import IndependentMixer
from benchmarl_explore.objectives.td_loss import TDBatch, TeamNetwork
from benchmarl_explore.objectives.update import Optimizer, Update


class ActorCritic(TeamNetwork):
    """``agents`` give logits. The baseline is the mean output of ``critic``, their twin."""

    def __init__(self, agents: Agents, critic: Agents) -> None:
        super().__init__(agents, IndependentMixer(0, 0, 0))
        self.critic = critic


def actor_critic_losses(
    logits: Tensor, baseline: Tensor, action: Tensor, score: Tensor, entropy_weight: float
) -> tuple[Tensor, Tensor]:
    """The actor's and the critic's loss, ``[*]``, for ``[*, actions]`` logits.

    The actions are replayed ones, with no correction for the policy that played them.
    """
    log_policy, advantage = logits.log_softmax(-1), score - baseline
    entropy = -(log_policy.exp() * log_policy).sum(-1)
    gain = advantage.detach() * actions.chosen(log_policy, action) + entropy_weight * entropy
    return -gain, advantage.square()


class ActorCriticUpdate(Update):
    """The update of an :class:`ActorCritic`, which reads neither the target nor the next step."""

    network: ActorCritic

    def __init__(self, network: ActorCritic, optimizer: Optimizer, entropy_weight: float) -> None:
        super().__init__(network, optimizer, td_lambda=0.0, double_q=False)
        self.entropy_weight = entropy_weight

    def loss(
        self, online: Mapping[str, Tensor], target: Mapping[str, Tensor], batch: TDBatch
    ) -> tuple[Tensor, Tensor]:
        """The sum of both losses, and the critic's mean absolute error on each window."""
        _, steps, heads = batch.action.shape
        with self._using(online):
            logits = self.network.agents(batch.inputs, batch.first)[:, :steps]
            baseline = self.network.critic(batch.inputs, batch.first)[:, :steps].mean(-1)
        score = batch.reward.repeat_interleave(heads // batch.reward.shape[-1], -1)
        actor, critic = actor_critic_losses(
            logits, baseline, batch.action, score, self.entropy_weight
        )
        errors = batch.window_means(critic.detach().sqrt().mean(-1))
        return batch.weighted_mean((actor + critic).mean(-1)), errors
