"""How far a run has got and what its episodes have earned: all that a schedule may depend on."""

import math
from typing import Any

import torch
from torch import Tensor

from benchmarl_explore.functional.returns import episode_sums

HISTORY = 500
EXPLOITER_HISTORY = 100
RARE = 0.9
NEAR_BEST = 0.8
PROGRESS, SETBACK = 1.1, 0.6


class TrainingStats:
    """Follows each environment's episode. It reads rewards, and never a success signal.

    An episode's *score* is the sum of its positive rewards, so that progress bought with
    penalties ranks above doing nothing. Without any, it is the return.

    Args:
        n_envs: the environments that are played at once.
        planned_frames: the length of the run. It is saved, so a longer run keeps its schedules.
        horizon: the steps that matter to a decision, ``1 / (1 - gamma)``.
        patience: the ``repeats`` after which :attr:`unlearnt` fades, or None.

    Attributes:
        frames: the frames collected so far.
        best_score: the highest score so far, or zero.
        largest_return: the largest absolute return so far, counting unfinished episodes.
        rewarded_episodes: how many episodes had a positive return.
        discoveries: how many had a positive score that beat 90% of the recent ones.
        recent_scores: the scores of the last 500 episodes.
        recent_costs: their absolute returns, cut down to ``horizon`` steps' worth.
        exploiter_scores: those of the last 100 episodes that the explorer did not end.
        milestones: the best score and the exploiter's mean, when each last rose by 10% or
            fell by 40%.
        repeats: the episodes that have come near the best score since either last did.
    """

    SAVED = (
        *("frames", "planned_frames", "best_score", "largest_return", "rewarded_episodes"),
        *("running_sums", "recent_scores", "recent_costs", "exploiter_scores", "discoveries"),
        *("milestones", "repeats"),
    )

    def __init__(
        self,
        n_envs: int,
        planned_frames: int = 1,
        horizon: float = 100.0,
        patience: int | None = None,
    ) -> None:
        self.patience = patience
        self.horizon = horizon
        self.frames = 0
        self.planned_frames = planned_frames
        self.best_score = 0.0
        self.largest_return = 0.0
        self.rewarded_episodes = 0
        self.discoveries = 0
        self.running_sums = torch.zeros(2, n_envs)
        self.recent_scores = torch.zeros(0)
        self.recent_costs = torch.zeros(0)
        self.exploiter_scores = torch.zeros(0)
        self.milestones = torch.zeros(2)
        self.repeats = 0

    def update(
        self, reward: Tensor, step: Tensor, done: Tensor, explored: Tensor | None = None
    ) -> Tensor:
        """Take in ``[environments, steps]`` of play. ``explored`` marks the explorer's steps.

        Returns:
            The steps that end an unusually good episode: one that beats 90% of the recent
            scores, or equals the best positive one.
        """
        device, (reward, step, done) = done.device, (x.cpu() for x in (reward, step, done))
        self.frames += reward.numel()
        rewards = torch.stack([reward, reward.clamp(min=0)])
        total, gain = sums = episode_sums(rewards, step == 0, self.running_sums)
        self.running_sums = sums[..., -1].clone()
        self.largest_return = max(self.largest_return, float(total.abs().max()))
        if not done.any():
            return done.to(device)
        score = torch.where(gain > 0, gain, total)
        cost = total.abs() * (self.horizon / (step + 1)).clamp(max=1)
        self.rewarded_episodes += int((total[done] > 0).sum())
        self.best_score = max(self.best_score, float(score[done].max()))
        self.recent_scores = torch.cat([self.recent_scores, score[done]])[-HISTORY:].clone()
        self.recent_costs = torch.cat([self.recent_costs, cost[done]])[-HISTORY:].clone()
        greedy = score[done if explored is None else done & ~explored.cpu()]
        self.exploiter_scores = torch.cat([self.exploiter_scores, greedy])[
            -EXPLOITER_HISTORY:
        ].clone()
        self.repeats += int((score[done] > NEAR_BEST * self.best_score).sum())
        levels = torch.tensor([self.best_score, self.best_score * (1 - self.shortfall)])
        moved = (levels > PROGRESS * self.milestones) | (levels < SETBACK * self.milestones)
        if moved.any():
            self.milestones, self.repeats = levels.where(moved, self.milestones), 0
        rare = score > self.usual_score
        self.discoveries += int((done & rare & (score > 0)).sum())
        return (done & (rare | ((score >= self.best_score) & (score > 0)))).to(device)

    @property
    def usual_score(self) -> float:
        """The score that 90% of the recent episodes do not beat. Zero before any has ended."""
        scores = self.recent_scores
        return float(scores.quantile(RARE, interpolation="lower")) if len(scores) else 0.0

    @property
    def progress(self) -> float:
        """The share of the planned frames that has been collected."""
        return self.frames / self.planned_frames

    @property
    def shortfall(self) -> float:
        """How far the exploiter's scores are below the best, from zero to one. One at first."""
        if not self.best_score or not len(self.exploiter_scores):
            return 1.0
        return 1 - float(self.exploiter_scores.clamp(min=0).mean()) / self.best_score

    @property
    def unlearnt(self) -> float:
        """Whether a reward has been met that the exploiter has yet to learn, from zero to one.

        It is one while half of the exploiter's episodes or more score 80% of the best or less,
        and zero from a quarter down. Some rewards cannot be had every time, so after ``patience``
        ``repeats`` it also falls to zero, over as many again.
        """
        if not self.best_score or not len(self.exploiter_scores):
            return 0.0
        failed = self.exploiter_scores <= NEAR_BEST * self.best_score
        waited = self.repeats / (self.patience or math.inf)
        return max(min(4 * float(failed.float().mean()) - 1, 2 - waited, 1.0), 0.0)

    @property
    def reward_unit(self) -> float:
        """The size of what is at stake, by which rewards are divided.

        It is the largest return. While there have only been costs it is the median recent
        one. The worst would grow as a bonus led the team astray, and enlarge that bonus in turn.
        """
        cost = 0.0 if self.best_score else self.usual_cost
        return cost or self.largest_return or 1.0

    @property
    def usual_cost(self) -> float:
        """The median of the ``recent_costs`` that are not zero. Zero without any."""
        costs = self.recent_costs[self.recent_costs > 0]
        return float(costs.median()) if len(costs) else 0.0

    @property
    def stake(self) -> float:
        """The :attr:`reward_unit`, but not enlarged by a rare loss beyond anything yet gained."""
        return min(self.reward_unit, max(self.best_score, self.usual_cost) or math.inf)

    def state_dict(self) -> dict[str, Any]:
        """Everything that has been counted."""
        return {name: getattr(self, name) for name in self.SAVED}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Take the state of :meth:`state_dict`."""
        # Runs that stored none of these start to count them now.
        state = {"discoveries": 0, "milestones": torch.zeros(2), "repeats": 0} | state
        for name in self.SAVED:
            value = state[name]
            setattr(self, name, value.to("cpu", copy=True) if isinstance(value, Tensor) else value)
