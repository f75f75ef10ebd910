"""Schedules, in closed form so that no rounding error builds up over a run."""

from collections.abc import Callable
from dataclasses import dataclass

from benchmarl_explore.data.statistics import TrainingStats
from benchmarl_explore.errors import require_positive, require_share

Schedule = Callable[[TrainingStats], float]
"""How much of a setting's starting value is left: one at the start, zero at its final value."""


@dataclass(frozen=True)
class Linear:
    """Falls evenly over ``frames`` frames."""

    frames: int

    def __call__(self, stats: TrainingStats) -> float:
        """See :data:`Schedule`."""
        return 0.0 if stats.frames >= self.frames else 1 - stats.frames / self.frames


def constant(stats: TrainingStats) -> float:
    """Keeps the starting value."""
    return 1.0


@dataclass(frozen=True)
class Stepwise:
    """Is multiplied by ``rate`` every ``frames`` frames."""

    rate: float = 0.9
    frames: int = 100_000

    def __post_init__(self) -> None:
        require_share(self, "schedule", "rate")
        require_positive(self, "schedule", "frames")

    def __call__(self, stats: TrainingStats) -> float:
        """See :data:`Schedule`."""
        return self.rate ** (stats.frames // self.frames)


def whole_run(stats: TrainingStats) -> float:
    """Falls evenly over the planned frames."""
    return max(1 - stats.progress, 0.0)


@dataclass(frozen=True)
class RewardedEpisodes:
    """Halves with every ``half_life`` episodes of positive return."""

    half_life: int = 10

    def __post_init__(self) -> None:
        require_positive(self, "schedule", "half_life")

    def __call__(self, stats: TrainingStats) -> float:
        """See :data:`Schedule`."""
        return 0.5 ** (stats.rewarded_episodes / self.half_life)


@dataclass(frozen=True)
class Discoveries:
    """Falls evenly over the run, and halves with every ``half_life`` episodes of a rare gain.

    A reward that has always been common, as a decoy is, does not hasten it.

    Args:
        fade: the share of the run, at its end, that the even fall takes.
    """

    half_life: int = 2
    fade: float = 1.0

    def __post_init__(self) -> None:
        require_positive(self, "schedule", "half_life", "fade")
        require_share(self, "schedule", "fade")

    def __call__(self, stats: TrainingStats) -> float:
        """See :data:`Schedule`."""
        return min(whole_run(stats) / self.fade, 1) * 0.5 ** (stats.discoveries / self.half_life)


@dataclass(frozen=True)
class Shortfall:
    """Falls as the exploiter learns the best episode, and rises when a far better one turns up."""

    def __call__(self, stats: TrainingStats) -> float:
        """See :data:`Schedule`."""
        return stats.shortfall


def shortfall_in_range(stats: TrainingStats) -> float:
    """The shortfall, leaving out what even the worst recent episode scored."""
    if not stats.best_score or not len(stats.recent_scores):
        return 1.0
    at_stake = 1 - max(float(stats.recent_scores.min()), 0) / stats.best_score
    return min(stats.shortfall / at_stake, 1) if at_stake > 0 else 1.0


def missed_gains(stats: TrainingStats) -> float:
    """The shortfall, as far as an explorer is after the reward that would close it."""
    return stats.shortfall * stats.unlearnt


@dataclass(frozen=True)
class Scheduled:
    """A value that moves from ``start`` to ``end`` as ``schedule`` falls. None keeps ``start``."""

    start: float
    end: float = 0.0
    schedule: Schedule | None = None

    def __call__(self, stats: TrainingStats) -> float:
        """The current value."""
        if self.schedule is None:
            return self.start
        return self.end + (self.start - self.end) * self.schedule(stats)
