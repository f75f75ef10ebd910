"""Google Research Football's academy scenarios, in the setting of both papers."""

import sys
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np
from gfootball.env import config, football_env, scenario_builder
from gymnasium import spaces

from benchmarl_explore.tasks.parallel.team import TeamSimulator

GOAL, OTHER_ENDING, ACTIONS = 100.0, -1.0, 19


class _FixedPlayers:
    """Passes a scenario's calls on to the builder, marking who can be controlled."""

    def __init__(self, builder: Any, players: Sequence[int]) -> None:
        self.builder = builder
        self.players = players

    def __getattr__(self, name: str) -> Any:
        return getattr(self.builder, name)

    def AddPlayer(self, x: float, y: float, role: Any) -> None:
        """Add the next player of the active team."""
        ours = self.builder._active_team == scenario_builder.Team.e_Left
        index = len(self.builder.config().left_team)
        self.builder.AddPlayer(x, y, role, controllable=not ours or index in self.players)


def fixed_level(level: str, players: Sequence[int]) -> str:
    """Register a copy of a stock scenario in which control never moves to another player."""
    stock = import_module(f"gfootball.scenarios.{level}")
    name = f"{level}_with_{'_'.join(map(str, players))}"
    module: Any = ModuleType(f"gfootball.scenarios.{name}")
    module.build_scenario = lambda builder: stock.build_scenario(_FixedPlayers(builder, players))
    sys.modules[module.__name__] = module
    return name


class Football(TeamSimulator):
    """A goal pays 100. Any other ending, the time limit included, pays -1.

    Args:
        level: the stock scenario.
        players: the controlled players of the left team.
        opponents: the players of the right team that are observed.
        max_steps: the time limit.
    """

    def __init__(
        self, level: str, players: Sequence[int], opponents: Sequence[int], max_steps: int
    ) -> None:
        self.players, self.opponents, self.max_steps = list(players), list(opponents), max_steps
        people = [f"agent_{i}" for i in range(len(players))] + [
            f"opponent_{i}" for i in range(len(opponents))
        ]
        self.state_feature_names = [
            f"{who}_{part}" for who in people for part in ("x", "y", "dx", "dy")
        ]
        self.state_feature_names += [f"ball_{part}" for part in ("x", "y", "z", "dx", "dy", "dz")]
        space = spaces.Box(-np.inf, np.inf, (len(self.state_feature_names),), np.float32)
        super().__init__([space] * len(players), ACTIONS)
        self.config = config.Config(
            {
                "level": fixed_level(level, players),
                "players": [f"agent:left_players={len(players)}"],
            }
        )
        self.env = football_env.FootballEnv(self.config)

    def _observe(self, views: list[dict[str, Any]]) -> list[np.ndarray]:
        """Each agent sees itself, then the others and the ball relative to itself."""
        self.raw = raw = views[0]
        self.controlled = [view["active"] for view in views]
        teams = (("left_team", self.players), ("right_team", self.opponents))
        self.people = np.vstack(
            [np.hstack([raw[t][who], raw[f"{t}_direction"][who]]) for t, who in teams]
        )
        self.ball = np.hstack([raw["ball"], raw["ball_direction"]])
        observed = []
        for index, player in enumerate(self.people[: len(self.players)]):
            others = np.delete(self.people, index, 0) - [*player[:2], 0, 0]
            ball = self.ball - [*player[:2], 0, 0, 0, 0]
            observed.append(np.hstack([player, others.ravel(), ball]))
        return observed

    def begin(self, seed: int) -> Sequence[Any]:
        """See :meth:`TeamSimulator.begin`."""
        self.config["game_engine_random_seed"] = seed
        self.config["reverse_team_processing"] = bool(seed % 2)  # The engine would keep the first.
        self.steps = 0
        return self._observe(self.env.reset())

    def advance(self, actions: list[int]) -> tuple[Sequence[Any], float, bool, bool]:
        """See :meth:`TeamSimulator.advance`."""
        # The engine's slots are not in the order of our players.
        ordered = [actions[self.players.index(player)] for player in self.controlled]
        views, _, ended, info = self.env.step(ordered)
        observed = self._observe(views)
        self.steps += 1
        scored = info["score_reward"] > 0
        retreated = self.ball[0] < 0 or (self.people[: len(self.players), 0] < 0).any()
        over = bool(ended or retreated)
        reward = GOAL if scored else OTHER_ENDING * (over or self.steps >= self.max_steps)
        return observed, reward, over, scored

    def state(self) -> np.ndarray:
        """The positions and directions of the observed players and the ball."""
        return np.hstack([self.people.ravel(), self.ball])

    def close(self) -> None:
        """Hand the engine back."""
        self.env.close()
