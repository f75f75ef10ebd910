"""One number for how well a run does, from its evaluations."""

from statistics import fmean
from typing import Any

from benchmarl.experiment.callback import Callback
from tensordict import TensorDictBase

from benchmarl_explore.metrics import successes

LAST = 3
"""The evaluations in a final score, as in ``benchmarl report``."""


class Scores(Callback):
    """Keeps the latest evaluations.

    Attributes:
        history: each one's score and mean return. The score is the success rate, or the return on a
            task with no success signal. Compared as lists, the return breaks a tie.
    """

    def __init__(self) -> None:
        super().__init__()
        self.history: list[list[float]] = []

    def on_evaluation_end(self, rollouts: list[TensorDictBase]) -> None:
        """Add an evaluation."""
        mean_return = float(self.experiment.logger.latest["eval/reward/episode_reward_mean"])
        outcomes = successes(rollouts)
        score = mean_return if outcomes is None else fmean(outcomes)
        self.history = [*self.history, [score, mean_return]][-LAST:]

    def final(self) -> float | None:
        """The mean score of the latest evaluations, if there is any."""
        return fmean(score for score, _ in self.history) if self.history else None

    def reached(self, goal: float) -> bool:
        """Whether each of the last three evaluations scored at least ``goal``."""
        return len(self.history) == LAST and all(score >= goal for score, _ in self.history)

    def on_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Save the evaluations."""
        state_dict["scores"] = self.history

    def on_load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Restore them."""
        self.history = state_dict.get("scores", [])
