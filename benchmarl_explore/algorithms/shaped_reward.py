"""One group's intrinsic reward, added to the batches of an algorithm that is not ours."""

import math
import random
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from benchmarl.utils import local_seed
from tensordict import TensorDict, TensorDictBase
from torch import Tensor
from torchrl.envs import Compose

from benchmarl_explore.algorithms.bonus_settings import BonusSettings, ChosenBonus
from benchmarl_explore.algorithms.parts import build_schedule, horizon
from benchmarl_explore.bonuses import IntrinsicReward, Transitions
from benchmarl_explore.bonuses.base import USUAL
from benchmarl_explore.data.layout import TeamLayout
from benchmarl_explore.data.statistics import TrainingStats
from benchmarl_explore.data.transitions import CURRENT
from benchmarl_explore.errors import UserError
from benchmarl_explore.objectives.trainer import CALIBRATION_STEPS, BonusUpdateConfig, penalising
from benchmarl_explore.schedules import Scheduled

STEP, SCORES = ("bonus", "step"), ("bonus", "scores")
"""What is kept beside each frame: its place in its episode, and the scores that are stored."""
Q_LEARNER_FIELDS = {"values", "next_values", "hidden", "next_hidden", *CURRENT}


@contextmanager
def separate_randomness(*entropy: int) -> Iterator[None]:
    """Leave no trace in the learner's generators. With ``entropy``, draw from another stream."""
    devices = range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)
    with local_seed(), torch.random.fork_rng(devices):
        if entropy:
            seed = int(np.random.SeedSequence(entropy).generate_state(1)[0])
            for set_seed in (torch.manual_seed, np.random.seed, random.seed):
                set_seed(seed)
        yield


