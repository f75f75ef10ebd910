"""Plays a task at random, and keeps what that shows about it."""

import time
from collections import Counter
from typing import Any

import torch
from tensordict import TensorDictBase
from torch import Tensor
from torchrl.envs import EnvBase

from benchmarl_explore.experiment import randomness
from benchmarl_explore.tasks import SUCCESS
from benchmarl_explore.tasks.infos import info_metrics


class Range:
    """The least and the greatest value that each feature has had. NaN stays."""

    def __init__(self) -> None:
        self.low, self.high = torch.tensor(torch.inf), torch.tensor(-torch.inf)

    def update(self, rows: Tensor) -> None:
        """Take ``[rows, features]``."""
        self.low = torch.minimum(self.low, rows.amin(0).cpu())
        self.high = torch.maximum(self.high, rows.amax(0).cpu())

    @property
    def constant(self) -> Tensor:
        """Which features never changed."""
        return self.low == self.high

    @property
    def finite(self) -> bool:
        """Whether every value was."""
        return bool(self.low.isfinite().all() and self.high.isfinite().all())


class RandomPlay:
    """Random legal actions in an experiment's training environments.

    It lasts ``seconds`` and ten steps, or up to ten times as long until an episode has ended.

    Attributes:
        lengths: those of the episodes that ended, of which ``truncated`` timed out.
        successes: how many succeeded, or None if the task does not say.
        returns: for each group, its agents' mean return in those episodes.
        rewards: for each group, how often its agents' mean reward had each value.
        observations: for each group, the range of what it saw.
        illegal: for each group with a mask, the share of actions that it ruled out.
        infos: see :func:`info_metrics`.
        repeats: whether the same seed gave the same start.
    """

    def __init__(self, experiment: Any, seconds: float) -> None:
        self.experiment = experiment
        groups = experiment.group_map
        self.frames = self.steps = self.truncated = 0
        self.lengths: list[int] = []
        self.successes: int | None = None
        self.returns: dict[str, list[float]] = {group: [] for group in groups}
        self.rewards: dict[str, Counter[float]] = {group: Counter() for group in groups}
        self.observations = {group: Range() for group in groups}
        self.state = Range()
        self._illegal: dict[str, list[float]] = {}
        self._infos: list[TensorDictBase] = []
        self.seconds = 0.0
        env = experiment.env_func()
        try:
            starts = [self._start(env) for _ in range(2)]
            self.repeats = all(map(torch.equal, *(self._seen(s).values() for s in starts)))
            self._play(env, starts[1], seconds)
        finally:
            env.close(raise_if_closed=False)
        self.illegal = {group: sum(shares) / len(shares) for group, shares in self._illegal.items()}
        self.infos = info_metrics(self._infos, "")

    def _start(self, env: EnvBase) -> TensorDictBase:
        with randomness.isolated(self.experiment.seed):
            randomness.seed_env(env, self.experiment.seed)
            return env.reset()

    def _seen(self, data: TensorDictBase) -> dict[str, Tensor]:
        """Each group's observations as ``[environments, features]``."""
        specs = self.experiment.observation_spec
        return {
            group: torch.cat(
                [data[group][key].reshape(len(data), -1) for key in specs[group].keys(True, True)],
                1,
            )
            for group in self.observations
        }

    def _act(self, env: EnvBase, data: TensorDictBase) -> TensorDictBase:
        data.update(env.full_action_spec.rand())
        for group in self.observations:
            if (mask := data.get((group, "action_mask"), None)) is not None:
                chosen = (torch.rand(mask.shape, device=mask.device) * mask).argmax(-1)
                data.set((group, "action"), chosen.view(data[group, "action"].shape))
                self._illegal.setdefault(group, []).append(1 - float(mask.float().mean()))
        return data

    def _look(self, data: TensorDictBase) -> None:
        for group, seen in self._seen(data).items():
            self.observations[group].update(seen)
        if (spec := self.experiment.state_spec) is not None:
            (key,) = spec.keys(True, True)
            self.state.update(data.get(key).reshape(len(data), -1))

    def _play(self, env: EnvBase, current: TensorDictBase, seconds: float) -> None:
        count = len(current)
        lengths = torch.zeros(count, dtype=torch.long)
        totals = {group: torch.zeros(count, dtype=torch.float64) for group in self.returns}
        self._look(current)
        began = time.perf_counter()
        while self.steps < 10 or time.perf_counter() - began < seconds * (
            1 if self.lengths else 10
        ):
            current, start = self._act(env, current), time.perf_counter()
            step, current = env.step_and_maybe_reset(current)
            self.seconds += time.perf_counter() - start
            self.frames, self.steps = self.frames + count, self.steps + 1
            after = step.get("next")
            self._look(after)
            done = after.get("done").flatten().cpu()
            lengths += 1
            self.lengths += lengths[done].tolist()
            lengths[done] = 0
            self.truncated += int((done & ~after.get("terminated").flatten().cpu()).sum())
            if (success := after.get(SUCCESS, None)) is not None:
                self.successes = (self.successes or 0) + int(success.flatten().cpu()[done].sum())
            for group, total in totals.items():
                rewards = after.get((group, "reward"), after.get("reward", None))
                rewards = rewards.detach().reshape(count, -1).mean(1).cpu()
                self.rewards[group].update(rewards.tolist())
                total += rewards
                self.returns[group] += total[done].tolist()
                total[done] = 0
            kept = [("next", "done"), ("next", "info"), *(("next", g, "info") for g in totals)]
            self._infos.append(step.select(*kept, strict=False))
