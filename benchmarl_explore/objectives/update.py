"""One whole update as a pure function: targets, loss, gradient, clipping, Adam, target network."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from tensordict import TensorDict
from tensordict.nn import TensorDictParams
from torch import Tensor

from benchmarl_explore.bonuses import LearnerOutputs
from benchmarl_explore.errors import unknown
from benchmarl_explore.objectives.td_loss import Penalty, TDBatch, TeamNetwork, td_loss, td_targets

# They choose among torch's implementations of Adam, and change no result.
IMPLEMENTATION = ("foreach", "fused", "capturable", "differentiable")


class LearnerState(NamedTuple):
    """All that an update changes. Each vector has an entry for every weight of the network."""

    online: Tensor
    target: Tensor
    gradient_mean: Tensor
    gradient_square: Tensor
    """Adam's second moment."""
    largest_square: Tensor
    """Its maximum so far. Empty without AMSGrad."""


@dataclass(frozen=True)
class Optimizer:
    """Adam with torch's settings, gradient clipping, and the target network's rule.

    Args:
        clip: the limit on the gradient, if any.
        clip_norm: limit its norm, and not each entry.
        tau: the share of the way that the target network moves: one for a hard update,
        interval: every so many updates: one for a soft update.
    """

    lr: float
    eps: float
    clip: float | None = None
    clip_norm: bool = True
    tau: float = 1.0
    interval: int = 1
    betas: Sequence[float] = (0.9, 0.999)
    weight_decay: float = 0.0
    decoupled_weight_decay: bool = False
    amsgrad: bool = False

    @staticmethod
    def adam_settings(extra: Mapping[str, Any]) -> dict[str, Any]:
        """The entries of ``experiment.adam_extra_kwargs`` that are fields here."""
        known = ("betas", "weight_decay", "decoupled_weight_decay", "amsgrad")
        for name in extra.keys() - {*known, *IMPLEMENTATION}:
            raise unknown("entry of experiment.adam_extra_kwargs", name, known)
        return {name: extra[name] for name in known if name in extra}

    def start(self, online: Tensor) -> LearnerState:
        """The state before the first update."""
        mean, square = torch.zeros_like(online), torch.zeros_like(online)
        largest = online.new_zeros(len(online) * self.amsgrad)
        return LearnerState(online, online.clone(), mean, square, largest)

    def rates(self, made: int, updates: int, lr_share: float = 1.0) -> Tensor:
        """What differs between the next ``updates`` updates, after ``made`` others.

        Each row is ``lr_share`` of the learning rate, Adam's two bias corrections, and the target's
        step. As an input, none of them calls for another compilation.
        """
        count = torch.arange(made + 1, made + updates + 1, dtype=torch.float64)
        first, second = (1 / (1 - beta**count) for beta in self.betas)
        tau = self.tau * (count % self.interval == 0).double()
        lr = torch.full_like(tau, self.lr * lr_share)
        return torch.stack([lr, first, second.sqrt(), tau], 1).float()

    def step(
        self, state: LearnerState, gradient: Tensor, rates: Tensor
    ) -> tuple[LearnerState, Tensor]:
        """The next state for one row of :meth:`rates`, and the gradient's norm before clipping."""
        (lr, first_correction, second_correction, tau), (beta_1, beta_2) = rates, self.betas
        online, norm = state.online, gradient.norm()
        if self.clip is not None and self.clip_norm:
            gradient = gradient * (self.clip / (norm + 1e-6)).clamp(max=1)
        elif self.clip is not None:
            gradient = gradient.clamp(-self.clip, self.clip)
        if self.weight_decay and self.decoupled_weight_decay:
            online = online * (1 - lr * self.weight_decay)
        elif self.weight_decay:
            gradient = gradient + self.weight_decay * online
        mean = state.gradient_mean.lerp(gradient, 1 - beta_1)
        square = state.gradient_square.lerp(gradient.square(), 1 - beta_2)
        largest = state.largest_square.maximum(square[: len(state.largest_square)])
        spread = (largest if self.amsgrad else square).sqrt() * second_correction
        online = online - lr * first_correction * mean / (spread + self.eps)
        return LearnerState(online, state.target.lerp(online, tau), mean, square, largest), norm


