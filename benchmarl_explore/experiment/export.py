"""The greedy policy of each group as a program that needs only torch."""

from pathlib import Path
from typing import Any

import torch
from tensordict import NestedKey, TensorDict, TensorDictBase
from tensordict.nn import TensorDictModuleBase
from torch import Tensor, nn
from torch.fx.experimental.proxy_tensor import make_fx
from torchrl.envs import ExplorationType, set_exploration_type

from benchmarl_explore.experiment.export_actions import Boxes, Choices
from benchmarl_explore.experiment.export_description import (
    converter_group,
    describe_actions,
    describe_input,
)
from benchmarl_explore.run_folder import write_yaml


def _name(key: NestedKey) -> str:
    return key if isinstance(key, str) else "_".join(key[1:]).lstrip("_")


class PlainPolicy(nn.Module):
    """One group's policy from a dict of tensors to a dict of tensors.

    Args:
        policy: the group's TensorDict policy.
        example: a batch from the environment.
        group: the group's name.
        decode: turns its actions into the environment's, where they differ.
    """

    def __init__(
        self,
        policy: TensorDictModuleBase,
        example: TensorDictBase,
        group: str,
        decode: nn.Module | None,
    ) -> None:
        super().__init__()
        self.policy = policy
        self.group = group
        self.decode = decode
        self.n_agents = example[group].shape[-1]
        present = example.keys(True, True)
        self.inputs = [key for key in dict.fromkeys(policy.in_keys) if key in present]
        self.carried = [
            key for key in self.inputs if ("next", *key) in policy(example.copy()).keys(True, True)
        ]

    def forward(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        """The ``action``, and the next value of every input that is the agents' memory."""
        batch = next(iter(inputs.values())).shape[0]
        data = TensorDict({self.group: TensorDict({}, [batch, self.n_agents])}, [batch])
        for key in self.inputs:
            data.set(key, inputs[_name(key)].clone(memory_format=torch.contiguous_format))
        data = self.policy(data)
        memory = {_name(key): data.get(("next", *key)) for key in self.carried}
        action = data.get((self.group, "action"))
        return ({"action": action} if self.decode is None else self.decode(action)) | memory


def export_policies(experiment: Any, folder: Path, batch: int = 1) -> list[Path]:
    """Write ``GROUP.pt2`` for ``batch`` teams at once, with its inputs and actions beside it."""
    example = experiment.test_env.reset().reshape(-1)[[0] * batch].cpu()
    folder.mkdir(parents=True, exist_ok=True)
    paths = []
    for group in experiment.group_map:
        adapter = converter_group(experiment, group)
        decode = adapter and (Boxes if adapter.continuous else Choices)(adapter.actions)
        with torch.no_grad(), set_exploration_type(ExplorationType.DETERMINISTIC):
            policy = experiment.algorithm.get_policy_for_loss(group)
            plain = PlainPolicy(policy, example, group, decode)
            inputs = {_name(key): example[key] for key in plain.inputs}
            outputs, program = plain(inputs), _trace(plain, inputs)
        paths.append(folder / f"{group}.pt2")
        torch.export.save(program, paths[-1])
        described = {
            _name(key): describe_input(experiment, group, key, example[key], key in plain.carried)
            for key in plain.inputs
        }
        write_yaml(folder / f"{group}.yaml", described)
        write_yaml(folder / f"{group}_actions.yaml", describe_actions(experiment, group, outputs))
    return paths


def _trace(plain: PlainPolicy, inputs: dict[str, Tensor]) -> torch.export.ExportedProgram:
    """TorchRL's multi-agent networks cannot be exported, so record their bare operations first."""
    # The only values that a policy reads are in the argument checks of its distribution.
    graph = make_fx(lambda tensors: plain(tensors), _error_on_data_dependent_ops=False)(inputs)
    graph.graph.eliminate_dead_code()
    graph.recompile()
    weights = {name: tensor.clone() for name, tensor in graph.state_dict().items()}
    graph.load_state_dict(weights, assign=True)  # They were views of one flat tensor.
    return torch.export.export(graph, (inputs,), strict=False)
