"""One Q-learner: its networks, the reward that it learns from, and its run of updates."""

import math
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import torch
from tensordict.nn import CudaGraphModule
from torch import Tensor, nn
from torch.utils._pytree import tree_flatten, tree_unflatten

from benchmarl_explore.data.layout import Rows
from benchmarl_explore.data.normalizers import Standardizer
from benchmarl_explore.data.statistics import TrainingStats
from benchmarl_explore.functional import returns
from benchmarl_explore.networks.inputs import AgentInputs
from benchmarl_explore.objectives.compilation import Flat, compile_function, has_compiler
from benchmarl_explore.objectives.td_loss import TDBatch
from benchmarl_explore.objectives.update import LearnerState, Update
from benchmarl_explore.replay import Sampler, Windows
from benchmarl_explore.schedules import Scheduled

VECTORS = LearnerState._fields[1:]


@dataclass(frozen=True)
class Reward:
    """What one learner is paid. The task's reward is first divided by the run's ``reward_unit``.

    Args:
        scale: what that unit is then worth.
        task: whether it is paid the task's reward.
        gains: how far the square root of that reward's positive part replaces the rest, until
            the exploiter has learnt to collect it. That spares the learner the penalties, and
            lets small steps towards a prize count once the prize has been seen.
        bonus: the size of the standardised intrinsic reward, or None for none of it.
        bonus_unit: the weight that a size of one stands for.
        best_scores: how many times the best score a state can be worth. None sets no ceiling.
    """

    scale: float
    task: bool = True
    gains: float = 0.0
    bonus: Scheduled | None = None
    bonus_unit: float = 1.0
    best_scores: float | None = None

    def __call__(self, task: Tensor, bonus: Tensor | None, stats: TrainingStats) -> Tensor:
        """``[*, 1 or agents]`` from the task's reward ``[*]`` and a bonus of that shape."""
        share = task.unsqueeze(-1) / stats.reward_unit
        reward = self.task * self.scale * share
        if self.bonus is not None and bonus is not None:
            reward = reward + self.bonus(stats) * self.bonus_unit * bonus
        if self.gains:
            gains = self.scale * share.clamp(min=0).sqrt()
            reward = reward.lerp(gains, self.gains * stats.unlearnt)
        return reward

    def ceiling(self, bonus: Tensor | None, stats: TrainingStats) -> Tensor | float:
        """The most that a state can be worth, to judge by the episodes so far and by ``bonus``.

        A value that bootstraps from itself can otherwise grow until the team prefers it to the
        prize. The ceiling rises with the best score, so it does not hold back a better policy.
        """
        if self.best_scores is None:
            return math.inf
        most = self.scale * max(self.best_scores * stats.best_score / stats.reward_unit, 1)
        if self.bonus is None or bonus is None:
            return most
        return most + self.bonus(stats) * self.bonus_unit * stats.horizon * bonus.max().clamp(min=0)


@dataclass(frozen=True)
class Backup:
    """How far returns reach.

    Args:
        gamma: the discount factor.
        n_steps: each window trains its first row on a return of so many steps. None trains every
            row of a sequence, which recurrent agents need.
    """

    gamma: float
    n_steps: Scheduled | None = None