class Update:
    """``(state, rates, batch) -> (state, loss, gradient norm, errors)``, which changes nothing.

    It has fixed shapes and never reads a value on the host, so it can be traced whole.

    Args:
        network: gives the structure. Of its own weights, only frozen ones are read.
        optimizer: how the weights follow the gradient.
        td_lambda: lambda of the returns along a sequence.
        double_q: the online network chooses the action that the target network values.
        penalties: more terms of the loss.
    """

    def __init__(
        self,
        network: TeamNetwork,
        optimizer: Optimizer,
        td_lambda: float,
        double_q: bool,
        penalties: Sequence[Penalty] = (),
    ) -> None:
        self.network = network
        self.optimizer = optimizer
        self.td_lambda = td_lambda
        self.double_q = double_q
        self.penalties = penalties
        trained = {k: weight for k, weight in network.named_parameters() if weight.requires_grad}
        self.shapes = {name: weight.shape for name, weight in trained.items()}
        self.sizes = [shape.numel() for shape in self.shapes.values()]
        # TensorDict's way to swap weights costs as much as a small update, so it is kept for the
        # models that need it: TorchRL's multi-agent networks hold theirs in a TensorDict.
        self._slots: list[tuple[str, dict[str, Any], str, Tensor]] | None = None
        self._tables = {
            tuple(name.split(".")): module.data
            for name, module in network.named_modules()
            if isinstance(module, TensorDictParams)
        }
        if not self._tables:
            names = {weight: name for name, weight in trained.items()}
            self._slots = [
                (names[weight], module._parameters, key, weight)
                for module in network.modules()
                for key, weight in module.named_parameters(recurse=False)
                if weight in names
            ]

    def unflatten(self, vector: Tensor) -> dict[str, Tensor]:
        """A vector of :class:`LearnerState` as views by the parameters' names."""
        parts = zip(self.shapes.items(), vector.split_with_sizes(self.sizes), strict=True)
        return {name: part.view(shape) for (name, shape), part in parts}

    @contextmanager
    def _using(self, weights: Mapping[str, Tensor]) -> Iterator[TeamNetwork]:
        """The network with ``weights`` in the place of its parameters."""
        if self._slots is None:
            nested = TensorDict({tuple(name.split(".")): value for name, value in weights.items()})
            for key, table in self._tables.items():  # Each is replaced whole, with its batch size.
                nested[key] = table.clone(False).update(nested.get(key, {}))
            with nested.to_module(self.network):
                yield self.network
            return
        try:
            for name, parameters, slot, _ in self._slots:
                parameters[slot] = weights[name]
            yield self.network
        finally:
            for _, parameters, slot, parameter in self._slots:
                parameters[slot] = parameter

    def loss(
        self, online: Mapping[str, Tensor], target: Mapping[str, Tensor], batch: TDBatch
    ) -> tuple[Tensor, Tensor]:
        """:func:`td_loss` with the given weights."""
        with self._using(online) as network:
            values, chooser, heads = network.values(batch)
            team_value = network.mix(values, batch.action, batch.mask, batch.state)
            if self.double_q and chooser is None:
                chooser = network.next_values(batch)
        with self._using(target) as network:
            targets = td_targets(network, batch, chooser if self.double_q else None, self.td_lambda)
        outputs = LearnerOutputs(values, batch.action, team_value)
        return td_loss(outputs, targets, batch, self.penalties, heads)

    def __call__(
        self, state: LearnerState, rates: Tensor, batch: TDBatch
    ) -> tuple[LearnerState, Tensor, Tensor, Tensor]:
        """See the class."""
        online = {k: v.detach().requires_grad_() for k, v in self.unflatten(state.online).items()}
        with torch.enable_grad():
            loss, errors = self.loss(online, self.unflatten(state.target), batch)
            gradients = torch.autograd.grad(loss, list(online.values()), materialize_grads=True)
        gradient = torch.cat([part.reshape(-1) for part in gradients])
        state, norm = self.optimizer.step(state, gradient, rates)
        return state, loss.detach(), norm, errors
