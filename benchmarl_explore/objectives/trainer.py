"""All that happens to a group's experience: it is observed, stored, sampled and learnt from."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from tensordict import NestedKey, TensorDict, TensorDictBase
from torch import Tensor, nn
from torchrl.objectives import LossModule

from benchmarl_explore.acting.policy import TeamPolicy
from benchmarl_explore.bonuses import Bonus, IntrinsicReward, Transitions
from benchmarl_explore.bonuses.base import USUAL
from benchmarl_explore.data.layout import Rows, TeamLayout
from benchmarl_explore.data.noise import damp_noise
from benchmarl_explore.data.statistics import TrainingStats
from benchmarl_explore.data.transitions import CURRENT
from benchmarl_explore.objectives.q_learner import QLearner
from benchmarl_explore.objectives.td_loss import TDBatch
from benchmarl_explore.replay import Replay, Windows

FRAMES_AT_ONCE = {"cpu": 4096, "cuda": 65536}
ENTRIES_AT_ONCE = 2**24
SCORED_ON_CPU = 8192  # Steps times agents. A model's activations for more outgrow the cache.
CALIBRATION_STEPS = 2048
FRESH_ONLY = {"done", "environment"}  # Fields of `Transitions` that the replay does not keep.
LOSS_KEYS = {"exploiter": "loss", "explorer": "loss_explorer", "extrinsic": "loss_extrinsic"}


def penalising(intrinsic: IntrinsicReward | None) -> list[Bonus]:
    """The bonuses that add a term to a learner's loss."""
    bonuses = [term.bonus for term in intrinsic.terms] if intrinsic else []
    return [bonus for bonus in bonuses if type(bonus).penalty is not Bonus.penalty]


@dataclass(frozen=True)
class BonusUpdateConfig:
    """The work done on the bonuses after each collected batch.

    Args:
        steps: gradient steps for each bonus that learns.
        batch_size: the transitions in each.
        rescored: the stored transitions whose cached scores are renewed, in rotation.
    """

    steps: int
    batch_size: int
    rescored: int


