"""A group's whole objective: the task alone, the task plus a bonus, or one learner for each."""

from dataclasses import dataclass
from typing import Any

from tensordict import TensorDict, TensorDictBase
from torch import Tensor
from torchrl.objectives import LossModule

from benchmarl_explore.data.successes import EpisodeJudge
from benchmarl_explore.objectives.intrinsic import IntrinsicReward
from benchmarl_explore.objectives.team_q import Lesson, TeamQLoss


class TaskLoss(LossModule):
    """Learns the task reward, rescaled so that the largest return seen is ``return_scale``.

    Args:
        exploiter: the Q loss of the policy that is evaluated.
        judge: the replay's record of the episodes played.
        return_scale: the size of the largest return after rescaling.
    """

    def __init__(self, exploiter: TeamQLoss, judge: EpisodeJudge, return_scale: float) -> None:
        super().__init__()
        self.exploiter = exploiter
        self.return_scale = return_scale
        self.judge = judge

    def learners(self) -> list[TeamQLoss]:
        """The Q losses, each with an optimiser of its own."""
        return [self.exploiter]

    def task_reward(self, windows: TensorDictBase) -> Tensor:
        """The rescaled task reward, ``[windows, steps]``."""
        reward = windows.get(self.exploiter.tensor_keys.reward)[:, :-1]
        return reward * (self.return_scale / (self.judge.largest_return or 1.0))

    def rewards(self, windows: TensorDictBase) -> list[Tensor]:
        """The reward of each of :meth:`learners`."""
        return [self.task_reward(windows)]

    def lessons(self, windows: TensorDictBase) -> list[Lesson]:
        """What each of :meth:`learners` learns from ``windows``."""
        pairs = zip(self.learners(), self.rewards(windows), strict=True)
        return [learner.lesson(windows, reward) for learner, reward in pairs]

    def forward(self, windows: TensorDictBase) -> TensorDictBase:
        """One loss for each learner. The exploiter's errors set priorities."""
        losses = {}
        for learner, lesson in zip(self.learners(), self.lessons(windows), strict=True):
            losses[learner.out_keys[0]], errors = learner.learn(lesson)
            if learner is self.exploiter:
                learner.write_priority(windows, errors)
        return TensorDict(losses, [])

    def metrics(self) -> dict[str, float]:
        """What to log after a round of updates."""
        return {}

    def get_extra_state(self) -> tuple[float, int]:
        """What sets the rewards' sizes. It must survive a checkpoint that omits the replay."""
        return self.judge.largest_return, self.judge.paid_episodes

    def set_extra_state(self, state: Any) -> None:
        """Take the state of :meth:`get_extra_state`."""
        self.judge.largest_return, self.judge.paid_episodes = state


@dataclass
class Shaping:
    """The size of an added bonus.

    A size is what staying one standard deviation above the mean bonus for the team's whole
    horizon is worth, as a share of the largest return.

    Args:
        scale: until an episode pays.
        final_scale: in the long run.
        half_life: the paying episodes that halve the distance between the two.
    """

    scale: float
    final_scale: float
    half_life: int

    def at(self, judge: EpisodeJudge) -> float:
        """The size after the episodes that ``judge`` has seen.

        On a task of costs alone, a bonus that fades does so to nothing. The largest return there
        is the worst one, which dwarfs the differences between good policies.
        """
        vanishes = judge.record == 0 and self.final_scale < self.scale
        final = 0.0 if vanishes else self.final_scale
        return final + (self.scale - final) * judge.fade(self.half_life)


class ShapedLoss(TaskLoss):
    """One learner on the task reward plus a bonus.

    The bonus is centred, so an ordinary step earns nothing and keeping an episode going does
    not pay, and it fades once the task itself pays. ``horizon`` is the steps that matter
    to a decision, which is ``1 / (1 - gamma)``.
    """

    def __init__(
        self,
        exploiter: TeamQLoss,
        judge: EpisodeJudge,
        return_scale: float,
        intrinsic: IntrinsicReward,
        shaping: Shaping,
        horizon: float,
    ) -> None:
        super().__init__(exploiter, judge, return_scale)
        self.intrinsic = intrinsic
        self.shaping = shaping
        self.horizon = horizon

    def rewards(self, windows: TensorDictBase) -> list[Tensor]:
        """The sum of both rewards."""
        bonus = self.intrinsic(windows, self.exploiter.steps(windows))
        size = self.return_scale * self.shaping.at(self.judge) / self.horizon
        return [self.task_reward(windows).add_(bonus, alpha=size)]

    def metrics(self) -> dict[str, float]:
        """The bonuses and their current size."""
        return self.intrinsic.metrics() | {"bonus_scale": self.shaping.at(self.judge)}


class DualLoss(TaskLoss):
    """The exploiter learns the task reward alone, and the explorer the bonus alone."""

    def __init__(
        self,
        exploiter: TeamQLoss,
        judge: EpisodeJudge,
        return_scale: float,
        intrinsic: IntrinsicReward,
        explorer: TeamQLoss,
    ) -> None:
        super().__init__(exploiter, judge, return_scale)
        self.intrinsic = intrinsic
        self.explorer = explorer

    def learners(self) -> list[TeamQLoss]:
        """The exploiter, then the explorer."""
        return [self.exploiter, self.explorer]

    def rewards(self, windows: TensorDictBase) -> list[Tensor]:
        """The task reward, then the bonus."""
        return [self.task_reward(windows), self.intrinsic(windows, self.explorer.steps(windows))]

    def metrics(self) -> dict[str, float]:
        """The bonuses."""
        return self.intrinsic.metrics()


class OptimisticLoss(DualLoss):
    """As :class:`DualLoss`, but the explorer also gets the task's positive rewards.

    It is spared the penalties, which would teach it to stay out of trouble. It gets the square
    root of each gain's share of the largest return, so that small steps towards a prize still
    count once the prize has been seen. Its bonus fades as in :class:`ShapedLoss`.

    Args:
        dual: the arguments of :class:`DualLoss`.
        shaping: the size of the bonus.
        gain_weight: the weight of the positive rewards.
    """

    def __init__(self, *dual: Any, shaping: Shaping, gain_weight: float) -> None:
        super().__init__(*dual)
        self.shaping = shaping
        self.gain_weight = gain_weight

    def rewards(self, windows: TensorDictBase) -> list[Tensor]:
        """The task reward, then the gains plus the bonus."""
        task, bonus = super().rewards(windows)
        gain = (task[:, : bonus.shape[1]].clamp(min=0) / self.return_scale).sqrt()
        size = self.shaping.at(self.judge) * (1 - self.explorer.backup.gamma)
        return [task, self.return_scale * (self.gain_weight * gain + size * bonus)]

    def metrics(self) -> dict[str, float]:
        """The bonuses and their current size."""
        return super().metrics() | {"bonus_scale": self.shaping.at(self.judge)}
