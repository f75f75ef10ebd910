"""Maps a parallel environment's dicts by agent to arrays by group."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from benchmarl_explore.errors import UserError


def _without_mask(observed: Any) -> Any:
    """An observation or its space, less PettingZoo's ``action_mask`` entry."""
    if not isinstance(observed, Mapping) or "action_mask" not in observed.keys():
        return observed
    rest = {key: observed[key] for key in observed.keys() if key != "action_mask"}
    return spaces.Dict(rest) if isinstance(observed, spaces.Space) else rest


class Seat:
    """One agent's spaces."""

    def __init__(self, env: Any, name: Any) -> None:
        self.name = name
        self.space = _without_mask(env.observation_space(name))
        self.action_space = action = env.action_space(name)
        if not isinstance(self.space, spaces.Space) or not self.space.is_np_flattenable:
            raise UserError(
                f"Agent '{name}' observes {self.space}, "
                "which is not a Gymnasium space of fixed size."
            )
        if not isinstance(action, spaces.Discrete | spaces.MultiDiscrete):
            raise UserError(
                f"Agent '{name}' acts in {action}. Only Discrete and MultiDiscrete are supported."
            )
        self.size = spaces.flatdim(self.space)
        self.n_actions = int(
            action.n if isinstance(action, spaces.Discrete) else action.nvec.prod()
        )

    def action(self, index: int) -> Any:
        """The environment's action for a number from zero."""
        space = self.action_space
        if isinstance(space, spaces.Discrete):
            return index + int(space.start)
        return np.reshape(np.unravel_index(index, space.nvec.ravel()), space.shape) + space.start

    def observation(self, observed: Any) -> np.ndarray:
        """A flat observation."""
        flat = np.asarray(spaces.flatten(self.space, _without_mask(observed)))
        if flat.size != self.size:
            raise UserError(
                f"Agent '{self.name}' observed {flat.size} values, but its space is {self.space}."
            )
        return flat

    def mask(self, observed: Any, info: Mapping[str, Any]) -> Any:
        """The legal actions, from the observation or the info."""
        source = observed if isinstance(observed, Mapping) and "action_mask" in observed else info
        mask = source.get("action_mask")
        if mask is not None and not (
            isinstance(self.action_space, spaces.Discrete) and len(mask) == self.n_actions
        ):
            raise UserError(
                f"The action mask of agent '{self.name}' does not fit {self.action_space}."
            )
        return True if mask is None else mask


class Group:
    """Agents that learn together. Smaller observations are padded and missing actions masked."""

    def __init__(self, seats: list[Seat]) -> None:
        self.seats = seats
        self.size = max(seat.size for seat in seats)
        self.n_actions = max(seat.n_actions for seat in seats)

    def read(
        self, observed: Mapping[Any, Any], infos: Mapping[Any, Any]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Observations and masks. An agent that is not there sees zeros and has one idle action."""
        observation = np.zeros((len(self.seats), self.size), np.float32)
        mask = np.zeros((len(self.seats), self.n_actions), bool)
        for index, seat in enumerate(self.seats):
            if seat.name in observed:
                observation[index, : seat.size] = seat.observation(observed[seat.name])
                mask[index, : seat.n_actions] = seat.mask(
                    observed[seat.name], infos.get(seat.name, {})
                )
        mask[:, 0] |= ~mask.any(1)
        return observation, mask

    def reward(self, rewards: Mapping[Any, float]) -> np.ndarray:
        """Each agent's reward. One that has left shares the mean of the others'."""
        given = [float(rewards[seat.name]) for seat in self.seats if seat.name in rewards]
        mean = sum(given) / max(len(given), 1)
        return np.array([[float(rewards.get(seat.name, mean))] for seat in self.seats], np.float32)


def seat_agents(env: Any, by_name: bool) -> dict[str, Group]:
    """One team called ``agents``, or a group for each prefix of names like ``scout_0``."""
    seats: dict[str, list[Seat]] = {}
    for name in env.possible_agents:
        prefix, _, number = str(name).rpartition("_")
        group = (prefix if number.isdigit() and prefix else str(name)) if by_name else "agents"
        seats.setdefault(group, []).append(Seat(env, name))
    return {group: Group(members) for group, members in seats.items()}
