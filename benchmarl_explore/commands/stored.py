"""``benchmarl evaluate`` and ``benchmarl export``: the commands that only read a run."""

import os
import statistics
import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, cast

from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import OmegaConf

from benchmarl_explore.commands.overrides import explained, quote
from benchmarl_explore.errors import UserError, require
from benchmarl_explore.experiment import ExploreExperiment, open_run
from benchmarl_explore.experiment.explorer import play_explorer
from benchmarl_explore.experiment.export import export_policies
from benchmarl_explore.experiment.logs import save_gif
from benchmarl_explore.metrics import successes


def _open(
    path: Path, changes: dict[str, Any], trust: Sequence[str], **options: Any
) -> ExploreExperiment:
    if trust:
        sys.path.append(os.getcwd())
    return open_run(path, changes, trust, read_only=True, **options)


def _task_changes(overrides: Sequence[str]) -> dict[str, Any]:
    """``task.NAME=VALUE`` arguments as a nested mapping, read as ``benchmarl run`` reads them."""
    changes = OmegaConf.create({"task": {}})
    for override in overrides:
        if not override.lstrip("+").startswith("task.") or "=" not in override:
            raise UserError(f"'{override}' is not of the form task.NAME=VALUE.")
        with explained():
            (parsed,) = OverridesParser.create().parse_overrides([quote(override)])
            value = override.partition("=")[2]
            require(not parsed.is_sweep_override(), parsed.key_or_group, value, "one value")
            OmegaConf.update(changes, parsed.key_or_group, parsed.value())
    return cast(dict[str, Any], OmegaConf.to_container(changes.task))


def evaluate(
    path: Path,
    episodes: int | None,
    seed: int,
    policy: str,
    gif: Path | None,
    trust: Sequence[str],
    best: bool,
    overrides: Sequence[str],
) -> None:
    """Print how the newest or the best checkpoint does, on its own task or a changed one."""
    require(
        not overrides or policy == "exploiter", "--policy", policy, "exploiter on a changed task"
    )
    require(episodes is None or episodes > 0, "--episodes", episodes, "positive")
    require(0 <= seed < 2**32, "--seed", seed, "between 0 and 2**32")
    changes: dict[str, Any] = {"evaluation": True}
    changes |= {} if episodes is None else {"evaluation_episodes": episodes}
    opened = _open(path, changes, trust, best=best, task_changes=_task_changes(overrides))
    with closing(opened) as experiment:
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


def export(path: Path, out: Path | None, batch: int, trust: Sequence[str], best: bool) -> None:
    """Write the greedy policy of the newest or the best checkpoint."""
    require(batch > 0, "--batch", batch, "positive")
    changes = {"train_device": "cpu", "sampling_device": "cpu"}
    with closing(_open(path, changes, trust, best=best)) as experiment:
        for file in export_policies(experiment, out or experiment.folder_name / "export", batch):
            print(f"Wrote {file}")
