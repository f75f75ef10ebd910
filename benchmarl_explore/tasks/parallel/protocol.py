"""PettingZoo's parallel interface, in the ways that people implement it."""

import re
from collections.abc import Container, Mapping
from typing import Any

import numpy as np

from benchmarl_explore.errors import UserError
from benchmarl_explore.tasks.parallel.actions import MASK_KEYS

SUCCESS_KEYS = ("success", "is_success")
_NOT_LOGGED = frozenset((*MASK_KEYS, *SUCCESS_KEYS))
_NUMBERS = (int, float, np.integer, np.floating, np.bool_)


def require_parallel(simulator: Any) -> None:
    """Refuse what is plainly something else, and say which task takes it."""
    name = type(simulator).__name__
    if hasattr(simulator, "agent_iter"):
        advice = "It is turn-based: use its parallel_env, or pettingzoo.utils.aec_to_parallel."
    elif not hasattr(simulator, "step"):
        advice = "It has no step method."
    elif hasattr(simulator, "full_action_spec"):
        advice = "Use task=custom/torchrl."
    elif hasattr(getattr(simulator, "action_space", None), "sample"):
        advice = "Use task=custom/gymnasium."
    else:
        return
    raise UserError(f"{name} is not a PettingZoo parallel environment. {advice}")


def by_agent(values: Any, agents: Any) -> Mapping[Any, Any]:
    """A mapping by agent from that, or from a sequence in the order of ``agents``."""
    if isinstance(values, Mapping):
        return values
    if not hasattr(values, "__len__") or len(values) != len(agents):
        raise UserError(f"Expected an entry for each of {len(agents)} agents, not {values!r:.200}.")
    return dict(zip(agents, values, strict=True))


def with_masks(infos: Any, masks: Any, agents: Any) -> dict[Any, Any]:
    """``infos`` with each agent's entry of the team's ``masks`` in the agent's own info."""
    return dict(infos) | {
        agent: {**(infos.get(agent) or {}), "action_mask": mask}
        for agent, mask in by_agent(masks, agents).items()
    }


class Simulator:
    """One environment, with its results checked and masks from its methods put in its infos."""

    def __init__(self, env: Any) -> None:
        require_parallel(env)
        self.env = env
        inner = getattr(env, "unwrapped", env)
        methods = (*MASK_KEYS, "get_avail_actions")
        self.mask_method = next((m for m in methods if callable(getattr(inner, m, None))), None)
        self.inner = inner

    def _infos(self, infos: Any) -> Mapping[Any, Any]:
        if self.mask_method is None:
            return infos or {}
        method = getattr(self.inner, self.mask_method)
        if self.mask_method == "action_mask":
            masks = {agent: method(agent) for agent in self.env.agents}
        else:
            masks = method()
        return with_masks(infos or {}, masks, self.env.possible_agents)

    def reset(self, seed: int) -> tuple[Mapping[Any, Any], Mapping[Any, Any]]:
        """The observations and the infos."""
        result = self.env.reset(seed=seed)
        if not isinstance(result, tuple | list) or len(result) != 2:
            raise UserError("reset() must return two dicts by agent: observations and infos.")
        for name in ("possible_agents", "agents"):
            if not len(getattr(self.env, name, ())):
                raise UserError(f"After reset(), the environment must list its agents in `{name}`.")
        return by_agent(result[0], self.env.possible_agents), self._infos(result[1])

    def step(self, actions: dict[Any, Any]) -> tuple[Any, Any, Any, list[Any], list[Any]]:
        """The observations, rewards and infos, the agents that play on, and those truncated."""
        result = self.env.step(actions)
        if len(result) != 5 or not hasattr(result[1], "get") or not hasattr(result[2], "get"):
            raise UserError(
                "step() must return five dicts by agent: observations, rewards, terminations, "
                "truncations and infos."
            )
        observed, rewards, ended, timed_out, infos = result
        staying = [a for a in self.env.agents if not (ended.get(a) or timed_out.get(a))]
        cut = [a for a in timed_out if timed_out[a] and not ended.get(a)]
        return observed, rewards, self._infos(infos), staying, cut

    def space(self, kind: str, agent: Any) -> Any:
        """An agent's ``observation`` or ``action`` space, from the method or from the dict."""
        method = getattr(self.env, f"{kind}_space", None)
        try:
            if callable(method):
                return method(agent)
            return (method or getattr(self.env, f"{kind}_spaces"))[agent]
        except (AttributeError, TypeError, KeyError) as error:
            raise UserError(f"{kind}_space('{agent}') failed: {error!r}.") from error

    def close(self) -> None:
        """Close the environment, if it can be."""
        getattr(self.env, "close", lambda: None)()


def reported_success(infos: Mapping[Any, Any]) -> bool | None:
    """Whether the team's info or any agent's reports success, or None if none mentions it."""
    sources = [infos, *(info for info in infos.values() if isinstance(info, Mapping))]
    flags = [np.any(info[key]) for info in sources for key in SUCCESS_KEYS if key in info]
    return any(flags) if flags else None


def reported_numbers(infos: Mapping[Any, Any], agents: Container[Any]) -> dict[str, list[float]]:
    """Each number in the infos, from every agent that gives it. Nested names are joined."""
    found: dict[str, list[float]] = {}
    for key, info in infos.items():
        if key not in agents:
            _gather({key: info}, "", found)
        elif info:
            _gather(info, "", found)
    return found


def _gather(info: Any, prefix: str, found: dict[str, list[float]]) -> None:
    for key, value in info.items() if hasattr(info, "items") else ():
        if key in _NOT_LOGGED:
            continue
        if isinstance(value, _NUMBERS):
            found.setdefault(f"{prefix}{key}", []).append(float(value))
        elif getattr(value, "shape", None) in ((), (1,)):
            _gather({key: value.item()}, prefix, found)
        else:
            _gather(value, f"{prefix}{key}_", found)


def metric_name(name: str) -> str:
    """A reported number's name in a form that suits a file and a TensorDict."""
    return re.sub(r"[^\w-]", "_", name).lstrip("_")[:80] or "value"
