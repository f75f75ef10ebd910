"""A GRU over whole sequences that restart wherever an episode does.

``nn.GRU`` cannot reset its state partway. Autograd through a loop of cells, compiled or not,
takes twice as long as the backward pass here, which does for all the steps at once whatever
does not depend on the previous step.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch._higher_order_ops.scan import scan_op
from torch.fx.experimental.proxy_tensor import get_proxy_mode

Step = Callable[..., tuple[Tensor, Tensor]]


def scan(step: Step, carry: Tensor, sequences: Sequence[Tensor], *constants: Tensor) -> Tensor:
    """Stack the outputs of ``carry, output = step(carry, *slices, *constants)`` along time.

    When traced it stays one loop, so compiling takes no longer for longer sequences.
    """
    if get_proxy_mode() is not None and not torch.is_grad_enabled():

        def unaliased(*arguments: Tensor) -> list[Tensor]:
            return [value.clone() for value in step(*arguments)]

        return scan_op(unaliased, [carry], [x.contiguous() for x in sequences], constants)[1]
    outputs = []
    for slices in zip(*sequences, strict=True):
        carry, output = step(carry, *slices, *constants)
        outputs.append(output)
    return torch.stack(outputs)


def _gates(inputs: Tensor, state: Tensor, weight: Tensor, bias: Tensor) -> tuple[Tensor, ...]:
    """The reset gate, the update gate, the state's term of the candidate, and the candidate."""
    size = state.shape[-1]
    gate_inputs, candidate_input = inputs.split_with_sizes([2 * size, size], -1)
    gate_terms, term = torch.addmm(bias, state, weight).split_with_sizes([2 * size, size], -1)
    reset, update = (gate_inputs + gate_terms).sigmoid().chunk(2, -1)
    return reset, update, term, torch.addcmul(candidate_input, reset, term).tanh()


def _forward_step(
    state: Tensor, inputs: Tensor, keep: Tensor, weight: Tensor, bias: Tensor
) -> tuple[Tensor, Tensor]:
    state = state * keep
    _, update, _, candidate = _gates(inputs, state, weight, bias)
    return (state := torch.lerp(candidate, state, update)), state


def _backward_step(
    carried: Tensor, given: Tensor, slopes: Tensor, update: Tensor, keep: Tensor, weight: Tensor
) -> tuple[Tensor, Tensor]:
    total = given + carried
    by_terms = (slopes * total.unsqueeze(1)).flatten(1)
    return torch.addmm(total * update, by_terms, weight) * keep, total


class _Unroll(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor, keep: Tensor) -> Tensor:
        start = inputs.new_zeros(inputs.shape[1], weight.shape[1])
        fixed = weight.detach().T.contiguous(), bias.detach()
        states = scan(_forward_step, start, (inputs.detach(), keep), *fixed)
        ctx.save_for_backward(inputs, weight, bias, keep, states)
        return states

    @staticmethod
    def backward(ctx: Any, given: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:  # type: ignore[override]
        inputs, weight, bias, keep, states = (saved.detach() for saved in ctx.saved_tensors)
        before = torch.cat([torch.zeros_like(states[:1]), states[:-1]]) * keep
        gates = _gates(inputs.flatten(0, 1), before.flatten(0, 1), weight.T, bias)
        reset, update, term, candidate = (gate.reshape(before.shape) for gate in gates)
        # The slopes of the new state, by the candidate's input and by each of the state's terms.
        by_input = (1 - update) * (1 - candidate.square())
        by_term = by_input * reset
        by_reset = by_term * term * (1 - reset)
        by_update = (before - candidate) * update * (1 - update)
        slopes = torch.stack([by_reset, by_update, by_term], 2)
        backwards = [sequence.flip(0) for sequence in (given, slopes, update, keep)]
        total = scan(_backward_step, torch.zeros_like(given[0]), backwards, weight).flip(0)
        terms = (slopes * total.unsqueeze(2)).flatten(2).flatten(0, 1)
        gradient = torch.cat([by_reset * total, by_update * total, by_input * total], -1)
        return gradient, terms.T @ before.flatten(0, 1), terms.sum(0), None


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
