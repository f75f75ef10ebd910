"""A network for agents that see a list of units, and have an action aimed at each opponent."""

from dataclasses import dataclass
from typing import Any

import torch
from benchmarl.models import MlpConfig
from benchmarl.models.common import Model, ModelConfig
from tensordict import TensorDictBase
from torch import Tensor, nn

from benchmarl_explore.errors import require, require_positive
from benchmarl_explore.yaml_files import CONF

SWITCH_OFF = -1e4  # Added before the ReLU of a unit that is out of sight.
INPUT_GAIN, POOL_GAIN, AIM_GAIN = 3.0, 0.5, 0.3  # For features of about 0 to 1.


class UnitNetwork(nn.Module):
    """Encodes all teammates with one layer and all targets with another, and sums each kind.

    The value of aiming at a target is the product of its code with a query from the trunk. So
    what is learned about one target holds for all, where a perceptron learns each on its own. A
    bias for each target's place lets a team agree on one of several that look alike.

    Args:
        mates: the teammates' blocks, with which the input starts.
        targets: the blocks after those. The last so many outputs are aimed at them.
        rest: the inputs after the blocks.
        config: the sizes.
    """

    def __init__(self, mates: int, targets: int, rest: int, config: "UnitsConfig") -> None:
        super().__init__()
        size, code, width = config.unit_size, config.code_size, config.width
        self.kinds = [mates, targets]
        self.input_sizes = [(mates + targets) * size, rest]
        self.own_sizes = [code, code, width]
        self.output_sizes = [config.plain_actions, 1, code]
        self.own = nn.Linear(rest, sum(self.own_sizes))
        self.encoders = nn.Parameter((2 * torch.rand(2, size, code) - 1) / size**0.5)
        self.places = nn.Parameter(0.1 * torch.randn(targets, 1, code))
        self.pooled = nn.Linear(2 * code, width)
        self.trunk = nn.Sequential(
            nn.Linear(width, width), nn.ReLU(), nn.Linear(width, sum(self.output_sizes))
        )

    def forward(self, inputs: Tensor) -> Tensor:
        """``[*, actions]`` from ``[*, inputs]``."""
        blocks, rest = inputs.flatten(0, -2).split(self.input_sizes, 1)
        blocks = blocks.unflatten(1, (sum(self.kinds), -1)).transpose(0, 1)
        unseen = (blocks.abs().sum(-1, keepdim=True) == 0).to(blocks.dtype)
        mates, targets = torch.cat([blocks, 1 - unseen, unseen], -1).split(self.kinds)
        for_mates, for_targets, own = self.own(rest).split(self.own_sizes, 1)
        no_places = self.places.new_zeros(len(mates), *self.places.shape[1:])
        mates = _encode(mates, self.encoders[0], no_places, for_mates)
        targets = _encode(targets, self.encoders[1], self.places, for_targets)
        pooled = self.pooled(POOL_GAIN * torch.cat([mates.sum(0), targets.sum(0)], 1))
        plain, shared, query = self.trunk((pooled + own).relu_()).split(self.output_sizes, 1)
        # A product with a vector, since the gradient of `sum` would have slow strides.
        aimed = ((targets * query) @ query.new_full(query.shape[1:], AIM_GAIN)).T
        return (torch.cat([plain, aimed], 1) + shared).view(*inputs.shape[:-1], -1)


def _encode(blocks: Tensor, weight: Tensor, places: Tensor, own: Tensor) -> Tensor:
    """``[units, batch, code]``. Two flags end each block, so one product also biases and masks."""
    shared = (INPUT_GAIN * weight).expand(len(blocks), -1, -1)
    weights = torch.cat([shared, places, torch.full_like(places, SWITCH_OFF)], 1)
    return torch.baddbmm(own, blocks, weights).relu_()


class Units(Model):
    """:class:`UnitNetwork` as a BenchMARL model, for the shared policy of a group."""

    def __init__(
        self, unit_size: int, plain_actions: int, code_size: int, width: int, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        config = UnitsConfig(unit_size, plain_actions, code_size, width)
        require_positive(config, "model", "unit_size", "plain_actions", "code_size", "width")
        require(self.share_params, "experiment.share_policy_params", False, "true for this model")
        inputs = sum(self.input_spec[key].shape[1:].numel() for key in self.in_keys)
        actions = self.output_leaf_spec.shape[-1]
        mates, targets = self.n_agents - 1, actions - plain_actions
        require(targets > 0, "model.plain_actions", plain_actions, f"below the {actions} actions")
        rest = inputs - (mates + targets) * unit_size
        fits = f"small enough for {mates} teammates, {targets} targets and more in {inputs} inputs"
        require(rest > 0, "model.unit_size", unit_size, fits)
        self.network = UnitNetwork(mates, targets, rest, config).to(self.device)

    def _forward(self, tensordict: TensorDictBase) -> TensorDictBase:
        parts = [tensordict.get(key).flatten(tensordict.ndim + 1) for key in self.in_keys]
        return tensordict.set(self.out_key, self.network(torch.cat(parts, -1)))


@dataclass
class UnitsConfig(ModelConfig):
    """The settings in ``conf/model/layers/units.yaml``."""

    unit_size: int
    plain_actions: int
    code_size: int
    width: int

    @staticmethod
    def associated_class() -> type[Model]:
        """The model that this config builds."""
        return Units

    def get_model(self, *args: Any, **kwargs: Any) -> Model:
        """A critic, which BenchMARL copies from the policy's config by default, is a perceptron."""
        if not self.is_critic:
            return super().get_model(*args, **kwargs)
        plain = MlpConfig([self.width] * 2, nn.Linear, nn.ReLU)
        plain.is_critic = True
        return plain.get_model(*args, **kwargs)

    @classmethod
    def get_from_yaml(cls, path: str | None = None) -> "UnitsConfig":
        """The shipped settings, or those in ``path``."""
        return super().get_from_yaml(path or str(CONF / "model" / "layers" / "units.yaml"))
