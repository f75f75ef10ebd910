"""Measures of exploration that apply to every algorithm."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import torch
from benchmarl.experiment.callback import Callback
from tensordict import TensorDictBase
from torch import Tensor

from benchmarl_explore.tasks.base import SUCCESS, ExploreTask
from benchmarl_explore.tasks.infos import info_metrics

CHUNK = 1 << 18
"""The most numbers that are hashed at once, so that large states stay in the processor's cache."""


@lru_cache(maxsize=4)
def _projection(features: int, bits: int) -> Tensor:
    return torch.randn(features, bits, generator=torch.Generator().manual_seed(0))


class SimHashCoverage:
    """Counts the sign patterns of ``bits`` random projections that states have had (EECE, Eq. 24).

    The projection is the same in every run, so that counts on one task can be compared across
    algorithms and seeds.
    """

    def __init__(self, bits: int = 16) -> None:
        self.bits = bits
        self.seen = torch.zeros(2**bits, dtype=torch.bool)

    def update(self, states: Tensor) -> int:
        """Visit ``[batch, features]`` states. Returns the cells visited so far."""
        signs = states.cpu() @ _projection(states.shape[-1], self.bits) >= 0
        self.seen[(signs * 2 ** torch.arange(self.bits)).sum(-1)] = True
        return int(self.seen.count_nonzero())


def successes(episodes: list[TensorDictBase]) -> list[float] | None:
    """Whether each episode ended in success, or None if the task does not say."""
    flags = [episode.get(("next", *SUCCESS), None) for episode in episodes]
    return None if flags[0] is None else [float(flag[-1]) for flag in flags]


class ExplorationMetrics(Callback):
    """Logs coverage, successful episodes and the evaluation success rate.

    Our algorithms and our experiment add it by themselves. Pass it to BenchMARL's own
    ``Experiment`` to get the same measures for a stock algorithm.
    """

    def __init__(self) -> None:
        super().__init__()
        self.coverage = SimHashCoverage()
        self.totals: dict[str, int] = {}
        self.visits: Tensor | None = None

    def _states(self, data: TensorDictBase) -> Iterator[Tensor]:
        """The batch's states, ``[rows, features]`` at a time."""
        experiment = self.experiment
        if experiment.state_spec is not None:
            keys = list(experiment.state_spec.keys(True, True))
        else:
            observed = experiment.observation_spec.keys(True, True)
            keys = sorted(key for key in observed if key[0] in experiment.group_map)
        parts = [data.get(key).detach().reshape(data.numel(), -1) for key in keys]
        rows = max(1, CHUNK // sum(part.shape[1] for part in parts))
        # Hyperplanes through the origin hardly split states that all lie far to one side of it.
        frame = getattr(experiment.test_env, "state_frame", None) or [(0, 1)]
        centre, scale = torch.tensor(frame, dtype=torch.float).T.contiguous()
        for chunks in zip(*(part.split(rows) for part in parts), strict=True):
            yield torch.cat([chunk.float() for chunk in chunks], -1).cpu().sub_(centre).div_(scale)

    def _count_visits(self, after: TensorDictBase) -> None:
        task, state = self.experiment.task, after.get("state", None)
        if isinstance(task, ExploreTask) and state is not None:
            visits = task.visits(self.experiment.test_env, state.reshape(after.numel(), -1))
            if visits is not None:
                self.visits = visits if self.visits is None else self.visits + visits

    def on_batch_collected(self, batch: TensorDictBase) -> None:
        """Count the states reached and the episodes that ended."""
        after, totals = batch.get("next"), self.totals
        done = after.get("done").reshape(batch.shape)
        for states in self._states(after):
            totals["coverage"] = self.coverage.update(states)
        self._count_visits(after)
        totals["episodes"] = totals.get("episodes", 0) + int(done.sum())
        logs: dict[str, float] = {}
        if (success := after.get(SUCCESS, None)) is not None:
            won = done & success.reshape(batch.shape).bool()
            totals["successful_episodes"] = totals.get("successful_episodes", 0) + int(won.sum())
            if won.any() and "first_success_frame" not in totals:
                step = int(won.any(0).nonzero()[0])
                before = self.experiment.total_frames - batch.numel()
                totals["first_success_frame"] = before + (step + 1) * len(batch)
            if done.any():
                logs["collection/success_rate"] = float(won.sum() / done.sum())
        logs |= {f"exploration/{name}": value for name, value in totals.items()}
        self.experiment.logger.log(logs, step=self.experiment.n_iters_performed)

    def on_evaluation_end(self, rollouts: list[TensorDictBase]) -> None:
        """Log the infos and the success rate, and add each episode's outcome to the results."""
        experiment, logger = self.experiment, self.experiment.logger
        logger.log(info_metrics(rollouts, "eval"), step=experiment.n_iters_performed)
        if (outcomes := successes(rollouts)) is None:
            return
        rate = sum(outcomes) / len(outcomes)
        logger.log({"eval/success_rate": rate}, step=experiment.n_iters_performed)
        if logger.json_writer is not None:
            frames = experiment.total_frames
            step = frames // experiment.config.evaluation_interval
            logger.json_writer.write(frames, {"success": torch.tensor(outcomes)}, step)

    def on_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Save the counts."""
        state_dict["exploration"] = {
            "seen": self.coverage.seen,
            "totals": self.totals,
            "visits": self.visits,
        }

    def on_load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Restore the counts."""
        self.coverage.seen = state_dict["exploration"]["seen"].cpu().clone()
        self.totals = dict(state_dict["exploration"]["totals"])
        self.visits = state_dict["exploration"]["visits"]
