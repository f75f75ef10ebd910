"""``benchmarl check``: what a run would make of a task, from a few seconds of random play."""

import math
import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_module
from omegaconf import open_dict
from torchrl import set_auto_unwrap_transformed_env

from benchmarl_explore import task_files
from benchmarl_explore.commands import jobs
from benchmarl_explore.commands.config_keys import check_keys
from benchmarl_explore.commands.overrides import explained, quote
from benchmarl_explore.errors import UserError, require
from benchmarl_explore.experiment import memory, task_keys
from benchmarl_explore.experiment.inspection import Inspection
from benchmarl_explore.experiment.random_play import RandomPlay
from benchmarl_explore.tasks import ExploreTask
from benchmarl_explore.tasks.custom import CustomPettingZoo, CustomTorchRL, CustomVmas

Line = tuple[str, str]


def _inspect(overrides: list[str], config_dir: Path | None) -> Inspection:
    chosen = {override.partition("=")[0] for override in overrides}
    if "task" not in chosen:
        raise UserError("Choose task=NAME. `benchmarl list` shows them.")
    given = [*map(quote, overrides), *["algorithm=scout"] * ("algorithm" not in chosen)]
    if config_dir is not None:
        task_files.register([str(config_dir)])
        given.append(f"hydra.searchpath=['file://{config_dir.resolve()}']")
    with explained(), initialize_config_module("benchmarl_explore.conf", version_base="1.3"):
        cfg = compose("run", given, return_hydra_config=True)
        with open_dict(cfg):
            task_name = cfg.pop("hydra").runtime.choices.task
        check_keys(cfg)
        parts = jobs.arguments(cfg, task_name)
    names = ("task", "algorithm_config", "model_config", "seed", "config")
    with task_keys.all_read(parts["task"]):
        return Inspection(*(parts[name] for name in names))


def _some(names: Sequence[Any], most: int = 8) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(str, names[:most])) + rest


def _spread(values: Sequence[float]) -> str:
    low, high = min(values), max(values)
    return (
        f"{low:.4g}"
        if low == high
        else f"{low:.4g} to {high:.4g}, mean {sum(values) / len(values):.4g}"
    )


def _feature_names(experiment: Inspection) -> list[str]:
    """The names of the state's entries, or none if there is no state."""
    if experiment.state_spec is None:
        return []
    task, (spec,) = experiment.task, experiment.state_spec.values(True, True)
    names = task.feature_names(experiment.test_env) if isinstance(task, ExploreTask) else None
    size = spec.shape.numel()
    if names is not None and len(names) != size:
        raise UserError(f"The task names {len(names)} features of a state of {size}.")
    return [name or f"state_{index}" for index, name in enumerate(names or [None] * size)]


def _spaces(experiment: Inspection) -> Iterator[Line]:
    task, env = experiment.task, experiment.test_env
    factors = task.action_factors(env) if isinstance(task, ExploreTask) else {}
    yield "task", f"{task.env_name()}/{task.name.lower()}"
    for group, agents in experiment.group_map.items():
        yield "group", f"{group}: {_some(agents)}"
        for key, spec in experiment.observation_spec[group].items(True, True):
            name = "" if isinstance(key, str) else f"{'.'.join(key[1:])}: "
            yield (
                "  observes",
                f"{name}{list(spec.shape[1:])} {str(spec.dtype).removeprefix('torch.')}",
            )
        action = experiment.action_spec[group, "action"]
        if experiment.continuous_actions:
            bounds = f"{action.low.min():g} and {action.high.max():g}"
            yield "  actions", f"{action.shape[-1]} continuous, between {bounds}"
        else:
            yield "  actions", f"{' x '.join(map(str, factors.get(group, [action.n])))} discrete"
    names = _feature_names(experiment)
    if not names:
        yield "state", "none: the observations stand in"
    elif isinstance(task, CustomPettingZoo) and task.survey().state is None:
        yield "state", f"none: {len(names):,} features from the observations stand in"
    else:
        yield "state", f"{len(names):,} features: {_some(names)}"
    yield "model", experiment.model_config.associated_class().__name__.lower()