class Trainer(LossModule):
    """Trains one group: :meth:`observe` after each collected batch, then :meth:`run_updates`.

    To BenchMARL's own experiment it is the group's loss. That call makes the same update, so
    there is no optimiser for the experiment to step.

    Args:
        layout: where the group's data is.
        standardizers: of the ``state`` and, if the agents read one vector, the ``observation``.
        replay: the group's experience, with the run's statistics.
        learners: the ``exploiter``, and perhaps an ``explorer`` and an ``extrinsic`` one.
        intrinsic: the bonuses, if any.
        bonus_update: how they are kept up to date.
    """

    def __init__(
        self,
        layout: TeamLayout,
        standardizers: nn.ModuleDict,
        replay: Replay,
        learners: Mapping[str, QLearner],
        intrinsic: IntrinsicReward | None,
        bonus_update: BonusUpdateConfig,
    ) -> None:
        super().__init__()
        self.layout = layout
        self.standardizers = standardizers
        self.replay = replay
        self.stats: TrainingStats = replay.stats
        self.learners: Any = nn.ModuleDict(learners)
        self.intrinsic = intrinsic
        self.bonus_update = bonus_update
        self.rescore_cursor = 0

    def _forward_value_estimator_keys(self, **kwargs: NestedKey) -> None:
        """There is no value estimator to tell about new keys."""

    def observe(self, batch: TensorDictBase, policy: TeamPolicy) -> dict[str, float]:
        """Take in ``[environments, steps]`` that ``policy`` has played. Returns what to log."""
        layout, intrinsic = self.layout, self.intrinsic
        rows, next_rows = layout.read_steps(batch)
        done = batch.get(("next", "done")).reshape(batch.shape)
        explored = batch.get(layout.explored_key, None)
        explored = None if explored is None else explored.flatten(2).any(2)
        best = self.stats.update(rows["reward"], rows["step"], done, explored)
        if explored is not None and any(q.explored_weight for q in self.learners.values()):
            rows["explored"] = explored
        reads = {field.removeprefix("next_") for field in intrinsic.reads()} if intrinsic else set()
        if reads & {"embedding", "shared_values"} and policy.agents.hidden_size:
            reads.add("hidden")
        if wanted := reads & {"values", "hidden"}:  # As they were, before the standardisers move.
            for fields, data in ((rows, batch), (next_rows, batch.get("next"))):
                with torch.no_grad():
                    values, hidden = policy.values(data.reshape(-1))
                found = {"values": values, "hidden": hidden}
                fields |= {name: found[name].unflatten(0, batch.shape) for name in wanted}
        self._standardize(rows)
        if done.any():
            self._standardize({name: field[done] for name, field in next_rows.items()})
        if intrinsic is None:
            self.replay.add(rows, next_rows, done, best)
            return {}

        environment = torch.arange(len(done), device=done.device).unsqueeze(1).expand_as(done)
        seen = {**rows, "done": done, "environment": environment}, next_rows
        now, after = ({name: x.flatten(0, 1) for name, x in fields.items()} for fields in seen)
        if (noise := intrinsic.noisy_features()) is not None:
            noisy = layout.transitions(now, after, ["state"]).state[:, noise]
            for standardizer, values in self._inputs(now):
                damp_noise(standardizer, values, noisy)
        fresh = self._read(now, after, {*USUAL, *FRESH_ONLY, *intrinsic.reads()})
        for name, score in intrinsic.observe(fresh, self.stats.progress).items():
            rows[f"bonus_{name}"] = score.unflatten(0, batch.shape)
        self._rescore(intrinsic)
        self.replay.add(rows, next_rows, done, best)
        return self._update_bonuses(intrinsic) | intrinsic.metrics()

    def _inputs(self, rows: Rows) -> Iterator[tuple[Any, Tensor]]:
        """Each standardiser with what it reads, ``[*rows, 1 or agents, size]``."""
        yield self.standardizers["state"], self.layout.state(rows).unsqueeze(-2)
        if "observation" in self.standardizers:
            observation = self.layout.flatten(self.layout.observation(rows))
            yield self.standardizers["observation"], observation

    def _standardize(self, rows: Rows) -> None:
        for standardizer, values in self._inputs(rows):
            standardizer.update(values)

    def _read(self, rows: Rows, next_rows: Rows, fields: set[str]) -> Transitions:
        batch = self.layout.transitions(rows, next_rows, fields - CURRENT)
        if fields & {"embedding", "shared_values"}:
            embedding, shared = self.learners["exploiter"].embed(rows)
            batch = batch._replace(embedding=embedding, shared_values=shared)
        if "next_embedding" in fields:
            batch = batch._replace(next_embedding=self.learners["exploiter"].embed(next_rows)[0])
        return batch

    def _transitions(self, windows: Windows, steps: int, fields: set[str]) -> Transitions:
        batch = self._read(*windows.steps(steps), fields - FRESH_ONLY)
        if "value_error" not in fields:
            return batch
        return batch._replace(value_error=self.learners["extrinsic"].value_error(windows, steps))

    def _bonus_inputs(
        self, intrinsic: IntrinsicReward, windows: Windows, steps: int
    ) -> tuple[Transitions, dict[str, Tensor]]:
        """The arguments of the intrinsic reward, for the first ``steps`` steps of each window."""
        rows, _ = windows.steps(steps)
        stored = {term.name: rows[f"bonus_{term.name}"] for term in intrinsic.terms if term.stored}
        return self._transitions(windows, steps, intrinsic.reads(lambda t: not t.stored)), stored

    def _bonus(self, intrinsic: IntrinsicReward, windows: Windows, steps: int) -> Tensor:
        """The intrinsic reward, ``[windows, steps, 1 or agents]``, right for the valid steps."""
        modelled = any(term.learns and not term.stored for term in intrinsic.terms)
        if not modelled or "value_error" in intrinsic.reads():  # That may need whole windows.
            bonus = intrinsic(*self._bonus_inputs(intrinsic, windows, steps))
            return bonus.unflatten(0, (-1, steps))
        distinct, place = windows.distinct(steps)
        size = max(SCORED_ON_CPU // self.layout.n_agents, 1) if place.is_cpu else place.numel()
        parts = (self._bonus_inputs(intrinsic, part, 1) for part in distinct.split(size))
        return torch.cat([intrinsic(*part) for part in parts])[place]

    def _rescore(self, intrinsic: IntrinsicReward) -> None:
        """Renew some cached scores. This comes before fresh rows enter, which need none."""
        replay, count = self.replay, self.bonus_update.rescored
        cached = [t for t in intrinsic.terms if t.bonus.cached and not t.bonus.scored_once]
        if cached and count and len(replay):
            index = replay.steps_from(self.rescore_cursor, count)
            self.rescore_cursor = int(index[-1]) + 1
            fields = intrinsic.reads(cached.__contains__)
            batch = self._transitions(replay.windows(index), 1, fields)
            replay.storage.write(index, {f"bonus_{t.name}": t.score(batch) for t in cached})

    def _update_bonuses(self, intrinsic: IntrinsicReward) -> dict[str, float]:
        """Train the bonuses, inform the sampler, and measure the spread."""
        replay, config, logs = self.replay, self.bonus_update, {}
        if fields := intrinsic.reads(lambda term: term.learns):
            windows = replay.windows(replay.uniform_steps(config.steps * config.batch_size))
            logs = intrinsic.learn(self._transitions(windows, 1, fields), config.batch_size)

        (paid,) = (q for q in self.learners.values() if q.reward.bonus is not None)
        for sampler in filter(None, (replay.sampler, paid.sampler)):
            if count := sampler.candidates(self.stats):
                index = replay.uniform_steps(count)
                bonus = intrinsic(*self._bonus_inputs(intrinsic, replay.windows(index), 1))
                sampler.rank(index, bonus.mean(-1).to(index.device))

        # The bonus is to be centred on what the learner will be given, which need not be uniform.
        count, length = replay.window_shape()
        steps = paid.steps(length, self.stats)
        windows = replay.draw(-(-CALIBRATION_STEPS // (count * steps)), paid.sampler)
        valid = windows.valid[:, :steps].flatten()
        intrinsic.calibrate(*self._bonus_inputs(intrinsic, windows, steps), valid)
        return logs

    @torch.no_grad()
    def batches(self, common: Windows, **own: Windows) -> dict[str, TDBatch]:
        """What each learner learns from some windows, with the intrinsic reward appended.

        A learner takes the ``common`` ones, unless it is given its ``own`` by name.
        """
        batches = {}
        for name, learner in self.learners.items():
            windows = own.get(name, common)
            count, rows = windows.valid.shape
            steps, bonus, extras = learner.steps(rows - 1, self.stats), None, []
            if self.intrinsic is not None and learner.reward.bonus is not None:
                bonus = self._bonus(self.intrinsic, windows, steps)
                bonus = bonus.masked_fill(~windows.valid[:, :steps, None], 0)
                for source in penalising(self.intrinsic):
                    given = source.penalty_inputs(
                        self._transitions(windows, steps, {*source.reads})
                    )
                    if given is not None and source.penalty_in_rewards:
                        given = given * learner.reward.scale / self.stats.reward_unit
                    extras.append(None if given is None else given.unflatten(0, (count, steps)))
            task = windows.rows.at(windows.rows.index[:, :steps])["reward"]
            reward = learner.reward(task, bonus, self.stats)
            ceiling = learner.reward.ceiling(bonus, self.stats)
            batch = learner.batch(windows, reward, ceiling, extras)
            if learner.explored_weight is not None:
                explored = windows.rows["explored"][:, : batch.weight.shape[1]]
                lowered = batch.weight * learner.explored_weight(self.stats)
                batch = batch._replace(weight=lowered.where(explored, batch.weight))
            batches[name] = batch
        return batches

    def _learn(self, windows: Windows, updates: int) -> tuple[dict[str, Tensor], Tensor]:
        """Each update's losses and gradient norms, and the exploiter's error on each window."""
        logs, errors = {}, {}
        samplers = {name: q.sampler for name, q in self.learners.items() if q.sampler is not None}
        own = {name: self.replay.draw(updates, sampler) for name, sampler in samplers.items()}
        for name, batch in self.batches(windows, **own).items():
            key = LOSS_KEYS[name]
            results = self.learners[name].learn(batch, self.stats, updates)
            logs[key], logs[f"grad_norm_{key}"], errors[name] = results
        return logs, errors["exploiter"]

    def forward(self, windows: TensorDictBase) -> TensorDictBase:
        """Make one update on a sample of the replay, and write its ``td_error``."""
        logs, errors = self._learn(Windows.from_tensordict(windows), 1)
        windows.set("td_error", errors.unsqueeze(1).expand(windows.shape))
        return TensorDict({key: value[0] for key, value in logs.items()}, [])

    def run_updates(
        self,
        updates: int,
        after_each: Callable[[TensorDictBase], TensorDictBase | None] | None = None,
    ) -> TensorDictBase:
        """Make ``updates`` updates. Returns each one's losses and gradient norms.

        The replay, the statistics and the bonuses do not change meanwhile. So many batches are
        drawn, scored and prepared together, and each update is left with the networks' arithmetic.

        Args:
            updates: how many.
            after_each: sees the windows of each update, and may return more values to log.
        """
        replay, layout = self.replay, self.layout
        entries = layout.n_agents * layout.observation_size + layout.state_size
        frames = min(FRAMES_AT_ONCE.get(replay.device.type, 4096), ENTRIES_AT_ONCE // entries)
        bulk, results = max(frames // replay.sampling.frames, 1), []
        for made in range(0, updates, bulk):
            count = min(bulk, updates - made)
            windows = replay.draw(count)
            logs, errors = self._learn(windows, count)
            replay.set_priority(windows.rows.index[:, 0], errors)
            results.append(TensorDict(logs, [count]))
            if after_each is not None:
                extras: Any = [after_each(part) for part in windows.to_tensordict().chunk(count)]
                if extras[0] is not None:
                    results[-1].update(torch.stack(extras))
        return torch.cat(results)

    def get_extra_state(self) -> dict[str, Any]:
        """The statistics, which must survive a checkpoint that omits the replay."""
        return {"stats": self.stats.state_dict(), "rescore_cursor": self.rescore_cursor}

    def set_extra_state(self, state: Any) -> None:
        """Take the state of :meth:`get_extra_state`."""
        self.stats.load_state_dict(state["stats"])
        self.rescore_cursor = state["rescore_cursor"]
