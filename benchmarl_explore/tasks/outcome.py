"""A transform that tells termination from time-out, and success from failure."""

import torch
from tensordict import TensorDictBase
from torch import Tensor
from torchrl.data import Composite
from torchrl.envs import Transform

from benchmarl_explore.tasks.base import SUCCESS
from benchmarl_explore.tasks.team_env import flag_spec


class Outcome(Transform):
    """Corrects ``terminated`` for an environment that reports every ending as one.

    Args:
        has_success: whether to write the success signal too.
    """

    def __init__(self, has_success: bool) -> None:
        super().__init__()
        self.has_success = has_success

    def ending(self, after: TensorDictBase) -> tuple[Tensor, Tensor]:
        """Whether the task itself is over, and whether it is won. Called when any episode ends."""
        raise NotImplementedError

    def _write(
        self, data: TensorDictBase, done: Tensor, over: Tensor, won: Tensor
    ) -> TensorDictBase:
        data.set("terminated", done & over).set("truncated", done & ~over)
        return data.set(SUCCESS, done & won) if self.has_success else data

    def _step(self, tensordict: TensorDictBase, next_tensordict: TensorDictBase) -> TensorDictBase:
        done = next_tensordict.get("done")
        over, won = self.ending(next_tensordict) if done.any() else (done, done)
        return self._write(next_tensordict, done, over.view(done.shape), won.view(done.shape))

    def _reset(
        self, tensordict: TensorDictBase, tensordict_reset: TensorDictBase
    ) -> TensorDictBase:
        done = tensordict_reset.get("done")
        return self._write(tensordict_reset, done, done, torch.zeros_like(done))

    def transform_output_spec(self, output_spec: Composite) -> Composite:
        """Declare ``truncated`` and the success signal."""
        output_spec = output_spec.clone()
        flag = flag_spec().expand(*output_spec.shape, 1).to(output_spec.device or "cpu")
        output_spec["full_done_spec", "truncated"] = flag
        if self.has_success:
            output_spec[("full_observation_spec", *SUCCESS)] = flag.clone()
        return output_spec