def _findings(experiment: Inspection, play: RandomPlay) -> Iterator[Line]:
    yield "random play", f"{play.frames:,} frames, at {play.frames / play.seconds:,.0f} frames/s"
    if play.lengths:
        cut = f"{play.truncated / len(play.lengths):.0%} by a time limit"
        yield "episodes", f"{len(play.lengths):,} ended, {cut}; length {_spread(play.lengths)}"
    else:
        yield "episodes", f"none ended in {play.steps:,} steps; raise --seconds to see them"
    for group, rewards in play.rewards.items():
        suffix = f" of {group}" * (len(play.rewards) > 1)
        counts = [f"{value:.4g} ({count:,} times)" for value, count in rewards.most_common()]
        yield (
            "rewards" + suffix,
            ", ".join(counts) if len(counts) <= 4 else _spread([*rewards.elements()]),
        )
        if play.lengths:
            yield "returns" + suffix, _spread(play.returns[group])
        share = play.illegal.get(group)
        yield "masks" + suffix, f"rule out {share:.0%} of the actions" if share else "none met"
    reported = f"{play.successes} of {len(play.lengths):,} episodes"
    yield (
        "success",
        "not reported, so runs are scored by return" if play.successes is None else reported,
    )
    if names := _feature_names(experiment):
        constant = [name for name, same in zip(names, play.state.constant, strict=True) if same]
        yield "never changed", _some(constant) or "no feature of the state"
    means = [
        f"{key[1:]} {value:.4g}" for key, value in play.infos.items() if not key.endswith("_final")
    ]
    if means:
        yield "mean info", _some([mean.replace("info/", "") for mean in means])


def _faults(experiment: Inspection, play: RandomPlay) -> Iterator[str]:
    task = experiment.task
    # The other kinds of task have a time limit, or have been played to an end already.
    if not play.lengths and isinstance(task, CustomVmas | CustomTorchRL) and not task.time_limit():
        yield "No episode ended. If none ever does, set task.max_steps."
    if set(play.lengths) == {1}:
        yield "Every episode ended at its first step."
    if play.lengths and play.successes == len(play.lengths):
        yield "Every random episode succeeded, so success cannot tell methods apart."
    for group, seen in play.observations.items():
        if not seen.finite:
            yield f"Group {group} observed NaN or infinity. A run would stop there."
        elif seen.constant.all():
            yield f"What group {group} observes never changed."
        if not all(map(math.isfinite, play.rewards[group])):
            yield f"Group {group} got a reward of NaN or infinity. A run would stop there."
    if experiment.state_spec is not None and not play.state.finite:
        yield "The state held NaN or infinity. A run would stop there."
    if not play.repeats:
        yield "The same seed gave two different starts, so runs will not repeat."


def _shortages(parts: dict[str, memory.Allocation]) -> Iterator[str]:
    for device in sorted({part.device for part in parts.values()}):
        there = [part for part in parts.values() if part.device == device]
        if sum(part.size for part in there) > (free := memory.available_memory(device, Path.cwd())):
            yield f"Only {free / 1e9:,.1f} GB are free on {device}. {max(there).advice}"


def _show(lines: Iterator[Line]) -> None:
    for label, text in lines:
        print(f"{label:<14} {text}", flush=True)


@set_auto_unwrap_transformed_env(True)
def main(overrides: list[str], seconds: float, config_dir: Path | None) -> None:
    """Print the spaces, what random play met, the memory of a run, and what looks wrong."""
    require(0 < seconds < math.inf, "--seconds", seconds, "positive")
    sys.path.append(os.getcwd())  # For the user's own environment.
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("ignore")
        warnings.filterwarnings("default", module=r"benchmarl_explore\.tasks")
        experiment = _inspect(overrides, config_dir)
        with closing(experiment.test_env):
            _show(_spaces(experiment))
            play = RandomPlay(experiment, seconds)
            _show(_findings(experiment, play))
            parts = memory.estimate_memory(experiment)
    sizes = ", ".join(f"{name} {part.size / 1e9:.2f}" for name, part in parts.items())
    total = sum(part.size for part in parts.values()) / 1e9
    _show(iter([("memory", f"{total:.2f} GB besides the program: {sizes}")]))
    faults = [*_faults(experiment, play), *_shortages(parts), *(str(w.message) for w in caught)]
    print(
        "\nLooks wrong:" if faults else "\nNothing looks wrong.", *dict.fromkeys(faults), sep="\n- "
    )
