"""Times the bonuses against the state's size, and the grids, on one thread. Use an idle machine.

python benchmarks/parts.py bonuses
python benchmarks/parts.py grids
"""

import argparse
import math
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from benchmarl.environments import task_config_registry
from timing import header, row

import benchmarl_explore as explore
from benchmarl_explore.algorithms.bonus_settings import BonusSettings, ChosenBonus, shipped_bonuses
from benchmarl_explore.bonuses import CausalWeighting, IntrinsicReward
from benchmarl_explore.experiment.training import tuned_process

AGENTS, ACTIONS, FRAMES, STEPS = 2, 5, 800, 25


def seconds(work: Callable[[], Any], least: float) -> float:
    """The mean time of ``work``, after a call to warm up, over at least ``least`` seconds."""
    work()
    start, calls = time.perf_counter(), 0
    while not calls or time.perf_counter() - start < least:
        work()
        calls += 1
    return (time.perf_counter() - start) / calls


def random_batch(features: int) -> explore.Transitions:
    """Random walks, which each agent sees whole. The first feature decides the reward."""
    action, index = torch.randint(ACTIONS, (FRAMES, AGENTS)), torch.arange(FRAMES)
    state = torch.randn(FRAMES, features)
    after = state + 0.1 * torch.randn(FRAMES, features) + 0.1 * action[:, :1]
    step, seen = index % STEPS, (x.unsqueeze(1).repeat(1, AGENTS, 1) for x in (state, after))
    mask = torch.ones(FRAMES, AGENTS, ACTIONS, dtype=torch.bool)
    reward, done = (after[:, 0] > 1).float(), step == STEPS - 1
    return explore.Transitions(
        state, action, mask, reward, after, *seen, step, done, done, index // STEPS
    )


def one_batch(intrinsic: IntrinsicReward, batch: explore.Transitions) -> None:
    """Observe a batch, learn from it, and score it four times, about as the presets do."""
    stored = intrinsic.observe(batch, 0.5)
    intrinsic.learn(batch, 128)
    for _ in range(4):
        intrinsic(batch, stored)


def bonuses(options: argparse.Namespace) -> None:
    """Each bonus as ``bonus=`` gives it. Causal refreshes, one in 25 batches, are timed apart."""
    times, sizes = defaultdict(list), options.features
    for size in sizes:
        team = explore.Team(AGENTS, ACTIONS, [f"f{index}" for index in range(size)], size)
        batch = random_batch(size)
        for name in shipped_bonuses():
            chosen = ChosenBonus(BonusSettings.of(name), team)
            causal = [part for part in chosen.scorers.values() if isinstance(part, CausalWeighting)]
            for weighting in causal:
                weighting.interval = 10**12
            work = partial(one_batch, IntrinsicReward(chosen.scorers, chosen.mix), batch)
            times[f"`{name}`"].append(seconds(work, options.seconds))
            for weighting in causal:
                times[f"`{name}`, a refresh"].append(seconds(weighting.refresh, options.seconds))
    header(
        f"Milliseconds for {FRAMES} frames, by state features. An exponent of 1 is linear.",
        ["Bonus", *(f"{size:,}" for size in sizes), "Exponent of the last step"],
    )
    for label, each in times.items():
        exponent = math.log(each[-1] / each[-2]) / math.log(sizes[-1] / sizes[-2])
        row(label, *(f"{1e3 * value:,.0f}" for value in each), f"{exponent:.2f}")


def grids(options: argparse.Namespace) -> None:
    """The collector of a ``qmix_plus`` run, with its policy and with random actions instead."""
    header("Frames/s of collection", ["Task", "Environments", "Random actions", "With the policy"])
    for name in ("grid/push_box", "grid/pass", "grid/secret_room", "grid/rooms"):
        preset = explore.experiment_preset(name)
        parts = explore.QmixPlusConfig.get_from_yaml(), explore.model_preset(name), 0
        for envs in (preset.off_policy_n_envs_per_worker, 256):
            with tempfile.TemporaryDirectory() as folder:
                config = replace(preset, save_folder=folder, off_policy_n_envs_per_worker=envs)
                task = task_config_registry[name].get_from_yaml()
                with closing(explore.ExploreExperiment(task, *parts, config)) as experiment:
                    collector, times = experiment.collector, []
                    for policy in (collector.env.rand_action, collector.policy):
                        collector.policy, collector.current = policy, None
                        times.append(seconds(partial(collector.collect, STEPS, 0), options.seconds))
            row(f"`{name}`", envs, *(f"{envs * STEPS / value:,.0f}" for value in times))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=["bonuses", "grids"])
    parser.add_argument("--features", nargs="+", type=int, default=[400, 2000, 8000])
    parser.add_argument("--seconds", type=float, default=0.5, help="the least for each figure")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    with tuned_process(), torch.set_grad_enabled(arguments.part == "bonuses"):
        {"bonuses": bonuses, "grids": grids}[arguments.part](arguments)
