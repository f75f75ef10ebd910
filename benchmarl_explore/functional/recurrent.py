"""A GRU over whole sequences that restart wherever an episode does.

``nn.GRU`` cannot reset its state partway, and autograd through a loop of cells spends most of
its time on bookkeeping. Here each step is a few calls on preallocated tensors, and everything
that does not depend on the previous step is computed for all the steps at once.
"""

from typing import Any

import torch
from torch import Tensor, nn


class _Unroll(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor, keep: Tensor) -> Tensor:
        size = weight.shape[1]
        # After the loop, `gates` holds the reset gate, the update gate and the state's proposal.
        gates = nn.functional.pad(inputs[..., : 2 * size], (0, size)).add_(bias)
        candidate = inputs[..., 2 * size :].clone(memory_format=torch.contiguous_format)
        before, after = torch.empty_like(candidate), torch.empty_like(candidate)
        state, transposed = torch.zeros_like(candidate[0]), weight.T.contiguous()
        views = (gates, gates[..., : 2 * size], *gates.chunk(3, -1), candidate, before, after, keep)
        for own, both, reset, update, proposal, new, old, out, kept in zip(*views, strict=True):
            torch.mul(state, kept, out=old)
            own.addmm_(old, transposed)
            both.sigmoid_()
            new.addcmul_(reset, proposal).tanh_()
            state = torch.lerp(new, old, update, out=out)
        ctx.save_for_backward(weight, keep, gates, candidate, before)
        return after

    @staticmethod
    def backward(ctx: Any, outputs: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:  # type: ignore[override]
        weight, keep, gates, candidate, before = ctx.saved_tensors
        reset, update, proposal = gates.chunk(3, -1)
        # The slopes of the new state, by the candidate's input and by each entry of `gates`.
        through = (1 - update) * (1 - candidate.square())
        by_proposal = through * reset
        by_update = (before - candidate) * update * (1 - update)
        slopes = torch.stack([by_proposal * proposal * (1 - reset), by_update, by_proposal], -2)
        total = outputs.clone(memory_format=torch.contiguous_format)
        flat = slopes.flatten(-2)
        views = (slopes, flat, total, total.unsqueeze(-2), update, keep)
        steps = list(zip(*views, strict=True))
        for step in reversed(range(len(steps))):
            slope, flat_slope, own, column, carried, kept = steps[step]
            slope.mul_(column)
            if step:
                steps[step - 1][2].addcmul_((own * carried).addmm_(flat_slope, weight), kept)
        inputs = torch.cat([flat[..., : 2 * weight.shape[1]], total * through], -1)
        return inputs, flat.flatten(0, 1).T @ before.flatten(0, 1), flat.sum((0, 1)), None


def gru_sequence(cell: nn.GRUCell, inputs: Tensor, keep: Tensor) -> Tensor:
    """The states of ``cell`` from a zero start, ``[steps, batch, hidden]``.

    Args:
        cell: holds the weights.
        inputs: ``[steps, batch, size]``.
        keep: zero where the state is cleared before the step, else one, ``[steps, batch, 1]``.
    """
    bias = cell.bias_hh if cell.bias else inputs.new_zeros(3 * cell.hidden_size)
    projected = nn.functional.linear(inputs, cell.weight_ih, cell.bias_ih)
    return _Unroll.apply(projected, cell.weight_hh, bias, keep)
