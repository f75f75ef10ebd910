"""The learner's replay: windows of consecutive rows, with a reserve of the best episodes."""

from dataclasses import dataclass
from typing import Any

import torch
from tensordict import TensorDictBase
from torch import Tensor

from benchmarl_explore.data.lanes import Lanes
from benchmarl_explore.data.successes import EpisodeJudge


@dataclass(frozen=True)
class Sampling:
    """What a training batch looks like.

    Args:
        frames: the transitions that one update learns from.
        steps: each window covers this many steps from any row. None asks for sequences that
            start with an episode and are as long as the longest one.
        success_fraction: the share of windows taken from the reserve while success is rare.
            It shrinks as success becomes usual, since replaying lucky episodes biases values.
        priority: the exponents alpha and beta of prioritised replay, or None for uniform.
    """

    frames: int
    steps: int | None
    success_fraction: float = 0.0
    priority: tuple[float, float] | None = None


class TeamReplay:
    """A replay buffer with the methods that BenchMARL's ``Experiment`` calls.

    Args:
        storage: one lane per environment, then one for the reserve. Ordinary experience never
            overwrites the reserve, so a single success stays in use for the whole run.
        sampling: the shape of a batch.
    """

    def __init__(self, storage: Lanes, sampling: Sampling) -> None:
        self.storage = storage
        self.sampling = sampling
        self.n_envs = len(storage.size) - 1
        self.judge = EpisodeJudge(self.n_envs, storage.device)
        self.longest = 0
        self._pools: list[Tensor] = []
        self._cumulative: list[Tensor] = []

    def __len__(self) -> int:
        valid = self.storage.fields.get("valid")
        return 0 if valid is None else int(valid[: self.storage.offset[-1]].sum())

    def extend(self, rows: TensorDictBase) -> None:
        """Append ``[environments, steps]`` rows, as :meth:`TeamLayout.read_rows` gives them."""
        lanes = self.storage
        step, done, after = rows["step"], rows["done"], rows["next"]
        rows = rows.exclude("next", "done").set("valid", torch.ones_like(done))
        if self.sampling.priority is not None:
            top = lanes.fields["priority"].max() if lanes.fields else 1.0
            rows["priority"] = torch.ones_like(rows["reward"]) * top
        lane = torch.arange(self.n_envs, device=lanes.device).unsqueeze(1)
        advance = torch.arange(step.shape[1], device=lanes.device) + (step == 0).cumsum(1)
        position = lanes.head[:-1, None] + advance
        # The row after each step holds what it reached, until the next step fills that row.
        lanes.write(lanes.index(lane, position + 1), rows.apply(torch.zeros_like).update(after))
        lanes.write(lanes.index(lane, position), rows)
        lanes.head[:-1] = position[:, -1] + 1
        self.longest = max(self.longest, int(step.max()) + 1)

        picked = self.judge(rows["reward"], step == 0, done)
        if self.sampling.success_fraction > 0:
            start = position - step
            intact = start >= (lanes.head - lanes.size + 1).clamp(min=0)[:-1, None]
            picked = picked & intact & (step + 2 <= lanes.size[-1])
            self._reserve(lane.expand_as(step)[picked], start[picked], step[picked] + 2)
        self._pools = []

    def _reserve(self, lane: Tensor, start: Tensor, length: Tensor) -> None:
        lanes = self.storage
        fits = length.cumsum(0) <= lanes.size[-1]
        lane, start, length = lane[fits], start[fits], length[fits]
        episode = torch.repeat_interleave(length)
        count = torch.arange(len(episode), device=lanes.device)
        position = (start - length.cumsum(0) + length)[episode] + count
        rows = lanes.read(lanes.index(lane[episode], position))
        lanes.write(lanes.index(-1, lanes.head[-1] + 1 + count), rows)
        lanes.head[-1] += len(episode)

    def _index_pools(self) -> None:
        fields = self.storage.fields
        starts = fields["valid"]
        if self.sampling.steps is None:
            starts = starts & (fields["step"] == 0)
        index = starts.nonzero().squeeze(1)
        split = int(torch.searchsorted(index, self.storage.offset[-1]))
        self._pools = [index[:split], index[split:]]
        if self.sampling.priority is not None:
            alpha = self.sampling.priority[0]
            chances = (fields["priority"][pool].double() ** alpha for pool in self._pools)
            self._cumulative = [chance.cumsum(0) for chance in chances]

    def _draw(self, pool: int, shape: torch.Size) -> tuple[Tensor, Tensor]:
        """Start rows from one pool for ``[batches, windows]``, and their importance weights."""
        starts, device = self._pools[pool], self.storage.device
        if self.sampling.priority is None:
            drawn = torch.randint(len(starts), shape, device=device)
            return starts[drawn], torch.ones(shape, device=device)
        total = self._cumulative[pool]
        point = torch.rand(shape, device=device, dtype=total.dtype) * total[-1]
        drawn = torch.searchsorted(total, point)
        chance = total[drawn] - torch.where(drawn > 0, total[drawn - 1], 0)
        weight = (chance.amin(1, keepdim=True) / chance) ** self.sampling.priority[1]
        return starts[drawn], weight.float()

    def sample(self, batches: int = 1) -> TensorDictBase:
        """``[windows, steps + 1]`` rows, for one batch after another.

        With priorities, each row has an ``index`` and a ``weight``.
        """
        if not self._pools:
            self._index_pools()
        lanes, sampling = self.storage, self.sampling
        steps = sampling.steps or self.longest
        count = sampling.frames if sampling.steps else -(-sampling.frames // steps)
        shape = torch.Size([batches, count])
        drawn = self._draw(0, shape)
        if len(self._pools[1]):  # The share is rounded at random, as a batch may be one sequence.
            wanted = sampling.success_fraction * self.judge.shortfall * count
            share = wanted + torch.rand(batches, 1, device=lanes.device)
            reserved = torch.arange(1, count + 1, device=lanes.device) <= share
            best = self._draw(1, shape)
            drawn = best[0].where(reserved, drawn[0]), best[1].where(reserved, drawn[1])
        start, weight = drawn[0].flatten(), drawn[1].flatten()
        lane, place, room = lanes.rows_until_head(start.unsqueeze(1))
        ahead = torch.arange(steps + 1, device=lanes.device)
        index = lanes.index(lane, place + ahead)
        windows = lanes.read(index)
        windows.get("valid").logical_and_(ahead < room)
        if sampling.priority is not None:
            windows.update({"index": index, "weight": weight.unsqueeze(1).expand_as(index)})
        return windows

    def uniform_steps(self, count: int) -> Tensor:
        """The table indices of ``count`` transitions drawn uniformly."""
        valid = self.storage.fields["valid"].nonzero().squeeze(1)
        return valid[torch.randint(len(valid), (count,), device=valid.device)]

    def sample_steps(self, count: int) -> TensorDictBase:
        """``count`` transitions drawn uniformly, as ``[count, 2]`` rows."""
        return self.read_steps(self.uniform_steps(count))

    def read_steps(self, start: Tensor) -> TensorDictBase:
        """The rows at ``start`` with the row after each, ``[count, 2]``."""
        lane, place, _ = self.storage.rows_until_head(start.unsqueeze(1))
        ahead = torch.arange(2, device=start.device)
        return self.storage.read(self.storage.index(lane, place + ahead))

    def update_tensordict_priority(self, windows: TensorDictBase) -> None:
        """Record the loss's ``td_error``. It steers sampling after the next :meth:`extend`."""
        if self.sampling.priority is not None:
            first = windows.select("index", "td_error")[:, 0].to(self.storage.device)
            self.storage.fields["priority"][first["index"]] = first["td_error"] + 1e-6

    def state_dict(self) -> dict[str, Any]:
        """The stored rows and the episodes under way."""
        return {
            "storage": self.storage.state_dict(),
            "judge": self.judge.state_dict(),
            "longest": self.longest,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Take the state of :meth:`state_dict`."""
        self.storage.load_state_dict(state["storage"])
        self.judge.load_state_dict(state["judge"])
        self.longest = state["longest"]
        self._pools = []
