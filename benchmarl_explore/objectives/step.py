"""One learner's whole update on bare tensors: loss, gradient, clipping and Adam."""

from collections.abc import Callable
from typing import Any

import torch
from tensordict.nn import CudaGraphModule
from torch import Tensor, nn

from benchmarl_explore.objectives.team_q import Lesson, TeamQLoss


def _gather(parameters: list[nn.Parameter]) -> Tensor:
    """One vector that holds all the parameters, which become views of it."""
    flat = nn.utils.parameters_to_vector(parameters).detach()
    nn.utils.vector_to_parameters(flat, parameters)
    return flat


class QStep:
    """Updates a :class:`TeamQLoss`, whose parameters it gathers into one vector.

    Clipping, Adam and the target update are then one call each, however many layers there are.
    An update has fixed shapes and never waits for the device, so a CUDA graph can replay it.

    Args:
        loss: the learner.
        adam: the arguments of ``torch.optim.Adam``.
        clip: the limit on the gradient, if any.
        clip_norm: limit its norm, and not each entry.
        cuda_graph: capture the update for each shape of batch, and replay it.
        compile: pass the loss through ``torch.compile``.
    """

    def __init__(
        self,
        loss: TeamQLoss,
        adam: dict[str, Any],
        clip: float | None,
        clip_norm: bool,
        cuda_graph: bool = False,
        compile: bool = False,
    ) -> None:
        self.loss = loss
        self.learn = torch.compile(loss.learn, dynamic=False) if compile else loss.learn
        self.clip = clip
        self.clip_norm = clip_norm
        self.cuda_graph = cuda_graph
        self.parameters = loss.online_parameters()
        self.online = _gather(self.parameters)
        self.target = _gather(loss.target_parameters())
        self.online.grad = self.gradient = torch.zeros_like(self.online)
        defaults: dict[str, Any] = {
            "fused": not adam.get("foreach"),
            "capturable": cuda_graph and self.online.is_cuda,
        }
        self.optimizer = torch.optim.Adam([self.online], **defaults | adam)
        self._graphs: dict[torch.Size, Callable[..., tuple[Tensor, Tensor, Tensor]]] = {}

    def update(self, *lesson: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Learn from a :class:`Lesson`'s tensors. Returns the loss, gradient norm and errors."""
        loss, errors = self.learn(Lesson(*lesson))
        gradients = torch.autograd.grad(loss, self.parameters, materialize_grads=True)
        torch.cat([gradient.reshape(-1) for gradient in gradients], out=self.gradient)
        norm = self.gradient.norm()
        if self.clip is not None and self.clip_norm:
            self.gradient.mul_((self.clip / (norm + 1e-6)).clamp_(max=1))
        elif self.clip is not None:
            self.gradient.clamp_(-self.clip, self.clip)
        self.optimizer.step()
        return loss.detach(), norm, errors

    def __call__(self, lesson: Lesson) -> tuple[Tensor, Tensor, Tensor]:
        """:meth:`update`, through a CUDA graph if that was asked for."""
        if not self.cuda_graph:
            return self.update(*lesson)
        if lesson.valid.shape not in self._graphs:  # Sequences only grow, so drop the old one.
            self._graphs = {lesson.valid.shape: CudaGraphModule(self.update, warmup=3)}
        loss, norm, errors = self._graphs[lesson.valid.shape](*lesson)
        return loss.clone(), norm.clone(), errors.clone()
