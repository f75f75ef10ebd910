"""A multi-layer perceptron with less overhead than ``nn.Sequential`` on small batches."""

from typing import Any

import torch
from torch import Tensor, nn


class _Tanh(torch.autograd.Function):
    """``tanh`` in place, by way of the sigmoid, whose CPU kernel can be four times as fast."""

    @staticmethod
    def forward(ctx: Any, values: Tensor) -> Tensor:
        ctx.mark_dirty(values)
        ctx.save_for_backward(_tanh_(values))
        return values

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:  # type: ignore[override]
        return torch.ops.aten.tanh_backward(gradient, *ctx.saved_tensors)


def _tanh_(values: Tensor) -> Tensor:
    values.add_(values).sigmoid_()
    return values.add_(values).sub_(1)


class Perceptron(nn.Sequential):
    """Layers over the last dimension. They run on one matrix, and activations work in place."""

    def forward(self, input: Tensor) -> Tensor:
        """``[*, outputs]`` from ``[*, inputs]``."""
        values, fresh = input.flatten(0, -2), False
        for layer in self:
            kind = type(layer)
            if type(layer) is nn.Linear:
                values = nn.functional.linear(values, layer.weight, layer.bias)
            elif fresh and kind is nn.ReLU:
                values = values.relu_()
            elif fresh and kind is nn.Tanh and values.is_cpu:
                values = _Tanh.apply(values) if values.requires_grad else _tanh_(values)
            else:
                values = layer(values)
            fresh = kind is nn.Linear
        return values.view(*input.shape[:-1], -1)