class ShapedReward:
    """Trains a bonus on a group's experience, and adds it to the rewards that are learnt from.

    An on-policy algorithm is given :meth:`collected` batches with the bonus in them. An
    off-policy one stores the task's rewards, and its buffer calls :meth:`sampled`.

    Args:
        settings: which bonus, and how large.
        experiment: BenchMARL's experiment, with its replay buffers built.
        layout: where the group's data is.
    """

    def __init__(self, settings: BonusSettings, experiment: Any, layout: TeamLayout) -> None:
        config, on_policy, group = experiment.config, experiment.on_policy, layout.group
        self.experiment = experiment
        self.layout = layout
        self.device = torch.device(config.train_device)
        self.stream = experiment.seed, list(experiment.group_map).index(group)
        with separate_randomness(*self.stream):
            chosen = ChosenBonus(settings, layout.team)
        self.intrinsic = IntrinsicReward(chosen.scorers, chosen.mix).to(self.device)
        if penalising(self.intrinsic) or self.intrinsic.reads() & Q_LEARNER_FIELDS:
            raise UserError(
                f"bonus={settings.name} reads a Q-learner's values or adds to its loss, so it "
                "needs one of this package's algorithms, such as qmix_plus."
            )
        n_envs, shaping = config.n_envs_per_worker(on_policy), settings.shaping
        steps = horizon(config.gamma, experiment.max_steps)
        self.stats = TrainingStats(n_envs, config.get_max_n_frames(on_policy), steps)
        frames = config.get_exploration_anneal_frames(on_policy)
        schedule = build_schedule(
            "bonus.shaping.schedule", shaping.schedule, frames, shaping.half_life
        )
        self.size = Scheduled(shaping.scale, shaping.final_scale, schedule)
        minibatches = config.train_batch_size(on_policy) / config.train_minibatch_size(on_policy)
        updates = config.n_optimizer_steps(on_policy) * math.ceil(minibatches)
        self.update = BonusUpdateConfig(
            max(round(settings.model_update_ratio * updates), 1),
            settings.model_batch_size,
            round(settings.rescore_ratio * config.collected_frames_per_batch(on_policy)),
        )
        self.next_step = torch.zeros(n_envs, dtype=torch.long, device=self.device)
        self.rescore_cursor = 0
        self.outdated = False
        task = experiment.task
        self.unpack = Compose(*task.get_replay_buffer_transforms(experiment.test_env, group))

    def _transitions(self, data: TensorDictBase, fields: Collection[str]) -> Transitions:
        """The named ``fields`` of frames of any batch shape."""
        layout, after, last = self.layout, data.get("next"), data.ndim - 1
        rows, next_rows = layout.read_rows(data), layout.read_rows(after)
        rows["step"] = data.get(STEP)
        if "reward" in fields:
            rows["reward"] = layout.read_reward(after)
        rows |= {key: after.get(key).squeeze(-1) for key in {"terminated", "done"} & {*fields}}
        rows, next_rows = (
            {name: value.flatten(0, last).to(self.device) for name, value in some.items()}
            for some in (rows, next_rows)
        )
        batch = layout.transitions(rows, next_rows, {*fields} - {"action", "environment"})
        if "action" not in fields:
            return batch
        action = data.get((layout.group, "action")).to(self.device)
        action = action.reshape(data.numel(), layout.n_agents, -1)
        return batch._replace(
            action=action if action.is_floating_point() else action[..., 0].long()
        )

    def _inputs(self, data: TensorDictBase) -> tuple[Transitions, dict[str, Tensor]]:
        """The arguments of the intrinsic reward."""
        names = [term.name for term in self.intrinsic.terms if term.stored]
        stored = {name: data.get((*SCORES, name)).flatten(0, -2).to(self.device) for name in names}
        return self._transitions(data, self.intrinsic.reads(lambda term: not term.stored)), stored

    def _count_steps(self, done: Tensor) -> Tensor:
        """The steps played before each of ``[environments, steps]`` in its episode."""
        steps = []
        for ended in done.unbind(1):
            steps.append(self.next_step)
            self.next_step = (self.next_step + 1).masked_fill(ended, 0)
        return torch.stack(steps, 1)

    def collected(self, batch: TensorDictBase) -> TensorDictBase:
        """Take in ``[environments, steps]``. Returns them as the algorithm is to see them."""
        batch, done = batch.copy(), batch.get(("next", "done")).reshape(batch.shape)
        batch.set(STEP, step := self._count_steps(done))
        self.stats.update(self.layout.read_reward(batch.get("next")), step, done)
        with separate_randomness(*self.stream, self.stats.frames):
            environment = torch.arange(len(done), device=self.device)
            fresh = self._transitions(batch, {*USUAL, "done", *self.intrinsic.reads()})
            fresh = fresh._replace(environment=environment.repeat_interleave(done.shape[1]))
            for name, score in self.intrinsic.observe(fresh, self.stats.progress).items():
                batch.set((*SCORES, name), score.unflatten(0, batch.shape))
            if not self.experiment.on_policy:
                self.outdated = True
                return batch
            # Score first: a model that had fitted this batch would no longer find it new.
            self._calibrate(batch)
            batch = self._add_bonus(batch)
            count = self.update.steps * self.update.batch_size
            self._log(self._learn(fresh.select(torch.randint(fresh.size, (count,)))))
        return batch.exclude(STEP[0])

    def sampled(self, data: TensorDictBase) -> TensorDictBase:
        """A sample of the replay buffer, with today's bonus in its rewards."""
        if self.outdated:  # Only now does the buffer hold the last collected batch.
            self.outdated = False
            with separate_randomness(*self.stream, self.stats.frames, 1):
                self._update_from_replay()
        with separate_randomness():
            return self._add_bonus(data.copy())

    def _update_from_replay(self) -> None:
        """Train the bonuses, renew cached scores, and measure the spread."""
        intrinsic, update = self.intrinsic, self.update
        storage = self.experiment.replay_buffers[self.layout.group].storage
        length = storage.get(0).numel()  # Recurrent models store sequences.

        def draw(frames: int) -> TensorDictBase:
            index = torch.randint(len(storage), (math.ceil(frames / length),))
            return self.unpack(storage.get(index))

        losses = {}
        if fields := intrinsic.reads(lambda term: term.learns):
            count = update.steps * update.batch_size
            batch = self._transitions(draw(count), fields)
            losses = self._learn(batch.select(torch.randperm(batch.size)[:count]))
        cached = [t for t in intrinsic.terms if t.bonus.cached and not t.bonus.scored_once]
        if cached and update.rescored:
            count = min(math.ceil(update.rescored / length), len(storage))
            index = (self.rescore_cursor + torch.arange(count)) % len(storage)
            self.rescore_cursor = int(index[-1]) + 1
            data = storage.get(index)
            batch = self._transitions(
                self.unpack(data.copy()), intrinsic.reads(cached.__contains__)
            )
            scores = {term.name: term.score(batch).unflatten(0, data.shape) for term in cached}
            data.get(SCORES).update(TensorDict(scores, data.shape))
            storage.set(index, data, set_cursor=False)
        self._calibrate(draw(CALIBRATION_STEPS))
        self._log(losses)

    @torch.enable_grad()
    def _learn(self, batch: Transitions) -> dict[str, float]:
        return self.intrinsic.learn(batch, self.update.batch_size)

    def _calibrate(self, data: TensorDictBase) -> None:
        valid = torch.ones(data.numel(), dtype=torch.bool, device=self.device)
        self.intrinsic.calibrate(*self._inputs(data), valid)

    def _add_bonus(self, data: TensorDictBase) -> TensorDictBase:
        """Add to each agent's reward and, where ``data`` has one, to the team's."""
        stats, after, key = self.stats, data.get("next"), (self.layout.group, "reward")
        team = after.get("reward", None)
        agents = after.get(key) if team is None else after.get(key, team.unsqueeze(-2))
        weight = self.size(stats) * stats.stake / stats.horizon
        bonus = weight * self.intrinsic(*self._inputs(data)).to(agents.device)
        bonus = bonus.view(*data.shape, -1, 1).expand(*data.shape, self.layout.n_agents, 1)
        after.set(key, agents + bonus)
        if team is not None:
            after.set("reward", team + bonus.mean(-2))
        return data

    def _log(self, losses: dict[str, float]) -> None:
        values = losses | self.intrinsic.metrics() | {"bonus_scale": self.size(self.stats)}
        named = {f"train/{self.layout.group}/{name}": value for name, value in values.items()}
        self.experiment.logger.log(named, step=self.experiment.n_iters_performed)

    def state_dict(self) -> dict[str, Any]:
        """The bonuses and the statistics."""
        return {
            "intrinsic": self.intrinsic.state_dict(),
            "stats": self.stats.state_dict(),
            "next_step": self.next_step,
            "rescore_cursor": self.rescore_cursor,
        }

    def load_state_dict(self, state: dict[str, Any], same_episodes: bool) -> None:
        """Take the state of :meth:`state_dict`, and say whether its episodes go on."""
        self.intrinsic.load_state_dict(state["intrinsic"])
        self.stats.load_state_dict(state["stats"])
        self.next_step = state["next_step"].to(self.device) * same_episodes
        self.rescore_cursor = state["rescore_cursor"]
