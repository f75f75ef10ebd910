"""The replay: windows of consecutive rows, with a reserve of the best episodes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from tensordict import TensorDict, TensorDictBase
from torch import Tensor

from benchmarl_explore.data.statistics import TrainingStats
from benchmarl_explore.replay.samplers import Pool, Sampler
from benchmarl_explore.replay.storage import Storage, StoredRows

SHORTEST_SEQUENCE = 16
ROUNDING = 1e-4  # The statistics sum an episode in single precision.


@dataclass(frozen=True)
class Sampling:
    """What a training batch looks like.

    Args:
        frames: the transitions that one update learns from.
        steps: each window covers this many steps from any row. None asks for sequences that
            start with an episode and hold the longest one.
        success_fraction: the share of windows taken from the reserve while success is rare.
            It shrinks as success becomes usual, since replaying lucky episodes biases values.
        priority: the exponents alpha and beta of prioritised replay, or None for uniform.
        sequence_steps: the least length of a sequence. It doubles as often as needed, so that
            a run has few shapes of batch.
        max_steps: the task's limit on an episode, beyond which it need not double.
    """

    frames: int
    steps: int | None
    success_fraction: float = 0.0
    priority: tuple[float, float] | None = None
    sequence_steps: int = SHORTEST_SEQUENCE
    max_steps: int = 2**62


class Windows(NamedTuple):
    """Consecutive rows, for one batch after another. Row ``t + 1`` is what step ``t`` reached."""

    rows: StoredRows
    """``[windows, steps + 1]``"""
    valid: Tensor
    """``[windows, steps + 1]``, whether each row starts a transition"""
    weight: Tensor
    """``[windows]``, each window's importance"""

    def steps(self, count: int) -> tuple[StoredRows, StoredRows]:
        """The first ``count`` rows of each window and those after them, ``[windows * count]``."""
        index = self.rows.index
        return self.rows.at(index[:, :count].flatten()), self.rows.at(
            index[:, 1 : count + 1].flatten()
        )

    def distinct(self, count: int) -> tuple["Windows", Tensor]:
        """Each valid one of the first ``count`` steps once, as a window of its own.

        Also returns where each step is among them, ``[windows, count]``. An invalid one has 0.
        """
        index, valid = self.rows.index, self.valid[:, :count].to(self.rows.index.device)
        starts, inverse = index[:, :count][valid].unique(return_inverse=True)
        ends = torch.empty_like(starts).index_put_((inverse,), index[:, 1 : count + 1][valid])
        place = torch.zeros_like(valid, dtype=torch.long).masked_scatter_(valid, inverse)
        rows = self.rows.at(torch.stack([starts, ends], 1))
        windows = Windows(rows, rows["valid"], self.weight.new_ones(len(starts)))
        return windows, place.to(self.valid.device)

    def split(self, size: int) -> Iterator["Windows"]:
        """The same windows, ``size`` at a time."""
        for start in range(0, len(self.valid), size):
            part = slice(start, start + size)
            yield Windows(self.rows.at(self.rows.index[part]), self.valid[part], self.weight[part])

    def to_tensordict(self) -> TensorDictBase:
        """A copy of every field, with the rows' table ``index`` and the ``weight``."""
        fields = {name: self.rows[name] for name in self.rows.fields}
        fields |= {"valid": self.valid, "index": self.rows.index.to(self.rows.device)}
        fields["weight"] = self.weight.unsqueeze(1).expand_as(self.valid)
        return TensorDict(fields, self.valid.shape)

    @staticmethod
    def from_tensordict(data: TensorDictBase) -> "Windows":
        """The inverse of :meth:`to_tensordict`."""
        valid = data.get("valid")
        index = torch.arange(valid.numel(), device=valid.device).view(valid.shape)
        fields = {name: field.flatten(0, 1) for name, field in data.items()}
        return Windows(StoredRows(fields, index, valid.device), valid, data.get("weight")[:, 0])


