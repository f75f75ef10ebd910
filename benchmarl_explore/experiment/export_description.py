"""What a program needs to know in order to feed an exported policy and use its actions."""

from typing import Any

from tensordict import NestedKey
from torch import Tensor


def converter_group(experiment: Any, group: str) -> Any:
    """How a Python simulator's observations and actions are translated. None for other tasks."""
    converter = getattr(experiment.test_env, "converter", None)
    return converter and next(each for each in converter.groups if each.name == group)


def _part(leaf: Any, place: tuple[slice, ...]) -> dict[str, Any]:
    if leaf.listed:
        form = f"{leaf.max_items} rows: each flattened item followed by a 1, then rows of zeros"
    elif leaf.image:
        form = "[height, width, channels], with its values unscaled"
        if leaf.side:
            form += f", resized to a longer side of {leaf.side} (bilinear, antialiased)"
    else:
        form = "as it is" if leaf.box else "gymnasium.spaces.flatten, so a Discrete is one-hot"
    part = {
        "path": [key if isinstance(key, int) else str(key) for key in leaf.path],
        "space": str(leaf.space),
        "form": form,
        "reshaped_to": list(leaf.shape),
        "fills": [[span.start, span.stop] for span in place],
    }
    return part if leaf.offset is None else part | {"subtract": leaf.offset.tolist()}


def describe_input(
    experiment: Any, group: str, key: NestedKey, example: Tensor, carried: bool
) -> dict[str, Any]:
    """One input: its shape, dtype and meaning, and where each agent's observation goes in it."""
    description: dict[str, Any] = {"shape": list(example.shape), "dtype": str(example.dtype)}
    if key == "is_init":
        return description | {"meaning": "True at an episode's first step, and False afterwards."}
    if carried:
        meaning = "Zeros at an episode's first step, and then the last output of this name."
    elif key[-1] == "action_mask":
        meaning = "True for each legal action, counted from 0. For an agent that has left, only 0."
    else:
        meaning = (
            "Raw values: the policy standardises them. Zeros pad, and stand for absent agents."
        )
    description |= {"meaning": meaning, "agents": list(experiment.group_map[group])}
    if (adapter := converter_group(experiment, group)) and key in adapter.observation_keys:
        description["parts"] = {
            str(agent): [_part(leaf, place) for leaf, name, place in slots if name == key]
            for agent, slots in zip(adapter.agents, adapter.slots, strict=True)
        }
    return description


def describe_actions(experiment: Any, group: str, outputs: dict[str, Tensor]) -> dict[str, Any]:
    """The outputs that are actions, and each agent's action space."""
    agents, spec = experiment.group_map[group], experiment.action_spec[group, "action"]
    if adapter := converter_group(experiment, group):
        spaces = [str(getattr(each, "box", each).space) for each in adapter.actions]
    elif hasattr(spec.space, "n"):
        spaces = [f"Discrete({spec.space.n})"] * len(agents)
    else:
        bounds = zip(spec.space.low.tolist(), spec.space.high.tolist(), strict=True)
        spaces = [f"Box({low}, {high})" for low, high in bounds]
    meanings = {
        "action": "Each agent's Box action, flattened. Entries beyond its own size are padding."
        if outputs["action"].is_floating_point()
        else "Each agent's Discrete action, as the environment takes it. For several choices, "
        "their row-major index.",
        "choices": "The values of each agent's choices, in the order of its space, then padding.",
    }
    described = {
        name: {"shape": list(x.shape), "dtype": str(x.dtype), "meaning": meanings[name]}
        for name, x in outputs.items()
        if name in meanings
    }
    return described | {"spaces": dict(zip(agents, spaces, strict=True))}
