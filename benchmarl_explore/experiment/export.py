"""The greedy policy of each group as a program that needs only torch."""

from pathlib import Path
from typing import Any

import torch
from tensordict import NestedKey, TensorDict, TensorDictBase
from tensordict.nn import TensorDictModuleBase
from torch import Tensor, nn
from torch.fx.experimental.proxy_tensor import make_fx
from torchrl.envs import ExplorationType, set_exploration_type

from benchmarl_explore.run_folder import write_yaml


def _name(key: NestedKey) -> str:
    return key if isinstance(key, str) else "_".join(key[1:]).lstrip("_")


class PlainPolicy(nn.Module):
    """One group's policy from a dict of tensors to a dict of tensors.

    Args:
        policy: the group's TensorDict policy.
        example: a batch from the environment.
        group: the group's name.
    """

    def __init__(self, policy: TensorDictModuleBase, example: TensorDictBase, group: str) -> None:
        super().__init__()
        self.policy = policy
        self.group = group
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
        return {"action": data.get((self.group, "action")), **memory}


def export_policies(experiment: Any, folder: Path, batch: int = 1) -> list[Path]:
    """Write ``GROUP.pt2`` for ``batch`` teams at once, and ``GROUP.yaml`` with its inputs."""
    example = experiment.test_env.reset().reshape(-1)[[0] * batch].cpu()
    folder.mkdir(parents=True, exist_ok=True)
    paths = []
    for group in experiment.group_map:
        with torch.no_grad(), set_exploration_type(ExplorationType.DETERMINISTIC):
            plain = PlainPolicy(experiment.algorithm.get_policy_for_loss(group), example, group)
            inputs = {_name(key): example[key] for key in plain.inputs}
            program = _trace(plain, inputs)
        paths.append(folder / f"{group}.pt2")
        torch.export.save(program, paths[-1])
        shapes = {
            name: {"shape": list(x.shape), "dtype": str(x.dtype)} for name, x in inputs.items()
        }
        write_yaml(folder / f"{group}.yaml", shapes)
    return paths


def _trace(plain: PlainPolicy, inputs: dict[str, Tensor]) -> torch.export.ExportedProgram:
    """TorchRL's multi-agent networks cannot be exported, so record their bare operations first."""
    # The only values that a policy reads are in the argument checks of its distribution.
    graph = make_fx(lambda own: plain(own), _error_on_data_dependent_ops=False)(inputs)
    graph.graph.eliminate_dead_code()
    graph.recompile()
    return torch.export.export(graph, (inputs,), strict=False)