class Replay:
    """Stores a group's experience. It also has the methods that BenchMARL's experiment calls.

    Args:
        storage: one ring for each environment, then one for the reserve. Ordinary experience
            never overwrites the reserve, so a single success stays in use for the whole run.
        sampling: the shape of a batch.
        stats: the run's statistics, which this only reads.
        sampler: draws the windows that do not come from the reserve.
        device: where batches are used. The default is the storage's.
    """

    def __init__(
        self,
        storage: Storage,
        sampling: Sampling,
        stats: TrainingStats,
        sampler: Sampler | None = None,
        device: torch.device | None = None,
    ) -> None:
        self.storage = storage
        self.sampling = sampling
        self.stats = stats
        self.sampler = sampler or Sampler()
        self.device = device or storage.device
        self.longest = 0
        self._index_rows()

    def __len__(self) -> int:
        return int((self._steps < self.storage.offset[-1]).sum())

    def add(
        self,
        rows: Mapping[str, Tensor],
        next_rows: Mapping[str, Tensor],
        done: Tensor,
        best: Tensor,
    ) -> None:
        """Append ``[environments, steps]`` rows.

        Args:
            rows: what the team knew, did and earned at each step.
            next_rows: what it knew after the step.
            done: the steps that end an episode.
            best: those of them whose episode also enters the reserve.
        """
        storage = self.storage
        step, done, best = (x.to(storage.device) for x in (rows["step"], done, best))
        self.longest = max(self.longest, int(step.max()) + 1)
        self._make_room(step.shape[1])
        rows = {**rows, "valid": torch.ones_like(done)}
        if self.sampling.priority is not None:
            top = storage.fields["priority"].max() if storage.fields else 1.0
            rows["priority"] = torch.ones_like(step, dtype=torch.float32) * top
        ring = torch.arange(len(step), device=storage.device).unsqueeze(1).expand_as(step)
        advance = torch.arange(step.shape[1], device=storage.device) + (step == 0).cumsum(1)
        position = storage.head[:-1, None] + advance
        storage.write(storage.index(ring, position), rows)
        # The row after an episode's last step, or this batch's, holds only what was reached.
        # Its index is on the host, which suits the rows' device and the storage's alike.
        last = done.cpu().index_fill(1, torch.tensor(-1), True).nonzero(as_tuple=True)
        ends = {name: field[last] for name, field in next_rows.items()}
        ends |= {name: torch.zeros_like(rows[name][last]) for name in rows if name not in ends}
        storage.write(storage.index(last[0], position[last] + 1), ends)
        storage.head[:-1] = position[:, -1] + 1
        if self.sampling.success_fraction > 0 and best.any():
            self._reserve(ring[best], (position - step)[best], step[best] + 2)
        self._index_rows()

    def _make_room(self, steps: int) -> None:
        """A ring holds a batch even if each step ends an episode, and a whole episode beside it."""
        whole = self.sampling.steps is None or self.sampling.success_fraction > 0
        episode = (self.longest + 2) * whole
        sizes = self.storage.size.tolist()
        least = [2 * steps + 2 + episode] * (len(sizes) - 1)
        least.append(episode if self.sampling.success_fraction else 1)
        grown = [s if s >= n else n + episode for s, n in zip(sizes, least, strict=True)]
        if grown != sizes:
            self.storage.grow(grown)

    def _reserve(self, ring: Tensor, start: Tensor, length: Tensor) -> None:
        storage = self.storage
        fits = length.cumsum(0) <= storage.size[-1]
        ring, start, length = ring[fits], start[fits], length[fits]
        episode = torch.repeat_interleave(length)
        count = torch.arange(len(episode), device=storage.device)
        position = (start - length.cumsum(0) + length)[episode] + count
        source = storage.index(ring[episode], position)
        copies = {name: field[source] for name, field in storage.fields.items()}
        storage.write(storage.index(-1, storage.head[-1] + 1 + count), copies)
        storage.head[-1] += len(episode)

    def _index_rows(self) -> None:
        storage, whole = self.storage, self.sampling.steps is None
        if not storage.fields:
            self._steps = storage.head[:0]
            return
        self._steps = starts = storage.fields["valid"].nonzero().squeeze(1)
        if whole:
            starts = starts[storage.fields["step"][starts] == 0]
        split = int(torch.searchsorted(starts, storage.offset[-1]))
        ordinary, reserved = starts.tensor_split([split])
        chance, correction = None, 0.0
        if self.sampling.priority is not None:
            alpha, correction = self.sampling.priority
            chance = storage.fields["priority"][ordinary].double() ** alpha
        self._ordinary = Pool(storage, ordinary, whole, chance, correction)
        self._reserved = Pool(storage, reserved, whole, self._reserve_chances(reserved))

    def _reserve_chances(self, starts: Tensor) -> Tensor | None:
        """Whether each reserved start may be drawn, once any has positive rewards in its episode.

        They must be the largest there, or still be unusual, which a decoy's soon are not.
        """
        if not len(starts):
            return None
        storage, size = self.storage, int(self.storage.size[-1])
        rows = storage.index(-1, storage.head[-1] + 1 + torch.arange(size, device=storage.device))
        valid, step, reward = (storage.fields[name][rows] for name in ("valid", "step", "reward"))
        episode, gain = (valid & (step == 0)).cumsum(0), (reward.clamp(min=0) * valid).double()
        scores = gain.new_zeros(size + 1).index_add_(0, episode, gain)
        score = scores[episode[(starts - rows[0]) % size]]
        if not score.any():
            return None
        unusual = score > max(self.stats.usual_score, 0) * (1 + ROUNDING)
        return (unusual | (score == score.max())).double()

    def window_shape(self) -> tuple[int, int]:
        """The windows in a batch, and the steps in each."""
        sampling = self.sampling
        if sampling.steps is not None:
            return sampling.frames, sampling.steps
        steps = sampling.sequence_steps
        while steps < self.longest:
            steps *= 2
        steps = min(steps, max(sampling.max_steps, self.longest))
        return -(-sampling.frames // steps), steps

    def draw(self, batches: int = 1, sampler: Sampler | None = None) -> Windows:
        """The windows of so many batches, by ``sampler`` in place of the replay's if given."""
        (count, steps), device = self.window_shape(), self.storage.device
        shape = torch.Size([batches, count])
        start, weight = (sampler or self.sampler).draw(self._ordinary, shape, self.stats)
        if len(self._reserved.starts):
            # The share is rounded at random, as a batch may be one sequence.
            wanted = self.sampling.success_fraction * self.stats.shortfall * count
            share = wanted + torch.rand(batches, 1, device=device)
            reserved = torch.arange(1, count + 1, device=device) <= share
            best, best_weight = self._reserved.draw(shape)
            start, weight = best.where(reserved, start), best_weight.where(reserved, weight)
        return self.windows(start.flatten(), steps, weight.flatten())

    def windows(self, start: Tensor, steps: int = 1, weight: Tensor | None = None) -> Windows:
        """The windows of ``steps`` steps from the table indices ``start``."""
        storage = self.storage
        ring, place, to_head = storage.locate(start.unsqueeze(1))
        ahead = torch.arange(steps + 1, device=storage.device)
        rows = StoredRows(storage.fields, storage.index(ring, place + ahead), self.device)
        valid = rows["valid"] & (ahead < to_head).to(self.device)
        weight = torch.ones_like(start, dtype=torch.float32) if weight is None else weight
        return Windows(rows, valid, weight.to(self.device))

    def uniform_steps(self, count: int) -> Tensor:
        """The table indices of ``count`` transitions drawn uniformly."""
        return self._steps[torch.randint(len(self._steps), (count,), device=self._steps.device)]

    def steps_from(self, cursor: int, count: int) -> Tensor:
        """The indices of up to ``count`` transitions, going round the table from ``cursor``."""
        first = int(torch.searchsorted(self._steps, cursor))
        return self._steps.roll(-first)[:count]

    def set_priority(self, start: Tensor, error: Tensor) -> None:
        """Record the TD errors of the windows from ``start``. They count from the next batch."""
        if self.sampling.priority is not None:
            self.storage.write(start.to(self.storage.device), {"priority": error + 1e-6})

    def sample(self, batches: int = 1) -> TensorDictBase:
        """:meth:`draw` as ``[windows, steps + 1]`` rows of a TensorDict."""
        return self.draw(batches).to_tensordict()

    def update_tensordict_priority(self, windows: TensorDictBase) -> None:
        """:meth:`set_priority` from the ``td_error`` of a :meth:`sample`."""
        self.set_priority(windows.get("index")[:, 0], windows.get("td_error")[:, 0])

    def extend(self, nothing: TensorDictBase) -> None:
        """BenchMARL passes on what ``process_batch`` returns, which has stored the rows already."""

    def state_dict(self) -> dict[str, Any]:
        """The stored rows."""
        return {"storage": self.storage.state_dict(), "longest": self.longest}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Take the state of :meth:`state_dict`."""
        self.storage.load_state_dict(state["storage"])
        self.longest = state["longest"]
        self._index_rows()
