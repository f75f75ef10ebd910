"""Times the parts that decide speed, on one thread. Use an idle machine.

python benchmarks/parts.py [environments] [cooperation] [causal] [families] [memory] [reports]
"""

import resource
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import psutil
import torch
from benchmarl.environments import task_config_registry
from benchmarl.experiment import Callback

import benchmarl_explore as explore
from benchmarl_explore import analysis, bonuses, tasks
from benchmarl_explore.algorithms import SCHEMAS
from benchmarl_explore.experiment.training import tuned_process
from benchmarl_explore.functional import actions, information


def seconds(work: Callable[[], Any], repeats: int = 1) -> float:
    """The mean time of ``work``, after a call to warm up."""
    work()
    start = time.perf_counter()
    for _ in range(repeats):
        work()
    return (time.perf_counter() - start) / repeats


def experiment(name: str, task: str, folder: str, **changes: Any) -> explore.ExploreExperiment:
    """An algorithm on a task's preset. Every SMAX map gets the family's."""
    like = "smax/3m" if task.startswith("smax/") else task
    return explore.ExploreExperiment(
        task_config_registry[task].get_from_yaml(),
        SCHEMAS[name].get_from_yaml(),
        explore.model_preset(like),
        0,
        replace(explore.experiment_preset(like), save_folder=folder, **changes),
    )


def environments() -> None:
    """Random legal play, resets included."""

    def speed(task: str, count: int) -> tuple[float, Any]:
        env = task_config_registry[task].get_from_yaml().get_env_fun(count, False, 0, "cpu")()
        now, everything = [env.reset()], torch.ones(count, 2, 4, dtype=torch.bool)

        def step() -> None:
            action = actions.uniform(now[0].get(("agents", "action_mask"), everything))
            now[0] = env.step_and_maybe_reset(now[0].set(("agents", "action"), action))[1]

        seconds(step, 200)
        return count / seconds(step, 1000), env

    for name in ("push_box", "pass", "secret_room"):
        print(f"grid/{name}, 256 environments: {speed(f'grid/{name}', 256)[0]:,.0f} frames/s")

    import jax

    from benchmarl_explore.tasks.smax.simulator import Battles

    for name in ("3m", "2s3z"):
        wrapped, env = speed(f"smax/{name}", 64)
        battles = Battles(name, dense_reward=False, max_steps=100)
        raw = battles.raw

        def play(key: Any, state: Any, raw: Any = raw) -> Any:
            key, choice, own = jax.random.split(key, 3)
            legal = jax.numpy.stack(list(raw.get_avail_actions(state).values()))
            action = (jax.random.uniform(choice, legal.shape) * legal).argmax(-1)
            observed, state, *rest = raw.step(
                own, state, dict(zip(raw.agents, action, strict=True))
            )
            return key, state, observed, rest

        carry, compiled = list(battles.unpack(env.carry)), jax.jit(jax.vmap(play))

        def bare_step(carry: list[Any] = carry, compiled: Any = compiled) -> None:
            carry[:] = jax.block_until_ready(compiled(*carry))[:2]

        seconds(bare_step, 200)
        bare = 64 / seconds(bare_step, 1000)
        print(f"smax/{name}, 64 environments: {wrapped:,.0f} frames/s, bare {bare:,.0f}")


def random_batch(team: explore.Team, rows: int) -> explore.Transitions:
    """Transitions in which every action is legal, and the first feature decides the reward."""
    state, after = torch.randn(2, rows, len(team.features))
    action = torch.randint(team.n_actions, (rows, team.n_agents))
    mask = torch.ones(*action.shape, team.n_actions, dtype=torch.bool)
    return explore.Transitions(state, action, mask, (state[:, 0] > 2).float(), after)


def team_of(agents: int, n_actions: int, features: int) -> explore.Team:
    """A team with numbered features."""
    return explore.Team(agents, n_actions, [f"f{index}" for index in range(features)])


