"""``benchmarl evaluate`` and ``benchmarl export``: the commands that only read a run."""

import os
import statistics
import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from benchmarl_explore.errors import UserError, require
from benchmarl_explore.experiment import ExploreExperiment, open_run
from benchmarl_explore.experiment.explorer import play_explorer
from benchmarl_explore.experiment.export import export_policies
from benchmarl_explore.experiment.logs import save_gif
from benchmarl_explore.metrics import successes


def _open(path: Path, changes: dict[str, Any], trust: Sequence[str]) -> ExploreExperiment:
    if trust:
        sys.path.append(os.getcwd())
    return open_run(path, changes, trust, read_only=True)


def evaluate(
    path: Path, episodes: int | None, seed: int, policy: str, gif: Path | None, trust: Sequence[str]
) -> None:
    """Print how the newest checkpoint does."""
    require(episodes is None or episodes > 0, "--episodes", episodes, "positive")
    require(0 <= seed < 2**32, "--seed", seed, "between 0 and 2**32")
    changes = {} if episodes is None else {"evaluation_episodes": episodes}
    with closing(_open(path, changes, trust)) as experiment:
        frames: list[Any] | None = None if gif is None else []
        if gif is not None and not experiment.task.has_render(experiment.test_env):
            raise UserError("This task has no renderer, so it cannot make a GIF.")
        played = (
            play_explorer(experiment, seed, frames)
            if policy == "explorer"
            else experiment.play(seed, frames)
        )
        print(
            f"The {policy} after {experiment.total_frames:,} frames, over {len(played)} episodes:"
        )
        for group in experiment.group_map:
            rewards = (
                e.get(("next", group, "reward"), e.get(("next", "reward"), None)) for e in played
            )
            returns = [float(reward.sum(0).mean()) for reward in rewards]
            print(
                f"  {group} return {statistics.fmean(returns):.4g} "
                f"(sd {statistics.pstdev(returns):.3g})"
            )
        if (outcomes := successes(played)) is not None:
            print(f"  success {statistics.fmean(outcomes):.1%}")
        print(f"  length {statistics.fmean(map(len, played)):.1f}")
    if gif is not None:
        save_gif(frames, gif)
        print(f"Wrote {gif}")


def export(path: Path, out: Path | None, batch: int, trust: Sequence[str]) -> None:
    """Write the greedy policy of the newest checkpoint."""
    require(batch > 0, "--batch", batch, "positive")
    changes = {"train_device": "cpu", "sampling_device": "cpu"}
    with closing(_open(path, changes, trust)) as experiment:
        for file in export_policies(experiment, out or experiment.folder_name / "export", batch):
            print(f"Wrote {file}")
