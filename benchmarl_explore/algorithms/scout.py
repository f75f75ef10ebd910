"""What scout changes in a group's learner. ``docs/scout.md`` gives the reasons."""

from dataclasses import dataclass, replace

from tensordict import TensorDictBase
from torch import Tensor

from benchmarl_explore.algorithms.group import GroupLearner
from benchmarl_explore.algorithms.settings import LearnerSettings
from benchmarl_explore.data.frontier import Frontier, FrontierReplay
from benchmarl_explore.data.lanes import Lanes
from benchmarl_explore.data.replay import Sampling, TeamReplay
from benchmarl_explore.errors import require, require_not_negative, require_positive, require_share
from benchmarl_explore.functional.schedules import Annealed
from benchmarl_explore.modules.agents import Agents
from benchmarl_explore.modules.explorers import EpisodeExplorer, Explorer, Wander
from benchmarl_explore.objectives.intrinsic import IntrinsicReward
from benchmarl_explore.objectives.learner import OptimisticLoss, TaskLoss
from benchmarl_explore.objectives.team_q import Backup, TeamQLoss

# If a backup discounts less than this, overestimates pile up and the team stalls.
MOST_DISCOUNT = 0.955


@dataclass
class ScoutSettings(LearnerSettings):
    """The settings in ``conf/algorithm/scout.yaml``."""

    wander: Wander
    frontier: Frontier
    gain_weight: float
    target_speed: float
    final_n_steps: int

    def validate(self) -> None:
        """Refuse values that are out of range."""
        super().validate()
        require_share(self.wander, "algorithm.wander", "chance")
        require_positive(self.wander, "algorithm.wander", "longest")
        require_share(self.frontier, "algorithm.frontier", "share")
        require_positive(self.frontier, "algorithm.frontier", "half_life", "candidates")
        require_not_negative(self.frontier, "algorithm.frontier", "lead")
        require_not_negative(self, "algorithm", "gain_weight")
        require_positive(self, "algorithm", "target_speed", "final_n_steps")
        own = self.explorer
        require(own.gamma < 1, "algorithm.explorer.gamma", own.gamma, "below 1")
        unused = "null, since scout's beta follows success and not time"
        require(
            own.anneal_frames is None, "algorithm.explorer.anneal_frames", own.anneal_frames, unused
        )


class ScoutGroup(GroupLearner):
    """A group whose explorer plays whole episodes, and whose replay dwells on what is novel."""

    settings: ScoutSettings

    def _explorer(
        self, agents: Agents, beta: Annealed, epsilon: Annealed
    ) -> tuple[Explorer, Annealed]:
        """The explorer does the searching, so the exploiter starts at its final epsilon."""
        own = self.settings
        explorer = EpisodeExplorer(
            agents, beta, own.explorer.temperature, own.wander, self.layout.n_actions
        )
        return explorer, replace(epsilon, start=epsilon.end)

    def _dual_loss(
        self, exploiter: TeamQLoss, intrinsic: IntrinsicReward, agents: Agents, backup: Backup
    ) -> TaskLoss:
        own = self.settings
        second = TeamQLoss(agents, self._mixer(), self.states, backup, "loss_explorer")
        dual = (exploiter, self.replay.judge, own.return_scale, intrinsic, second)
        return OptimisticLoss(*dual, shaping=own.shaping, gain_weight=own.gain_weight)

    def _replay(self, storage: Lanes, sampling: Sampling) -> TeamReplay:
        if (intrinsic := self.intrinsic) is None:
            return super()._replay(storage, sampling)

        def novelty(steps: TensorDictBase) -> Tensor:
            return intrinsic(steps.to(self.device), 1)[:, 0]

        return FrontierReplay(storage, sampling, self.settings.frontier, novelty)

    def target_rule(self) -> tuple[float, int]:
        """The experiment's rule, sped up: novelty changes faster than a task does."""
        (tau, interval), speed = super().target_rule(), self.settings.target_speed
        if self.config.soft_target_update:
            return min(tau * speed, 1), interval
        return tau, max(round(interval / speed), 1)

    def observe(self, batch: TensorDictBase) -> tuple[TensorDictBase, dict[str, float]]:
        """Also adapt beta, and the length of returns, to how the team is doing."""
        rows, logs = super().observe(batch)
        own = self.settings
        if isinstance(self.policy.explorer, EpisodeExplorer):
            self.policy.explorer.need.fill_(self.replay.judge.need())
        if not self._sequences:
            logs["n_steps"] = longest = self._n_steps()
            firsts = (own.n_steps, own.explorer.n_steps)
            for learner, first in zip(self.loss.learners(), firsts, strict=False):
                learner.backup = replace(learner.backup, n_steps=min(first, longest))
        return rows, logs

    def _n_steps(self) -> int:
        """Returns shorten as the task pays, but only to a length that keeps values stable.

        Costs do not count: they come from the first step, before anything has been learned.
        """
        own, gamma, judge = self.settings, self.config.gamma, self.replay.judge
        stable = [n for n in range(own.final_n_steps, own.n_steps) if gamma**n <= MOST_DISCOUNT]
        fade = judge.fade(own.frontier.half_life) if judge.record > 0 else 1.0
        return round(own.n_steps * fade + min(stable, default=own.n_steps) * (1 - fade))
