"""VMAS: the stock tasks with time-outs told apart, and versions that pay only on success."""

from collections.abc import Callable
from typing import Any

from benchmarl.environments import VmasClass
from tensordict import TensorDictBase
from torch import Tensor
from torchrl.envs import EnvBase, Transform

from benchmarl_explore.tasks import snapshot
from benchmarl_explore.tasks.base import ExploreTask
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


class VmasOutcome(Outcome):
    """Asks the scenario whether an episode ended by its rules or by the clock."""

    def __init__(self, name: str) -> None:
        super().__init__(has_success=name in SUCCEEDED)
        self.name = name

    def judge(self, after: TensorDictBase) -> tuple[Tensor, Tensor]:
        """See :meth:`Outcome.judge`."""
        scenario = self.parent.base_env.scenario
        over = scenario.done()
        return over, SUCCEEDED[self.name](scenario) if self.has_success else over


class VmasStockClass(ExploreTask):
    """A stock VMAS task."""

    get_env_fun = VmasClass.get_env_fun

    def supports_continuous_actions(self) -> bool:
        """Yes."""
        return True

    def get_env_transforms(self, env: EnvBase) -> list[Transform]:
        """Tell time-outs from termination, and report success where the scenario defines it."""
        return [VmasOutcome(self.name.lower())]

    def save_env(self, env: EnvBase) -> dict[str, Any]:
        """Every tensor of the world and the scenario."""
        return {"steps": env._env.steps, "scenario": snapshot.take(env.scenario)}

    def load_env(self, env: EnvBase, state: dict[str, Any]) -> None:
        """Put back what :meth:`save_env` gave."""
        env._env.steps = state["steps"].to(env.device)
        snapshot.restore(env.scenario, state["scenario"], env.device)

    @staticmethod
    def env_name() -> str:
        """The family's folder in ``conf/task``."""
        return "vmas"