class QLearner(nn.Module):
    """Prepares batches for an :class:`Update`, and holds the state that it carries forward.

    The network's parameters are views of ``state.online``, so the policy sees every update.

    Args:
        inputs: prepares the agents' inputs.
        states: standardises the state for the mixer.
        update: the pure update. Its network must already be on its device.
        reward: what it is paid.
        backup: how far its returns reach.
        cuda_graph: capture the update for each shape of batch, and replay it.

    Attributes:
        updates: how many it has made.
        compiled: whether the update runs as compiled code.
        sampler: draws windows of its own. None gives it the replay's.
        explored_weight: of the explorer's steps in its loss. None is one.
        lr_share: of the optimiser's learning rate.
    """

    inputs: AgentInputs
    states: Standardizer

    def __init__(
        self,
        inputs: AgentInputs,
        states: Standardizer,
        update: Update,
        reward: Reward,
        backup: Backup,
        cuda_graph: bool = False,
    ) -> None:
        super().__init__()
        self.agents, self.mixer = update.network.agents, update.network.mixer
        # These hold shared standardisers, which the trainer saves, so they are not submodules.
        vars(self).update(inputs=inputs, states=states)
        self.update = update
        self.reward = reward
        self.backup = backup
        self.cuda_graph = cuda_graph
        self.compiled = False
        self.sampler: Sampler | None = None
        self.explored_weight: Scheduled | None = None
        self.lr_share = Scheduled(1.0)
        parameters = [weight for weight in update.network.parameters() if weight.requires_grad]
        online = nn.utils.parameters_to_vector(parameters).detach()
        nn.utils.vector_to_parameters(online, parameters)
        self.state = update.optimizer.start(online)
        self.updates = 0
        self._functions: dict[Any, Flat] = {}

    def steps(self, length: int, stats: TrainingStats) -> int:
        """How many steps it reads of a window of ``length`` steps."""
        return length if self.backup.n_steps is None else round(self.backup.n_steps(stats))

    def agent_inputs(self, rows: Rows) -> tuple[Tensor, ...]:
        """What the agents read in ``rows``."""
        layout = self.inputs.layout
        return self.inputs(layout.observation(rows), rows["last_action"], layout.state(rows))

    @torch.no_grad()
    def embed(self, rows: Rows) -> tuple[Tensor, Tensor]:
        """:meth:`Agents.embed` for ``[batch]`` rows, from the recurrent states that they store."""
        hidden = rows["hidden"] if self.agents.hidden_size else torch.empty(0)
        return self.agents.embed(self.agents.advance(self.agent_inputs(rows), hidden)[0])

    @torch.no_grad()
    def batch(
        self,
        windows: Windows,
        reward: Tensor,
        ceiling: Tensor | float,
        penalty_inputs: Sequence[Tensor | None] = (),
    ) -> TDBatch:
        """Prepare ``windows`` for a ``reward`` of ``[windows, steps, 1 or agents]``."""
        layout, gamma, index = self.inputs.layout, self.backup.gamma, windows.rows.index
        rows, steps = windows.rows, reward.shape[1]
        valid, terminated = windows.valid[:, :steps], rows.at(index[:, :steps])["terminated"]
        if self.backup.n_steps is None:
            now, after = rows.at(index[:, :-1]), rows.at(index[:, 1:])
            discount, seen = gamma * ~terminated, [rows]
        else:  # Only the first row and the one to bootstrap from go through the networks.
            total, decay, length = returns.n_step_transition(reward, terminated, valid, gamma)
            now = rows.at(index[:, :1])
            after = rows.at(index.gather(1, length.to(index.device).unsqueeze(1)))
            reward, discount, valid = total.unsqueeze(1), decay.unsqueeze(1), valid[:, :1]
            seen = [now, after]
        inputs = [self.agent_inputs(part) for part in seen]
        return TDBatch(
            inputs[0],
            inputs[1] if len(inputs) > 1 else (),
            seen[0]["step"] == 0,
            self.states(layout.state(now)),
            self.states(layout.state(after)),
            now["action_mask"] if layout.masked else None,
            after["action_mask"] if layout.masked else None,
            now["action"],
            reward,
            discount,
            valid,
            valid * windows.weight.unsqueeze(1),
            reward.new_ones(len(reward), 1, 1) * ceiling,
            tuple(None if x is None else x[:, : valid.shape[1]] for x in penalty_inputs),
        )

    def flat_update(self, batch: TDBatch) -> tuple[Flat, list[Tensor]]:
        """The update as a function of the state, the rates and ``batch``'s tensors, and those."""
        leaves, structure = tree_flatten(batch)
        present, count = [leaf is not None for leaf in leaves], len(self.state)

        def function(*tensors: Tensor) -> tuple[Tensor, ...]:
            given = iter(tensors[count + 1 :])
            fields = tree_unflatten([next(given) if x else None for x in present], structure)
            state, *results = self.update(LearnerState(*tensors[:count]), tensors[count], fields)
            return *state, *results

        return function, [leaf.contiguous() for leaf in leaves if leaf is not None]

    def _function(self, function: Flat, tensors: Sequence[Tensor]) -> Flat:
        """``function`` as it is, compiled, or as a CUDA graph."""
        key = self.compiled, *(tensor.shape for tensor in tensors)
        if key not in self._functions:
            if self.compiled:
                example = [x.clone() for x in (*self.state, *tensors)]
                function = compile_function(function, example)
            if self.cuda_graph:
                function = CudaGraphModule(function, warmup=3, device=tensors[0].device)
            self._functions = {key: function}  # Sequences only grow, so drop the last one.
        return self._functions[key]

    @torch.no_grad()
    def learn(
        self, batch: TDBatch, stats: TrainingStats, updates: int = 1
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Cut ``batch`` into so many, and make an update on each.

        Returns:
            The losses and the gradient norms, ``[updates]``, and the errors, ``[windows]``.
        """
        function, tensors = self.flat_update(batch)
        device = self.state.online.device
        rates = self.update.optimizer.rates(self.updates, updates, self.lr_share(stats)).to(device)
        batches = list(zip(rates, *(tensor.chunk(updates) for tensor in tensors), strict=True))
        state, results = list(self.state), []
        # A CUDA graph is captured on the current device, and not on its tensors'.
        with torch.cuda.device(device) if device.type == "cuda" else nullcontext():
            function = self._function(function, batches[0])
            for part in batches:
                *state, loss, norm, errors = function(*state, *part)
                results.append((loss, norm, errors))
        self.updates += updates
        for kept, new in zip(self.state, state, strict=True):
            kept.copy_(new)
        losses, norms, all_errors = zip(*results, strict=True)
        return torch.stack(losses), torch.stack(norms), torch.cat(all_errors)

    def get_extra_state(self) -> dict[str, Any]:
        """The target network and Adam's moments by the parameters' names, and the counters."""
        vectors = {name: getattr(self.state, name) for name in VECTORS}
        named = {k: self.update.unflatten(vector) for k, vector in vectors.items() if len(vector)}
        return {**named, "updates": self.updates, "compiled": self.compiled}

    def set_extra_state(self, state: Any) -> None:
        """Take the state of :meth:`get_extra_state`."""
        for name, views in self.get_extra_state().items():
            for key in views if name in VECTORS else ():
                views[key].copy_(state[name][key])
        self.updates = state["updates"]
        self.compiled = state["compiled"] and has_compiler() and self.state.online.is_cpu
