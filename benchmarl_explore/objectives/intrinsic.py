"""Hosts a team's bonuses: feeds, trains, caches, standardises and mixes them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from tensordict import TensorDictBase
from torch import Tensor, nn

from benchmarl_explore.bonuses import Bonus, CausalWeighting, Transitions
from benchmarl_explore.data.layout import TeamLayout
from benchmarl_explore.data.replay import TeamReplay
from benchmarl_explore.errors import UserError
from benchmarl_explore.modules.normalizers import MovingMoments

Mix = Callable[[float], Mapping[str, float]]


@dataclass(frozen=True)
class Upkeep:
    """The work done on the bonuses after each collected batch.

    Args:
        steps: gradient steps for each bonus that learns.
        batch_size: the transitions in each.
        rescored: the stored transitions whose cached scores are renewed, oldest first.
    """

    steps: int
    batch_size: int
    rescored: int


class Term(nn.Module):
    """One bonus, with its weighting, statistics and optimiser."""

    def __init__(self, name: str, scorer: Bonus | CausalWeighting) -> None:
        super().__init__()
        self.name = name
        self.field = f"bonus_{name}"
        self.scorer = scorer
        self.moments = MovingMoments()
        trainable = [parameter for parameter in self.bonus.parameters() if parameter.requires_grad]
        self.optimizer = torch.optim.Adam([{"params": trainable}], self.bonus.lr, fused=True)

    @property
    def bonus(self) -> Bonus:
        """The bonus, without its weighting."""
        return self.scorer.bonus if isinstance(self.scorer, CausalWeighting) else self.scorer

    @torch.no_grad()
    def score(self, batch: Transitions) -> Tensor:
        """One number per transition."""
        score = self.scorer.score(batch)
        if score.ndim != 2 or len(score) != len(batch.reward):
            raise UserError(
                f"Bonus '{self.name}' must score {len(batch.reward)} transitions as "
                f"[batch, columns], but gave {list(score.shape)}."
            )
        return score.sum(-1).float()

    def learn(self, batch: Transitions, batch_size: int) -> float | None:
        """Take a step on each slice of ``batch``. Returns the mean loss, if the bonus has one."""
        losses = []
        for start in range(0, len(batch.reward), batch_size):
            loss = self.bonus.loss(batch.select(slice(start, start + batch_size)))
            if loss is None:
                return None
            loss.backward()
            self.optimizer.step()
            self.optimizer.zero_grad()
            losses.append(loss.detach())
        return float(torch.stack(losses).mean())

    def get_extra_state(self) -> dict[str, Any]:
        """The optimiser's state."""
        return self.optimizer.state_dict()

    def set_extra_state(self, state: Any) -> None:
        """Take the state of :meth:`get_extra_state`."""
        self.optimizer.load_state_dict(state)


class IntrinsicReward(nn.Module):
    """A weighted sum of standardised bonuses.

    Args:
        layout: where the group's data is.
        scorers: the bonuses by name, each perhaps inside a weighting.
        mix: from the share of the run that is done, to weights by name. Others weigh one.
        horizon: the frames of the whole run. It is saved, so a longer run keeps its schedule.
        upkeep: the work after each collected batch.
    """

    def __init__(
        self,
        layout: TeamLayout,
        scorers: Mapping[str, Bonus | CausalWeighting],
        mix: Mix,
        horizon: int,
        upkeep: Upkeep,
    ) -> None:
        super().__init__()
        self.layout = layout
        self.terms = [Term(name, scorer) for name, scorer in scorers.items()]
        self.registered = nn.ModuleList(self.terms)
        self.mix = mix
        self.upkeep = upkeep
        self.clock = {"frames": 0, "horizon": horizon, "cursor": 0}

    @property
    def progress(self) -> float:
        """The share of the run that is done."""
        return self.clock["frames"] / self.clock["horizon"]

    def observe(self, rows: TensorDictBase, replay: TeamReplay) -> dict[str, float]:
        """Take in collected rows, before they enter ``replay``. Returns what to log."""
        fresh = self.layout.transitions(rows, rows["next"])
        self.clock["frames"] += rows.numel()
        for term in self.terms:
            with torch.no_grad():
                term.scorer.observe(fresh)
        logs = self._learn(fresh, replay)
        cached = [term for term in self.terms if term.bonus.cached]
        for term in cached:
            rows[term.field] = term.score(fresh).view(rows.shape)
        if cached and self.upkeep.rescored and replay.storage.fields:
            self._rescore(cached, replay, fresh.state.device)
        for term in self.terms:
            logs |= term.scorer.metrics()
        return logs

    def _learn(self, fresh: Transitions, replay: TeamReplay) -> dict[str, float]:
        learners = [term for term in self.terms if term.optimizer.param_groups[0]["params"]]
        if not learners:
            return {}
        count, device = self.upkeep.steps * self.upkeep.batch_size, fresh.state.device
        if replay.storage.fields:
            batch = self.layout.window_transitions(replay.sample_steps(count).to(device), 1)
        else:
            batch = fresh.select(torch.randint(len(fresh.reward), (count,), device=device))
        losses = {term.name: term.learn(batch, self.upkeep.batch_size) for term in learners}
        return {f"loss_{name}": loss for name, loss in losses.items() if loss is not None}

    def _rescore(self, terms: list[Term], replay: TeamReplay, device: torch.device) -> None:
        fields = replay.storage.fields
        index = fields["valid"].nonzero().squeeze(1)
        first = int(torch.searchsorted(index, self.clock["cursor"]))
        index = index.roll(-first)[: self.upkeep.rescored]
        self.clock["cursor"] = int(index[-1]) + 1
        batch = self.layout.window_transitions(replay.read_steps(index).to(device), 1)
        for term in terms:
            fields[term.field][index] = term.score(batch).to(index.device)

    @torch.no_grad()
    def forward(self, windows: TensorDictBase, steps: int) -> Tensor:
        """The reward for the first ``steps`` steps of each window, ``[windows, steps]``."""
        valid = windows.get("valid")[:, :steps]
        batch = self.layout.window_transitions(windows, steps)
        weights = self.mix(self.progress)
        total = torch.zeros_like(valid, dtype=torch.float32)
        for term in self.terms:
            if term.bonus.cached:
                score = windows.get(term.field)[:, :steps]
            else:
                score = term.score(batch).view(valid.shape)
            term.moments.update(score[valid])
            total.add_(term.moments(score), alpha=weights.get(term.name, 1.0))
        return total.masked_fill_(~valid, 0)

    def metrics(self) -> dict[str, float]:
        """The recent mean and spread of each bonus on replayed batches."""
        logs = {}
        for term in self.terms:
            logs[f"bonus/{term.name}"] = float(term.moments.mean)
            logs[f"bonus/{term.name}_std"] = float(term.moments.std)
        return logs

    def get_extra_state(self) -> dict[str, int]:
        """The counters."""
        return dict(self.clock)

    def set_extra_state(self, state: Any) -> None:
        """Take the state of :meth:`get_extra_state`."""
        self.clock = dict(state)
