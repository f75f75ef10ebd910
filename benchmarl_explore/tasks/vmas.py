"""VMAS: the stock tasks with time-outs told apart, and versions that pay only on success."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

from tensordict import TensorDictBase
from torch import Tensor
from torchrl.envs import EnvBase, Transform

from benchmarl_explore.tasks import snapshot
from benchmarl_explore.tasks.base import ExploreTask, TaskList
from benchmarl_explore.tasks.outcome import Outcome

_ENDS_ONLY_ON_SUCCESS = (
    "dispersion",
    "dropout",
    "navigation",
    "passage",
    "transport",
    "reverse_transport",
)
SUCCEEDED: dict[str, Callable[[Any], Tensor]] = {
    **dict.fromkeys(_ENDS_ONLY_ON_SUCCESS, lambda scenario: scenario.done()),
    "give_way": lambda scenario: scenario.goal_reached,
    "football": lambda scenario: scenario._sparse_reward_blue > 0,
}
_MOTION = ["x", "y", "vx", "vy"]
_BALL = ["force_x", "force_y", "from_ball_x", "from_ball_y", "from_ball_vx", "from_ball_vy"]
OBSERVED = {
    "dispersion": _MOTION,
    "give_way": _MOTION,
    "dropout": [*_MOTION, "to_goal_x", "to_goal_y", "goal_eaten"],
    "navigation": [*_MOTION, "from_goal_x", "from_goal_y"],
    "football": [*_BALL, "ball_from_goal_x", "ball_from_goal_y"],
}


class VmasOutcome(Outcome):
    """Asks the scenario whether an episode ended by its rules or by the clock."""

    def __init__(self, succeeded: Callable[[Any], Tensor] | None) -> None:
        super().__init__(has_success=succeeded is not None)
        self.succeeded = succeeded

    def ending(self, after: TensorDictBase) -> tuple[Tensor, Tensor]:
        """See :meth:`Outcome.ending`."""
        scenario = self.parent.base_env.scenario
        over = scenario.done()
        return over, over if self.succeeded is None else self.succeeded(scenario)


class VmasStockClass(ExploreTask):
    """A stock VMAS task."""

    def get_env_fun(
        self, num_envs: int, continuous_actions: bool, seed: int | None, device: str
    ) -> Callable[[], EnvBase]:
        """A batch of worlds, with BenchMARL's settings."""
        from benchmarl_explore.tasks.vmas_env import FastVmasEnv, Simulator

        settings = {"clamp_actions": True, **deepcopy(self.config), "seed": seed, "device": device}
        settings |= {"num_envs": num_envs, "continuous_actions": continuous_actions}
        groups = settings.pop("group_map", None)
        return lambda: FastVmasEnv(Simulator(self.name.lower(), **settings), group_map=groups)

    def supports_continuous_actions(self) -> bool:
        """Yes."""
        return True

    def get_env_transforms(self, env: EnvBase) -> list[Transform]:
        """Tell time-outs from termination, and report success where the scenario defines it."""
        return [VmasOutcome(SUCCEEDED.get(self.name.lower()))]

    def feature_names(self, env: EnvBase) -> list[str] | None:
        """The leading entries of each agent's observation by name, and the rest by number."""
        (group, agents), *others = self.group_map(env).items()
        if others or self.name.lower() not in OBSERVED or self.config.get("dict_obs"):
            return None
        size = env.full_observation_spec[group, "observation"].shape[-1]
        known = OBSERVED[self.name.lower()]
        each = known + [f"obs_{index}" for index in range(len(known), size)]
        return [f"{agent}_{name}" for agent in agents for name in each]

    def save_env(self, env: EnvBase) -> dict[str, Any]:
        """Every tensor of the world and the scenario."""
        return {"steps": env._env.steps, "scenario": snapshot.take(env.scenario)}

    def load_env(self, env: EnvBase, state: dict[str, Any]) -> None:
        """Put back what :meth:`save_env` gave."""
        env.step(env.reset().update(env.full_action_spec.zero()))  # Some tables appear only now.
        env._env.steps = state["steps"].to(env.device)
        snapshot.restore(env.scenario, state["scenario"], env.device)

    @staticmethod
    def env_name() -> str:
        """The family's folder in ``conf/task``."""
        return "vmas"


class VmasSparseClass(VmasStockClass):
    """A VMAS task without its shaping rewards."""

    @staticmethod
    def env_name() -> str:
        """The family's folder in ``conf/task``."""
        return "vmas_sparse"


VmasSparseTask = TaskList.of("VmasSparseTask", VmasSparseClass)
