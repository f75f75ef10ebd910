"""Builds the agents' networks from BenchMARL's model configs."""

import math
from functools import partial
from typing import Any

import torch
from benchmarl.models import EnsembleModelConfig, GruConfig, LstmConfig, MlpConfig
from benchmarl.models.common import ModelConfig
from tensordict import TensorDict
from torch import Tensor, nn
from torchrl.data import Composite, Unbounded
from torchrl.modules import MLP

from benchmarl_explore.data.layout import TeamLayout
from benchmarl_explore.errors import UserError
from benchmarl_explore.modules.agents import Body, FeedForward, Recurrent, Separate
from benchmarl_explore.modules.perceptron import Perceptron

NATIVE = (MlpConfig, GruConfig, LstmConfig)
MLP_FIELDS = (
    "num_cells",
    "layer_class",
    "activation_class",
    "activation_kwargs",
    "norm_class",
    "norm_kwargs",
)


def group_model(config: ModelConfig, group: str) -> ModelConfig:
    """The model config of one group."""
    return config.model_configs_map[group] if isinstance(config, EnsembleModelConfig) else config


def _mlp(config: ModelConfig, prefix: str, inputs: int, outputs: int) -> nn.Module:
    settings = {name: getattr(config, prefix + name) for name in MLP_FIELDS}
    return Perceptron(*MLP(inputs, outputs, **settings))


def _native(config: ModelConfig, inputs: int, outputs: int) -> Body:
    if isinstance(config, MlpConfig):
        return FeedForward(_mlp(config, "", inputs, outputs))
    cell = nn.GRUCell if isinstance(config, GruConfig) else nn.LSTMCell
    sizes = [inputs] + [config.hidden_size] * (config.n_layers - 1)
    cells: list[nn.RNNCellBase] = [cell(size, config.hidden_size, config.bias) for size in sizes]
    return Recurrent(cells, _mlp(config, "mlp_", config.hidden_size, outputs), config.dropout)


class StockModel(nn.Module):
    """Any other BenchMARL model without memory, given the observation in its original shapes."""

    def __init__(
        self, config: ModelConfig, layout: TeamLayout, inputs: int, **settings: Any
    ) -> None:
        super().__init__()
        self.group, agents = layout.group, layout.n_agents
        self.shapes = dict(layout.observation_shapes)
        if inputs > layout.observation_size:
            self.shapes["context"] = (inputs - layout.observation_size,)

        def spec(shapes: dict[Any, tuple[int, ...]]) -> Composite:
            leaves = {key: Unbounded((agents, *shape)) for key, shape in shapes.items()}
            return Composite({self.group: Composite(leaves, shape=(agents,))})

        self.model = config.get_model(
            input_spec=spec(self.shapes),
            output_spec=spec({"action_value": (layout.n_actions,)}),
            agent_group=self.group,
            input_has_agent_dim=True,
            n_agents=agents,
            centralised=False,
            **settings,
        )

    def forward(self, inputs: Tensor) -> Tensor:
        """Action values from ``[*batch, agents, size]``."""
        flat = inputs.flatten(0, -3)
        parts = flat.split([math.prod(shape) for shape in self.shapes.values()], -1)
        shaped = zip(self.shapes.items(), parts, strict=True)
        agents = TensorDict(
            {key: x.unflatten(-1, shape) for (key, shape), x in shaped}, flat.shape[:2]
        )
        values = self.model(TensorDict({self.group: agents}, flat.shape[:1]))
        return values[self.group, "action_value"].unflatten(0, inputs.shape[:-2])


def make_body(
    config: ModelConfig,
    layout: TeamLayout,
    inputs: int,
    shared: bool,
    action_spec: Composite,
    device: torch.device,
) -> Body:
    """The network that ``config`` describes, from ``inputs`` entries to action values."""
    if type(config) in NATIVE:
        make = partial(_native, config, inputs, layout.n_actions)
        return make() if shared else Separate(make, layout.n_agents)
    if config.is_rnn:
        raise UserError(
            "A recurrent layer inside another model is not supported by this algorithm: "
            "use model=layers/gru or model=layers/lstm."
        )
    settings = {"share_params": shared, "action_spec": action_spec, "device": device}
    return FeedForward(StockModel(config, layout, inputs, **settings))
