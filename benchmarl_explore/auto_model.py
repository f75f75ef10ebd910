"""The default model of a user's task, which follows from its observations."""

from dataclasses import dataclass
from typing import Any

from benchmarl.models import CnnConfig, DeepsetsConfig, MlpConfig
from benchmarl.models.common import Model, ModelConfig
from torch import nn
from torchrl.data import Composite

CHANNELS = 16
FEATURE_MAP = 12
"""Convolutions halve an image until its longer side is at most this."""


@dataclass
class AutoConfig(MlpConfig):
    """A perceptron, which comes after convolutions for images and after pooling for sets."""

    def choose(self, shapes: list[tuple[int, ...]]) -> ModelConfig:
        """The model for inputs of these shapes, without the agents' dimension."""
        settings = {name: getattr(self, name) for name in MlpConfig.__dataclass_fields__}
        if sides := [max(shape[:2]) for shape in shapes if len(shape) == 3]:
            halvings = ((max(sides) - 1) // FEATURE_MAP).bit_length()
            strides = [2] * halvings + [1] * (2 - halvings)
            del settings["num_feature_dims"]
            return CnnConfig(
                cnn_num_cells=[CHANNELS] * len(strides),
                cnn_kernel_sizes=3,
                cnn_strides=strides,
                cnn_paddings=1,
                cnn_activation_class=self.activation_class,
                # BenchMARL's algorithms pass raw bytes, so the scale has to be taken out.
                cnn_norm_class=nn.GroupNorm,
                cnn_norm_kwargs={"num_groups": 1, "num_channels": CHANNELS},
                **{f"mlp_{name}": value for name, value in settings.items()},
            )
        if any(len(shape) == 2 for shape in shapes) and self.num_feature_dims == 1:
            return DeepsetsConfig(
                aggr="sum",
                local_nn_num_cells=[64],
                local_nn_activation_class=self.activation_class,
                out_features_local_nn=64,
                global_nn_num_cells=self.num_cells,
                global_nn_activation_class=self.activation_class,
            )
        return MlpConfig(**settings)

    def get_model(self, input_spec: Composite, **arguments: Any) -> Model:
        """Build what :meth:`choose` gives."""
        first = int(arguments["input_has_agent_dim"])
        chosen = self.choose([leaf.shape[first:] for leaf in input_spec.values(True, True)])
        chosen.is_critic = self.is_critic
        return chosen.get_model(input_spec=input_spec, **arguments)