@torch.no_grad()
def cooperation() -> None:
    """The cooperation bonus with the paper's ensemble, against a loop over agents and actions."""
    bonus, batch = bonuses.Cooperation(team := team_of(5, 11, 130)), random_batch(team, 128)
    bonus.observe(batch)

    def literal() -> None:
        moments = []
        for agent, other in product(range(5), range(11)):
            action = batch.action.clone()
            action[:, agent] = other
            moments.append(torch.stack(bonus.ensemble.module(batch.state, action)))
        mean, variance = torch.stack(moments, 2).unflatten(2, (5, 11))
        information.influence(mean, variance, batch.action, batch.action_mask, bonus.noise)

    slow, fast = seconds(literal, 10) / 128, seconds(lambda: bonus.score(batch), 10) / 128
    print(f"5 x 11 x 130, each transition: literal {slow * 1e6:.0f} us, ours {fast * 1e6:.0f} us")
    for label, replays in (("BenchMARL's defaults", 128_000 / 6000), ("the SMAC preset", 16)):
        print(
            f"  each collected frame, with {label}: {slow * replays / (2 * fast):.1f} times cheaper"
        )
    bonus, batch = bonuses.Cooperation(team := team_of(20, 29, 900)), random_batch(team, 400)
    bonus.observe(batch)
    before, start = psutil.Process().memory_info().rss, time.perf_counter()
    bonus.score(batch)
    extra = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 - before
    elapsed = time.perf_counter() - start
    print(f"20 x 29 x 900, 400 frames: {elapsed:.1f} s, {extra / 1e6:.0f} MB extra")


def causal() -> None:
    """One refresh of the causal weights, the reward model's training included."""
    for features in (130, 400, 1300):
        weighting = bonuses.CausalWeighting(bonuses.SubspaceCount(team := team_of(5, 11, features)))
        weighting.observe(random_batch(team, 10_000))
        print(f"{features} features: {seconds(weighting.refresh, 3):.2f} s")


FAMILIES = {
    "grid/pass": 24_000,
    "vmas_sparse/navigation": 30_000,
    "smax/5m_vs_6m": 32_000,
    "pettingzoo/simple_spread": 8000,
    "lbf/8x8_2p_2f_coop": 12_000,
    "rware/tiny_2ag": 8000,
    "grf/academy_3_vs_1_with_keeper": 2000,
}


def families() -> None:
    """Training frames/s on each family's preset, and the cost of an evaluation and a checkpoint."""
    print("| task | qmix_plus | tmae | eece | evaluation | checkpoint |\n" + "|---" * 6 + "|")
    for task, frames in FAMILIES.items():
        if tasks.missing(task_config_registry[task].get_from_yaml()):
            continue
        cells = []
        for name in ("qmix_plus", "tmae", "eece"):
            with tempfile.TemporaryDirectory() as folder:
                own = experiment(name, task, folder, evaluation=False, checkpoint_interval=0)
                for _ in range(2):
                    own._iteration([])
                first, start = own.total_frames, time.perf_counter()
                while own.total_frames < first + frames:
                    own._iteration([])
                cells.append(f"{(own.total_frames - first) / (time.perf_counter() - start):,.0f}")
                if name == "eece":
                    (replay,) = own.replay_buffers.values()
                    replay.storage.head += 10**9  # As if it were full.
                    cells += [
                        f"{seconds(own.evaluate):.1f} s",
                        f"{seconds(own._save_experiment):.2f} s",
                    ]
                own.close()
        print(f"| `{task}` | {' | '.join(cells)} |", flush=True)


def memory() -> None:
    """Resident memory through a run ten times as long as the demo."""

    class Watch(Callback):
        def on_batch_collected(self, batch: object) -> None:
            if self.experiment.total_frames % 300_000 == 0:
                size = psutil.Process().memory_info().rss / 1e6
                print(f"{self.experiment.total_frames:,} frames: {size:.0f} MB", flush=True)

    with tempfile.TemporaryDirectory() as folder:
        own = experiment("tmae", "grid/push_box", folder, max_n_frames=3_000_000)
        own.callbacks.append(watch := Watch())
        watch.experiment = own
        own.run(progress=False)


def reports() -> None:
    """The tables for 500 runs: copies of the largest stored run, with other names and seeds."""
    source = max(Path("results").rglob("*.json"), key=lambda path: path.stat().st_size)
    text = source.read_text()
    name, seed = (text.split('"')[index] for index in (5, 7))
    with tempfile.TemporaryDirectory() as folder:
        for index in range(500):
            copy = Path(shutil.copytree(source.parent, f"{folder}/{index}"))
            own = text.replace(seed, f"seed_{index}").replace(f'"{name}"', f'"method_{index % 10}"')
            (copy / source.name).write_text(own)
        start = time.perf_counter()
        runs = analysis.load_runs(folder)
        analysis.task_table(runs), analysis.overall_table(runs, baseline="method_0")
        print(f"500 runs, {len(runs):,} evaluations: {time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    torch.set_num_threads(1)
    parts = {f.__name__: f for f in (cooperation, environments, causal, families, memory, reports)}
    for part in sys.argv[1:] or parts:
        print(f"\n{part}")
        with tuned_process():
            parts[part]()
